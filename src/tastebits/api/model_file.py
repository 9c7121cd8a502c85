"""The model file: what it holds, and its format versions."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import numpy as np

from tastebits.api import registry  # noqa: F401  # so that every family has made itself known
from tastebits.api.migration import from_format_1
from tastebits.arrays import Array
from tastebits.base.contents import Contents
from tastebits.base.recipe import Recipe
from tastebits.data.files import PathLike
from tastebits.errors import InputError, ModelFileError, UnreadModelError
from tastebits.storage.packing import DamageError, UnknownKindError, Unpacker, pack
from tastebits.storage.tensor_file import read_tensors, write_tensors

FORMAT_VERSION = 2
_FORMAT = "tastebits"


def save(path: PathLike, recipe: Recipe, contents: Contents) -> None:
    """Write a model. If it has users, and so their history, only its owner may read it."""
    arrays: dict[str, Array] = {}
    header = {
        "version": FORMAT_VERSION,
        "model": recipe.name,
        "settings": recipe.settings(),
        "contents": pack(_compact(contents), "", arrays),
    }
    write_tensors(path, _FORMAT, header, arrays, private=len(contents.user_values) > 0)


def load(path: PathLike, on_demand: bool = False) -> tuple[Recipe, Contents]:
    """Read a model of an imported family. `on_demand` leaves a long history in its file."""
    header, arrays = read_tensors(
        path, _FORMAT, "model file", _is_of_history if on_demand else None
    )
    try:
        if not isinstance(header, dict) or type(header.get("version")) is not int:
            raise DamageError("it has no format version")
        if header["version"] > FORMAT_VERSION:
            raise UnreadModelError(
                f"{path} has format version {header['version']}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade tastebits"
            )
        if header["version"] == 1:
            header, arrays = from_format_1(header, arrays)
        return _recipe(header), Unpacker(arrays).unpack(header.get("contents"), Contents)
    except UnknownKindError as unknown:
        raise UnreadModelError(
            f"{path} holds the model {header.get('model')!r}, and its part {str(unknown)!r} is not "
            "known here; import the module that defines it before loading"
        ) from None
    except (DamageError, json.JSONDecodeError, RecursionError) as error:
        raise ModelFileError(f"the model file {path} is damaged: {error}") from None


def _is_of_history(key: str) -> bool:
    return key.startswith("history.") and not key.endswith(".indptr")


def _recipe(header: dict[str, Any]) -> Recipe:
    family, settings = Recipe.by_name.get(str(header.get("model"))), header.get("settings")
    if not isinstance(settings, dict) or not isinstance(header.get("model"), str):
        raise DamageError("it names no model")
    if family is None:
        raise UnknownKindError(header["model"])
    try:
        return family().with_settings(settings)
    except InputError as error:
        raise DamageError(str(error)) from None


def _compact(contents: Contents) -> Contents:
    """Count each user's arrivals from zero, so that they need fewer bytes."""
    history = contents.history
    if history.arrival is None or history.events is not None or not len(history):
        return contents
    counts = history.rows.counts
    firsts = np.minimum.reduceat(history.arrival, history.indptr[:-1][counts > 0])
    arrival = np.repeat(-firsts, counts[counts > 0])
    arrival += history.arrival
    return replace(contents, history=replace(history, arrival=arrival))


def part_sizes(contents: Contents) -> dict[str, int]:
    """Return the bytes that each part of a model takes in its file."""
    arrays: dict[str, Array] = {}
    pack(_compact(contents), "", arrays)
    sizes: dict[str, int] = {}
    for key, values in arrays.items():
        top = key.partition(".")[0].replace("user_values", "user ids")
        name = "teacher" if ".teacher." in key or ".priors." in key else top
        sizes[name] = sizes.get(name, 0) + values.nbytes
    return sizes
