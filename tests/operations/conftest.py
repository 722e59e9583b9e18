import pytest
from loguru import logger

from tests.operations.postgres import own_postgres
from voice_companion.node import supervisor, upkeep
from voice_companion.session import turn
from voice_companion.storage import health


@pytest.fixture(scope="session")
def postgres():
    with own_postgres() as server:
        yield server


@pytest.fixture
def log():
    """What the server has logged, a line an item."""
    lines = []
    sink = logger.add(lambda message: lines.append(message.record["message"]), level="INFO")
    yield lines
    logger.remove(sink)


@pytest.fixture
def brisk(monkeypatch):
    """Checks, restarts and retries come in moments."""
    monkeypatch.setattr(upkeep, "EVERY_S", 0.02)
    monkeypatch.setattr(health, "PROBE_EVERY_S", 0.05)
    monkeypatch.setattr(health, "SCAN_EVERY_S", 0.05)
    monkeypatch.setattr(health, "REST_PER_SCAN", 1)
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_S", 0.01)
    monkeypatch.setattr(supervisor, "LAST_PAUSE_S", 0.05)
    monkeypatch.setattr(turn, "STORE_RETRIES_S", (0.01,))


@pytest.fixture
def unchecked(monkeypatch):
    """No health check runs, so its write cannot sync anything for another."""
    monkeypatch.setattr(upkeep, "EVERY_S", 3600)
