"""Which column is which: by the option that picks it, by a well-known name, or by position."""

import math
import re
import unicodedata
from collections.abc import Collection
from typing import Any

from tastebits.data.cells import as_number, as_text
from tastebits.data.readers.options import ReadOptions
from tastebits.data.readers.sheets import Row, Sheet
from tastebits.errors import InputError

# Names in lower case without punctuation; any may end in "id". A later group counts only if no
# column has a name from an earlier one.
_NAMES = {
    "user": (
        "user customer cust reviewer member viewer reader rater visitor person subscriber uid",
        "username customername reviewername profilename profile account client player critic",
    ),
    "item": (
        "item movie film book product asin isbn iid sku anime game song track show business "
        "recipe beer joke hotel restaurant video app",
        "parentasin isbn13 imdb tconst const artist album article course",
        "title movietitle filmtitle booktitle itemname moviename productname producttitle",
        "stockcode productcode itemcode",
    ),
    "rating": (
        "rating ratings stars star score overall starrating userrating yourrating myrating "
        "bookrating movierating reviewscore reviewrating reviewoverall userscore myscore",
        "rate grade vote value",
    ),
    "time": (
        "timestamp unixtime unixreviewtime ratingtimestamp",
        "time date datetime ts ratedat daterated ratingdate ratingtime reviewdate reviewtime",
        "createdat created day",
        "eventtime eventtimestamp eventdate orderdate invoicedate purchasedate playedat viewedat "
        "purchasedat purchasedon orderedat orderedon",
    ),
    "count": (
        "count counts plays playcount listens listencount scrobbles hours hoursplayed minutes "
        "minutesplayed msplayed playtime playtimeforever watchtime quantity qty",
        "views viewcount clicks clickcount visits checkins purchases frequency freq",
    ),
    "event": ("eventtype eventname action actiontype behavior behaviour behaviortype", "event"),
    "kind": ("type kind interaction interactiontype activity",),  # only among events
    "rank": ("rank",),
    "weight": ("eventweight",),  # this and the next are what `Ratings.save` writes
    "order": ("roworder",),
    "title": (
        "title movietitle filmtitle booktitle primarytitle",
        "name itemname moviename productname producttitle",
    ),
    "year": (
        "year releaseyear yearofrelease startyear yearofpublication publicationyear",
        "releasedate released originalpublicationyear",
    ),
    "genres": ("genres genre", "categories category"),
}
_GROUPS = {role: [set(names.split()) for names in groups] for role, groups in _NAMES.items()}
for _group in (*_GROUPS["user"], *_GROUPS["item"]):
    _group |= {name + "id" for name in _group}
ROLES = ("user", "item", "rating", "time")
_HEADER_ROLES = (*ROLES, "count", "event")
_ALL_ROLES = (*_HEADER_ROLES, "weight", "order")
_PICK_ALL = "`user_column=`, `item_column=` and `rating_column=`"
_AMAZON_PAIR = re.compile(r"(B[0-9A-Z]{9}|\d{9}[\dX]),A[0-9A-Z]{8,}")  # product, then reviewer
_DATE = re.compile(r"\D{0,10}\d+[-/. ]\w+[-/., ]+\d+")
_DECORATION = re.compile(r":(token|float)$|[\W_]")
_SEARCHED_COLUMNS = 1000


def simplified(name: Any) -> str:
    """Return a name's letters and digits, less the type that RecBole adds, as in user_id:token."""
    return _DECORATION.sub("", unicodedata.normalize("NFKC", as_text(name)[:200]).lower())


def candidates(role: str, header: Row, taken: Collection[int] = ()) -> list[int]:
    """Return the columns whose names suit `role` best."""
    names = list(map(simplified, header))
    if "parentasin" in names:  # Amazon's asin is then only one size or colour of the item
        names = [name * (name != "asin") for name in names]
    for group in _GROUPS[role]:
        if found := [at for at, name in enumerate(names) if name in group and at not in taken]:
            # Beside movie_id, a column called movie holds the title
            return [at for at in found if names[at] + "id" not in names]
    return []


def picked(role: str, options: ReadOptions) -> Any:
    return getattr(options, f"{role}_column", None)


