"""Commands that make lists."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import typer

import tastebits as tb
from tastebits.cli import options, output
from tastebits.cli.loading import load_to_ask
from tastebits.cli.options import AsJson, Item, ModelFile, OwnRatingsFile, Reading, SomeUser

_WHY = ("reason", "interest")
_NUMBER_OR_DATE = r"(-?\d[\d.:T-]*?)?"
Count = Annotated[int, typer.Option("-n", help="How many items.")]


def _rule(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Rules")


Texts = list[str] | None
Allow = Annotated[Texts, _rule("Only this item, or those in @FILE, one a line.")]
Deny = Annotated[Texts, _rule("Never this item, or those in @FILE.")]
Genre = Annotated[Texts, _rule("Only this genre; may be repeated.")]
Year = Annotated[str | None, _rule("Only 1999, 1990-1999, 1990- or -1999.")]
Where = Annotated[
    Texts,
    _rule(
        "Only items with brand=Acme, 'tags=red|blue' (either), tags!=sale, price=10..20 or "
        "'price<=20'. Each one that is given must hold.",
        "CONDITION",
    ),
]
MinRatings = Annotated[int | None, _rule("Only items that so many users have rated or met.")]
MaxPer = Annotated[Texts, _rule("At most so many with one label: author=2, series=1.", "COLUMN=N")]
Diversity = Annotated[float, _rule("From 0 to 1: hold back what is like an item above it.")]
Boost = Annotated[
    Texts, _rule("Divide ranks by a factor: brand=Acme:2, item=318:10.", "COLUMN=VALUE:FACTOR")
]
Offset = Annotated[int, _rule("Skip so many items, for a later page.")]


@options.with_reading_options
def recommend(
    model: ModelFile,
    reading: Reading,
    user: SomeUser = None,
    ratings: OwnRatingsFile = None,
    basket: Annotated[
        Texts, typer.Option(help="In place of a user: this item, or those in @FILE.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="A list for every user.")] = False,
    path: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Write CSV or Parquet.")
    ] = None,
    n: Count = 10,
    by: Annotated[
        str, typer.Option(help="both, watching, profile, rating or popularity.")
    ] = "both",
    reasons: Annotated[bool, typer.Option(help="Give each row its reason.")] = True,
    allow: Allow = None,
    deny: Deny = None,
    genre: Genre = None,
    year: Year = None,
    where: Where = None,
    min_ratings: MinRatings = None,
    max_per: MaxPer = None,
    diversity: Diversity = 0.0,
    boost: Boost = None,
    offset: Offset = 0,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Also all seen items.", rich_help_panel="Rules")
    ] = False,
    repeats: Annotated[
        bool,
        typer.Option(
            "--repeats", help="Also seen items, unless disliked.", rich_help_panel="Rules"
        ),
    ] = False,
    repeats_where: Annotated[Texts, _rule("Repeats of only such items.", "CONDITION")] = None,
    threads: options.Threads = None,
    cluster: options.ClusterAddress = None,
    as_json: AsJson = False,
) -> None:
    """List the best items for a user, a newcomer, a basket or everyone, with reasons.

    Example: tastebits recommend movies.tbits --user 42 --genre comedy -n 5
    """
    from tastebits.compute.progress import notice
    from tastebits.data.writing import write_tables

    from_parts = everyone and ratings is not None
    if (user is not None) + (ratings is not None) + bool(basket) + everyone - from_parts != 1:
        raise tb.InputError("give one of --user, --ratings, --basket and --all")
    if everyone and as_json and path in (None, "-"):
        raise tb.InputError("--all writes CSV or Parquet, not JSON; name a file with -o")
    if (cluster and not from_parts) or (from_parts and not path):
        raise tb.InputError("lists from Parquet parts take --all, --ratings PARTS and -o FOLDER")
    listed = [
        text[1:] for text in [*(allow or []), *(deny or []), *(basket or [])] if text[:1] == "@"
    ]
    options.check_output("-" if from_parts else path or "-", model, ratings, *listed)
    asked = _rules(allow, deny, genre, year, where, min_ratings, max_per, diversity, boost, offset)
    again = _conditions(repeats_where) or repeats
    asked |= {"by": by, "include_seen": include_seen, "repeats": again}
    loaded = load_to_ask(model)
    if from_parts:
        files = loaded.write_lists(
            str(path),
            tb.parquet_parts(str(ratings), **reading),
            n,
            reasons=reasons,
            threads=threads,
            cluster=cluster,
            **asked,
        )
        notice(f"Wrote {len(files):,} Parquet files to {path}.")
    elif everyone:
        write_tables(
            loaded.recommend_batches(n, reasons=reasons, threads=threads, **asked),
            path or "-",
        )
    else:
        served, who = (loaded, None) if basket else options.person(loaded, user, ratings, reading)
        table = served.recommend(who, n, basket=_items(basket), **asked)
        table = tb.Table({k: table[k] for k in table.columns if reasons or k not in _WHY})
        if not len(table):
            notice("No item is left to recommend.")
        elif not table["known_user"][0]:
            unknown = "item of this basket" if basket else "history of this user"
            notice(f"No {unknown} is known, so these are the popular items.")
        if path is None:
            return output.print_json(table) if as_json else print_list(table)
        write_tables(
            [tb.Table(({} if basket else {"user": [who] * len(table)}) | table.to_dict())], path
        )
    return output.print_json({"file": path}) if as_json and path != "-" else None


def print_list(table: "tb.Table") -> None:
    shown = {name: table[name] for name in table.columns if name not in ("known_user", "interest")}
    output.print_table(tb.Table(shown), prediction=".2f", score=".4g")


def similar(
    model: ModelFile,
    item: Item,
    n: Count = 10,
    allow: Allow = None,
    deny: Deny = None,
    genre: Genre = None,
    year: Year = None,
    where: Where = None,
    min_ratings: MinRatings = None,
    max_per: MaxPer = None,
    diversity: Diversity = 0.0,
    boost: Boost = None,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List the items that the same people like or, for a new one, that resemble it.

    Example: tastebits similar movies.tbits --item "toy story"
    """
    asked = _rules(allow, deny, genre, year, where, min_ratings, max_per, diversity, boost, offset)
    table = load_to_ask(model).similar(item, n, **asked)
    output.print_table(table, as_json, score=".2f", ratings=",")


