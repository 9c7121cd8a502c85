"""Reading and correcting what a model holds of a user."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Self

import numpy as np

from tastebits.api.explanation import Explanation
from tastebits.api.interests import Interest, InterestReader, State
from tastebits.api.state import ModelState
from tastebits.api.tastes import Audience, Bit, Tastes
from tastebits.base.protocols import Contribution, ListQuery, Query
from tastebits.compute.progress import announcing_compilation
from tastebits.data.ids import Id
from tastebits.data.table import Table
from tastebits.data.timeline import Instant, to_seconds
from tastebits.errors import InputError
from tastebits.models.interests.profiles import InterestProfiles
from tastebits.ranking.conditions import several
from tastebits.ranking.filters import Filters
from tastebits.ranking.ranker import scorer_for

_EXPLAINED_ORDERS = ("both", "profile", "watching")


class Profiling(ModelState):
    """The methods of `Model` that explain it, and read and edit its interests or its bits."""

    @property
    def has_interests(self) -> bool:
        """Tell whether this model describes its users by interests."""
        return isinstance(self._base.learned, InterestProfiles)

    def explain(
        self, user: Id, item: Id, time: Instant | None = None, *, by: str = "both"
    ) -> Explanation:
        """Explain one prediction, and the item's place in the user's list.

        Args:
            user: Their id.
            item: Its id or its title.
            time: When the rating would be given, for a model of time.
            by: The list to explain: "both", "profile" or "watching", as for `recommend`.

        Returns:
            The parts that add up to the prediction, clipping included, with the parts of the list's
            score as its `ranking`.

        Raises:
            InputError: The title fits several items, or `by` is none of those.
        """
        if by not in _EXPLAINED_ORDERS:
            raise InputError(f"`by` must be one of {', '.join(_EXPLAINED_ORDERS)}, not {by!r}")
        view = self._view(user)
        contents = view.contents
        users, items = contents.one_user(user), np.array([contents.catalogue.find(item)], np.int32)

        def rank_parts() -> list[Contribution]:
            if not contents.keeps_history and by != "profile":
                return []
            # A scorer may only rank, and give no score that could be taken apart.
            with announcing_compilation(), suppress(NotImplementedError):
                listable = contents if by == "profile" else view.listable
                asked = listable.list_query(users, heeds_model=by == "both")
                parts = scorer_for(listable, by).contributions_to_rank(asked, int(items[0]))
                return [each for part in parts for each in _by_interest(part, asked, items[0])]
            return []

        query = Query(users, items, None if time is None else to_seconds(time), contents.history)
        with announcing_compilation():
            return Explanation(contents, query, user, item, rank_parts)

    def interests(self, n: int = 20) -> Table:
        """Describe each interest.

        Args:
            n: How many of its items to give.

        Returns:
            A row for each: `interest` (its number), `name`, `labels` (those in the name), `items`
            and their `titles` (the core first), and the shares of users who are `into` it and
            `cool` on it. There is no row if the data had nothing to find.

        Raises:
            InputError: This is not an `Interests` model.
        """
        return InterestReader(self._base, self.recipe.name).overview(n)

    def profile(self, user: Id, *, neutral: bool = False) -> Table:
        """Describe a user in words.

        Args:
            user: Their id.
            neutral: Whether to add the interests on which they are neutral.

        Returns:
            With interests, a row for each that they are into and then for each that they are cool
            on, strongest first: `interest`, `name`, `state`, `evidence`, and the `items` that it
            cites. With bits, a row for each bit. Both have `bit`, `on`, `taste`, `set_by_hand`, and
            `sure`, the chance that more ratings would agree. A user with no history has no rows but
            for what they set.

        Raises:
            InputError: The user is unknown, or this model has neither interests nor bits.
        """
        view = self._view(user)
        with announcing_compilation():
            if self.has_interests:
                return view._interests.profile(view.contents.require_user(user), neutral)
            return view._tastes.profile(view.contents.require_user(user), neutral)

    def questions(self, user: Id, n: int = 1, skip: Id | Iterable[Id] = ()) -> Table:
        """Choose the well-known items whose rating would settle most about a user's profile.

        Args:
            user: Their id.
            n: How many, up to 150.
            skip: Items not to ask about, by id or title.

        Returns:
            A table of `item`, `title`, and the share of the doubt that each `settles`.

        Raises:
            InputError: As for `profile`; or the model keeps no history.
        """
        view = self._view(user)
        skipped = ~Filters(deny=skip).mask(view.contents.catalogue)
        reader = view._interests if self.has_interests else view._tastes
        with announcing_compilation():
            return reader.questions(view.contents.require_user(user), n, skipped)

    def with_interest(self, user: Id, interest: Interest, state: State | None) -> Self:
        """Set one of a user's interests by hand. Updates and refits leave it so.

        With "into", its members get four places in every ten of the user's lists. With "cool", its
        items go last, and those in the user's history lead to no others. Predicted ratings move
        the same way.

        Args:
            user: Their id.
            interest: Its number, its name, or a part of that which fits no other.
            state: "into", "cool" or "neutral"; None hands it back to the model.

        Returns:
            The new model.

        Raises:
            InputError: The user, the interest or the state is unknown.

        Examples:
            >>> import tastebits as tb
            >>> model = tb.Interests().fit(tb.generate(users=400, items=200, ratings=20_000))
            >>> profile = model.with_interest(7, 0, "cool").profile(7)
            >>> profile[profile["set_by_hand"]]["state"].tolist()
            ['cool']
        """
        return self._with(
            learned=self._interests.with_state(self.contents.require_user(user), interest, state)
        )

    def with_interest_name(self, interest: Interest, name: str | None) -> Self:
        """Rename an interest. Updates and refits keep the name.

        Args:
            interest: Its number or its name.
            name: The new name, of up to 200 characters; None hands it back to the model.

        Returns:
            The new model.

        Raises:
            InputError: There is no such interest, or the name is empty, a number, or taken.
        """
        return self.with_bit_name(2 * self._interests.number(interest), name)

    def tastes(self, n: int = 5) -> Table:
        """Describe each bit. Interest k is the bits 2k (into) and 2k + 1 (cool).

        Args:
            n: How many well-known items to give at each end.

        Returns:
            A row for each: `bit`, `name`, its `share` of users, its part of what the bits have
            `explained`, and the items at its `top` and its `bottom`.

        Raises:
            InputError: This model has no bits.
        """
        return self._tastes.overview(n)

    def weights(self) -> Table:
        """Give each item's weight for each bit, and its base.

        Returns:
            A row for each item, in stars; for a model of events alone, in units of a list's score.

        Raises:
            InputError: This model has no bits.
        """
        return self._tastes.weights()

    def bits(self) -> Table:
        """Give each user's bits.

        Returns:
            A row for each user, with `bit_0`, `bit_1` and so on, and their `offset` in stars.

        Raises:
            InputError: This model has no bits.
        """
        return self._tastes.user_bits()

    def audience(
        self, bit: Bit | Iterable[Bit] = (), off: Bit | Iterable[Bit] = (), n: int = 10
    ) -> Audience:
        """Find the users who have some bits on, and others off.

        Args:
            bit: The bits that are on, by number or name. An interest's name means `into` it.
            off: The bits that are off.
            n: How many favourite items to give.

        Returns:
            The users, with their `share` of all users and their `favourites`.

        Raises:
            InputError: No bit is given, or one is unknown, or both on and off.
        """
        return self._tastes.audience(several(bit), several(off), n)

    def segments(self, bits: Iterable[Bit], n: int = 5) -> Table:
        """Split the users by every combination of some bits.

        Args:
            bits: Up to eight, by number or name.
            n: How many favourite items to give.

        Returns:
            A row for each combination, with its `size`, `share` and `favourites`.

        Raises:
            InputError: There are too many bits, or one is unknown.
        """
        return self._tastes.segments(several(bits), n)

    def with_bit(self, user: Id, bit: Bit, on: bool | None) -> Self:
        """Set one of a user's bits by hand. Updates and refits leave it so.

        Args:
            user: Their id.
            bit: Its number or its name.
            on: True or False; None hands the bit back to the model.

        Returns:
            The new model.

        Raises:
            InputError: The user or the bit is unknown.
        """
        return self._with(learned=self._tastes.with_bit(self.contents.require_user(user), bit, on))

    def with_bit_name(self, bit: Bit, name: str | None) -> Self:
        """Rename a bit, or the interest that it belongs to. Updates and refits keep the name.

        Args:
            bit: Its number or its name.
            name: The new name, of up to 200 characters; None hands it back to the model.

        Returns:
            The new model.

        Raises:
            InputError: There is no such bit, or the name is empty, a number, or taken.
        """
        return self._with(learned=self._tastes.with_name(bit, name))

    @cached_property
    def _tastes(self) -> Tastes:
        return Tastes(self.contents, self.recipe.name)

    @cached_property
    def _interests(self) -> InterestReader:
        return InterestReader(self.contents, self.recipe.name)


def _by_interest(part: Contribution, query: ListQuery, item: int) -> list[Contribution]:
    """Where a scorer owes one part to the whole profile, name the item's own interests in it."""
    if part.label != "profile" or not isinstance(query.profile, InterestProfiles):
        return [part]
    own = query.profile.contributions_to_rank(query, item)
    scale = part.score / sum(each.score for each in own)
    groups = query.profile.groups
    named = [
        each._replace(score=scale * each.score)
        for each in own
        if each.interest is not None and groups.belonging[item, each.interest] > 0
    ]
    rest = part.score - sum(each.score for each in named)
    return [*named, Contribution("the rest of the profile", rest)]
