"""Tables in Parquet files and in databases. No message or fact shows a URL's password."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from tastebits.data.cells import as_text
from tastebits.data.database import exact_path, identifier, literal, workspace
from tastebits.data.readers.archives import reading
from tastebits.data.readers.frames import as_column
from tastebits.data.readers.options import ReadOptions
from tastebits.data.readers.sheets import BATCH_ROWS, Batch, Sheet, Wanted, place_in, sheet_of_rows
from tastebits.errors import InputError

URL = re.compile(r"(?!https?:|s?ftps?:|s3:|gs:|file:)([a-z]\w+)(\+\w+)?://(.*)", re.I | re.DOTALL)
_SECRETS = re.compile(r"^[^:/]*:(.*)@|(?:pass\w*|pwd|token|secret)=([^&]*)", re.I | re.DOTALL)
_USUAL_TABLES = {"ratings": ("ratings", "events"), "items": ("items", "products", "movies")}


def open_parquet(name: str, path: Path, stack: ExitStack) -> Sheet:
    scan = f"read_parquet({exact_path(path)}, hive_partitioning=false)"
    database = stack.enter_context(workspace())[0]
    return _of_relation(name, database, scan, "file_row_number", f"{name} as Parquet")


def open_duckdb(path: Path, kind: str, options: ReadOptions, stack: ExitStack) -> Sheet:
    import duckdb

    name, database = str(path), stack.enter_context(workspace())[0]
    with reading(name, duckdb.Error):
        database.execute(f"ATTACH {literal(path.absolute())} AS theirs (READ_ONLY); USE theirs")
        tables = [table for (table,) in database.execute("SHOW TABLES").fetchall()]
        query, facts = _query(name, kind, options, tables, identifier)
        database.execute(f"CREATE TEMP TABLE _rows AS {query}")  # so that it runs only once
    return replace(
        _of_relation(_with_table(name, facts), database, "_rows", "rowid", name), facts=facts
    )


def _of_relation(name: str, database: Any, scan: str, row_number: str, told_as: str) -> Sheet:
    import duckdb

    with reading(told_as, duckdb.Error, UnicodeError):
        described = database.execute(f"DESCRIBE FROM {scan}").fetchall()
        rows = database.execute(f"SELECT count(*) FROM {scan}").fetchall()[0][0]

    def read(wanted: Wanted) -> Iterator[Batch]:
        as_texts = r"(DECIMAL|ENUM).*\)|U?HUGEINT|UUID|BLOB"  # a float may lose an id's digits
        cells = ", ".join(
            f"c{at}{'::VARCHAR' if re.fullmatch(as_texts, described[at][1]) else ''} AS _{n}"
            for n, at in enumerate(wanted.values())
        )
        names = ", ".join(f"c{at}" for at in range(len(described)))  # so none hides `row_number`
        for start in range(0, rows, 8 * BATCH_ROWS):
            lines = np.arange(start, min(start + 8 * BATCH_ROWS, rows)) + 1
            with reading(told_as, duckdb.Error, UnicodeError):
                part = (
                    f"{scan} AS t({names}) WHERE {row_number} BETWEEN {start} AND {lines[-1] - 1}"
                )
                fetched = database.sql(f"SELECT {cells} FROM {part}").fetchnumpy().values()
            if any(len(column) != len(lines) for column in fetched):
                raise InputError(f"cannot read {name}: it is damaged (rows are missing)")
            columns = dict(zip(wanted, map(as_column, fetched), strict=True))
            yield Batch(columns, lines, place_in(name, "row"))

    return Sheet(name, [as_text(column) for column, *_ in described], len(described), [], read)


def open_sql(source: str | Path, kind: str, options: ReadOptions, stack: ExitStack) -> Sheet:
    """Stream from a URL or an SQLite file, in a transaction that is never committed."""
    url = URL.fullmatch(source) if isinstance(source, str) else None
    name = f"the {url[1]} database" if url else str(source)
    # A password that is not escaped may be cut anywhere, and its parts then told as the host.
    hidden = _SECRETS.findall(url[3] if url else "")
    secrets = {part for text in map("".join, hidden) for part in re.split(r"[@/:?#]", text)}
    secrets |= set(map(unquote, secrets))
    try:
        import sqlalchemy
    except ImportError:
        raise InputError(f"to read {name}, install tastebits[sql] or tastebits[postgres]") from None
    errors = (sqlalchemy.exc.SQLAlchemyError, ImportError, ValueError, TypeError)
    with reading(name, *errors, secrets=secrets):
        if url:
            address: Any = re.sub("^postgres:", "postgresql:", url[0])
        else:
            file, mode = Path(source).absolute().as_uri(), {"mode": "ro", "uri": "true"}
            address = sqlalchemy.URL.create("sqlite", database=file, query=mode)
        engine = sqlalchemy.create_engine(address)
        stack.callback(engine.dispose)
        connection = stack.enter_context(engine.connect())
        connection.execution_options(postgresql_readonly=True)
        known = sqlalchemy.inspect(connection)
        tables = [] if options.query else known.get_table_names() + known.get_view_names()
        query, facts = _query(name, kind, options, tables, engine.dialect.identifier_preparer.quote)
        streamed = {"yield_per": 10_000, "stream_results": True, "no_parameters": True}
        result = stack.enter_context(connection.exec_driver_sql(query, None, streamed))
        header = list(map(as_text, result.keys()))

    def rows() -> Iterator[tuple[int, Any]]:
        with reading(name, *errors, secrets=secrets):
            yield from enumerate(map(tuple, result), 1)

    return replace(sheet_of_rows(_with_table(name, facts), rows(), header), facts=facts)


def _query(
    name: str, kind: str, options: ReadOptions, tables: list[str], quote: Any
) -> tuple[str, dict[str, Any]]:
    if options.query and (options.insists_on("query") or not options.insists_on("table")):
        return options.query, {"query": True}
    names = _USUAL_TABLES.get(kind, (kind,))
    usual = [table for wanted in names for table in tables if table.lower() == wanted]
    table = options.table or next(iter(usual or (tables if len(tables) == 1 else [])), None)
    if table is None:
        part = f"{kind}_" if kind in ("events", "items") else ""
        cause = f"pick its {kind} with `{part}table=` or `{part}query=`"
        raise InputError(f"{name} has the tables {', '.join(tables[:30]) or '(none)'}; {cause}")
    parts = [table] if table in tables else table.split(".")
    return f"SELECT * FROM {'.'.join(map(quote, parts))}", {"table": table}


def _with_table(name: str, facts: dict[str, Any]) -> str:
    return f"{name} (table {facts['table']})" if "table" in facts else name