def names_roles(row: Row, options: ReadOptions, roles: Collection[str] = _HEADER_ROLES) -> int:
    """Return how many of `roles` a row names, if that is enough to make it a header."""
    names = {name for name in map(simplified, row[:_SEARCHED_COLUMNS]) if not name.isdigit()}
    picks = {role: {simplified(picked(role, options))} - {""} for role in roles}
    count = sum(any(names & group for group in (picks[role], *_GROUPS[role])) for role in roles)
    has_rating = any(as_number(cell) is not None for cell in row[:3])
    return count if count > 2 or (count == 2 and not has_rating) else 0


def find(role: str, sheet: Sheet, options: ReadOptions, taken: Collection[int] = ()) -> int | None:
    """Return the column for `role` that an option picks or that its name shows, if there is one."""
    header, pick, found = sheet.header or [], picked(role, options), []
    if pick is not None and sheet.facts.get("layout") != "grid":
        found = [at for at, name in enumerate(header) if name == str(pick)]
        found = found or [at for at, it in enumerate(header) if simplified(it) == simplified(pick)]
        insists = options.insists_on(f"{role}_column")
        if str(pick).isdecimal() and 1 <= int(pick) <= sheet.width and (insists or not header):
            found = found or [int(pick) - 1]
        if insists and not found:
            raise refusal(sheet, f"`{role}_column={pick}` names none of its columns")
    found = found or candidates(role, header, taken)
    if len(found) > 1 and role in ROLES:
        names = " or ".join(repr(header[at]) for at in found)
        raise refusal(sheet, f"the {role} could be in {names}; pick one with `{role}_column=`")
    return found[0] if found else None


def refusal(sheet: Sheet, cause: str) -> InputError:
    cells = sheet.header or next(iter(sheet.sample), ())
    shown = "Its columns are" if sheet.header else "It has no header that is known, and starts with"
    return InputError(f"{sheet.name}: {cause}. {shown}: {_listed(cells)}")


def _listed(cells: Row) -> str:
    return ", ".join(repr(as_text(cell)[:40]) for cell in cells[:30]) + ", ..." * (len(cells) > 30)


def choose(sheet: Sheet, options: ReadOptions, kind: str) -> dict[str, int]:
    """Return each role's column, in a table of this `kind`: ratings, events or pairs."""
    has_counts = kind != "pairs" and (options.counts or options.count_column is not None)
    is_rated = kind == "ratings" and not (options.clicks or options.counts)
    finds_events = kind != "pairs" and not options.clicks
    unwanted = {
        "time": options.ignore_times or options.in_order,
        "rating": not (is_rated or options.counts or sheet.facts.get("layout") == "grid"),
        "count": not (finds_events or has_counts),
        "event": not (finds_events or options.event_column or options.event_weights),
        "weight": kind == "pairs" or options.insists_on("event_weights"),
        "order": options.ignore_times,
    }
    roles = [role for role in _ALL_ROLES if not unwanted.get(role)]
    chosen: dict[str, int] = {}
    for role in sorted(roles, key=lambda role: picked(role, options) is None):
        at = find(role, sheet, options, chosen.values())
        is_log = not is_rated or ("count" in chosen and "rating" not in chosen)
        if role == "event" and at is None and (options.event_weights or is_log):
            at = find("kind", sheet, options, chosen.values())
        if role == "order" and at is None and kind == "pairs" and options.in_order:
            at = find("rank", sheet, options, chosen.values())
        if at in chosen.values():
            raise refusal(sheet, f"`{role}_column=` picks a column that is picked already")
        chosen |= {} if at is None else {role: at}
    if sheet.header is None:
        chosen |= _by_position(sheet, chosen, roles, options, kind)
    for role in (role for role in ("user", "item") if role not in chosen):
        grid = "; if each item has a column, give `grid=True`" * (sheet.width > 3)
        raise refusal(sheet, f"found no {role} column; pick it with `{role}_column=`{grid}")
    others = unused(sheet, chosen)
    if options.counts and kind != "pairs":
        at = chosen.pop("rating", others[0] if len(others) == 1 else None)
        if at is not None and (options.rating_column or "count" not in chosen):
            chosen["count"] = at
        if "count" not in chosen and options.insists_on("counts"):
            raise refusal(sheet, "found no column of counts; pick it with `count_column=`")
    # A table is click data only if no other column could hold its ratings.
    if is_rated and others and not chosen.keys() & {"rating", "count", "event", "weight"}:
        remedy = "pick it with `rating_column=`, or give `counts=True` or `clicks=True`"
        raise refusal(sheet, f"found no rating column; {remedy}")
    return {role: chosen[role] for role in _ALL_ROLES if role in chosen}


