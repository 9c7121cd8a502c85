"""Finding items by title, as people and other catalogues spell them.

The offline report searches by the same rule: `web/static/titles.js` mirrors `plain` and
`Titles.ranked`, and takes the rest from `Titles.search_keys`.
"""

from __future__ import annotations

import math
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Any

import numpy as np

from tastebits.arrays import Ints
from tastebits.data.attributes import Attributes
from tastebits.data.cells import as_text
from tastebits.data.ids import UNKNOWN

# How closely a name fits an item: its title; that but for an article, or another of its names; a
# side of a colon or a dash. A search box goes on with the id, and with the starts of words.
_EXACT, _WHOLE, _PART, _ID, _WORDS = range(5)

_YEAR = re.compile(r"\((\d{4})(?:[-\u2013]\d{0,4})?\)\s*$")
_BARE_YEAR = re.compile(r"(?<=[\s,])([12]\d{3})\s*$")
_BRACKETS = re.compile(r"\((?:a\.k\.a\.\s*)?([^()]*)\)")
_PARTING = re.compile(r": | [-\u2013\u2014] ")
_LATE_ARTICLE = re.compile(
    r"(.*?), (the|an?|l[aeo]|les|l'|il|el|los|las|der|die|das)\s*(:.*)?", re.IGNORECASE
)
_IN_SERIES = re.compile(r"\(([^()#]+?),? (?:#|Book )\d[^()]*\)")
_EPISODE = re.compile(
    r",? (?:(?:part|vol\.?|volume|episode|chapter|season|book) "
    r"(?:\d+|[ivx]+|one|two|three)\b.*"
    r"|\d+(?:st|nd|rd|th) season.*"
    r"|(?:the )?movie\b.*|ova|specials?|(?:\d\d?|[ivx]{1,4})(?: 1/[23])?)$",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(.+?) #?0?1(?: \(\d{4}\))?")
_HERO_AND = re.compile(r"(\S+ \S+) and the .*")
_ARTICLES = ("the", "a", "an")
_IGNORED = "'\u2018\u2019\u02bc`\u00b4.*\u00ae\u00a9\u2122\ufe0f"  # apostrophes, dots, trade marks
_JOINERS = "\u200c\u200d"  # part of Persian words and of emoji
_AUTHOR_COLUMN = re.compile(r"(book\W?_?)?authors?(\W?_?names?)?", re.IGNORECASE)
_IMDB_COLUMN = re.compile(r"imdb(\W?_?id)?|t?const", re.IGNORECASE)
_ISBN_COLUMN = re.compile(r"isbn\W?_?(10|13)?", re.IGNORECASE)


class _Letters(dict[int, str]):
    """What `plain` makes of each character, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        letters = "" if chr(code) in _IGNORED else unicodedata.normalize("NFKD", chr(code)).lower()
        self[code] = "".join(map(self._kept, letters))
        return self[code]

    @staticmethod
    def _kept(letter: str) -> str:
        kind = unicodedata.category(letter)
        if "\u0300" <= letter <= "\u036f" or letter in _IGNORED:  # an accent
            return ""
        if kind[0] in "LNM" or kind == "So" or letter in _JOINERS:
            return {"\u00df": "ss", "\u03c2": "\u03c3"}.get(letter, letter)
        return " and " if letter == "&" else " "


_LETTERS = _Letters()


def plain(text: str) -> list[str]:
    """Return the words of a text in lower case, without accents, apostrophes or dots."""
    return text.translate(_LETTERS).split()


def series_of(titles: list[str]) -> list[str]:
    """Guess each title's series: "star trek" from "Star Trek II: The Wrath of Khan"."""
    # No first part is called "Rocky 1". So "Mug 1" and "Mug 2" are only numbered.
    numbered = {" ".join(plain(x[1])) for x in map(_NUMBERED.fullmatch, titles) if x}
    return ["" if name in numbered else name for name in map(_series, titles)]


def _series(title: str) -> str:
    if named := _IN_SERIES.search(title):
        return " ".join(plain(named[1])).removeprefix("the ")
    name = _PARTING.split(_BRACKETS.sub("", title).strip())[0].strip()
    name = _EPISODE.sub("", name)
    if shorter := _LATE_ARTICLE.fullmatch(name) or _HERO_AND.fullmatch(name):
        name = _EPISODE.sub("", shorter[1])
    return " ".join(_without_article(plain(name)))


def _without_article(words: list[str]) -> list[str]:
    return words[1:] if len(words) > 1 and words[0] in _ARTICLES else words


class Titles:
    """Case, accents, punctuation, spacing and the place of an article do not matter.

    "the matrix" finds "Matrix, The (1999)", and "se7en" finds "Seven (a.k.a. Se7en) (1995)".
    """

    def __init__(self, table: Attributes) -> None:
        self._table = table
        titles = table.columns.get("title", np.empty(0, object)).tolist()
        self._titles = [_YEAR.sub("", title).strip() for title in titles]
        self._years: list[float] = table.columns.get("year", np.full(len(titles), np.nan)).tolist()

    def match(self, title: str, year: float = math.nan, author: str = "") -> list[int]:
        """Return the items that fit a whole title best.

        A year may follow the title, and may be off by one, as catalogues differ. The exact year,
        or the author, also lets one side of a colon stand for the whole: "Star Wars" of 1977.
        """
        if dated := _YEAR.search(title):
            title, year = title[: dated.start()], float(dated[1])
        found = self._best(title.strip(), year, author)
        if not found and math.isnan(year) and (dated := _BARE_YEAR.search(title)):
            return self._best(title[: dated.start()].strip(), float(dated[1]), author)
        return found

    def match_strictly(self, text: str) -> list[int]:
        """Return the items with this whole title, if it cannot be a new id that resembles one."""
        dated = _YEAR.search(text)
        title = _YEAR.sub("", text).strip()
        spelled = self._table.columns.get("title", ())
        found = []
        for item, fit in self._fits(title).items():
            if dated:
                is_same = fit <= _WHOLE and self._years[item] == float(dated[1])
            else:
                is_same = spelled[item] == text or (fit == _EXACT and math.isnan(self._years[item]))
            found += [(fit, item)] * is_same
        return self._closest(found, title)

    def search(self, text: str) -> list[int]:
        """Return the items with this whole title or, failing that, with these words in a row."""
        if matches := self.match(text):
            return matches
        words = _without_article(plain(text))
        undated = words[:-1] if len(words) > 1 and _BARE_YEAR.search(f" {words[-1]}") else words
        phrase = f" {' '.join(undated)} "
        candidates = self._with_words(words, whole=True).tolist()
        return [item for item in candidates if phrase in f" {' '.join(self._words(item))} "]

    def ranked(self, text: str, counts: Ints, with_id: int, n: int) -> Ints:
        """Return what a search box shows: the closest fits first, and of those the best known."""
        fits = np.full(len(counts), _WORDS + 1, np.int8)
        words = plain(text)
        fits[self._with_words(words, whole=False)] = _WORDS
        if with_id != UNKNOWN:
            fits[with_id] = _ID
        for name, year in ((words, None), (words[:-1], "".join(words[-1:]))):
            for item, fit in self._fits_of_keys(_keys(name)).items():
                if year in (None, self._year_text(item)):
                    fits[item] = min(fits[item], fit)
        found = np.flatnonzero(fits <= _WORDS)
        return found[np.lexsort((-counts[found], fits[found]))[:n]]

    def search_keys(self, items: Iterable[int]) -> list[list[Any]]:
        """Return for each item its words, its year, and its keys with their fits."""
        if not self._titles:
            return [["", "", {}] for _ in items]
        return [
            [" ".join(self._words(item)), self._year_text(item), _names(self._titles[item])]
            for item in items
        ]

    def with_code(self, code: str) -> int:
        """Return the item with this IMDb id or ISBN, or `UNKNOWN`."""
        return self._by_code.get(_code(code), UNKNOWN)

    def is_by(self, item: int, author: str) -> bool | None:
        """Tell by surname and first initial whether someone wrote an item; None if not known."""
        named = [word for word in plain(author) if word not in ("jr", "sr", "ii", "iii", "phd")]
        known = plain(self._authors[item].replace(".", " ")) if named and self._authors else []
        if not known:
            return None
        surname = plain(author.replace(".", " "))[-1] if len(named) == 1 else named[-1]
        return surname in known and (len(known) == 1 or any(x[0] == named[0][0] for x in known))

    def _best(self, title: str, year: float, author: str) -> list[int]:
        fits = self._fits(title)
        if author or not math.isnan(year):
            for side in _sides(title):
                fits = {i: _PART for i, fit in self._fits(side).items() if fit < _PART} | fits
        found = []
        for item, fit in fits.items():
            gap, is_by = abs(self._years[item] - year), self.is_by(item, author)
            if fit == _PART:
                is_same = gap == 0 or (is_by and math.isnan(gap))
            else:  # a book's editions differ in their years
                is_same = is_by or not gap > 1
            if is_same and is_by is not False:
                gap = 0 if math.isnan(year) else 1 if math.isnan(gap) else gap
                found.append(((not is_by, fit == _PART, gap, fit), item))
        return self._closest(found, title)

    def _closest(self, found: list[tuple[Any, int]], title: str) -> list[int]:
        """Keep the items at the least distance; of those, any that are spelled just so."""
        least = min((distance for distance, _ in found), default=None)
        items = sorted(item for distance, item in found if distance == least)
        return [item for item in items if self._titles[item].lower() == title.lower()] or items

    def _fits(self, title: str) -> dict[int, int]:
        # What a query has in brackets, such as "(US)", is no title of its own.
        for spelling in (title, _BRACKETS.sub("", title)) if "(" in title else (title,):
            if fits := self._fits_of_keys(_keys_of(spelling.strip())):
                return fits
        return {}

    def _fits_of_keys(self, keys: dict[str, int]) -> dict[int, int]:
        fits: dict[int, int] = {}
        for key, least in keys.items():
            for entry in self._by_key.get(key, ()):
                item, fit = divmod(entry, _ID)
                fits[item] = min(max(fit, least), fits.get(item, _PART))
        return fits

    def _with_words(self, words: list[str], *, whole: bool) -> Ints:
        """Return the items that have each word, or one that starts so. Later ones fit years."""
        vocabulary, indptr, items, are_years = self._by_word
        found = []
        for at, word in enumerate(words):
            after = word + ("\0" if whole else "\U0010ffff")
            span = slice(*indptr[[bisect_left(vocabulary, word), bisect_left(vocabulary, after)]])
            has_word = np.zeros(len(self._titles), bool)
            has_word[items[span] if at else items[span][~are_years[span]]] = True
            found.append(has_word)
        return np.flatnonzero(reduce(np.logical_and, found) if found else [])

    def _words(self, item: int) -> list[str]:
        """Return a title's words, and again with dots and apostrophes as spaces if that differs."""
        title = self._titles[item]
        words, parted = plain(title), plain(re.sub(r"['\u2019.]", " ", title))
        return words if parted == words else words + parted

    def _year_text(self, item: int) -> str:
        return as_text(self._years[item])

    @cached_property
    def _by_key(self) -> dict[str, tuple[int, ...]]:
        """Each key's items, as `item * _ID + fit`. Tuples spare the garbage collector."""
        first: dict[str, tuple[int, ...]] = {}
        later = defaultdict(list)
        for item, title in enumerate(self._titles):
            for key, fit in _names(title).items():
                if key in first:
                    later[key].append(item * _ID + fit)
                else:
                    first[key] = (item * _ID + fit,)
        return first | {key: (*first[key], *entries) for key, entries in later.items()}

    @cached_property
    def _by_word(self) -> tuple[list[str], Ints, Ints, Any]:
        """The sorted words, where each one's items start, those items, and which are by year."""
        postings = defaultdict(list)
        for item in range(len(self._titles)):
            for word in self._words(item):
                postings[word].append(2 * item)
            postings[self._year_text(item)].append(2 * item + 1)
        vocabulary = sorted(postings)
        indptr = np.cumsum([0, *(len(postings[word]) for word in vocabulary)])
        entries = np.array([entry for word in vocabulary for entry in postings[word]], np.int64)
        return vocabulary, indptr, entries // 2, entries % 2 == 1

    @cached_property
    def _authors(self) -> list[str]:
        texts = {name: x for name, x in self._table.columns.items() if x.dtype == object}
        return next((x.tolist() for name, x in texts.items() if _AUTHOR_COLUMN.fullmatch(name)), [])

    @cached_property
    def _by_code(self) -> dict[str, int]:
        ids = self._table.ids
        codes = {_code(text): item for item, text in enumerate(ids.as_text()) if len(text) >= 9}
        for name, values in self._table.columns.items():
            if (is_imdb := _IMDB_COLUMN.fullmatch(name)) or _ISBN_COLUMN.fullmatch(name):
                for item, text in enumerate(map(as_text, values.tolist())):
                    codes[_code("tt" + text.removeprefix("tt") if is_imdb else text)] = item
        return {code: item for code, item in codes.items() if code not in ("", "tt")}


def _code(text: str) -> str:
    """Return an IMDb id or an ISBN without its padding, hyphens or a spreadsheet's `="..."`."""
    return re.sub(r"^(tt)?0*", r"\1", re.sub(r"\W", "", text.lower()))


def _keys(words: list[str]) -> dict[str, int]:
    """Return the words run together, and that again without a first article."""
    key = "".join(words)
    if not key.isascii():
        key = key.replace(_JOINERS[0], "")  # people type it, or a space, or nothing
    if len(words) > 1 and words[0] in _ARTICLES:
        return {key: _EXACT, key[len(words[0]) :]: _WHOLE}
    return {key: _EXACT} if key else {}


def _keys_of(title: str) -> dict[str, int]:
    keys = _keys(plain(title)) or ({title: _EXACT} if title else {})
    if ", " in title and (late := _LATE_ARTICLE.fullmatch(title)):
        return keys | _keys(plain(f"{late[2]} {late[1]}{late[3] or ''}"))
    return keys


def _sides(title: str) -> list[str]:
    """Return what stands before the first colon or dash, and after the last."""
    sides = _PARTING.split(_BRACKETS.sub("", title))
    return [sides[0].strip(), sides[-1].strip()] if len(sides) > 1 else []


def _names(title: str) -> dict[str, int]:
    """Return the keys of all that an item may be called, each with its fit."""
    names: dict[str, int] = {}
    if ": " in title or " - " in title or not title.isascii():
        for side in _sides(title):
            names |= dict.fromkeys(_keys_of(side), _PART)
    if "(" in title:
        for alias in _BRACKETS.findall(title):
            if "#" not in alias:  # a book's place in its series
                names |= dict.fromkeys(_keys_of(alias), _WHOLE)
        names |= _keys_of(_BRACKETS.sub("", title).strip())
    return names | _keys_of(title) if names else _keys_of(title)
