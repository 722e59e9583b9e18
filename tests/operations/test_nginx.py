from pathlib import Path

from tests import daemons
from tests.http.test_access import SECRET
from tests.server import Server, running


async def test_the_longest_search_passes_and_none_is_logged_when_the_nodes_are_down():
    async def search(query):
        return await front.http("GET", "/v1/memories", token, params={"query": query})

    starting = running(auth_secret=SECRET)
    node = await starting.__aenter__()
    async with daemons.nginx(node.url, node.url) as url:
        front, token = Server(url, None), node.token("ann")
        try:
            assert "memory_off" in str(await search("字" * 4000))
        finally:
            await starting.__aexit__(None, None, None)
        assert (await search("Zebedee"))[0] == (await front.http("GET", "/v1/me"))[0] == 502
        [proxy] = daemons.children_with("nginx")
        words = " ".join(proxy.cmdline()).split()
        log = Path(words[words.index("-e") + 1]).read_text()
    assert "Zebedee" not in log and "/v1/me " in log
