"""What the interests of a model are, and what each user's history says of them."""

from __future__ import annotations

import numbers
from typing import Any, Literal

import numpy as np

from tastebits.arrays import Array, Floats, Ints, Mask
from tastebits.base.contents import Contents
from tastebits.base.settings import check_count
from tastebits.compute.threads import Threads
from tastebits.data.table import Table
from tastebits.dataset.history import History
from tastebits.dataset.interactions import met_pairs
from tastebits.errors import InputError
from tastebits.latent.teacher import Taught
from tastebits.models.interests.choice import COOL, INTO
from tastebits.models.interests.grouping import strongest
from tastebits.models.interests.groups import MEMBERS
from tastebits.models.interests.profiles import STATES, InterestProfiles

Interest = int | str
State = Literal["into", "cool", "neutral"]

_DRAWS = 24
_MOST_DRAWN_ROWS = 20_000
_CITED = 3
_CENTRAL = {"into": 0.03, "cool": 0.15}  # an item on its edge says little of an interest
_SLIGHT = 0.1
_FAMOUS = 300
_SETTLED_BY_A_MEMBER = 0.5
_PROFILE_COLUMNS = (
    "interest", "name", "state", "evidence", "items", "bit", "on", "sure", "taste", "set_by_hand",
)  # fmt: skip


