"""Opens a store, bringing its tables up to this release."""

import asyncio
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from loguru import logger
from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import DBAPIError

from voice_companion.core.errors import StartupError
from voice_companion.storage.database import Database
from voice_companion.storage.failures import cause_of
from voice_companion.storage.health import probe

_MIGRATION_LOCK = 0x766F6963


async def open_database(url: URL) -> Database:
    """Raises `StartupError`, also for a store that cannot be written."""
    database = Database(url)
    try:
        await asyncio.to_thread(migrate, database.engine)
        await asyncio.to_thread(_try_writing, database.engine)
    except BaseException:
        await database.close()
        raise
    return database


def migrate(engine: Engine, revision: str = "head") -> None:
    """All of it or none of it, and one node at a time. Blocks."""
    config = Config()
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    is_sqlite, place = engine.name == "sqlite", _place(engine)
    try:
        with engine.begin() as connection:
            _refuse_newer(connection, config, place)
            if is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
    except DBAPIError as error:
        raise StartupError(f"{place}: could not open the store ({cause_of(error)})") from None


def _try_writing(engine: Engine) -> None:
    try:
        with engine.begin() as connection:
            if engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif connection.exec_driver_sql("SHOW fsync").scalar() == "off":
                logger.warning("PostgreSQL runs with fsync=off, so a power cut can lose any turn")
            probe(connection)
    except DBAPIError as error:
        message = f"{_place(engine)}: the store cannot be written ({cause_of(error)})"
        raise StartupError(message) from None


def _place(engine: Engine) -> str | None:
    return engine.url.database if engine.name == "sqlite" else "COMPANION_DATABASE_URL"


def _refuse_newer(connection: Connection, config: Config, place: str | None) -> None:
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    for found in MigrationContext.configure(connection).get_current_heads():
        if found not in known:
            raise StartupError(
                f"{place}: the store was written by a newer release (format {found}); "
                "it is unchanged. Upgrade voice-companion to open it."
            )
