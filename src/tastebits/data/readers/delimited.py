"""Text with one row a line. Its first lines show the separator and header; DuckDB parses it."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tastebits.arrays import Array, Ints, Mask
from tastebits.data.cells import as_number
from tastebits.data.database import exact_path, literal, workspace
from tastebits.data.formulas import unprotect
from tastebits.data.readers import sheets
from tastebits.data.readers.options import MAX_LINE_BYTES
from tastebits.data.readers.sheets import Batch, IsHeader, Sheet, Wanted, filled_width, objects
from tastebits.data.readers.text import Piece
from tastebits.errors import InputError
from tastebits.machine import usable_cores

# In order of preference: a rarer mark that splits most lines is no accident.
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_PROTECTED = re.compile("'(?<![^\0]')")  # a cell that starts with an apostrophe
_BLANK = re.compile(rb"\s*+")
_QUOTED_OR_BARE = re.compile(  # between tabs, a text may start with a quote that means nothing
    rb'"(?<![^\t\n]")(?:(?:[^"\n]|""|\n(?![^\s"]+\t))*+" *(?=[\t\n])|([^\t\n]*))'
)

# SQL for the number in a cell: NULL unless it is spelled plainly, and then Python gets the text.
_INTEGER = "CASE WHEN {0} < ':' THEN TRY_CAST({0} AS BIGINT) END AS n{0}, "
_INTEGER += "CASE WHEN n{0}::VARCHAR = {0} THEN n{0} END"
_NUMBER = "TRY_CAST({0} AS DOUBLE)"
_TIME = (
    f"CASE WHEN {{0}} NOT LIKE '____-%' THEN {_NUMBER} WHEN strlen({{0}}) = 10 OR "
    r"{0} LIKE '____-__-_____:__:__' OR regexp_full_match({0}, '[\d-]+[T ]\d\d:[\d:.]+Z?') "
    "THEN epoch(TRY_CAST({0} AS TIMESTAMP)) END"
)
_CODED = ("user", "item", "event")
_CHECKED = (*_CODED, "time", "rating", "count", "weight", "order")


@dataclass(frozen=True)
class Dialect:
    separator: str
    may_quote: bool = True

    @property
    def mark(self) -> str:
        return self.separator if len(self.separator) == 1 else "\x1f"

    def is_quoted(self, data: bytes) -> bool:
        return self.may_quote and len(self.separator) == 1 and b'"' in data

    def tidied(self, data: bytes) -> bytes:
        """Return the same lines and cells as regular CSV, with one `mark` between fields."""
        if len(self.separator) > 1:
            return data.replace(self.separator.encode(), self.mark.encode())
        if self.mark == " " and (b"  " in data or b"\n " in data or data[:1] == b" "):
            return re.sub(rb'(?m)("[^"\n]*")|^ +| +(?= )', rb"\1", data)
        if self.is_quoted(data) and b' "' in data and self.mark != " ":
            data = re.sub(rb'(?<![^\n%b]) +"' % re.escape(self.mark.encode()), b'"', data)
        if self.is_quoted(data) and self.mark == "\t":
            return _QUOTED_OR_BARE.sub(_in_quotes, data)
        return data

    def head(self, data: bytes) -> Iterator[sheets.NumberedRow]:
        """Give the first lines as cells, to find the header in."""
        text, mark, line = self.tidied(data).decode(), self.mark, 1
        hide, show = str.maketrans(mark + "\n", "\0\r"), str.maketrans("\0\r", mark + "\n")
        if self.is_quoted(data):
            cell = rf'(?<![^\n{re.escape(mark)}])"((?:[^"]|"")*+)" *?(?=[\n{re.escape(mark)}])'
            text = re.sub(cell, lambda it: it[1].replace('""', '"').translate(hide), text)
        for row in text.split("\n"):
            yield line, [unprotect(cell.translate(show)) for cell in row.split(mark)]
            line += 1 + row.count("\r")


def _in_quotes(cell: re.Match[bytes]) -> bytes:
    return cell[0] if cell[1] is None else b'"%b"' % cell[0].replace(b'"', b'""')


def open_delimited(
    name: str, pieces: Iterator[Piece], dialect: Dialect | None, is_header: IsHeader
) -> Sheet:
    first = next(pieces)
    lines = first.data[: MAX_LINE_BYTES + 1].split(b"\n", sheets.HEAD_ROWS)[:-1]
    if hint := re.fullmatch(rb"sep=(.)", lines[0]):  # Excel's
        dialect, lines[0] = dialect or Dialect(hint[1].decode()), b""
    head = b"\n".join([*lines, b""])
    found = dialect or max(map(Dialect, _SEPARATORS), key=lambda it: _evidence(it, head, is_header))

    def read(wanted: Wanted) -> Iterator[Batch]:
        below = Piece(b"".join(first.data.split(b"\n", start - 1)[start - 1 :]), start)
        spare = max((len(row) - sheet.width for row in sheet.sample), default=0)
        table = Columns(found, sheet.width, 1 + max(spare, 0), wanted, sheets.place_in(name))
        return table.batches(chain([below], pieces))

    sheet = sheets.below_header(name, found.head(head), is_header, read)
    start, sheet.facts["separator"] = sheet.first_line, found.separator
    return sheet


def _evidence(dialect: Dialect, head: bytes, is_header: IsHeader) -> tuple[bool, ...]:
    """The best dialect shows a header that we know, or else rows of ratings, or else rows."""
    is_used = dialect.separator.encode() in head
    rows = [row for _, row in dialect.head(head) if filled_width(row)] if is_used else []
    split = [row for row in rows if filled_width(row) > 1]
    rated = [row for row in split if len(row) > 2 and as_number(row[2]) is not None]
    has_header = any(map(is_header, split))
    if dialect.separator == " ":  # spaces also split titles and names, so they need more proof
        has_header &= len({filled_width(row) for row in rows[-9:]}) == 1
        rated = [row for row in rated if _is_plain(row)]
    return has_header, 2 * len(rated) > len(rows), 2 * len(split) > len(rows), bool(split)


def _is_plain(row: sheets.Row) -> bool:
    has_other_separator = any(mark in cell for cell in row for mark in _SEPARATORS)
    return not has_other_separator or None not in map(as_number, row)


@dataclass(frozen=True)
class Columns:
    """The wanted columns of rows that have `width` fields, and up to `spare` empty ones."""

    dialect: Dialect
    width: int
    spare: int
    wanted: Wanted
    place: Callable[[int], str]

    def batches(self, pieces: Iterable[Piece]) -> Iterator[Batch]:
        """Give a batch for each piece, while the next few are parsed."""
        threads = min(usable_cores(), 4)
        waiting: deque[Future[Batch]] = deque()
        with workspace(threads=1) as (database, folder), ThreadPoolExecutor(threads) as pool:
            for piece in filter(lambda it: not _BLANK.fullmatch(it.data), pieces):
                file = folder / str(piece.first_line)
                waiting.append(pool.submit(self._batch, piece, database.cursor(), file))
                yield from [waiting.popleft().result()] if len(waiting) > threads else []
            yield from (job.result() for job in waiting)

    def _batch(self, piece: Piece, cursor: Any, file: Path) -> Batch:
        piece = Piece(data := self.dialect.tidied(piece.data), piece.first_line)
        file.write_bytes(data)
        numeric = [role for role in self.wanted if role in _CHECKED and "user" in self.wanted]
        with cursor:
            fetched = cursor.execute(self._query(data, file, numeric)).fetchnumpy().values()
            spans, texts, *numbers = (column[0] for column in fetched)
            rejects = "SELECT line_byte_position, error_type FROM reject_errors"
            for position, cause in sorted(cursor.execute(rejects).fetchall())[:1]:
                line = piece.line_at(len(data) - len(data[position:].lstrip(b"\n")))
                raise self._broken(piece, line, "many" if "MANY" in cause else None)
        file.unlink()
        lines, is_row = self._lines(piece, np.asarray(spans))
        is_protected = b"'" in data
        others = [role for role in self.wanted if role not in numeric]
        cells: Any = _split(texts, is_protected).reshape(len(lines), -1).T if others else []
        columns = {role: column[is_row] for role, column in zip(others, cells, strict=True)}
        for role, plain, odd in zip(numeric, numbers[::2], numbers[1::2], strict=True):
            column, is_odd = np.ma.getdata(plain), np.ma.getmaskarray(plain)
            if is_odd.all():
                is_coded = role in _CODED and not (is_protected and _PROTECTED.search(odd))
                column = _as_bytes(odd) if is_coded else _split(odd, is_protected)
            elif is_odd[is_row].any():
                column = column.astype(object)
                column[is_odd] = _split(odd, is_protected)
            columns[role] = column[is_row]
        return Batch({it: columns[it] for it in self.wanted}, lines[is_row], self.place)

    def _query(self, data: bytes, file: Path, numeric: list[str]) -> str:
        """Each column crosses into Python as one list of numbers, and one text of the rest."""
        names = [f"c{at}" for at in range(self.width + self.spare)]
        quote, whole = '"' * self.dialect.is_quoted(data), f"concat_ws('.', {', '.join(names)})"
        ways = {"user": _INTEGER, "item": _INTEGER, "time": _TIME if b"-" in data else _NUMBER}
        ways["event"] = "NULL::INTEGER"
        plain = {role: ways.get(role, _NUMBER).format(names[self.wanted[role]]) for role in numeric}
        numbers = "".join(f", {sql} AS _{role}" for role, sql in plain.items())
        texts = [f"coalesce(c{at}, '')" for role, at in self.wanted.items() if role not in numeric]
        spans = (  # how many lines that are not empty; or too few fields, or too many
            f"CASE WHEN c{self.width - 1} IS NULL THEN -1 WHEN c{self.width} IS NOT NULL AND "
            f"trim(concat({', '.join(names[self.width :])})) <> '' THEN -2 "
            + rf"WHEN contains({whole}, chr(10)) THEN len(regexp_split_to_array({whole}, '\n+')) "
            * bool(quote)
        )
        cells = [f"list(({spans} ELSE 1 END)::INTEGER)"]
        cells += [f"string_agg(concat_ws(chr(0), {', '.join(texts)}), chr(0))" if texts else "0"]
        for role in numeric:
            odd = f"CASE WHEN _{role} IS NULL THEN coalesce(c{self.wanted[role]}, '') END"
            cells += [f"list(_{role})", f"string_agg({odd}, chr(0))"]
        return (
            f"SELECT {', '.join(cells)} FROM (SELECT * {numbers} FROM read_csv({exact_path(file)}, "
            f"columns={dict.fromkeys(names, 'VARCHAR')}, delim={literal(self.dialect.mark)}, "
            f"quote='{quote}', escape='{quote}', new_line='\\n', header=false, auto_detect=false, "
            "nullstr=chr(10), allow_quoted_nulls=false, null_padding=true, store_rejects=true, "
            f"max_line_size={len(data) + 9}, buffer_size={len(data) + 9}, parallel=false, "
            "compression='none', hive_partitioning=false))"
        )

    def _lines(self, piece: Piece, spans: Ints) -> tuple[Ints, Mask | slice]:
        """Return the line where each row starts, and the rows that are not blank."""
        if len(spans) == piece.line_count and spans.min() == 1:
            return np.arange(len(spans)) + piece.first_line, slice(None)
        ends = np.r_[-1, np.flatnonzero(np.frombuffer(piece.data, np.uint8) == ord("\n"))]
        filled, lengths = np.flatnonzero(np.diff(ends) > 1), np.maximum(spans, 1)
        after = np.cumsum(lengths)
        firsts, lasts = filled[after - lengths], filled[after - 1]
        for row in np.flatnonzero(spans != 1):
            text = piece.data[ends[firsts[row]] + 1 : ends[lasts[row] + 1]].decode()
            line = piece.first_line + firsts[row]
            if spans[row] > 1 and all(map(self._could_be_row, filter(None, text.split("\n")))):
                raise self._broken(piece, line, None)  # two stray quotes have merged these rows
            if spans[row] < 0 and text.strip(self.dialect.mark + '" \t\xa0'):
                raise self._broken(piece, line, "few" if spans[row] == -1 else "many")
        if after[-1] < len(filled):  # a quote that never closes has swallowed the rest
            raise self._broken(piece, piece.first_line + firsts[-1], None)
        return piece.first_line + firsts, spans > 0

    def _could_be_row(self, line: str) -> bool:
        cells = line.split(self.dialect.mark)
        return len(cells) >= self.width and any(as_number(cell) is not None for cell in cells)

    def _broken(self, piece: Piece, line: int, amount: str | None) -> InputError:
        text = piece.lines(line - piece.first_line + 1)[-1].replace("\x1f", self.dialect.separator)
        is_stray = amount is None or (amount == "few" and text.count('"') % 2)
        cause = "a stray quote breaks this row" if is_stray else f"this row has too {amount} fields"
        return InputError(f"{self.place(line)}: {cause}: {text[:80]!r}")


def _split(texts: str, is_protected: bool) -> Array:
    cells = texts.split("\0")
    return objects(map(unprotect, cells) if is_protected else cells, len(cells))


def _as_bytes(texts: str) -> Array:
    """Return short cells as bytes, padded to whole words: a `str` for each would take longer."""
    data = np.frombuffer(texts.encode() + bytes(65), np.uint8)
    ends = np.flatnonzero(data[:-64] == 0)
    lengths = np.diff(ends, prepend=-1) - 1
    if (width := lengths.max() // 8 * 8 + 8) > 64:
        return _split(texts, False)
    padded = np.lib.stride_tricks.sliding_window_view(data, width).view(f"S{width}")[
        ends - lengths, 0
    ]
    padded.view(np.uint8)[:] &= (255 * np.tri(width, k=-1, dtype=np.uint8)).take(lengths, 0).ravel()
    return padded
