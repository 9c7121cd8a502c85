"""How much an event counts: the weight of its kind, times a confidence from its count."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np

from tastebits.arrays import Floats, Ints, Mask
from tastebits.data.cells import as_text
from tastebits.errors import InputError

_DISLIKE = re.compile(
    r"\b(dislike[ds]?|unlike[ds]?|thumbs? ?down|down ?vote[ds]?|not ?interested|hid(e|es|den)|"
    r"skip(s|ped)?|return(s|ed)?|refund(s|ed)?|removed? ?from ?(cart|basket))\b"
)
_NO_DISLIKE = re.compile(  # such as not_skipped, or return_visit
    rf"\b(no|not|non|un|undo|removed?) {_DISLIKE.pattern}|\breturn(ed)? (to|visit|user|customer)\b"
)
_BETWEEN_WORDS = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])")
_OUTWEIGHING = 10  # one skip does not undo many plays


def confidence(counts: Floats) -> Floats:
    """Return log2(1 + count): 1 for one play or for no count, 2 for three, 10 for a thousand."""
    return np.log2(1 + np.maximum(np.nan_to_num(counts, nan=1), np.float32(0.1)))


def unsigned(counts: Floats, weights: Floats | float) -> Floats:
    """Return counts in which a dislike's has no sign, as a till writes a return with a minus."""
    return np.where(weights < 0, np.abs(counts), counts)


def kind_name(cell: Any) -> str:
    return unicodedata.normalize("NFKC", as_text(cell)).lower()


def kind_weight(kind: str, weights: Mapping[str, float] | None) -> float:
    """Return a kind's weight. With no `weights`, it is -1 for a word of dislike, and else 1."""
    words, kind = kind_name(_BETWEEN_WORDS.sub(" ", as_text(kind))), kind_name(kind)
    if not weights or not kind:
        return -1.0 if _DISLIKE.search(words) and not _NO_DISLIKE.search(words) else 1.0
    if kind not in weights:
        known = f"{', '.join(weights)}; a weight of 0 leaves a kind out"
        raise InputError(f"the event {kind[:40]!r} has no weight. `event_weights=` has {known}")
    return weights[kind]


def event_weight(kind: str | None, count: float | None, options: Mapping[str, Any]) -> float:
    """Return one event's weight under a model's `reading_options()`. At 0 it is left out."""
    weight = kind_weight(kind or "", options.get("defaults", {}).get("event_weights"))
    amount = unsigned(np.array(1.0 if count is None else count), weight)
    return 0.0 if amount < 0 else weight * confidence(amount).item()


def overruled(pairs: Ints, weights: Floats, are_ratings: Mask, is_ordered: bool) -> Mask:
    """Mark the rows that speak against what their pair comes to: liked, or disliked.

    A rating decides. Otherwise a dislike does, since a return undoes a purchase, unless something
    as heavy came after it or the likes far outweigh it. `pairs` numbers each row's pair from 0, and
    rows that are ordered are oldest first.
    """
    are_dislikes = weights < 0
    likes, dislikes = (np.bincount(pairs, np.maximum(sign * weights, 0)) for sign in (1, -1))
    is_disliked = (dislikes > 0) & (likes <= _OUTWEIGHING * dislikes)
    if is_ordered:
        lasts = np.zeros(len(likes), np.intp)
        np.maximum.at(lasts, pairs[are_dislikes], np.flatnonzero(are_dislikes))
        last = lasts[pairs]
        is_disliked[pairs[(np.arange(len(pairs)) > last) & (weights >= -weights[last])]] = False
    is_disliked[pairs[are_ratings]] = are_dislikes[are_ratings]
    return are_dislikes != is_disliked[pairs]
