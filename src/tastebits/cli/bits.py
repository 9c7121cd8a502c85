"""Commands that read profiles and bits."""

from typing import Annotated, Any

import typer

import tastebits as tb
from tastebits.cli import options, output
from tastebits.cli.interests import print_interests
from tastebits.cli.loading import load_to_ask
from tastebits.cli.options import AsJson, ModelFile, OwnRatingsFile, Reading, SomeUser
from tastebits.data.files import expanded

_SHOWN_USERS = 20


def tastes(
    model: ModelFile,
    n: Annotated[int, typer.Option("-n", help="How many items at each end.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Show each bit: its name, its share of users, and the items at both its ends.

    Example: tastebits tastes movies.tbits
    """
    table = load_to_ask(model).tastes(n)
    if as_json:
        output.print_json(table)
    else:
        print_tastes(table)


def print_tastes(table: "tb.Table") -> None:
    from itertools import zip_longest

    from tastebits.models.interests.recipe import NOTHING_FOUND

    if not len(table):
        print(NOTHING_FOUND)
    for bit in table:
        output.heading(f"Bit {bit['bit']}: {bit['name']}")
        print(
            f"On for {bit['share']:.0%} of users; {bit['explained']:.0%} of what the bits explain."
        )
        ends = [
            [f"{end['weight']:+.2f} {end['title']}" for end in bit[side]]
            for side in ("top", "bottom")
        ]
        rows = [{"raised most": a, "lowered most": b} for a, b in zip_longest(*ends)]
        output.print_table(tb.Table.from_rows(rows))
        print()


@options.with_reading_options
def profile(
    model: ModelFile,
    reading: Reading,
    user: SomeUser = None,
    ratings: OwnRatingsFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the interests or the bits of a user or a newcomer, and how sure each one is.

    Example: tastebits profile movies.tbits --user 42
    """
    served, who = options.person(load_to_ask(model), user, ratings, reading)
    table = served.profile(who)
    if as_json:
        return output.print_json(table)
    if served.has_interests:
        if not len(served.interests(1)):
            return print_interests(served.interests(1))
        table = served.profile(who, neutral=True)
        table = table[(table["state"] != "neutral") | table["set_by_hand"]]
    print_profile(table)
    if not served.contents.keeps_history:
        print("This model keeps no ratings, so it cannot tell how sure it is.")
    for question in served.questions(who) if served.contents.keeps_history else []:
        output.print_facts({"Most worth asking next:": question["title"]})
    return None


def print_profile(table: "tb.Table") -> None:
    if not len(table):
        return print("There is no profile yet: nothing sets this user apart from a typical one.")
    rows = [
        {"interest": row["interest"], "is": row["state"].replace("cool", "cool on")}
        | {"name": row["name"], "sure": _sureness(row), "evidence": row["evidence"]}
        if "interest" in row
        else {"bit": row["bit"], "is": "on" if row["on"] else "off"}
        | {"sure": "set by hand" if row["set_by_hand"] else _sureness(row), "taste": row["taste"]}
        for row in table
    ]
    return output.print_table(tb.Table.from_rows(rows), sure="")


def _sureness(row: dict[str, Any]) -> str:
    share = row["sure"]
    if share is None or row["set_by_hand"]:
        return ""
    return "open" if share <= 0.5 and "interest" not in row else f"{share:.0%}"


def audience(
    model: ModelFile,
    bit: Annotated[
        list[str] | None, typer.Option(help="A bit that is on, by number or name; may be repeated.")
    ] = None,
    off: Annotated[list[str] | None, typer.Option(help="A bit that is off.")] = None,
    into: Annotated[list[int] | None, typer.Option(help="An interest that they are into.")] = None,
    cool: Annotated[list[int] | None, typer.Option(help="One that they are cool on.")] = None,
    segments: Annotated[
        bool, typer.Option("--segments", help="Show every combination of the bits given.")
    ] = False,
    n: Annotated[int, typer.Option("-n", help="How many favourite items.")] = 5,
    path: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Write the users here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the users who have some bits on and others off, and their favourite items.

    Example: tastebits audience movies.tbits --bit 3 --off 0 -o users.csv
    """
    if path:
        options.check_output(path, model)
    loaded, on, off = tb.load(model), bit or [], off or []
    if into or cool:
        loaded.interests(1)  # refuses a model without any
        on += [str(2 * k) for k in into or []] + [str(2 * k + 1) for k in cool or []]
    table = loaded.segments(on + off, n) if segments else loaded.audience(on, off, n)
    if path:
        table.save(path)
    if path == "-":
        return
    if not isinstance(table, tb.Audience):
        output.print_table(table, as_json, size=",", share=".1%")
    elif as_json:
        output.print_json(table.summary())
    else:
        output.heading(f"{len(table):,} users, {table.share:.1%} of all. Their favourites:")
        output.print_table(table.favourites, prediction=".2f", lift="+.2f")
        more = ", ...; -o FILE or --json gives them all" if len(table) > _SHOWN_USERS else ""
        output.print_facts({"users:": ", ".join(map(str, table.users[:_SHOWN_USERS])) + more})


def export(
    model: ModelFile,
    bits: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write each user's bits and offset here.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write each item's weights and base here.")
    ] = None,
    ratings: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write its ratings and events here.")
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write each item's vector here.")
    ] = None,
) -> None:
    """Write a model's bits, weights, ratings or item vectors as CSV or Parquet.

    Example: tastebits export movies.tbits --bits users.csv --weights items.parquet
    """
    asked = {"bits": bits, "weights": weights, "ratings": ratings, "vectors": vectors}
    paths = {part: path for part, path in asked.items() if path}
    files = {expanded(path).resolve() for path in paths.values()}
    if not paths or len(files) < len(paths):
        raise tb.InputError(
            "give one or more of --bits, --weights, --ratings and --vectors, with different files"
        )
    for path in paths.values():
        options.check_output(path, model)
    loaded = tb.load(model)
    tables = {path: getattr(loaded, part)() for part, path in paths.items()}
    for path, table in tables.items():
        table.save(path)
