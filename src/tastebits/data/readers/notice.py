"""What was read, in a few lines for people."""

from tastebits.data.display import show
from tastebits.data.ratings import Ratings, counted

_NOTES = {
    "repeats": ("repeat", "of a pair, where the latest rating counts"),
    "empty_ratings": ("row", "with no rating, taken as met but not rated"),
    "unrated": ("row", "marked as unrated, taken as met but not rated"),
    "undated": ("row", "with no time, taken as the oldest"),
    "missing_ids": ("row", "with no user or no item left out"),
    "weightless": ("event", "of weight 0 left out"),
    "kindless": ("event", "with no kind, given the weight 1"),
    "returns": ("row", "with a count below 0 left out"),
    "repeated_headers": ("repeated header", "skipped"),
    "lines_above": ("line", "above the table skipped"),
    "items_without_title": ("item", "without a title, shown by id"),
    "probe": ("rating", "in the probe"),
}


def describe(ratings: Ratings) -> str:
    """Return counts, scale and dates, the columns chosen, and whatever was resolved or left out."""
    facts = ratings.summary()
    tables = {"Columns": facts, "Columns of the events": facts.get("event_table", {})}
    kinds = [counted(facts[f"{it}s"], it) for it in ("rating", "event") if facts[f"{it}s"]]
    what = f"Read {' and '.join(kinds)} by {counted(facts['users'], 'user')} of "
    what += counted(facts["items"], "item")
    what += ", on a scale of {:g} to {:g}".format(*facts["scale"]) if facts["ratings"] else ""
    when = "in the order of the rows" if ratings.is_ordered else "with no times"
    lines = [
        f"{what}, from {facts['first']} to {facts['last']}" if facts["first"] else f"{what}, {when}"
    ]
    for title, table in tables.items():
        if "columns" in table and "layout" not in table:
            encoding = table.get("encoding", "utf_8")
            read_as = "" if encoding.startswith("utf") else f"; text read as {encoding}"
            lines.append(f"{title}: {', '.join(named_columns(table['columns']))}{read_as}")
            if unused := table.get("unused_columns"):
                lines[-1] += f"; not used: {', '.join(unused[:12])}" + ", ..." * (len(unused) > 12)
    if weights := list(ratings.event_weights.items())[:12]:
        lines.append("Weights: " + ", ".join(f"{kind} = {weight:g}" for kind, weight in weights))
    totals = {name: sum(table.get(name, 0) for table in tables.values()) for name in _NOTES}
    notes = [
        f"{counted(totals[it], noun)} {text}" for it, (noun, text) in _NOTES.items() if totals[it]
    ]
    lines += ["; ".join(notes)] if notes else []
    if ratings.item_table is not None and "title" not in ratings.item_table.columns:
        lines.append("The item table has no column of titles; pick one with `title_column=`")
    if "items_unread" in facts:
        lines.append(f"The titles beside the ratings were not used: {facts['items_unread']}")
    return "\n".join(show(line) + "." for line in lines)


def named_columns(columns: dict[str, str | int]) -> list[str]:
    return [f"{role} = {'column ' * (type(name) is int)}{name}" for role, name in columns.items()]