class InterestReader:
    """Reads and edits the interests of one model."""

    def __init__(self, contents: Contents, model_name: str) -> None:
        if not isinstance(contents.learned, InterestProfiles):
            raise InputError(f"a {model_name} model has no interests; `model=interests` finds them")
        self._contents, self._catalogue = contents, contents.catalogue
        self._profiles: InterestProfiles = contents.learned
        self._groups = self._profiles.groups

    def number(self, interest: Interest) -> int:
        """Return the number of an interest, given by its number or by a part of its name."""
        names = self._groups.texts.tolist()
        if isinstance(interest, str) and interest not in names and not interest.isdecimal():
            fitting = [name for name in names if interest.strip().casefold() in name.casefold()]
            if len(fitting) > 1 and interest.strip():
                numbered = "; ".join(f"{names.index(name)}: {name}" for name in fitting[:_CITED])
                raise InputError(f"{interest!r} fits {len(fitting)} interests, such as {numbered}")
            interest = fitting[0] if len(fitting) == 1 else interest
        return number_of(interest, names, "interest")

    def with_state(self, user: int, interest: Interest, state: State | None) -> InterestProfiles:
        if state is not None and state not in STATES:
            raise InputError(f"an interest's state is into, cool, neutral or None, not {state!r}")
        return self._profiles.with_state(user, self.number(interest), state)

    def overview(self, n: int) -> Table:
        check_count("n", n)
        groups, shares = self._groups, self._profiles.on_shares
        ranked = groups.leading if n <= MEMBERS else strongest(groups.memberships, n)
        return Table(
            {
                "interest": np.arange(len(groups)),
                "name": groups.texts,
                "labels": [list(name.labels) for name in groups.names],
                "items": [self._catalogue.id_values[items[:n]].tolist() for items in ranked],
                "titles": [self._catalogue.titles[items[:n]].tolist() for items in ranked],
                "into": shares[INTO],
                "cool": shares[COOL],
            }
        )

    def profile(self, user: int, with_neutral: bool) -> Table:
        """Return the interests that a user is into, strongest first, and then the cool ones."""
        profiles, users = self._profiles, np.array([user])
        on, edits = profiles.bits(users)[0], profiles.edits(users)[0]
        states = np.where(on[INTO], 0, np.where(on[COOL], 1, 2))
        history = self._contents.history.of_users(users)
        degrees, sure = self._degrees_and_sureness(history, on, with_neutral)
        bits = 2 * np.arange(len(states)) + (states == 1)
        order = np.lexsort([-degrees[bits], states])
        cite = _Citations(self._contents, history)
        rows = []
        for interest in order[(states[order] < 2) | with_neutral].tolist():
            state, bit, is_set = STATES[states[interest]], int(bits[interest]), edits[interest] >= 0
            evidence, items = cite.behind(self._groups.telling[:, interest], state)
            name = self._groups.texts[interest]
            rows.append(
                (interest, name, state, "set by hand" if is_set else evidence,
                 [] if is_set else self._catalogue.id_values[items].tolist(), bit, bool(on[bit]),
                 1.0 if is_set else sure[interest],
                 profiles.names[bit] if on[bit] else f"neutral on {name}", bool(is_set))
            )  # fmt: skip
        # Of the cool ones, those that the user's own ratings show come before the inferred.
        rows.sort(
            key=lambda row: (
                STATES.index(row[2]),
                row[2] == "cool" and row[3].startswith("inferred"),
            )
        )
        return Table({name: [row[at] for row in rows] for at, name in enumerate(_PROFILE_COLUMNS)})

    def _degrees_and_sureness(
        self, history: History, on: Mask, with_neutral: bool
    ) -> tuple[Floats, Floats]:
        """Return how strongly each bit holds, and how often a like history bears each state out.

        Such histories are drawn from this one with replacement, and their tastes from the teacher.
        """
        profiles, threads = self._profiles, Threads(1)
        if not history.size:
            return -profiles.on_shares, np.full(len(self._groups), np.nan)
        draws = 1 + min(_DRAWS, max(_MOST_DRAWN_ROWS // history.size, 8))
        rows = profiles.teacher_rows(history, threads)
        if (
            rows is not None
            and isinstance(profiles, Taught)
            and (teacher := profiles.get_teacher())
        ):
            rows = np.vstack([rows, teacher.plausible_rows(history, draws - 1, threads)])
        met = met_pairs(history, profiles.scale).repeated(draws)
        repeats = np.random.default_rng(0).poisson(size=len(met))
        repeats[: met.indptr[1]] = 1
        met = met.where(np.repeat(np.arange(len(met)), repeats))
        evidence = profiles.judge.evidence(history.repeated(draws), met, rows, None)
        holds = np.isfinite(evidence.costs[1:])
        sure = ((holds[:, INTO] & on[INTO]) | (holds[:, COOL] & on[COOL])).mean(0)
        if with_neutral:
            drawn = profiles.search.bits(evidence, threads)[1:]
            sure = np.where(
                on[INTO] | on[COOL], sure, 1 - (drawn[:, INTO] | drawn[:, COOL]).mean(0)
            )
        return evidence.degrees[0], sure

    def questions(self, user: int, n: int, skipped: Mask) -> Table:
        """Rank famous items by how much they tell of interests that the history says little of."""
        check_count("n", n, _FAMOUS // 2)
        self._contents.require_history()
        users, counts, belonging = np.array([user]), self._catalogue.counts, self._groups.belonging
        met = met_pairs(self._contents.history.of_users(users), self._contents.scale).items
        is_open = ~skipped
        is_open[met] = False
        famous = self._catalogue.most_met(is_open, _FAMOUS)
        shares = self._profiles.on_shares[INTO] + self._profiles.on_shares[COOL]
        doubts = shares * (1 - _SETTLED_BY_A_MEMBER * belonging[met]).prod(0)
        doubts *= self._profiles.edits(users)[0] < 0
        doubts /= doubts.sum() or 1
        # The better known an item is, the likelier it is that the user can answer.
        tells, fame = _SETTLED_BY_A_MEMBER * belonging[famous], np.sqrt(counts[famous])
        best: list[int] = []
        settled = []
        for _ in range(min(n, len(famous))):
            gains = (tells @ doubts + 1e-9) * fame
            gains[best] = -1
            best.append(int(gains.argmax()))
            settled.append(float(tells[best[-1]] @ doubts))
            doubts *= 1 - tells[best[-1]]
        return Table(self._catalogue.describe(famous[best]) | {"settles": np.array(settled)})


class _Citations:
    """Finds, among one user's rows, those that speak for a state."""

    def __init__(self, contents: Contents, history: History) -> None:
        self._contents, self._met = contents, met_pairs(history, contents.scale)
        self._scores = np.full(len(self._met), np.nan, np.float32)
        self._scores[np.searchsorted(self._met.items, history.items)] = history.scores
        self._usual = float(history.scores.sum()) / (len(history) + 2)
        self._has_ratings = len(history) > 0

    def behind(self, telling: Floats, state: str) -> tuple[str, Ints]:
        """Return the evidence in words, and the items that it names."""
        met, scores = self._met, self._scores
        if state == "neutral":
            return "", met.items[:0]
        if not self._contents.keeps_history:
            return "inferred from ratings that this model does not keep", met.items[:0]
        shares, leanings = (
            telling[met.items],
            np.where(np.isnan(scores), met.scores, scores - self._usual),
        )
        if state == "into":  # someone who gives five stars to all still likes what they gave four
            leanings = np.where(met.scores >= 1, np.maximum(leanings, _SLIGHT), leanings) * (
                met.scores > 0
            )
        else:
            leanings = -leanings * (met.scores < 1)
        found = np.flatnonzero((shares > _CENTRAL[state]) & (leanings > 0))
        if not len(found):
            source = "other ratings" if self._has_ratings else "other items"
            return f"inferred from {source}", met.items[:0]
        cited = found[np.argsort(-np.sqrt(leanings[found]) * shares[found], kind="stable")[:_CITED]]
        return self._in_words(cited, len(found) - len(cited), state), met.items[cited]

    def _in_words(self, cited: Ints, more: int, state: str) -> str:
        titles: Array = self._contents.catalogue.titles[self._met.items[cited]]
        if "title" not in self._contents.catalogue.table.columns:
            titles = "item " + titles
        stars = self._contents.scale.as_given(np.nan_to_num(self._scores[cited]))
        are_rated = ~np.isnan(self._scores[cited])
        parts = [
            f"{given:g} to {title}" if is_rated else title
            for title, given, is_rated in zip(titles, stars, are_rated, strict=True)
        ]
        if are_rated.any():
            opening = "gave " if are_rated.all() else ""
        else:
            opening = "chose " if state == "into" else "turned down "
        return opening + "; ".join(parts) + f"; and {more} more" * (more > 0)


def number_of(given: Any, names: list[str], noun: str) -> int:
    """Return the number of a bit or an interest that is given by its number or by its name."""
    if isinstance(given, str) and given in names:
        return names.index(given)
    is_number = isinstance(given, str | numbers.Integral) and str(given).isdecimal()
    if is_number and int(given) < len(names):
        return int(given)
    has = f"{noun}s 0 to {len(names) - 1}" if names else f"no {noun}s"
    raise InputError(f"there is no {noun} {given!r}; this model has {has}")
