"""Copies a SQLite store into an empty PostgreSQL one: all of it or none of it."""

from pathlib import Path

from sqlalchemy import URL, Connection, Table, func, insert, select
from sqlalchemy.exc import DBAPIError

from voice_companion.core.errors import StartupError
from voice_companion.storage.all_tables import metadata
from voice_companion.storage.database import Database
from voice_companion.storage.failures import cause_of
from voice_companion.storage.schema import migrate

BATCH_ROWS = 1000


def move_store(source: Path, target: URL) -> dict[str, int]:
    """The number of rows in each table. Blocks."""
    if not source.is_file():
        raise StartupError(f"{source}: there is no such store")
    old, new = Database(URL.create("sqlite", database=str(source))).engine, Database(target).engine
    try:
        migrate(old)
        migrate(new)
        with old.connect() as reading, new.begin() as writing:
            # One snapshot for all tables, even if a server is still writing.
            reading.exec_driver_sql("BEGIN")
            tables = metadata.sorted_tables
            if any(writing.execute(select(table).limit(1)).first() for table in tables):
                raise StartupError("The PostgreSQL store already holds data; nothing was copied")
            counts = {table.name: _copy(table, reading, writing) for table in tables}
            for name, last in reading.exec_driver_sql("SELECT name, seq FROM sqlite_sequence"):
                sequence = func.pg_get_serial_sequence(name, "key")
                writing.execute(select(func.setval(sequence, last + 1, False)))
            return counts
    except DBAPIError as error:
        raise StartupError(f"Nothing was copied: {cause_of(error)}") from None
    finally:
        old.dispose()
        new.dispose()


def _copy(table: Table, reading: Connection, writing: Connection) -> int:
    count = 0
    for rows in reading.execute(select(table)).mappings().partitions(BATCH_ROWS):
        writing.execute(insert(table), [dict(row) for row in rows])
        count += len(rows)
    return count
