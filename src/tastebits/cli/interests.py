"""Commands that show interests, and correct a profile."""

from typing import Annotated, Any

import typer

import tastebits as tb
from tastebits.cli import output
from tastebits.cli.fitting import ModelOutput, check_model_output, save_model
from tastebits.cli.loading import load_to_ask
from tastebits.cli.options import AsJson, ModelFile, SomeUser

_SHOWN_ITEMS, _CORE = 5, 20


def interests(
    model: ModelFile,
    n: Annotated[
        int | None, typer.Option("-n", help="How many items of each; by default 5, or 20 in JSON.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show each interest: its name, its core items, and how many users are into it or cool on it.

    Example: tastebits interests movies.tbits
    """
    table = load_to_ask(model).interests((_CORE if as_json else _SHOWN_ITEMS) if n is None else n)
    if as_json:
        output.print_json(table)
    else:
        print_interests(table)


def print_interests(table: "tb.Table") -> None:
    from tastebits.models.bits.wording import title_words
    from tastebits.models.interests.recipe import NOTHING_FOUND

    if not len(table):
        return print(NOTHING_FOUND)
    shown: dict[str, Any] = {name: table[name] for name in ("interest", "name", "into", "cool")}
    shown |= {"core items": ["; ".join(map(title_words, titles)) for titles in table["titles"]]}
    return output.print_table(tb.Table(shown), into=".0%", cool=".0%")


def steer(
    model: ModelFile,
    path: ModelOutput,
    user: SomeUser = None,
    interest: Annotated[str | None, typer.Option(help="An interest, by number or name.")] = None,
    into: Annotated[bool, typer.Option("--into", help="The user is into it.")] = False,
    cool: Annotated[bool, typer.Option("--cool", help="It is not for them.")] = False,
    neutral: Annotated[bool, typer.Option("--neutral", help="They are neither.")] = False,
    bit: Annotated[str | None, typer.Option(help="A bit, by number or name.")] = None,
    on: Annotated[bool | None, typer.Option("--on/--off", help="Set this user's bit.")] = None,
    release: Annotated[
        bool,
        typer.Option("--release", help="Hand the state back to the model; with no user, the name."),
    ] = False,
    name: Annotated[str | None, typer.Option(help="Rename the interest or the bit.")] = None,
    as_json: AsJson = False,
) -> None:
    """Set a user's interest or bit by hand, or rename one. Updates and refits keep both.

    Example: tastebits steer movies.tbits --user 42 --interest 7 --cool -o movies.tbits
    """
    from tastebits.api.interests import InterestReader
    from tastebits.data.files import editing

    if (interest is None) == (bit is None):
        raise tb.InputError("give either --interest or --bit")
    is_name_released = release and user is None and name is None
    changes_name = name is not None or is_name_released
    flags = {
        "into": into,
        "cool": cool,
        "neutral": neutral,
        "on": on is not None,
        "release": release and not is_name_released,
    }
    given = [flag for flag, is_given in flags.items() if is_given]
    fitting = {"on", "release"} if interest is None else flags.keys() - {"on"}
    if (
        len(given) != (user is not None)
        or not fitting >= set(given)
        or (user is None and not changes_name)
    ):
        choices = "--on, --off" if interest is None else "--into, --cool, --neutral"
        raise tb.InputError(f"give --user with one of {choices} and --release, or give --name")
    check_model_output(path)
    with editing(path):
        edited = tb.load(model)
        number = interest and InterestReader(edited.contents, edited.recipe.name).number(interest)
        if interest is not None:
            if user is not None:
                state = "into" if into else "cool" if cool else "neutral" if neutral else None
                edited = edited.with_interest(user, interest, state)  # type: ignore[arg-type]
            edited = edited.with_interest_name(interest, name) if changes_name else edited
        elif bit is not None:
            edited = edited if user is None else edited.with_bit(user, bit, on)
            edited = edited.with_bit_name(bit, name) if changes_name else edited
        save_model(edited, path, as_json)
    if user is not None and interest is not None and not as_json:
        rows = edited.profile(user, neutral=True)
        changed = rows[rows["interest"] == number][0]
        output.heading(f"User {user} is now {changed['taste']}.")
