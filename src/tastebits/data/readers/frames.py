"""Tables whose cells have types: frames, rows, arrays and matrices, workbooks and JSON."""

import io
import json
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from tastebits.arrays import Array
from tastebits.data.cells import as_text
from tastebits.data.ratings import Ratings
from tastebits.data.readers import archives, sheets, text
from tastebits.data.readers.options import MAX_WORKBOOK_BYTES
from tastebits.data.readers.sheets import HEAD_ROWS, Batch, IsHeader, Sheet, Wanted, objects
from tastebits.data.table import Table
from tastebits.errors import InputError


def open_in_memory(source: Any, is_header: IsHeader) -> Sheet:
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(source) and source.ndim == 2:
        cells = source.tocoo()
        sheet = _of_columns("the matrix", ["user", "item", "rating"], [*cells.coords, cells.data])
        return replace(sheet, facts={"layout": "sparse"})
    source = source.to_table() if isinstance(source, Ratings) else source
    fields = source.dtype.names if isinstance(source, np.ndarray) else None
    if isinstance(source, Table) or fields:
        source = {name: source[name] for name in fields or source.columns}
    if isinstance(source, Mapping):
        return _of_columns("the table", list(source), list(source.values()))
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return _of_columns("the array", None, list(getattr(source, "A", source).T))
    if not isinstance(source, list | tuple) and (frame := _as_frame(source)) is not None:
        cells = [column.to_native() for column in frame.iter_columns()]
        return _of_columns("the data frame", frame.columns, cells)
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(f"cannot read a {type(source).__name__}: give a path, a frame or rows")
    return of_records("the list", enumerate(source, 1), is_header)


def of_records(
    name: str, records: Iterator[tuple[int, Any]], is_header: IsHeader, unit: str = "row"
) -> Sheet:
    """Return a sheet for numbered tuples, or for dicts, whose first few give the columns."""
    head = list(islice(records, 20 * HEAD_ROWS))
    keys = list(dict.fromkeys(key for _, row in head if isinstance(row, Mapping) for key in row))
    header = keys or list(getattr(head[0][1], "_fields", ()) if head else ())

    def rows() -> Iterator[sheets.NumberedRow]:
        for line, row in chain(head, records):
            if keys and isinstance(row, Mapping):
                yield line, [row.get(key) for key in keys]
            elif not keys and isinstance(row, tuple | list | np.ndarray):
                yield line, tuple(row)
            else:
                raise InputError(f"{name}, {unit} {line}: {str(row)[:40]!r} is not a row of values")

    return sheets.sheet_of_rows(name, rows(), list(map(as_text, header)) or is_header, unit)


def _of_columns(name: str, names: Sequence[Any] | None, columns: Sequence[Any]) -> Sheet:
    if any(isinstance(cells, str | Mapping) or not hasattr(cells, "__len__") for cells in columns):
        raise InputError(f"{name} must have a list of values under each column's name")
    lengths = sorted(set(map(len, columns)))
    if len(lengths) != 1:
        cause = f"has columns that differ in length: {lengths}" if lengths else "is empty"
        raise InputError(f"{name} {cause}")

    def read(wanted: Wanted) -> Iterator[Batch]:
        for start in range(0, lengths[0], 4 * sheets.BATCH_ROWS):
            end = min(start + 4 * sheets.BATCH_ROWS, lengths[0])
            cells = {role: as_column(columns[at], start, end) for role, at in wanted.items()}
            yield Batch(cells, np.arange(start, end) + 1, sheets.place_in(name, "row"))

    is_named = names is not None and list(names) != list(range(len(names)))
    header = list(map(as_text, names or ())) if is_named else None
    tops = [] if header else [as_column(cells, 0, HEAD_ROWS) for cells in columns]
    sample: list[Any] = list(zip(*tops, strict=True))
    return Sheet(name, header, len(columns), sample, read)


