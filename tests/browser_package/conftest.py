import pytest
import pytest_asyncio

from tests.browser_package.rig import App
from tests.server import running
from tests.standins.transcription import TranscriptionStandIn
from tests.web import rig


@pytest.fixture(scope="package")
def microphone(tmp_path_factory):
    return tmp_path_factory.mktemp("browser") / "microphone.wav"


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def window(microphone):
    if not rig.CHROMIUM:
        pytest.skip("needs Chromium on PATH, which .ci/run installs")
    async with rig.chromium(microphone) as browser:
        context = await browser.new_context(permissions=["microphone"])
        await context.new_page()
        yield context


@pytest_asyncio.fixture(loop_scope="session")
async def server(window):
    async with TranscriptionStandIn() as ears, running(**ears.settings) as started:
        started.ears = ears
        yield started


@pytest_asyncio.fixture(loop_scope="session")
async def app(window):
    """No script may fail."""
    opened = App(await window.new_page())
    yield opened
    await opened.page.close()
    assert opened.problems == []
