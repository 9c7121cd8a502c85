"""Which ratings to hold out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from tastebits.data.ratings import Ratings
from tastebits.data.timeline import Instant, iso_date, to_seconds
from tastebits.errors import InputError


def has_stars(ratings: Ratings) -> bool:
    """Tell ratings that differ, which can be predicted, from click data."""
    values = ratings.rated().values
    return bool(len(values) and values.min() < values.max())


@dataclass(frozen=True)
class Plan:
    """One way to split. With none given: Netflix's probe if there is one, else a random tenth.

    Args:
        test: Hold out each rating with this probability.
        latest: Hold out this many of each user's last ratings, but at most half of them.
        at: Hold out all ratings from this time on.
        folds: Hold out each of this many folds in turn.
        seed: Fixes the random splits.

    Raises:
        InputError: More than one way is given.

    Examples:
        >>> Plan(latest=5)
        Plan(test=None, latest=5, at=None, folds=None, seed=0)
    """

    test: float | None = None
    latest: int | None = None
    at: Instant | None = None
    folds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        given = [name for name in ("test", "latest", "at", "folds") if vars(self)[name] is not None]
        if len(given) > 1:
            raise InputError(f"choose one way to split, not both `{given[0]}=` and `{given[1]}=`")

    def parts(self, ratings: Ratings) -> Iterator[tuple[Ratings, Ratings]]:
        """Give each pair of (train, test)."""
        if self.folds is not None:
            return ratings.folds(self.folds, self.seed)
        if self.latest is not None:
            return iter([ratings.split_latest(self.latest)])
        if self.at is not None:
            return iter([ratings.split_at(self.at)])
        if self.test is None and ratings.held_out is not None:
            return iter([ratings.split_probe()])
        return iter([ratings.split_random(0.1 if self.test is None else self.test, self.seed)])

    def in_words(self, ratings: Ratings) -> str:
        """Return what this plan holds out of `ratings`, as a phrase."""
        if self.folds is not None:
            return f"{self.folds} folds"
        if self.latest is not None:
            return f"each user's latest {self.latest}"
        if self.at is not None:
            return f"all from {iso_date(to_seconds(self.at)[0])} on"
        if self.test is None and ratings.held_out is not None:
            return "Netflix's probe"
        return "a random tenth" if self.test in (None, 0.1) else f"a random {self.test * 100:g}%"


class Splits:
    """The (train, test) pairs of some ratings, made when asked for: one is held at a time."""

    def __init__(self, ratings: Ratings, plan: Plan, test: Ratings | None = None) -> None:
        if not isinstance(plan, Plan):
            raise InputError(f"`plan=` takes a Plan, such as Plan(latest=5), not {plan!r}")
        self._ratings, self.plan, self._test = ratings, plan, test
        self._latest: tuple[int, tuple[Ratings, Ratings]] | None = None
        self[0]  # refuses a wrong plan before any fit

    def __len__(self) -> int:
        return self.plan.folds or 1

    def __getitem__(self, fold: int) -> tuple[Ratings, Ratings]:
        if self._test is not None:
            return self._ratings, self._test
        latest = self._latest
        if latest is None or latest[0] != fold:
            latest = self._latest = fold, next(islice(self.plan.parts(self._ratings), fold, None))
        return latest[1]

    def about(self) -> dict[str, Any]:
        """Return the size of the first split, and how it was made."""
        train, test = self[0]
        stars = train.rated().values if has_stars(train) else None
        scale = None if stars is None else train.scale or (stars.min(), stars.max())
        is_given = self._test is not None
        return {
            "users": len(train.users),
            "items": len(train.items),
            "ratings": len(train),
            "held_out": len(test),
            "has_ratings": stars is not None,
            "split": "the given test ratings" if is_given else self.plan.in_words(self._ratings),
            "scale": scale and tuple(float(str(end)) for end in scale),
        }

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_latest": None}  # a worker makes its own parts
