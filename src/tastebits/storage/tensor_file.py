"""A safetensors file with a JSON header and a checksum over everything.

Each block of each array has a checksum too, so that a reader may leave long arrays on disk.
"""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from tastebits.arrays import Array
from tastebits.data.files import PathLike, expanded, replacing
from tastebits.errors import InputError, ModelFileError, TastebitsError

_BLOCK = 1 << 18  # elements
_BLOCK_CHECKSUMS = "#checksums"


@dataclass(frozen=True, eq=False)
class OnDisk:
    """A flat array that is read, and checked, only as far as it is asked for."""

    source: Any
    length: int
    checksums: Array
    damage: str

    def read(self, start: int, stop: int) -> Array:
        first = min(start // _BLOCK, len(self.checksums) - 1)
        end = max(-(-stop // _BLOCK), first + 1)
        blocks = self.source[first * _BLOCK : min(end * _BLOCK, self.length)]
        if _block_checksums(blocks) != self.checksums[first:end].tolist():
            raise ModelFileError(self.damage)
        return blocks[start - first * _BLOCK : stop - first * _BLOCK]


def write_tensors(
    path: PathLike, name: str, header: Any, arrays: dict[str, Array], *, private: bool = True
) -> None:
    """Write atomically. `name` says what kind of file this is."""
    arrays = {key: np.ascontiguousarray(values) for key, values in arrays.items()}
    text = json.dumps(header, allow_nan=False, separators=(",", ":"))
    blocks = (crc for _, values in sorted(arrays.items()) for crc in _block_checksums(values))
    arrays[_BLOCK_CHECKSUMS] = np.array([zlib.crc32(text.encode()), *blocks], np.uint32)
    # A single entry, as safetensors writes several in a random order.
    metadata = {name: f"{_checksum(text, arrays)}:{text}"}
    with replacing(path, private=private) as draft:
        try:
            save_file(arrays, draft, metadata)
        except SafetensorError as error:
            raise TastebitsError(f"cannot write {path}: {error}") from None


def read_tensors(
    path: PathLike, name: str, noun: str, stays: Callable[[str], bool] | None = None
) -> tuple[Any, dict[str, Any]]:
    """Return the header and the arrays, or say why this is not a whole file of that kind.

    A long flat array for whose name `stays` holds comes back as `OnDisk`.
    """
    source = expanded(path)
    if not source.is_file():
        cause = "it is not a file" if source.exists() else "there is no such file"
        raise InputError(f"cannot read the {noun} {path}: {cause}")
    try:
        source.open("rb").close()  # safetensors reports every failure to open as a missing file
        file = safe_open(source, framework="numpy")
        entry = (file.metadata() or {}).get(name)
        if entry is None:
            raise ModelFileError(f"{path} is a safetensors file, but not a tastebits {noun}")
        checksum, _, text = entry.partition(":")
        damage = f"the {noun} {path} is damaged: its checksum does not match"
        if stays and _BLOCK_CHECKSUMS in file.keys():  # noqa: SIM118
            arrays = _by_blocks(file, text, stays, damage)
        else:
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            if checksum != _checksum(text, arrays):
                raise ModelFileError(damage)
            arrays.pop(_BLOCK_CHECKSUMS, None)
    except OSError as error:
        raise InputError(f"cannot read the {noun} {path}: {error.strerror or error}") from None
    except (SafetensorError, TypeError, AttributeError) as error:
        message = f"{path} is not a tastebits {noun}, or is cut short or damaged ({error})"
        raise ModelFileError(message) from None
    try:
        return json.loads(text), arrays
    except (ValueError, RecursionError):
        raise ModelFileError(f"the {noun} {path} is damaged: its header is not JSON") from None


def _by_blocks(file: Any, text: str, stays: Callable[[str], bool], damage: str) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    checksums, done = file.get_tensor(_BLOCK_CHECKSUMS).ravel(), 1
    is_whole = checksums[:1].tolist() == [zlib.crc32(text.encode())]
    for key in sorted(set(file.keys()) - {_BLOCK_CHECKSUMS}):
        shape = file.get_slice(key).get_shape()
        own = checksums[done : (done := done + -(-math.prod(shape) // _BLOCK))]
        if stays(key) and len(shape) == 1 and len(own) > 1:
            arrays[key] = OnDisk(file.get_slice(key), shape[0], own, damage)
        else:
            arrays[key] = file.get_tensor(key)
            is_whole &= _block_checksums(arrays[key]) == own.tolist()
    if not is_whole or done != len(checksums):
        raise ModelFileError(damage)
    return arrays


def _block_checksums(values: Array) -> list[int]:
    flat, kind = values.reshape(-1), zlib.crc32(str(values.dtype).encode())
    starts = range(0, len(flat), _BLOCK)
    return [zlib.crc32(flat[start : start + _BLOCK].view(np.uint8).data, kind) for start in starts]


def _checksum(text: str, arrays: dict[str, Array]) -> str:
    running = zlib.crc32(text.encode())
    for key, values in sorted(arrays.items()):
        running = zlib.crc32(f"{key}{values.dtype}{values.shape}".encode(), running)
        running = zlib.crc32(values.reshape(-1).view(np.uint8).data, running)
    return f"{running:08x}"
