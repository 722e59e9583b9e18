"""A search that shows only what is relevant."""

from tests.server import running
from voice_companion.core.memory.relevance import gibberish

SAID = {
    "猫": "My cat is called Biscuit.",
    "where I live": "I live in Lisbon.",
    "工作": "I work as a nurse.",
    "guitar": "I play the guitar on Sundays.",
}
EMPTY = ["ok", "hmm", "Hello", "lol", "对了", "好不好"]


async def test_it_finds_by_word_and_by_meaning_and_seldom_for_gibberish():
    async with running(memory=True) as server:
        messages = [{"role": "user", "text": text} for text in (*SAID.values(), *EMPTY)]
        archive = {"conversations": [{"id": "a", "messages": messages}]}
        await server.http("POST", "/v1/import", json=archive)

        async def found(query, **more):
            _, body = await server.http("GET", "/v1/memories", params={"query": query} | more)
            return [memory["text"] for memory in body["memories"]]

        for query, text in SAID.items():
            assert text in await found(query, relevant="true")
        # Another seed than the one that the search itself learns from.
        assert sum([bool(await found(q, relevant="true")) for q in gibberish(40, seed=1)]) <= 2
        assert await found("qwerty")
