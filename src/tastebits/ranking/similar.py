"""Items that the same people like or, where few have, that the item table makes alike."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tastebits.arrays import Floats, Ints, Mask
from tastebits.base.contents import Contents
from tastebits.data.table import Table
from tastebits.dataset.history import items_of_keys
from tastebits.linalg.rows import Rows
from tastebits.ranking.arranging import Arranger
from tastebits.ranking.filters import Filters

_DOUBT = 10  # an item with this many users has its learned similarities halved
_MOST_TRUST = 0.85  # the table keeps a say, or one blockbuster is like any other
_TABLE_ALONE = 0.5  # what the table's word counts for, beside what users have shown


def similar_items(contents: Contents, item: int, n: int, filters: Filters) -> Table:
    """Rank by the mean cosine in the learned spaces, and by the table as far as it is in doubt."""
    catalogue = contents.catalogue
    counts = catalogue.counts
    if not counts[item] and filters.min_ratings is None:  # its like may be as new as it is
        filters = replace(filters, min_ratings=0)
    trust = (counts / (counts + _DOUBT)).astype(np.float32)
    given = (part.similarities(item) for part in (contents.learned, contents.scorer) if part)
    cosines = [values for values in given if values is not None]
    learned = np.mean(cosines, axis=0) if cosines else _co_occurrence(contents, item)
    one = Rows(np.array([0, 1]), np.array([item], np.int32))
    by_table = catalogue.index.likeness(one, np.ones(1, np.float32), np.arange(len(counts)))[0]
    own = trust[item] * _MOST_TRUST if by_table.any() else float(counts[item] > 0)
    scores = own * np.where(counts > 0, learned * trust, _TABLE_ALONE * by_table)
    scores += (1 - own) * by_table
    has_ground = (by_table > 0) | ((counts > 0) & bool(counts[item]))
    allowed = filters.mask(catalogue) & has_ground
    allowed[item] = False
    candidates = np.flatnonzero(allowed)

    def top(rows: Ints, depth: int) -> tuple[Ints, Floats, Mask]:
        least = np.partition(scores[candidates], -depth)[-depth]
        best = candidates[scores[candidates] >= least]
        best = best[np.lexsort((-counts[best], -scores[best]))[None, :depth]]
        return best, scores[best], np.zeros(1, bool)

    arranger = Arranger(contents, n, filters, allowed)
    best, best_scores = arranger.pages(1, top) if len(candidates) else (candidates, scores[:0])
    best, best_scores = best[best >= 0], best_scores[best >= 0]
    return Table(catalogue.describe(best) | {"score": best_scores, "ratings": counts[best]})


def _co_occurrence(contents: Contents, item: int) -> Floats:
    """Return the cosines of who met the items, for a model that has no vectors."""
    history, counts = contents.history, contents.catalogue.counts
    found = [
        np.searchsorted(x.indptr, np.flatnonzero(x.items == item), "right") for x in history.parts
    ]
    theirs = history.of_users(np.unique(np.concatenate(found)) - 1)
    pairs = np.unique(np.concatenate([part.keys() for part in theirs.parts]))
    together = np.bincount(items_of_keys(pairs), minlength=len(counts))
    return together / np.sqrt(np.maximum(counts * counts[item], 1))
