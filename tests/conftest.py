import gc
import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy
from hypothesis import settings

from tests.server import running
from voice_companion.engines import switch_off_telemetry
from voice_companion.storage.database import locate
from voice_companion.storage.schema import open_database

switch_off_telemetry()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Otherwise every full collection walks all the modules and tests again."""
    gc.freeze()
    gc.set_threshold(20_000)


@contextmanager
def new_postgres():
    """The URL of a new, empty PostgreSQL database."""
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("needs PostgreSQL: set TEST_POSTGRES_URL, or use .ci/run")
    url, name = locate(server, None), f"test_{uuid.uuid4().hex}"
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture
def postgres_url():
    with new_postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path}/companion.db"


@pytest.fixture
async def database(database_url):
    opened = await open_database(locate(database_url, None))
    yield opened
    await opened.close()


@pytest.fixture(scope="session")
def slim_python(tmp_path_factory):
    """The Python of a fresh environment that holds this project's wheel, with no extras."""
    folder = tmp_path_factory.mktemp("slim")
    python = folder / "venv" / "bin" / "python"

    def uv(*arguments):
        subprocess.run([os.environ.get("UV", "uv"), "--quiet", *arguments], cwd=folder, check=True)

    uv("build", "--wheel", "--out-dir", folder, Path(__file__).parents[1])
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", python, *folder.glob("*.whl"))
    return python


@pytest.fixture
async def server():
    """A server on stand-in engines."""
    async with running() as started:
        yield started
