"""The predictor whose users are bits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from tastebits.arrays import Array, Floats, Ints, Mask, known
from tastebits.base.protocols import Contribution, ListQuery, Profiles, Query
from tastebits.compute.threads import Threads
from tastebits.dataset.catalogue import Catalogue
from tastebits.dataset.history import History
from tastebits.dataset.support import Support
from tastebits.errors import InputError
from tastebits.latent.distillation import DistillationLoss
from tastebits.latent.factors import LinearPredictor
from tastebits.latent.placing import with_unrated_placed
from tastebits.latent.teacher import Teacher
from tastebits.linalg.rows import newcomer_shares, pad, shares_of
from tastebits.models.bits.naming import ends_of, fitting_items, name_bits, taste_in_words
from tastebits.storage.stored import array, item_cached, part

MAX_BITS = 64
FINAL_EFFORT = 24
TYPICAL = "the item, for a typical user"
_ENOUGH_TO_NAME = 30  # with this many common items, all that names rest on are common
_LEAST_EVIDENCE = 0.2  # about one clear rating of an item that the bit bears on


@dataclass(frozen=True, eq=False)
class BitPredictor(LinearPredictor, Profiles, kind="bits"):
    """score = the item's base + the user's offset + the weights of the user's bits that are on.

    Here `item_bias` is the base, `user_bias` the offset, and `item_factors` the weights.

    Attributes:
        packed_bits: Each user's bits, eight to a byte, bit 0 lowest.
        on_shares: The share of users who have each bit; an unknown user gets that much of it.
        explained: Each bit's share of the variation that the bits explain together.
        teacher: Places newcomers, and tells how sure a bit is. It enters no prediction.
        item_shares: How much each item counts when bits are chosen; they add up to one.
        packed_pins: The bits that were set by hand, if any were.
        packed_flips: Those of them that the model would have set the other way.
        is_blank: 1 for a user with no rating, who is taken for a typical one, if there are any.
        named_by_hand: 1 for each bit that was renamed. Files of format 1 do not say.
    """

    packed_bits: Array = array("users", "bytes", dtype=np.uint8)
    on_shares: Floats = array("factors")
    explained: Floats = array("factors")
    names: Array = array("factors", dtype=object)
    item_shares: Floats = array("items")
    teacher: Teacher = part()
    packed_pins: Array | None = array("users", "bytes", dtype=np.uint8, optional=True)
    packed_flips: Array | None = array("users", "bytes", dtype=np.uint8, optional=True)
    is_blank: Array | None = array("users", dtype=np.uint8, optional=True)
    named_by_hand: Array | None = array("factors", dtype=np.uint8, optional=True)

    @property
    def bit_count(self) -> int:
        return self.item_factors.shape[1]

    @property
    def works_by_user(self) -> bool:
        return False

    def is_sound(self) -> bool:
        bytes_needed = -(-self.bit_count // 8)
        return (
            1 <= self.bit_count <= MAX_BITS
            and self.packed_bits.shape[1] == bytes_needed
            and float(self.item_shares.min()) >= 0
        )

    def bits(self, users: Ints | slice = slice(None)) -> Mask:
        return self._unpack(self.packed_bits[users])

    def pins(self, users: Ints | slice = slice(None)) -> Mask:
        if self.packed_pins is None:
            return np.zeros_like(self.bits(users))
        return self._unpack(self.packed_pins[users])

    def without_history(self, users: Ints) -> Mask:
        return (users < 0) | (self.is_blank is not None and known(self.is_blank, users) > 0)

    def user_vectors(self, users: Ints) -> Floats:
        vectors = self._unpack(known(self.packed_bits, users)).astype(np.float32)
        if len(blank := np.flatnonzero(self.without_history(users))):
            pins = self.packed_pins is not None and self._unpack(
                known(self.packed_pins, users[blank])
            )
            vectors[blank] = np.where(pins, vectors[blank], self.on_shares)
        return vectors

    def user_rows(self) -> Floats:
        """Return each user's bits as numbers, whatever they set by hand, and then their offset."""
        flips = 0 if self.packed_flips is None else self.packed_flips
        return np.column_stack([self._unpack(self.packed_bits ^ flips), self.user_bias])

    def with_user_rows(self, rows: Floats, counts: Ints) -> BitPredictor:
        """Return this predictor for users with these rows and numbers of ratings, and no edits."""
        return self.with_users(
            packed_bits=pack(rows[:, :-1] > 0.5),
            user_bias=rows[:, -1] * (counts > 0),
            is_blank=None if counts.all() else (counts == 0).view(np.uint8),
            packed_pins=None,
            packed_flips=None,
        )

    def with_bit(self, user: int, bit: int, on: bool | None) -> BitPredictor:
        """Return this predictor with a bit set by hand; None hands it back."""
        none, byte, mask = np.zeros_like(self.packed_bits), bit // 8, 1 << bit % 8
        given = self.packed_bits, self.packed_pins, self.packed_flips
        bits, pins, flips = (np.array(none if packed is None else packed) for packed in given)
        own = bool((bits[user, byte] ^ flips[user, byte]) & mask)
        value = own if on is None else bool(on)
        for packed, flag in ((bits, value), (pins, on is not None), (flips, value != own)):
            packed[user, byte] = int(packed[user, byte]) & ~mask | mask * flag
        if not pins.any():
            return self.with_users(packed_bits=bits, packed_pins=None, packed_flips=None)
        return self.with_users(packed_bits=bits, packed_pins=pins, packed_flips=flips)

    def with_own_bits_known(self, history: History) -> BitPredictor:
        """Find what the bits under the edits would be, which a file of format 1 does not keep."""
        if self.packed_pins is None or self.packed_flips is not None:
            return self
        users, flips = self.edited_users(), np.zeros_like(self.packed_pins)
        own = self.fold_in(history.of_users(users), Threads(1)).packed_bits
        flips[users] = (own ^ self.packed_bits[users]) & self.packed_pins[users]
        return self.with_users(packed_flips=flips)

    def with_name(self, bit: int, name: str | None, catalogue: Catalogue) -> BitPredictor:
        """Return this predictor with a bit renamed; None hands the name back."""
        names, by_hand = self.names.copy(), self._named_by_hand.astype(np.uint8)
        names[bit], by_hand[bit] = name or name_bits(self.item_factors, catalogue)[bit], bool(name)
        return self.changed(names=names, named_by_hand=by_hand)

    @property
    def _named_by_hand(self) -> Mask:
        if self.named_by_hand is None:
            return np.array([" over " not in name for name in self.names])
        return self.named_by_hand > 0

    def contributions(self, query: Query) -> list[Contribution]:
        """Start from a typical user, and give how far each bit, on or off, moves this one."""
        weights, vector = (
            known(self.item_factors, query.items)[0],
            self.user_vectors(query.users)[0],
        )
        moves = (vector - self.on_shares) * weights
        bits = np.argsort(-np.abs(moves), kind="stable")[: np.count_nonzero(moves)].tolist()
        return [
            Contribution(TYPICAL, float(known(self._typical_scores, query.items)[0])),
            self._user_contribution("user offset", query),
            *(
                Contribution(self._tastes[2 * bit + int(vector[bit])], float(moves[bit]), bit)
                for bit in bits
            ),
        ]

    def borne_out(self, users: Ints, history: History) -> Mask:
        """Mark the bits that were set by hand, or that these users' own ratings point to.

        A short history leaves many bits to chance, and those should not be given as reasons.
        """
        surprises = history.scores - self._typical_scores[history.items]
        surprises -= np.repeat(known(self.user_bias, users), history.rows.counts)
        evidence = history.rows.weighted_sums(surprises, self._padded_weights)[:, : self.bit_count]
        evidence *= np.where(self.user_vectors(users) > 0.5, 1, -1)
        pinned = self.packed_pins is not None and self._unpack(known(self.packed_pins, users))
        return (evidence > _LEAST_EVIDENCE) | pinned

    @item_cached
    def _typical_scores(self) -> Floats:
        return self.item_bias + self.item_factors @ self.on_shares

    @item_cached
    def _padded_weights(self) -> Floats:
        return pad(self.item_factors)

    def get_teacher(self) -> Teacher:
        return self.teacher

    def edited_users(self) -> Ints:
        return np.flatnonzero(self.pins().any(1))

    def has_edits(self) -> bool:
        return super().has_edits() or bool(self._named_by_hand.any())

    def with_edits_of(self, other: BitPredictor, users: Ints) -> BitPredictor:
        if other.packed_pins is None or not (pins := known(other.packed_pins, users)).any():
            return self
        if other.bit_count != self.bit_count:
            raise InputError(
                f"what was set by hand among {other.bit_count} bits does not fit {self.bit_count}"
            )
        own = (
            self.packed_bits if self.packed_flips is None else self.packed_bits ^ self.packed_flips
        )
        flips = (own ^ known(other.packed_bits, users)) & pins
        return self.with_users(packed_bits=own ^ flips, packed_pins=pins, packed_flips=flips)

    def reasons(self, query: ListQuery, items: Ints) -> tuple[Array, None]:
        """Name the bit that most raises each item, of those that it and the ratings fit."""
        vectors = self.user_vectors(query.users)
        leanings = (vectors - self.on_shares) * self.borne_out(
            query.users, query.history.of_users(query.users)
        )
        ends = 2 * np.arange(self.bit_count) + (vectors > 0.5)
        lifts = self.item_factors[items] * leanings[:, None]
        lifts *= self._fits(query.catalogue)[items[:, :, None], ends[:, None]]
        cited = np.take_along_axis(ends, lifts.argmax(2), 1)
        return self._tastes[np.where(lifts.max(2) > 0, cited, -1)], None

    @item_cached
    def _tastes(self) -> Array:
        """Each bit in words, off and on, and last no words."""
        words = (taste_in_words(name, on) for name in self.names for on in (0, 1))
        return np.array([*words, ""], object)

    def _fits(self, catalogue: Catalogue) -> Mask:
        """Mark the items that fit the words for each bit, off and on."""
        found = self._fits_found
        if not found:
            ends = [
                fitting_items(ends_of(name)[1 - on], (2 * on - 1) * weights, catalogue)
                for name, weights in zip(self.names, self.item_factors.T, strict=True)
                for on in (0, 1)
            ]
            found.append(np.column_stack(ends))
        return found[0]

    @item_cached
    def _fits_found(self) -> list[Mask]:
        return []

    def without_rare(self, support: Support) -> Self:
        """Give a rare item the weights that its attributes suggest, as an unrated one has."""
        blank, counts = support.blank(self), support.counts
        weights, bases = with_unrated_placed(
            blank.item_factors, blank.item_bias, counts, support.table
        )
        names = self.names
        if np.count_nonzero(counts) < _ENOUGH_TO_NAME:
            fresh = name_bits(blank.item_factors, Catalogue.of(support.table, counts, counts))
            names = np.where(self._named_by_hand, names, np.array(fresh, object))
        return blank.changed(
            item_factors=weights, item_bias=bases, names=names, item_shares=shares_of(counts),
            obscure_factors=newcomer_shares(counts) @ weights,
        )  # fmt: skip

    def bytes_per_user(self, history: History) -> float:
        return float(self.packed_bits.shape[1] + self.user_bias.itemsize)

    def parameter_count(self) -> int:
        return (len(self.user_bias) + len(self.item_bias)) * (self.bit_count + 1)

    def fold_in(self, history: History, threads: Threads) -> BitPredictor:
        start = np.zeros((len(history.rows), self.bit_count + 1), np.float32)
        rows = self.distil(self.teacher.user_rows(history, threads), history, start, threads)
        return self.with_user_rows(rows, history.rows.counts)

    def distil(
        self,
        teacher_rows: Floats,
        history: History,
        start: Floats,
        threads: Threads,
        effort: int = FINAL_EFFORT,
    ) -> Floats:
        """Return the bits and offsets that predict most like these rows of the teacher."""
        loss = DistillationLoss.of_users(self.teacher, teacher_rows, history.rows, threads)
        problems = loss.problems(self.item_factors, self.item_bias, self._moments)
        return problems.search_bits(start, effort, threads)

    @item_cached
    def _moments(self) -> tuple[Floats, Floats]:
        return DistillationLoss.moments(
            self.item_factors,
            self.item_bias,
            DistillationLoss.item_columns(self.teacher),
            self.item_shares,
            Threads(1),
        )

    def _unpack(self, packed: Array) -> Mask:
        return unpack(packed, self.bit_count)


def unpack(packed: Array, count: int) -> Mask:
    return np.unpackbits(packed, axis=1, count=count, bitorder="little").view(bool)


def pack(bits: Mask) -> Array:
    return np.packbits(bits, axis=1, bitorder="little")
