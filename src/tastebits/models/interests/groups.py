"""The interests themselves: their items and their names. They hold no user."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebits.arrays import Array, Floats, Ints, Mask
from tastebits.compute.threads import Threads
from tastebits.dataset.catalogue import Catalogue
from tastebits.dataset.history import History
from tastebits.dataset.support import Shareable, Support
from tastebits.linalg.rows import pad
from tastebits.models.bits.predictor import pack, unpack
from tastebits.models.interests.grouping import CORE, non_negative, strongest
from tastebits.models.interests.matrix import liking, row_totals
from tastebits.models.interests.naming import Name, carry_labels, name_interests
from tastebits.storage.stored import array

MEMBERS = 50
_FAINTEST_MEMBER = 0.07  # of the strongest membership
_SIDELINE = 0.15  # of the item's membership of the interest that it belongs to most
FRINGE_SHARE = 0.3
_STRENGTH_SWEEPS = 6


@dataclass(frozen=True, eq=False)
class Groups(Shareable, kind="interest groups"):
    """Groups of items that the same people like.

    Attributes:
        memberships: How much each item belongs to each interest; a column has unit length.
        item_scales: How far each item is damped for its fame.
        texts: The names. `labels` and `examples` hold what each claims, a line for each claim.
        are_from_stars: Whether they were found in the ratings, and not in who liked what.
        packed_misfits: A bit for each interest among whose leading items this one lacks a label.
    """

    memberships: Floats = array("items", "interests")
    item_scales: Floats = array("items")
    texts: Array = array("interests", dtype=object)
    labels: Array = array("interests", dtype=object)
    examples: Array = array("interests", dtype=object)
    named_by_hand: Array = array("interests", dtype=np.uint8)
    are_from_stars: bool = False
    packed_misfits: Array | None = array("items", "bytes", dtype=np.uint8, optional=True)

    @classmethod
    def unnamed(cls, memberships: Floats, scales: Floats, are_from_stars: bool = False) -> Groups:
        none = np.full(memberships.shape[1], "", object)
        return cls(
            memberships, scales, none, none, none, np.zeros(len(none), np.uint8), are_from_stars
        )

    @property
    def names(self) -> list[Name]:
        columns = zip(self.texts, self.labels, self.examples, self.named_by_hand, strict=True)
        return [
            Name(text, tuple(labels.splitlines()), tuple(examples.splitlines()), bool(by_hand))
            for text, labels, examples, by_hand in columns
        ]

    def with_names(self, names: list[Name]) -> Groups:
        return self.changed(
            texts=np.array([name.text for name in names], object),
            labels=np.array(["\n".join(name.labels) for name in names], object),
            examples=np.array(["\n".join(name.examples) for name in names], object),
            named_by_hand=np.array([name.is_by_hand for name in names], np.uint8),
        )

    def named(self, catalogue: Catalogue) -> Groups:
        """Return these groups with names. An old name stays for as long as it is true."""
        cores = [items[:CORE] for items in self.leading]
        names = name_interests(cores, self.memberships, catalogue, self.names)
        misfits = np.zeros(self.memberships.shape, bool)
        for interest, (name, items) in enumerate(zip(names, self.leading, strict=True)):
            misfits[items, interest] = ~carry_labels(items, name, catalogue)
        return self.with_names(names).changed(packed_misfits=pack(misfits))

    def __len__(self) -> int:
        return self.memberships.shape[1]

    def is_sound(self) -> bool:
        misfits = self.packed_misfits
        fits = misfits is None or misfits.shape[1] == -(-len(self) // 8)
        return fits and float(self.memberships.min(initial=0)) >= 0

    def without_rare(self, support: Support) -> Groups:
        return support.blank(self).named(
            Catalogue.of(support.table, support.counts, support.counts)
        )

    @property
    def are_filled(self) -> Mask:
        """Mark the interests that have items. An empty one stays, to keep the others' numbers."""
        return self.memberships.max(0, initial=0) > 0

    @cached_property
    def leading(self) -> list[Ints]:
        """Each interest's `MEMBERS` strongest items."""
        return strongest(self.memberships, MEMBERS)

    @cached_property
    def belonging(self) -> Floats:
        """Each membership as a share of its interest's strongest, or zero for one too faint.

        An item with a share is a member. A series of five games has few, and a hit that everyone
        likes is a member only where it belongs most. No thriller is a member of "Comedy".
        """
        shares = np.zeros_like(self.memberships)
        for interest, items in enumerate(self.leading):
            weights = self.memberships[items, interest]
            shares[items, interest] = weights / weights.max(initial=1e-30)
        shares[shares < _FAINTEST_MEMBER] = 0
        shares[self.memberships < _SIDELINE * self.memberships.max(1, initial=0)[:, None]] = 0
        if self.packed_misfits is not None:
            shares[unpack(self.packed_misfits, len(self))] = 0
        return shares

    @cached_property
    def telling(self) -> Floats:
        """How much a user's opinion of an item tells of each interest: most, of the item's own."""
        best = self.memberships.max(1, initial=1e-30)[:, None]
        return self.belonging * np.square(self.memberships / best)

    def reach(self, interests: Ints) -> Mask:
        """Mark these interests' leading items, and the others that largely belong to them."""
        reached = self.memberships[:, interests].sum(1) > FRINGE_SHARE * self._totals
        for interest in interests:
            reached[self.leading[interest]] = True
        return reached

    def strengths(self, met: History, threads: Threads) -> Floats:
        """Return how much of what each user liked lies in each interest, from 0 to about 1."""
        values = liking(met.scores) * self.item_scales[met.items]
        linear = met.rows.weighted_sums(values, self._padded, threads)[:, : len(self)]
        linear /= np.sqrt(row_totals(met.rows, np.square(values)) + np.float32(1e-20))[:, None]
        return non_negative(self._gram, linear, np.zeros_like(linear), _STRENGTH_SWEEPS, threads)

    def among_members(self, history: History, values: Floats | None, threads: Threads) -> Floats:
        """Return, for each user and interest, the sum of `values` over its leading items."""
        return history.rows.weighted_sums(values, self._padded_flags, threads)[:, : len(self)]

    def told(self, history: History, values: Floats | None, threads: Threads) -> Floats:
        """Return, for each user and interest, the sum of `values` times how `telling` each is."""
        return history.rows.weighted_sums(values, self._padded_telling, threads)[:, : len(self)]

    @cached_property
    def _padded_telling(self) -> Floats:
        return pad(self.telling)

    @cached_property
    def _totals(self) -> Floats:
        return self.memberships.sum(1)

    @cached_property
    def _gram(self) -> Floats:
        return self.memberships.T @ self.memberships

    @cached_property
    def _padded(self) -> Floats:
        return pad(self.memberships)

    @cached_property
    def _padded_flags(self) -> Floats:
        flags = pad(np.zeros_like(self.memberships))
        for interest, items in enumerate(self.leading):
            flags[items, interest] = 1
        return flags
