"""Frozen records of arrays that declare their shapes, so that a file can be checked by them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache, wraps
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

Value = TypeVar("Value")

_ITEM_CACHE = "_item_cache"


@dataclass(frozen=True)
class ArraySpec:
    """What an array must look like. See `array`."""

    shape: tuple[str | int, ...]
    dtype: Any
    indexes: str | None
    cuts: str | None
    few_values: bool
    optional: bool
    is_copy: bool


def array(
    *shape: str | int,
    dtype: Any = np.float32,
    indexes: str | None = None,
    cuts: str | None = None,
    few_values: bool = False,
    optional: bool = False,
    is_copy: bool = False,
    kw_only: bool = False,
) -> Any:
    """Declare an array field of a predictor or a scorer.

    Saving, checking a file, adding users and items, and sharing all go by this declaration.

    Args:
        shape: Each axis by its length or a name. "users" and "items" are the model's; any other
            name must agree within the record. "items+1" is one longer than "items".
        dtype: Its type in memory, where `object` is text, and floats must be finite. None takes
            text, int64 or any float64, as they come.
        indexes: Its values are positions along the axis of this name.
        cuts: Its values rise from 0 to the length of this axis, as the starts of rows do.
        few_values: Worth storing as one byte each, if they are few indeed.
        optional: It may be None, and is by default.
        is_copy: It follows from other arrays, so it holds no parameters of its own.
        kw_only: It is given by keyword, so that required fields may follow an optional one.

    Returns:
        A dataclass field.
    """
    metadata = {
        "spec": ArraySpec(
            shape, dtype and np.dtype(dtype), indexes, cuts, few_values, optional, is_copy
        )
    }
    default: Any = None if optional else MISSING
    return field(default=default, metadata=metadata, kw_only=kw_only)


def part() -> Any:
    """Declare a required field that is no array, where it follows arrays."""
    return field()


class Stored:
    """A frozen dataclass that can be part of a model file, where it goes by its `kind`.

    A field is an `array(...)`, a number, text, another `Stored`, a tuple of these, or None.
    A class from outside this package goes by its name, unless it gives a `kind`.
    """

    kinds: ClassVar[dict[str, type[Stored]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        super().__init_subclass__()
        if not (kind or cls.__module__.startswith("tastebits.")):
            kind = cls.__name__
        if kind:
            cls.kind = kind
            Stored.kinds[kind] = cls

    def changed(self, **changes: Any) -> Self:
        """Return a copy with these fields replaced."""
        return replace(self, **changes)  # type: ignore[type-var]

    def with_users(self, **changes: Any) -> Self:
        """Return a copy in which only users differ, and which shares what is `item_cached`."""
        if all(value is getattr(self, name) for name, value in changes.items()):
            return self
        copy = self.changed(**changes)
        vars(copy)[_ITEM_CACHE] = vars(self).setdefault(_ITEM_CACHE, {})
        return copy

    def is_sound(self) -> bool:
        """Check, on loading, whatever the declared shapes cannot say."""
        return True

    def arrays(self) -> list[Any]:
        """Return every array in this record and in the records inside it."""
        return [values for record in self.records() for values, _ in record._own_arrays()]

    def axis_names(self) -> frozenset[str]:
        """Return the names of the axes that arrays run or point along, in all records here."""
        if "_axes" not in vars(self):
            found: set[str] = set()
            for name, spec in array_specs(type(self)).items():
                value = vars(self)[name]
                if spec and value is not None:
                    found |= {str(axis).partition("+")[0] for axis in (*spec.shape, spec.indexes)}
                for inner in value if isinstance(value, tuple) else [value]:
                    found |= inner.axis_names() if isinstance(inner, Stored) else set()
            vars(self)["_axes"] = frozenset(found)
        return vars(self)["_axes"]

    def fitted_numbers(self) -> int:
        own = (pair for record in self.records() for pair in record._own_arrays())
        return sum(x.size for x, spec in own if x.dtype.kind == "f" and not spec.is_copy)

    def bytes_along(self, axis: str) -> int:
        """Return the size of the arrays that grow with this axis, in all records here."""
        total = 0
        for record in self.records():
            own = record._own_arrays()
            axes = {axis, *(spec.cuts for _, spec in own if spec.shape[0] == f"{axis}+1")}
            total += sum(values.nbytes for values, spec in own if spec.shape[0] in axes)
        return total

    def _own_arrays(self) -> list[tuple[Any, ArraySpec]]:
        declared = ((getattr(self, name), spec) for name, spec in array_specs(type(self)).items())
        return [(values, spec) for values, spec in declared if spec and values is not None]

    def records(self) -> Iterator[Stored]:
        """Give this record and all that are inside it."""
        yield self
        for name in array_specs(type(self)):
            value = getattr(self, name)
            for inner in value if isinstance(value, tuple) else [value]:
                if isinstance(inner, Stored):
                    yield from inner.records()


def item_cached(method: Callable[[Any], Value]) -> Value:
    """Declare a cached property that no user enters, so that serving one need not rebuild it."""

    @wraps(method)
    def cached(record: Any) -> Value:
        values = vars(record).setdefault(_ITEM_CACHE, {})
        if method.__name__ not in values:
            values[method.__name__] = method(record)
        return values[method.__name__]

    return property(cached)  # type: ignore[return-value]


def array_specs(kind: Any) -> dict[str, ArraySpec | None]:
    """Return the fields of a `Stored` class, with the spec of each one that is an array."""
    return _specs(kind)  # cached apart, as mypy takes no class for the key of a cache


@cache
def _specs(kind: Any) -> dict[str, ArraySpec | None]:
    return {entry.name: entry.metadata.get("spec") for entry in fields(kind)}


@dataclass(frozen=True, eq=False)
class Unread:
    """A long array that is still in its file. `read(start, stop)` gives a checked part of it."""

    read: Callable[[int, int], Any]
    length: int

    def __len__(self) -> int:
        return self.length


class ReadOnDemand:
    """Stands for an array field whose value may be `Unread`, and reads it whole when it is used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, record: Any, kind: Any = None) -> Any:
        values = None if record is None else vars(record)[self._name]
        if isinstance(values, Unread):
            values = vars(record)[self._name] = values.read(0, len(values))
        return values

    def __set__(self, record: Any, values: Any) -> None:
        vars(record)[self._name] = values
