"""Opening whatever the user gives as sheets, and knowing the files of a data set by their names."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any, Self

from tastebits.data.interrupts import scratch_folder
from tastebits.data.pairs import Pairs
from tastebits.data.part_names import find_parts
from tastebits.data.readers import archives, databases, frames, layouts, text
from tastebits.data.readers.archives import Entry
from tastebits.data.readers.delimited import Dialect, open_delimited
from tastebits.data.readers.options import ReadOptions
from tastebits.data.readers.sheets import IsHeader, Sheet
from tastebits.errors import InputError

Readable = str | os.PathLike[str] | IO[Any] | Iterable[Any] | Pairs

_TABLE = r"\.(csv|tsv|txt|dat|parquet|jsonl|ndjson|json|xlsx)"
_NETFLIX_PART = r"(combined_data_|mv_)\d+\.txt"
_FILE_NAMES = {
    "ratings": rf"(.*-)?ratings?{_TABLE}|u\.data|.+\.inter|{_NETFLIX_PART}|training_set\.tar",
    "items": rf"(movies?|items|movie_titles|.+\.items|meta_.+){_TABLE}|.+\.item",
    "users": rf"users{_TABLE}|.+\.user",
    "probe": r"probe\.txt",
    "genres": r"u\.genre",
    "links": r"links\.csv",
}
_COMPANION = "|".join(names for kind, names in _FILE_NAMES.items() if kind != "ratings")
_OWNER = r"(.+)\.items\..+|(?!u\.)(.+)\.(?:item|user)|meta_(.+)\..+"  # ours, RecBole's, Amazon's
_PART = rf"{_NETFLIX_PART}|(part|data)[-_.]?\d.*"
_NOT_DATA = r"(readme|licen[sc]e|notice|citation).*|.*\.(md|pdf|html?|png|jpe?g|py|sh|pl|tbits)"
_HAS_COMPANIONS = rf"{_FILE_NAMES['ratings']}|u[1-5ab]\.(base|test)"


class Source(ExitStack):
    """What the user gave, open for a `with` block: of a folder, the files that hold `kind`."""

    def __init__(self, given: Any, kind: str, options: ReadOptions) -> None:
        super().__init__()
        if isinstance(given, str) and (file := re.match(r"(sqlite|duckdb):///([^?]+)", given)):
            given = file[2]
        given = list(parts) if len(parts := find_parts(given)) > 1 else given
        given = layouts.with_index(given) if options.grid else given
        self.given, self.kind, self.options = given, kind, options
        self.files: list[Entry] = []
        self._near: list[Entry] = []
        self._is_loose = True  # not chosen from a folder or an archive

    def sheets(self, is_header: IsHeader) -> Iterator[Sheet]:
        if isinstance(self.given, str) and databases.URL.match(self.given):
            yield databases.open_sql(self.given, self.kind, self.options, self)
            return
        self._find_files()
        if not self.files:
            yield frames.open_in_memory(self.given, is_header)
        files = iter(self.files)
        for file in files:
            stack = self.enter_context(ExitStack())
            yield self._open(file, files, is_header, stack)
            stack.close()

    def companion(self, kind: str, *, is_asked_for: bool = False, **options: Any) -> Self | None:
        """Return the file of this `kind` that came with the ones that were read, as a source."""
        if not self.files:
            return None
        main = self.files[0]
        is_known = is_asked_for or self.kind != "ratings" or not self._is_loose
        is_known = is_known or bool(re.fullmatch(_HAS_COMPANIONS, main.plain_name))

        def kinship(file: Entry) -> tuple[bool, ...]:
            owner = re.fullmatch(_OWNER, file.plain_name)
            is_ours = bool(owner and main.plain_name.startswith("".join(owner.groups("")) + "."))
            fits = is_ours and (is_known or not owner[3]) if owner else is_known
            is_beside = Path(file.name).parent == Path(main.name).parent
            return fits, is_beside, is_ours, Path(file.plain_name).suffix in main.plain_name

        found = [file for file in _named(kind, self._near) if file.name != main.name]
        best = max((file for file in found if kinship(file)[0]), key=kinship, default=None)
        if best is None:
            return None
        source = type(self)(best, kind, ReadOptions(encoding=self.options.encoding, **options))
        source._near = self._near
        return source

    def _find_files(self) -> None:
        given = self.given
        if isinstance(given, Entry):
            self.files = [given]
        elif hasattr(given, "readline"):
            self.files = [archives.of_stream(str(getattr(given, "name", "the stream")), given)]
        paths = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            return
        looked_in = set()
        for path in paths:
            files, is_container = archives.contents(path, self)
            if is_container:
                self._near += files
                self._is_loose = False
                files = self._choose(os.fspath(path), files)
            self.files += files
            on_disk = files[0].path or (Path(path) if "training_set" in str(path) else None)
            if on_disk and on_disk.parent not in looked_in:
                looked_in.add(on_disk.parent)
                self._near += archives.beside(on_disk, _COMPANION)

    def _choose(self, name: str, files: list[Entry]) -> list[Entry]:
        data = [file for file in files if not re.fullmatch(_NOT_DATA, file.plain_name)]
        known = {file for kind in _FILE_NAMES for file in _named(kind, data)}
        chosen = _named(self.kind, data) or [file for file in data if file not in known]
        if len(chosen) > 1:  # a training_set.tar may lie beside what was unpacked from it
            chosen = [file for file in chosen if not file.plain_name.endswith(".tar")]
        if len(chosen) == 1 and chosen[0].plain_name == "training_set.tar":
            chosen = _named(self.kind, archives.members(chosen[0], self) or [])
        chosen = chosen or (data if len(data) == 1 else [])
        are_parts = all(re.fullmatch(_PART, file.plain_name) for file in chosen)
        kinds = {(Path(file.name).parent, file.plain_name[:2]) for file in chosen}
        if len(chosen) == 1 or (are_parts and len(kinds) == 1):
            return chosen
        if not data:
            raise InputError(f"{name} holds no table of {self.kind}")
        listed = ", ".join(it.name.removeprefix(name).lstrip("/") for it in (chosen or data)[:8])
        raise InputError(f"cannot tell which file in {name} has the {self.kind}; pick: {listed}")

    def _open(
        self, file: Entry, later: Iterator[Entry], is_header: IsHeader, stack: ExitStack
    ) -> Sheet:
        name, options = file.name, self.options
        stream = stack.enter_context(file.open())
        start = stream.peek(16)
        if start.startswith(b"PAR1\x15") or file.plain_name.endswith(".parquet"):
            return databases.open_parquet(name, _on_disk(file, stream, stack), stack)
        if start.startswith(b"SQLite format 3\0"):
            return databases.open_sql(_on_disk(file, stream, stack), self.kind, options, stack)
        if start[8:12] == b"DUCK" and b"\0" in start[:20]:
            return databases.open_duckdb(_on_disk(file, stream, stack), self.kind, options, stack)
        if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            return frames.open_workbook(name, stream, options.sheet, is_header)
        facts: dict[str, Any] = {}  # the encoding may show only late in the file
        rest = text.pieces(name, stream, options.encoding, facts)
        if (first := next(rest, None)) is None:
            raise InputError(f"{name} is empty")
        pieces, start = chain([first], rest), first.data[:4096]
        if start.startswith(b"%%MatrixMarket"):  # its line of sizes would pass for a rating
            raise InputError(f"{name} is a Matrix Market file; pass scipy.io.mmread's matrix")
        if layouts.NETFLIX_ITEM.match(start):
            others = ((it.name, self._pieces(it)) for it in later)
            return layouts.open_netflix(name, chain([(name, pieces)], others))
        if match := re.match(rb'\s*(\[\s*)?\{\s*"', start):
            return frames.open_json(name, pieces, bool(match[1]), is_header)
        if file.plain_name.startswith("movie_titles") and re.match(rb"\d+,(\d{4}|NULL),", start):
            return layouts.open_netflix_titles(name, pieces)
        dialect = Dialect(options.separator) if options.separator else None
        if file.plain_name in ("u.item", "u.user", "u.genre"):
            dialect = Dialect("|", may_quote=False)
        sheet = open_delimited(name, pieces, dialect, is_header)
        facts.update(sheet.facts)
        sheet = replace(sheet, facts=facts)
        is_log = self.kind in ("ratings", "events")
        if options.sequences or (is_log and layouts.has_sequences(sheet, options)):
            return layouts.open_sequences(sheet, chain([first], rest), options.separator)
        return sheet

    def _pieces(self, file: Entry) -> Iterator[text.Piece]:
        with file.open() as stream:
            yield from text.pieces(file.name, stream, self.options.encoding, {})


def _named(kind: str, files: list[Entry]) -> list[Entry]:
    pattern = re.compile(_FILE_NAMES.get(kind, kind + _TABLE))
    return [file for file in files if pattern.fullmatch(file.plain_name)]


def _on_disk(file: Entry, stream: Any, stack: ExitStack) -> Path:
    if file.path and isinstance(stream, io.BufferedReader):
        return file.path
    path = stack.enter_context(scratch_folder()) / "unpacked"
    with path.open("wb") as unpacked:
        while block := stream.read(1 << 20):
            archives.check_size(file.name, unpacked.tell() + len(block))
            unpacked.write(block)
    return path
