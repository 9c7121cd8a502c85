"""The rows of one table as ratings and events, less those that count for nothing."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from tastebits.arrays import Array, Mask
from tastebits.data.cells import as_number, as_text
from tastebits.data.pairs import ranks
from tastebits.data.ratings import Ratings, stacked
from tastebits.data.readers import columns, layouts, values
from tastebits.data.readers.sheets import Batch, Sheet
from tastebits.data.readers.sources import Source
from tastebits.data.readers.times import TimeColumn
from tastebits.errors import InputError

_NEEDS = {"sheet": "a workbook", "table": "a database", "query": "a database", "separator": "text"}


class Rows:
    """Reads one source, whose `kind` is ratings, events or pairs."""

    def __init__(self, source: Source, kind: str) -> None:
        self._source, self._kind, self._options = source, kind, source.options
        self._ids = [values.IdColumn(role, "`skip_missing_ids=True`") for role in ("user", "item")]
        self._values = values.ValueColumns(source.options)
        self._times = TimeColumn(source.options.time_format)
        self._parts: list[dict[str, Array]] = [{"values": np.zeros(0, np.float32)}]
        self._counts: Counter[str] = Counter()

    def read(self) -> Ratings:
        """Return every row, in order. Times may be float seconds yet, with NaN for none."""
        options, sheets = self._options, []
        is_header = partial(columns.names_roles, options=options)
        for sheet in self._source.sheets(layouts.is_grid_header if options.grid else is_header):
            if options.grid and "layout" not in sheet.facts:
                sheet = layouts.melted(sheet, options)
            sheets.append((sheet, roles := columns.choose(sheet, options, self._kind)))
            first, chosen = sheets[0]
            both = f"of {first.name} and {sheet.name}, only one has"
            if ("rating" in roles) != ("rating" in chosen):
                raise InputError(f"{both} ratings; give the other as `events=`")
            if (sheet.header is None) != (first.header is None) and roles != chosen:
                raise InputError(f"{both} a header, in an unusual order; give both a header")
            for batch in sheet.batches(self._times.wanted(roles)):
                self._add(batch, is_grid=sheet.facts.get("layout") in ("grid", "sparse"))
            self._counts["repeated_headers"] += sheet.facts.get("repeated_headers", 0)
        for name in filter(options.insists_on, _NEEDS):
            if not any(name in sheet.facts for sheet, _ in sheets):
                raise InputError(f"`{name}=` is for {_NEEDS[name]}, which {first.name} is not")
        rows = self._finish(first, chosen)
        is_weighed = options.insists_on("event_column") or options.insists_on("event_weights")
        is_weighed &= self._kind != "pairs"
        if len(rows) and rows.kinds is None and is_weighed:
            remedy = "pick their kinds with `event_column=`, or give `clicks=True` for no ratings"
            raise columns.refusal(first, f"found no events to weigh; {remedy}")
        return rows

    def _add(self, batch: Batch, *, is_grid: bool) -> None:
        options = self._options
        has_ratings = "rating" in batch.columns and not options.clicks
        found = self._values.read(batch, has_ratings=has_ratings)
        is_event, counts = np.isnan(found["values"]), found.get("counts", np.ones(1))
        unwanted: dict[str, Any] = {
            "weightless": found.get("weights", 1) == 0,
            "returns": counts < 0,
        }
        if is_grid and options.clicks and "rating" in batch.columns:
            unwanted["blank_cells"] = batch.holds("rating", "0", as_text(options.unrated).lower())
        elif is_grid:  # there, a cell with no rating or a count of 0 means nothing
            unwanted["blank_cells"] = is_event if has_ratings else ~(counts > 0)
        if options.skip_missing_ids or (has_ratings and is_event.any()):
            has_no_id = batch.holds("user", "") | batch.holds("item", "")
            unwanted["missing_ids"] = has_no_id & (is_event | options.skip_missing_ids)
        kept: Mask = np.ones(len(batch), bool)
        for cause in (cause for cause, rows in unwanted.items() if np.any(rows)):
            self._counts[cause] += int(np.count_nonzero(kept & unwanted[cause]))
            kept &= ~unwanted[cause]
        if len(batch := batch.take(kept)):
            self._parts.append(found if kept.all() else {it: found[it][kept] for it in found})
            self._times.add(batch, ~is_event[kept] if has_ratings else True)
            for ids in self._ids:
                ids.add(batch)

    def _finish(self, first: Sheet, chosen: dict[str, int]) -> Ratings:
        options, ratings, found = self._options, self._values.ratings, stacked(self._parts)
        users, items = (ids.finish() for ids in self._ids)
        found |= {"users": users[0], "user_index": users[1], "times": self._times.finish()}
        found |= {"items": items[0], "item_index": items[1], "scale": options.scale}
        found |= {"arrival": ranks([found["arrival"]])} if "arrival" in found else {}
        has_order = "order" in chosen or first.facts.get("layout") == "sequences"
        has_order = has_order and found["times"] is None and not options.ignore_times
        found["rows_in_order"] = options.in_order or has_order
        found["event_weights"] = {kind: it for kind, it in self._values.weights.items() if kind}
        rows = Ratings(**found)
        self._values.check_commas()
        if not (first.header or options.scale or options.item_column) and _are_swapped(rows):
            remedy = "give `rating_column=2` and `item_column=3`, or if not, `item_column=2`"
            raise columns.refusal(first, f"column 2 looks like ratings, and 3 like items; {remedy}")
        ratings.check_are_ratings(rows.values, first.name)
        if "blank_cells" not in self._counts:
            events = int(np.count_nonzero(np.isnan(rows.values)))  # others were left out
            unrated = min(ratings.unrated, events)
            self._counts.update(empty_ratings=min(ratings.empty, events - unrated), unrated=unrated)
        if options.event_weights and rows.kinds is not None and "weight" not in chosen:
            self._counts["kindless"] = int(np.sum(np.isnan(rows.values) & (rows.kinds == "")))
        named = {role: first.header[at] if first.header else at + 1 for role, at in chosen.items()}
        facts = {"source": first.name, "files": len(self._source.files), "columns": named}
        if first.header and (unused := columns.unused(first, chosen)):
            facts["unused_columns"] = [first.header[at] for at in unused]
        return rows.noting(**facts | first.facts | self._counts)


def _are_swapped(rows: Ratings) -> bool:
    """Tell whether the "items" are stars, and the "ratings" are ids."""
    stars = np.array([as_number(item) for item in rows.items.values[:22]], float)
    if not 1 < len(stars) < 22 or not ((stars >= 0) & (stars <= 10)).all():
        return False
    ids, has_repeats = np.unique(rows.values), len(rows.rated()) < 0.9 * len(rows)
    is_odd = ids[-1] > 100 or (stars % 1).any() or (has_repeats and ids[-1] > stars.max())
    return len(ids) > len(stars) and not (ids % 1).any() and bool(is_odd)
