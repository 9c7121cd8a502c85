"""What the bits of a model mean, and who has them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

from tastebits.api.interests import number_of
from tastebits.arrays import Array, Floats, Ints, Mask
from tastebits.base.contents import Contents
from tastebits.base.settings import check_count, check_switch
from tastebits.compute.threads import Threads
from tastebits.data.ids import Ids
from tastebits.data.table import Table
from tastebits.errors import InputError
from tastebits.latent.factors import LinearPredictor
from tastebits.models.bits.naming import taste_in_words
from tastebits.models.bits.predictor import BitPredictor
from tastebits.models.interests.profiles import InterestProfiles

Bit = int | str
_DRAWS = 96
_QUESTION_DRAWS = 256
_FAMOUS = 150
_DRAW_EFFORT = 4
_MOST_SEGMENT_BITS = 8


class Audience(Table):
    """A table of the users in a segment, with its `share` of all users and its `favourites`.

    Args:
        users: Their ids.
        share: Their share of all users.
        favourites: The items that they like, and like more than others do.
    """

    def __init__(self, users: Array, share: float, favourites: Table) -> None:
        super().__init__({"user": users})
        self.users, self.share, self.favourites = users, share, favourites

    def __contains__(self, user: object) -> bool:
        return bool(Ids(self.users).find([user])[0] >= 0)

    def summary(self) -> dict[str, Any]:
        """Gather the segment.

        Returns:
            Its `size`, `share`, `favourites` and `users`, ready for JSON.
        """
        facts = {"size": len(self), "share": self.share, "favourites": self.favourites.to_dicts()}
        return facts | {"users": self.users.tolist()}


class Tastes:
    """Reads and edits the bits of one model."""

    def __init__(self, contents: Contents, model_name: str) -> None:
        if not isinstance(contents.learned, BitPredictor | InterestProfiles):
            raise InputError(
                f"a {model_name} model has no bits; interests, bits and bar models have"
            )
        self._contents, self._catalogue = contents, contents.catalogue
        self._profiles: BitPredictor | InterestProfiles = contents.learned
        self._unit = contents.scale.unit if contents.predictor else 1.0

    @property
    def _predictor(self) -> BitPredictor:
        assert isinstance(self._profiles, BitPredictor)
        return self._profiles

    @property
    def _weights(self) -> tuple[Floats, Floats]:
        """Each item's weights and its base: for ratings, or else for lists."""
        profiles = self._profiles
        if isinstance(profiles, LinearPredictor):
            return profiles.item_factors, profiles.item_bias
        return profiles.list_weights[:-1].T, profiles.list_weights[-1]

    def number(self, bit: Bit) -> int:
        """Return the number of a bit that is given by its number, or its or its interest's name."""
        if isinstance(self._profiles, InterestProfiles) and isinstance(bit, str):
            interests = self._profiles.groups.texts.tolist()
            bit = 2 * interests.index(bit) if bit in interests else bit
        return number_of(bit, self._profiles.names.tolist(), "bit")

    def overview(self, n: int) -> Table:
        check_count("n", n)
        profiles, weights = self._profiles, self._unit * self._weights[0]
        return Table(
            {
                "bit": np.arange(profiles.bit_count),
                "name": profiles.names,
                "share": profiles.on_shares,
                "explained": profiles.explained,
                "top": [self._ends(column, n, 1).to_dicts() for column in weights.T],
                "bottom": [self._ends(column, n, -1).to_dicts() for column in weights.T],
            }
        )

    def weights(self) -> Table:
        weights, bases = (self._unit * values.astype(np.float64) for values in self._weights)
        return Table(
            {"item": self._catalogue.id_values}
            | {f"bit_{bit}": column for bit, column in enumerate(weights.T)}
            | {"base": bases + (self._contents.scale.mean if self._contents.predictor else 0)}
            | {"title": self._catalogue.titles, "ratings": self._catalogue.counts}
        )

    def user_bits(self) -> Table:
        profiles = self._profiles
        columns = {"user": self._contents.user_values}
        columns |= {f"bit_{bit}": on for bit, on in enumerate(profiles.bits().view(np.uint8).T)}
        if isinstance(profiles, LinearPredictor):
            columns["offset"] = self._unit * profiles.user_bias.astype(np.float64)
        return Table(columns)

    def profile(self, user: int, with_open: bool) -> Table:
        """Return a user's bits; with no history, only those set by hand, unless `with_open`."""
        predictor, users = self._predictor, np.array([user])
        on, pinned = predictor.bits(users)[0], predictor.pins(users)[0]
        is_blank = bool(predictor.without_history(users)[0])
        sure = np.full(predictor.bit_count, np.nan)  # only the user's ratings can tell
        if self._contents.keeps_history and not is_blank:
            sure = (self._plausible_bits(user, _DRAWS)[1] == on).mean(0)
        table = Table(
            {
                "bit": np.arange(predictor.bit_count),
                "name": predictor.names,
                "on": on,
                "sure": np.where(pinned, 1.0, sure),
                "taste": [taste_in_words(*pair) for pair in zip(predictor.names, on, strict=True)],
                "set_by_hand": pinned,
            }
        )
        return table[pinned] if is_blank and not with_open else table

    def questions(self, user: int, n: int, skipped: Mask) -> Table:
        """Rank famous unrated items by how much of the doubt about the bits a rating would end."""
        check_count("n", n, _FAMOUS)
        self._contents.require_history()
        teacher, open_items = self._predictor.teacher, ~skipped
        open_items[self._contents.history.of_users(np.array([user])).items] = False
        famous = self._catalogue.most_met(open_items, _FAMOUS)
        rows, bits = self._plausible_bits(user, _QUESTION_DRAWS)
        ratings = (rows - rows.mean(0)) @ teacher.design[famous].T
        covariances = (bits - bits.mean(0)).T @ ratings / len(rows)
        among = ratings.T @ ratings / len(rows) + np.diag(1 / teacher.priors.item_weights[famous])
        doubt, settled = max(bits.var(0).sum(), 1e-9), []
        best: list[int] = []
        for _ in range(min(n, len(famous))):  # each takes the answers to those before it as known
            gains = np.square(covariances).sum(0) / np.maximum(np.diag(among), 1e-9)
            gains[best] = -1
            asked = int(gains.argmax())
            best.append(asked)
            settled.append(gains[asked] / doubt)
            told = among[asked] / among[asked, asked]
            covariances -= np.outer(covariances[:, asked], told)
            among -= np.outer(among[asked], told)
        return Table(self._catalogue.describe(famous[best]) | {"settles": np.array(settled)})

    def _plausible_bits(self, user: int, count: int) -> tuple[Floats, Mask]:
        """Draw tastes that this user's ratings leave open. Return them, and the bits of each."""
        predictor, threads, users = self._predictor, Threads(1), np.array([user])
        history = self._contents.history.of_users(users)
        rows = predictor.teacher.plausible_rows(history, count, threads)
        start = np.tile(np.append(predictor.bits(users)[0], 0), (count, 1))
        found = predictor.distil(rows, history.repeated(count), start, threads, _DRAW_EFFORT)
        return rows, found[:, :-1] > 0.5

    def audience(self, on: Iterable[Bit], off: Iterable[Bit], n: int) -> Audience:
        check_count("n", n)
        wanted = dict.fromkeys(map(self.number, on), True)
        for bit in map(self.number, off):
            if wanted.setdefault(bit, False):
                raise InputError(f"bit {bit} cannot be both on and off")
        if not wanted:
            raise InputError("an audience needs at least one bit that is on or off")
        bits = self._profiles.bits()
        members = (bits[:, list(wanted)] == list(wanted.values())).all(1)
        typical = bits[members].mean(0) if members.any() else self._profiles.on_shares.copy()
        typical[list(wanted)] = list(wanted.values())
        share = float(members.mean()) if len(members) else 0.0
        return Audience(self._contents.user_values[members], share, self._favourites(typical, n))

    def segments(self, bits: Iterable[Bit], n: int) -> Table:
        chosen = list(dict.fromkeys(map(self.number, bits)))
        if len(chosen) > _MOST_SEGMENT_BITS:
            raise InputError(f"segments take up to {_MOST_SEGMENT_BITS} bits, not {len(chosen)}")
        rows = []
        for states in product((True, False), repeat=len(chosen)):
            on = [bit for bit, state in zip(chosen, states, strict=True) if state]
            audience = self.audience(on, set(chosen) - set(on), n)
            rows.append(
                {f"bit_{bit}": bit in on for bit in chosen}
                | {"size": len(audience), "share": audience.share}
                | {"favourites": audience.favourites.to_dicts()}
            )
        return Table.from_rows(rows)

    def with_bit(self, user: int, bit: Bit, on: bool | None) -> BitPredictor | InterestProfiles:
        number, profiles = self.number(bit), self._profiles
        if on is not None:
            check_switch("on", on)
        elif isinstance(profiles, BitPredictor):
            profiles = profiles.with_own_bits_known(self._contents.history)
        return profiles.with_bit(user, number, on)

    def with_name(self, bit: Bit, name: str | None) -> BitPredictor | InterestProfiles:
        profiles, number = self._profiles, self.number(bit)
        if name is None:
            return profiles.with_name(number, None, self._catalogue)
        name = str(name).strip()
        noun, names, own = "bit", profiles.names.tolist(), number
        if isinstance(profiles, InterestProfiles):
            noun, names, own = "interest", profiles.groups.texts.tolist(), number // 2
        if not 0 < len(name) <= 200 or name.isdecimal():
            raise InputError("a name takes 1 to 200 characters, and cannot be a number")
        if name != names[own] and name in names:
            raise InputError(f"{noun} {names.index(name)} is already named {name!r}")
        return profiles.with_name(number, name, self._catalogue)

    def _favourites(self, typical_bits: Floats, n: int) -> Table:
        """Return the items that a segment likes, and likes more than others do."""
        weights, bases = self._weights
        lifts = weights @ (typical_bits - self._profiles.on_shares)
        if self._contents.predictor is None:
            best = self._best_known(lifts, n)
            return Table(self._catalogue.describe(best) | {"lift": lifts[best]})
        scores, scale = bases + weights @ typical_bits, self._contents.scale
        best = self._best_known(lifts + np.minimum(scores - 0.25, 0), n)
        return Table(
            self._catalogue.describe(best)
            | {"prediction": scale.to_ratings(scores[best]), "lift": scale.unit * lifts[best]}
        )

    def _ends(self, weights: Floats, n: int, side: int) -> Table:
        best = self._best_known(side * weights, n)
        best = best[side * weights[best] > 0]
        facts = {"weight": weights[best], "ratings": self._catalogue.counts[best]}
        return Table(self._catalogue.describe(best) | facts)

    def _best_known(self, scores: Floats, n: int) -> Ints:
        known = np.flatnonzero(self._catalogue.well_known)
        return known[np.argsort(-scores[known], kind="stable")[:n]]


def bit_columns(table: Table) -> Array:
    """Return the `bit_0`, `bit_1`, ... columns of `weights` or `user_bits` as one matrix."""
    return np.column_stack([table[name] for name in table.columns if name.startswith("bit_")])
