import pytest

from tests.realtime.rig import calling, serving


@pytest.fixture
async def server():
    async with serving(listens=True) as started:
        yield started


@pytest.fixture
async def caller(server):
    async with calling(server) as connected:
        yield connected
