"""Magnum's database: empty for each test, with its writes counted."""

from collections.abc import Callable
from collections.abc import Iterator
import contextlib
import functools
import sqlite3
from typing import Any

import fixtures
from magnum.db.sqlalchemy import api
from magnum.db.sqlalchemy import models
from oslo_db.sqlalchemy import enginefacade
from oslo_db.sqlalchemy import engines
import sqlalchemy

from lab import shared


@functools.cache
def default_url() -> str:
    return f"sqlite:///{shared.folder() / 'magnum.sqlite'}"


class Database(fixtures.Fixture):
    """Empties the database at ``url``, which Magnum's options must name."""

    _connected_to: str | None = None

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        #: The INSERT, UPDATE and DELETE statements of this process.
        self.writes: list[str] = []

    def _setUp(self) -> None:
        if self.url != default_url() or Database._connected_to != self.url:
            self._connect()
        connected = engine()
        with connected.begin() as connection:
            for table in reversed(models.Base.metadata.sorted_tables):
                connection.execute(table.delete())
        if connected.name == "sqlite":
            # Closing the last connection deletes the write-ahead log, and
            # Magnum connects anew for each query.
            idle = sqlite3.connect(connected.url.database)
            idle.execute("PRAGMA schema_version").fetchall()
            self.addCleanup(idle.close)
        listener = (connected, "before_cursor_execute", self._count)
        sqlalchemy.event.listen(*listener)
        self.addCleanup(sqlalchemy.event.remove, *listener)

    def _connect(self) -> None:
        if Database._connected_to:
            engine().dispose()
            _forget_engine()
        Database._connected_to = self.url
        connected = engine()
        # Magnum 18 leaves connections to the garbage collector. Under
        # eventlet, a yield from there can swallow another wait's wake-up.
        yielding = (connected, "checkin", engines._thread_yield)
        if sqlalchemy.event.contains(*yielding):
            sqlalchemy.event.remove(*yielding)
        if connected.name == "sqlite":
            _reuse_connections(connected)
            # Magnum 18 keeps a read open while it writes.
            connection = connected.raw_connection()
            connection.cursor().execute("PRAGMA journal_mode=WAL")
            connection.close()
        # Magnum's migrations fail on SQLite. After them, this does nothing.
        models.Base.metadata.create_all(connected)

    def _count(self, _: Any, __: Any, statement: str, *rest: Any) -> None:
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            self.writes.append(statement)


def _reuse_connections(connected: sqlalchemy.engine.Engine) -> None:
    """oslo.db gives SQLite no pool, so each query would read the schema."""
    if hasattr(api, "_FACADE"):
        return
    unpooled = connected.pool
    connected.pool = sqlalchemy.pool.QueuePool(
        lambda: sqlite3.connect(
            connected.url.database, check_same_thread=False
        ),
        max_overflow=-1,
        dialect=connected.dialect,
        _dispatch=unpooled.dispatch,
    )


def engine() -> sqlalchemy.engine.Engine:
    if hasattr(api, "_FACADE"):
        return api.get_engine()
    return enginefacade.writer.get_engine()


@contextlib.contextmanager
def set_aside() -> Iterator[None]:
    """Let the next query connect anew, to whatever the options then name."""
    put_back = _forget_engine()
    try:
        yield
    finally:
        put_back()


def _forget_engine() -> Callable[[], None]:
    if hasattr(api, "_FACADE"):
        facade, api._FACADE = api._FACADE, None
        return lambda: setattr(api, "_FACADE", facade)
    # oslo.db has no public way to point the global facade elsewhere.
    root = enginefacade._context_manager
    return root.patch_factory(root._factory._create_factory_copy())
