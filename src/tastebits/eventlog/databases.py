"""What differs between SQLite and PostgreSQL."""

from __future__ import annotations

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sql

from tastebits.data.files import PathLike, editing, expanded
from tastebits.errors import InputError
from tastebits.eventlog.entries import StoreDownError
from tastebits.eventlog.schema import LOG

LOCK_SECONDS = 4
_READ_LOCK_SECONDS = 0.5
_CONNECT_SECONDS = 2
_CREATION_LOCK = 0x7A57EB175


class Database(ABC):
    """Engines that connect at first use. `reader` runs each statement by itself.

    Attributes:
        name: Where it is, without a password.
        is_local: Whether reading waits for neither a network nor a writer.
    """

    name: str
    is_local: bool
    reader: sql.Engine
    writer: sql.Engine

    def identity(self) -> object:
        """Return something that changes if the database is replaced, or None if there is none."""
        return self.name

    @abstractmethod
    def creating(self) -> AbstractContextManager[sql.Connection]:
        """Give a transaction in which nobody else is making the tables."""

    def clear_journal(self) -> bool:
        """Remove the journal's copies of deleted rows, and tell whether that could be done."""
        return True

    @abstractmethod
    def vacuum(self) -> None:
        """Remove what is left of deleted rows."""

    def close(self) -> None:
        self.reader.dispose()
        self.writer.dispose()


class _Sqlite(Database):
    is_local = True

    def __init__(self, path: PathLike) -> None:
        self.name, self._path = str(path), expanded(path).absolute()
        self.reader, self.writer = self._engine(_READ_LOCK_SECONDS), self._engine(LOCK_SECONDS)

    def _engine(self, patience: float) -> sql.Engine:
        def connect() -> sqlite3.Connection:
            address = f"{self._path.as_uri()}?mode=rw"  # only `creating` makes the file
            connection = sqlite3.connect(address, patience, check_same_thread=False, uri=True)
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
            return connection

        return sql.create_engine(
            "sqlite://", creator=connect, poolclass=sql.QueuePool, hide_parameters=True
        )

    def identity(self) -> object:
        try:
            return os.stat(self._path).st_ino  # noqa: PTH116  # asked for each request
        except FileNotFoundError:
            return None

    @contextmanager
    def creating(self) -> Iterator[sql.Connection]:
        try:
            with editing(self._path) as target:
                if not target.exists():
                    for ending in ("-wal", "-shm"):  # of a store that was deleted
                        Path(f"{target}{ending}").unlink(missing_ok=True)
                    target.touch(0o600)  # SQLite gives its journal the same mode
                with self.writer.begin() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    yield connection
        except InputError as refusal:
            raise StoreDownError(f"the store cannot be made: {refusal}") from None

    def clear_journal(self) -> bool:
        with self.writer.connect() as connection:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]

    def vacuum(self) -> None:
        # `secure_delete` blanks a row, but not copies that it left when its page was rearranged.
        with self.writer.connect() as connection:
            connection.exec_driver_sql("VACUUM")


class _Postgres(Database):
    is_local = False

    def __init__(self, url: sql.URL) -> None:
        self.name = url.set(query={}).render_as_string(hide_password=True)
        patience = {"connect_timeout": f"{_CONNECT_SECONDS}", "tcp_user_timeout": "10000"}
        url = url.set(drivername="postgresql+psycopg", query=patience | dict(url.query))
        try:
            self.reader = sql.create_engine(url, isolation_level="AUTOCOMMIT", hide_parameters=True)
        except ImportError:
            raise InputError(
                "PostgreSQL needs the postgres extra: pip install '.[postgres]' in the project's "
                "folder"
            ) from None
        self.writer = sql.create_engine(
            url, isolation_level="READ COMMITTED", pool_pre_ping=True, hide_parameters=True
        )

        @sql.event.listens_for(self.writer, "begin")
        def limit_waiting(connection: sql.Connection) -> None:
            # A machine that freezes in the midst of a write must not hold up the others for ever.
            connection.exec_driver_sql(
                f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'; "
                "SET LOCAL idle_in_transaction_session_timeout = '20s'"
            )

    @contextmanager
    def creating(self) -> Iterator[sql.Connection]:
        with self.writer.begin() as connection:
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_CREATION_LOCK)))
            yield connection

    def vacuum(self) -> None:
        with self.reader.connect() as connection:
            connection.exec_driver_sql(f"VACUUM {LOG.name}")


def database_at(location: PathLike) -> Database:
    """Return the database at a URL, or the SQLite file at a path."""
    if "://" not in str(location):
        return _Sqlite(location)
    try:
        url = sql.make_url(str(location))
    except (sql.exc.ArgumentError, ValueError):
        url = sql.URL.create("unreadable")  # it may hold a password, so it is not repeated
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _Postgres(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _Sqlite(str(url.database))
    raise InputError(
        "`store=` takes a file, as in shop.store or sqlite:///shop.store, "
        "or postgresql://USER:PASSWORD@HOST/DATABASE"
    )