def as_column(cells: Any, start: int = 0, end: int | None = None) -> Array:
    """Return part of a column as numbers or datetimes, or else as objects with None for gaps."""
    if isinstance(cells, np.ndarray):
        part = cells[start:end]
        if part.ndim != 1 or (np.ma.is_masked(part) and part.dtype.kind != "f"):
            return objects(part.tolist())
        part = np.ma.filled(part, np.nan) if np.ma.is_masked(part) else np.asarray(part)
        return part if part.dtype.kind in "biufMO" else part.astype(object)
    if isinstance(cells, list | tuple | range):
        return objects(cells[start:end])
    import narwhals

    series = narwhals.from_native(cells, series_only=True, pass_through=True)
    if not isinstance(series, narwhals.Series):
        return objects(islice(cells, start, end))
    series = series[start:end]
    if isinstance(series.dtype, narwhals.Datetime) and series.dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if series.null_count() and not series.dtype.is_float():  # as floats, long ids would lose digits
        column = objects(series.to_list())
        column[series.is_null().to_numpy()] = None
        return column
    return as_column(series.to_numpy())


def _as_frame(source: Any) -> Any:
    import narwhals

    if narwhals.dependencies.is_pandas_dataframe(source) and any(source.index.names):
        source = source.reset_index(drop=bool(set(source.index.names) & set(source.columns)))
    try:
        frame = narwhals.from_native(source, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(f"the data frame repeats a column's name: {error}") from None
    if isinstance(frame, narwhals.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, narwhals.DataFrame) else None


def open_workbook(name: str, stream: IO[bytes], wanted: str | None, is_header: IsHeader) -> Sheet:
    """Return the sheet that is named, or the only one with a header we know, or the only one."""
    content = io.BytesIO(stream.read(MAX_WORKBOOK_BYTES))
    if zipfile.is_zipfile(content):
        files = zipfile.ZipFile(content).infolist()
        if not archives.WORKBOOK_PARTS & {file.filename for file in files}:
            raise InputError(f"cannot read {name}: give this archive by its own path, or unpack it")
        archives.check_size(name, sum(file.file_size for file in files), MAX_WORKBOOK_BYTES)
    try:
        import python_calamine
    except ImportError:
        raise InputError(f"to read {name}, install tastebits[excel], or save it as CSV") from None
    content.seek(0)
    with archives.reading(f"{name} as a workbook", python_calamine.CalamineError):
        book = python_calamine.load_workbook(content)
        names = [tab for tab in book.sheet_names if tab.lower() == (wanted or tab).lower()]
        opened = {tab: book.get_sheet_by_name(tab, load_merged_cells=False) for tab in names}
        tabs = {tab: cells.to_python(skip_empty_area=False) for tab, cells in opened.items()}
    found = [
        sheets.sheet_of_rows(f"{name} (sheet {tab})", enumerate(rows, 1), is_header)
        for tab, rows in tabs.items()
        if any(map(sheets.filled_width, rows))
    ]
    found = [sheet for sheet in found if sheet.header] or found
    if len(found) != 1:
        cause = f"has the sheets {', '.join(book.sheet_names)}; pick one with `sheet=`"
        raise InputError(f"{name} {cause if found or not tabs else 'is empty'}")
    found[0].facts["sheet"] = found[0].name.rpartition("(sheet ")[2][:-1]
    return found[0]


def open_json(name: str, pieces: Iterable[text.Piece], is_list: bool, is_header: IsHeader) -> Sheet:
    """Return a sheet for JSON Lines, or for one JSON list of records."""

    def load(record: str, line: int) -> Any:
        try:
            return json.loads(record)
        except (ValueError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            cause = getattr(error, "msg", error)
            raise InputError(f"{name}, line {line}: this is not JSON ({cause})") from None

    if is_list:
        records = load(b"".join(piece.data for piece in pieces).decode(), 1)
        return of_records(name, enumerate(records, 1), is_header, "record")
    numbered = ((line, load(row, line)) for line, row in text.numbered(pieces) if row.strip())
    return of_records(name, numbered, is_header, "line")