def unused(sheet: Sheet, chosen: dict[str, int]) -> list[int]:
    """Return the columns that have no role, and might have been meant for one."""
    header = sheet.header or ["?"] * sheet.width
    harmless = [at for it in ("time", "title", "genres", "order") for at in candidates(it, header)]
    harmless += [0] * (simplified(header[0]) in ("", "unnamed0") and bool(sheet.header))  # an index
    return sorted(set(range(sheet.width)) - {*chosen.values(), *harmless})


def _by_position(
    sheet: Sheet, chosen: dict[str, int], roles: list[str], options: ReadOptions, kind: str
) -> dict[str, int]:
    """Deal the columns that no option picks in the order user, item, rating, time."""
    free = [at for at in range(sheet.width) if at not in chosen.values()]
    if not chosen.keys() & {"user", "item"} and sheet.sample:
        pairs = [",".join(map(as_text, row[:2])) for row in sheet.sample]
        if 2 * sum(bool(_AMAZON_PAIR.fullmatch(pair)) for pair in pairs) > len(pairs):
            free[:2] = free[1::-1]
    open_roles = [role for role in ROLES if role not in chosen]
    if len(free) > len(open_roles) or (sheet.width > len(ROLES) and chosen):
        if {"user", "item"} <= chosen.keys():
            return {}
        remedy = f"give {_PICK_ALL}; or `grid=True`; or for one user a line, `sequences=True`"
        raise refusal(sheet, f"cannot tell which of its {sheet.width} columns is which; {remedy}")
    dealt = dict(zip(open_roles, free, strict=False))
    if "rating" in dealt and "time" not in chosen and holds_dates(sheet, dealt["rating"], 1e8):
        dealt["time"], rating = dealt.pop("rating"), dealt.get("time")
        has_events = kind != "ratings" or options.clicks or chosen.keys() & {"event", "count"}
        if rating is not None or not has_events:
            remedy = "pick them with `rating_column=`, or give `clicks=True` if there are none"
            cause = f"column {dealt['time'] + 1} holds times where ratings should be"
            raise refusal(sheet, f"{cause}; {remedy}")
    if name := _unknown_name(sheet, dealt | chosen, as_text(options.unrated).lower()):
        raise InputError(
            f"{sheet.name}, line {sheet.first_line}: {name[:40]!r} is not a number, or unlike the "
            f"cells below it. If this row is a header, pick from it by name with {_PICK_ALL}: "
            + _listed(sheet.sample[0])
        )
    return {role: at for role, at in dealt.items() if role in roles}


def holds_dates(sheet: Sheet, at: int, numbers_from: float = math.inf) -> bool:
    """Tell whether a column has dates, or numbers too large to be anything but Unix times."""
    cells = list(filter(None, sheet.top(at)))
    are_dates = (_DATE.match(it) or (as_number(it) or 0) >= numbers_from for it in cells)
    return bool(cells) and all(are_dates)


def _unknown_name(sheet: Sheet, columns: dict[str, int], unrated: str) -> str | None:
    """Return a cell that makes the first row look like a header, though not one that we know."""
    first, *below = [row for row in sheet.sample if len(row) >= sheet.width] or [()]
    if any(as_number(cell) is not None for cell in first):
        return None
    names = [first[at] for role in ROLES for at in candidates(role, first)]
    for at in columns.values() if below else ():
        if all(as_number(row[at]) is not None for row in below):
            names.append(first[at])
    return next((name for name in map(as_text, names) if name.lower() not in ("", unrated)), None)
