"""Files wherever they lie: alone, in a folder, in an archive, compressed, or on standard input."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

from tastebits.data.files import PathLike, expanded
from tastebits.data.readers.options import MAX_UNPACKED_BYTES
from tastebits.errors import InputError

_COMPRESSED = re.compile(r"\.(gz|bz2|xz)$")
_DECOMPRESSORS: Any = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_MAX_DEPTH = 3
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX|_SUCCESS|~\$|$)")
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Entry:
    """One file. `path` is set if it lies on disk by itself."""

    name: str
    open_raw: Callable[[], Any] = field(repr=False)
    path: Path | None = None

    @cached_property
    def plain_name(self) -> str:
        """The name in lower case, without its folder or a compressor's ending."""
        return _COMPRESSED.sub("", re.split(r"[/\\]", self.name)[-1].lower())

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Give the bytes, decompressed, as a stream that can `peek`."""
        with reading(self.name), self.open_raw() as raw:
            start = raw.peek(8)
            unpack = [open_ for mark, open_ in _DECOMPRESSORS.items() if re.match(mark, start)]
            with unpack[0](raw) if unpack else nullcontext(raw) as stream:
                yield stream


@contextmanager
def reading(name: str, *others: type[Exception], secrets: Iterable[str] = ()) -> Iterator[None]:
    """Turn a damaged file, or a library's `others`, into one line that shows no `secrets`."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE + others as error:
        cause = str(getattr(error, "orig", None) or error)  # SQLAlchemy wraps the driver's error
        if not isinstance(error, others):
            cause = getattr(error, "strerror", None) or f"it is damaged ({cause})"
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            cause = cause.replace(secret, "***")
        raise InputError(f"cannot read {name}: {cause.strip().partition(chr(10))[0]}") from None


def check_size(name: str, size: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    if size > limit:
        raise InputError(f"{name} unpacks to more than the limit of {limit >> 30} GiB")


def of_stream(name: str, stream: IO[Any]) -> Entry:
    """Return an entry for something that is open already, and leave it open."""
    source: Any = getattr(stream, "buffer", stream) if stream is sys.stdin else stream
    if not hasattr(source, "peek"):
        content = source.read()
        content = content.encode() if isinstance(content, str) else content
        source = io.BufferedReader(io.BytesIO(content))
    return Entry(name, lambda: nullcontext(source))


def contents(source: PathLike, stack: ExitStack) -> tuple[list[Entry], bool]:
    """Return the files at `source`, and whether it is a folder or an archive that holds them."""
    name = os.fspath(source)
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped to standard input")
        return [of_stream("standard input", sys.stdin)], False
    if scheme := re.search(r"\w\w+://", name):  # the rest may hold a password
        raise InputError(f"cannot read {scheme[0]}...: download it first, and give the file's path")
    path = expanded(name)
    with reading(name):
        if not name or not path.exists():
            raise InputError(f"cannot read {name or repr(name)}: there is no such file or folder")
        if path.is_dir():
            return list(_walk(path, _MAX_DEPTH)), True
        entry = _on_disk(path)
        if not path.is_file():  # a pipe can be opened only once
            return [of_stream(name, stack.enter_context(path.open("rb")))], False
        inside = members(entry, stack)
        return ([entry], False) if inside is None else (inside, True)


def beside(path: Path, names: str) -> list[Entry]:
    """Return the files that match `names` beside `path`, or beside Netflix's `training_set`."""
    folder = path.parent
    folders = [folder, folder.absolute().parent] if folder.name == "training_set" else [folder]
    return [
        _on_disk(near / name)
        for near in folders
        if os.access(near, os.R_OK)
        for name in sorted(os.listdir(near))  # noqa: PTH208 (a Path for each is slow in a full folder)
        if re.fullmatch(names, _COMPRESSED.sub("", name.lower())) and (near / name).is_file()
    ]


def members(archive: Entry, stack: ExitStack) -> list[Entry] | None:
    """Return the files in a zip or a tar, in the order stored, or None if it is neither."""
    with archive.open() as stream:
        start = stream.read(512)
    found: dict[str, Callable[[], Any]] = {}
    with reading(f"{archive.name} as an archive", NotImplementedError, ValueError):
        if start.startswith((b"PK\3\4", b"PK\5\6")):
            zipped = stack.enter_context(zipfile.ZipFile(stack.enter_context(archive.open())))
            if WORKBOOK_PARTS & set(zipped.namelist()):
                return None
            check_size(archive.name, sum(file.file_size for file in zipped.infolist()))
            found = {file.filename: partial(_unzip, zipped, file) for file in zipped.infolist()}
        elif start[257:262] == b"ustar" or archive.plain_name.endswith(".tar"):
            stream = stack.enter_context(archive.open())
            tar = stack.enter_context(tarfile.open(fileobj=stream, mode="r:"))  # noqa: SIM115
            for file in filter(tarfile.TarInfo.isfile, tar):
                check_size(archive.name, file.offset_data + file.size)
                found[file.name] = partial(tar.extractfile, file)
        else:
            return None
    named = {name.removeprefix("./"): open_ for name, open_ in found.items()}
    return [Entry(f"{archive.name}/{it}", named[it]) for it in named if not _HIDDEN.search(it)]


def _unzip(archive: zipfile.ZipFile, file: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(file)
    except (RuntimeError, ValueError) as error:  # a password, or a compression that Python lacks
        cause = "it needs a password" if file.flag_bits & 1 else str(error)
        raise OSError(0, cause) from None


def _on_disk(path: Path) -> Entry:
    return Entry(str(path), partial(path.open, "rb"), path)


def _walk(folder: Path, depth: int) -> Iterator[Entry]:
    for path in sorted(folder.iterdir()):
        if _HIDDEN.match(path.name):
            continue
        if os.path.isfile(path):  # noqa: PTH113 (Path's own fails where we may not look)
            yield _on_disk(path)
        elif depth > 1 and os.access(path, os.R_OK | os.X_OK) and path.is_dir():
            yield from _walk(path, depth - 1)