def _rules(
    allow: Texts, deny: Texts, genre: Texts, year: str | None, where: Texts,
    min_ratings: int | None, max_per: Texts, diversity: float, boost: Texts, offset: int,
) -> dict[str, Any]:  # fmt: skip
    years = None
    if year is not None:
        ends = re.fullmatch(r"(\d{1,4})?\s*(-)?\s*(\d{1,4})?", year.strip())
        if not ends or not (ends[1] or ends[3]) or (ends[3] and not ends[2]):
            raise tb.InputError(f"--year takes 1999, 1990-1999, 1990- or -1999, not {year!r}")
        years = (ends[1], ends[3] if ends[2] else ends[1])
    limits: dict[str, int] = {}
    for column, limit in _parsed("--max-per", max_per, r"(.+?)\s*=\s*(\d{1,9})", "author=2"):
        _set_once(limits, column, int(limit), f"--max-per {column}")
    factors: dict[str, dict[str, float]] = {}
    pattern = r"(.+?)\s*=\s*(.+):\s*(\d*\.?\d+)"
    for column, value, factor in _parsed("--boost", boost, pattern, "brand=Acme:2"):
        _set_once(factors.setdefault(column, {}), value, float(factor), f"--boost {column}={value}")
    return {
        "allow": _items(allow), "deny": _items(deny), "genre": genre or None, "year": years,
        "where": _conditions(where), "min_ratings": min_ratings, "max_per": limits or None,
        "diversity": diversity, "boost": factors or None, "offset": offset,
    }  # fmt: skip


def _conditions(given: Texts) -> dict[str, dict[str, Any]] | None:
    """Return conditions such as `price<=20` as `where=` takes them."""
    conditions: dict[str, dict[str, Any]] = {}
    pattern, example = r"([^<>!=]+?)\s*([<>!]?=)\s*(.+)", "brand=Acme, tags!=sale or price<=20"
    example += " (the signs are =, !=, <= and >=)"
    for column, sign, text in _parsed("a condition", given, pattern, example):
        tests, values = conditions.setdefault(column, {}), [x.strip() for x in text.split("|")]
        once: dict[str, Any] = {}
        if sign in ("<=", ">="):
            once = {"max" if sign == "<=" else "min": text}
        elif sign == "=" and (
            ends := re.fullmatch(rf"{_NUMBER_OR_DATE}\.\.{_NUMBER_OR_DATE}", text)
        ):
            once = {end: x for end, x in zip(("min", "max"), ends.groups(), strict=True) if x}
        elif sign == "=" and len(values) > 1:
            once = {"any": values}
        else:
            tests.setdefault("all" if sign == "=" else "none", []).extend(values)
        for test, wanted in once.items():
            _set_once(tests, test, wanted, f"the {test} of {column}")
    return conditions or None


def _parsed(option: str, given: Texts, pattern: str, example: str) -> Iterator[tuple[str, ...]]:
    for text in given or ():
        if not (parts := re.fullmatch(pattern, text.strip())):
            raise tb.InputError(f"{option} is written like {example}, not {text!r}")
        yield parts.groups()


def _set_once(values: dict[str, Any], key: str, value: Any, name: str) -> None:
    if values.setdefault(key, value) != value:
        raise tb.InputError(f"{name} is given twice, as {values[key]} and as {value}")


def _items(given: Texts) -> list[str] | None:
    from tastebits.data.item_lists import read_item_list

    if not given:
        return None
    return [
        item for text in given for item in (read_item_list(text[1:]) if text[:1] == "@" else [text])
    ]
