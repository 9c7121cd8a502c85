"""Who asked to be forgotten, kept so that a later fit cannot bring them back."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tastebits.arrays import Ints, Mask
from tastebits.data.ids import Id, spell
from tastebits.data.ratings import Ratings
from tastebits.storage.stored import Stored, array

_WHOLE_USER = 0  # in the place of a pair's hash


@dataclass(frozen=True, eq=False)
class Erasures(Stored, kind="erasures"):
    """Salted hashes of erased users, and of single erased pairs, each with its time.

    An erased user leaves no pair here, so their items cannot be guessed from it.
    """

    salt: str
    users: Ints = array("erasures", dtype=np.int64)
    pairs: Ints = array("erasures", dtype=np.int64)
    times: Ints = array("erasures", dtype=np.int64)

    @classmethod
    def empty(cls) -> Erasures:
        return cls(secrets.token_hex(16), *np.zeros((3, 0), np.int64))

    def adding_users(self, users: Iterable[Id], times: Ints) -> Erasures:
        """Return these erasures with all that each of `users` did up to their time."""
        hashes = self._hashes(map(str, users))
        pairs = np.full_like(hashes, _WHOLE_USER)
        return self._with(~np.isin(self.users, hashes), hashes, pairs, times)

    def adding_pairs(self, users: list[Id], items: list[Id], times: Ints) -> Erasures:
        """Return these erasures with what each user did to their item up to its time."""
        pairs = self._pair_hashes(users, items)
        return self._with(~np.isin(self.pairs, pairs), self._hashes(map(str, users)), pairs, times)

    def has_user(self, user: Id) -> bool:
        """Tell whether a user was erased whole."""
        return bool(self._hashes([spell(user)])[0] in self.users[self.pairs == _WHOLE_USER])

    def includes(self, other: Erasures) -> bool:
        """Tell whether all that `other` erased is erased here too."""
        is_held = np.isin(other.users, self.users[self.pairs == _WHOLE_USER])
        is_held |= (other.pairs != _WHOLE_USER) & np.isin(other.pairs, self.pairs)
        return bool(is_held.all())

    def cover(self, ratings: Ratings) -> Mask:
        """Mark the rows that were erased. A row without a time may be as old as any."""
        hashes = self._hashes(ratings.users.as_text())
        rows = np.flatnonzero(np.isin(hashes, self.users)[ratings.user_index])
        users, items = ratings.user_index[rows], ratings.items.values[ratings.item_index[rows]]
        pairs = self._pair_hashes(ratings.users.values[users].tolist(), items.tolist())
        marks = zip(self.users.tolist(), self.pairs.tolist(), strict=True)
        until, never = dict(zip(marks, self.times.tolist(), strict=True)), np.iinfo(np.int64).min
        erased_until = [
            max(until.get((user, _WHOLE_USER), never), until.get((user, pair), never))
            for user, pair in zip(hashes[users].tolist(), pairs.tolist(), strict=True)
        ]
        covered = np.zeros(len(ratings), bool)
        times = never + 1 if ratings.times is None else ratings.times[rows]
        covered[rows] = times <= np.array(erased_until, np.int64)
        return covered

    def _with(self, kept: Mask, users: Ints, pairs: Ints, times: Ints) -> Erasures:
        return replace(
            self,
            users=np.append(self.users[kept], users),
            pairs=np.append(self.pairs[kept], pairs),
            times=np.append(self.times[kept], times),
        )

    def _pair_hashes(self, users: list[Id], items: list[Id]) -> Ints:
        return self._hashes(f"{user}\n{item}" for user, item in zip(users, items, strict=True))

    def _hashes(self, texts: Iterable[str]) -> Ints:
        digests = (hashlib.sha256(f"{self.salt}\n{text}".encode()).digest()[:8] for text in texts)
        return np.frombuffer(b"".join(digests), "<i8").astype(np.int64)
