"""Renumber the users or the items of any stored record, by its declared shapes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np

from tastebits.arrays import Ints, Mask, known
from tastebits.linalg.rows import indptr_from, positions_in
from tastebits.storage.stored import Stored, array_specs

Record = TypeVar("Record")


def has_axis(record: Any, axis: str) -> bool:
    """Tell whether any array in a record, or in those inside it, runs or points along an axis."""
    if isinstance(record, tuple):
        return any(has_axis(part, axis) for part in record)
    return isinstance(record, Stored) and axis in record.axis_names()


def reindex(record: Record, axis: str, sources: Ints, renumbers: bool = True) -> Record:
    """Return `record` where position p of `axis` holds what `sources[p]` held; -1 gives zeros.

    Arrays that point along the axis are renumbered too, so all that they point at must remain.
    Without `renumbers`, they stay as they are.
    """
    if not has_axis(record, axis):
        return record
    if isinstance(record, tuple):
        return tuple(reindex(part, axis, sources, renumbers) for part in record)  # type: ignore[return-value]
    assert isinstance(record, Stored)
    declared, picks = array_specs(type(record)), {axis: sources}
    changes: dict[str, Any] = {}
    for name, spec in declared.items():
        indptr = getattr(record, name)
        if spec and spec.cuts and spec.shape == (f"{axis}+1",) and indptr is not None:
            changes[name], picks[spec.cuts] = positions_in(indptr, sources)
    for name, spec in declared.items():
        values = getattr(record, name)
        if spec is None:
            changes[name] = reindex(values, axis, sources, renumbers)
        elif values is not None:
            for place, length in enumerate(spec.shape):
                if length in picks:
                    picked = known(values.swapaxes(0, place), picks[str(length)])
                    values = changes[name] = np.ascontiguousarray(picked.swapaxes(0, place))
            if spec.indexes == axis and renumbers:
                changes[name] = _positions(sources).take(values, mode="clip").astype(values.dtype)
    return record.with_users(**changes) if axis == "users" else record.changed(**changes)


def blanked(record: Record, are_blank: Mask) -> Record:
    """Return `record` with zeros for some items. Whatever points at them still does."""
    if not are_blank.any():
        return record
    return reindex(record, "items", np.where(are_blank, -1, np.arange(len(are_blank))), False)


def _positions(sources: Ints) -> Ints:
    positions = np.zeros(sources.max(initial=0) + 1, np.int64)
    positions[sources[sources >= 0]] = np.flatnonzero(sources >= 0)
    return positions


def join_users(records: Sequence[Record], items_of: Record | None = None) -> Record:
    """Return the users of all records, one record's after another's.

    All else is the first record's, or that of `items_of`.
    """
    first: Any = records[0] if items_of is None else items_of
    if not any(has_axis(record, "users") for record in records):
        return first
    if isinstance(first, tuple):
        parts = zip(*records, strict=True)
        return tuple(map(join_users, parts, first))  # type: ignore[return-value]
    if not isinstance(first, Stored) or any(record is None for record in records):
        return first
    kind: Any = type(first)
    changes = {}
    for name, spec in array_specs(kind).items():
        values = [getattr(record, name) for record in records]
        if spec is None:
            changes[name] = join_users(values, getattr(first, name))
        elif name in _along(kind, "users") and any(x is not None for x in values):
            if spec.cuts:
                changes[name] = indptr_from(np.concatenate([np.diff(x) for x in values]))
            else:
                changes[name] = np.concatenate(_with_zeros(values, records))
    return first.with_users(**changes)  # type: ignore[return-value]


def _with_zeros(values: list[Any], records: Sequence[Any]) -> list[Any]:
    """Fill in an optional array that only some of the records have."""
    example = next(x for x in values if x is not None)
    return [
        np.zeros((_user_count(record), *example.shape[1:]), example.dtype) if x is None else x
        for x, record in zip(values, records, strict=True)
    ]


def _user_count(record: Stored) -> int:
    specs = array_specs(type(record)).items()
    arrays = (getattr(record, name) for name, spec in specs if spec and spec.shape[0] == "users")
    return next(len(values) for values in arrays if values is not None)


@cache
def _along(kind: Any, axis: str) -> tuple[str, ...]:
    """Return the names of a record's arrays that grow with an axis."""
    specs = {name: spec for name, spec in array_specs(kind).items() if spec}
    cut = (spec.cuts for spec in specs.values() if spec.shape[0] == f"{axis}+1")
    axes = {axis, f"{axis}+1", *cut}
    return tuple(name for name, spec in specs.items() if spec.shape[0] in axes)
