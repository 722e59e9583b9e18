import uuid

import pytest
import pytest_asyncio

from tests.server import running
from tests.standins.transcription import TranscriptionStandIn
from tests.web import rig

USUAL = {"viewport": rig.PHONE, "reduced_motion": "reduce", "permissions": ["microphone"]}


@pytest.fixture(scope="package")
def microphone(tmp_path_factory):
    return tmp_path_factory.mktemp("browser") / "microphone.wav"


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def browser(microphone):
    if not rig.CHROMIUM:
        pytest.skip("needs Chromium on PATH, which .ci/run installs")
    async with rig.chromium(microphone) as launched:
        yield launched


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def window(browser):
    """Shared, because a window is slow to open. Each server is an origin with its own storage."""
    context = await browser.new_context(**USUAL)
    await context.new_page()
    return context


@pytest_asyncio.fixture(loop_scope="session")
async def visit(browser, window):
    """Opens the page in a tab, or with options in a window of its own. No script may fail."""
    visitors = []

    async def open_page(url, script=None, kind=rig.Visitor, **options):
        context = await browser.new_context(**USUAL | options) if options else window
        visitors.append(await kind.of(context, url, script))
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        await (visitor.page if visitor.page.context is window else visitor.page.context).close()
    assert [problem for visitor in visitors for problem in visitor.problems] == []


@pytest_asyncio.fixture(loop_scope="session")
async def server(browser):
    async with running() as started:
        yield started


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def shared_server(browser):
    settings = {"auth_secret": "a secret that is long enough to be accepted", "memory": True}
    async with TranscriptionStandIn() as ears, running(**ears.settings | settings) as started:
        started.ears = ears
        yield started


@pytest_asyncio.fixture(loop_scope="session")
async def member(shared_server, visit):
    """Opens the page for this test's own user, on a shared server that listens and remembers.

    The user has their own relay, which is also an origin with its own storage.
    """
    server, name = shared_server, f"ana-{uuid.uuid4().hex[:6]}"
    server.chat.replies.clear()
    server.chat.requests.clear()
    server.speech.requests.clear()
    server.ears.requests.clear()
    server.speech.ms_per_char, server.ears.behave = 10, None

    async def sign_in(claims=None, **options):
        token = server.token(name, **claims or {})
        user = await visit(f"{line.url}/#token={token}", kind=rig.Member, **options)
        user.server, user.line, user.name, user.token = server, line, name, token
        await user.at_rest()
        return user

    async with rig.network(server.url) as line:
        yield sign_in
