"""The embedded model's process, and what outlasts it."""

import asyncio
import re
import secrets
import signal
from contextlib import aclosing

import psutil
import pytest

from tests.daemons import children_with
from tests.server import TINY_MODEL, process, running, until
from voice_companion.core import prompt
from voice_companion.core.errors import StartupError
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.engines.llm import llama
from voice_companion.engines.llm.embedded import open_embedded
from voice_companion.engines.llm.saved_prompts import Primers
from voice_companion.settings import Settings

SETTINGS = {"llm_base_url": None, "llm_model": TINY_MODEL, "reply_tokens": 16}
HELLO = ChatRequest([{"role": "user", "content": "Hello"}])


@pytest.fixture
def read(monkeypatch):
    """Each prompt that llama.cpp is given, and how many of its tokens were not cached."""
    found, generate = [], llama.Llama.generate

    async def watched(self, body):
        async for event in generate(self, body):
            # A background job gives its prompt as tokens.
            if event.get("stop") and isinstance(body["prompt"], str):
                found.append((body["prompt"], event["timings"]["prompt_n"]))
            yield event

    monkeypatch.setattr(llama.Llama, "generate", watched)
    return found


def workers(pid=None):
    return children_with("llm/worker.py", pid)


def has_ended(worker):
    """With all its threads, since only then can its parent tell."""
    try:
        return worker.status() == psutil.STATUS_ZOMBIE and worker.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


async def test_it_outlasts_a_signal_to_stop_and_is_started_again_if_it_dies():
    async with aclosing(await open_embedded(Settings(**SETTINGS))) as model:
        [worker] = workers()
        worker.send_signal(signal.SIGINT)
        worker.terminate()
        assert [piece async for piece in model.stream(HELLO)] and workers() == [worker]
        worker.kill()
        await until(lambda: has_ended(worker))
        assert [piece async for piece in model.stream(HELLO)] and len(workers()) == 1
    assert not workers()


async def test_it_ends_with_a_server_that_is_killed():
    async with process(**SETTINGS | {"llm_base_url": ""}, tts="none", stt="none") as server:
        [worker] = workers(server.process.pid)
    await until(lambda: has_ended(worker))


async def test_a_start_that_fails_leaves_no_process(tmp_path):
    (damaged := tmp_path / "damaged.gguf").write_bytes(b"GGUF and no more")
    with pytest.raises(StartupError, match="could not load"):
        await open_embedded(Settings(**SETTINGS | {"llm_model": str(damaged)}))
    with pytest.raises(StartupError, match="COMPANION_STT_MODEL"):
        async with running(**SETTINGS, stt="whisper", stt_model=str(tmp_path)):
            pass
    assert not workers()


async def test_only_the_fixed_prompts_go_to_the_cache_and_a_restart_reads_them_back(read):
    system, settings, counts = f"You are number {secrets.token_hex(4)}.", Settings(**SETTINGS), []
    request = ChatRequest(prompt.messages(system, [("user", "")]))
    for _ in range(2):
        async with aclosing(await open_embedded(settings)) as model:
            await model.warm(request)
            counts.append(len(read))
    assert counts[0] == counts[1] > 0
    primers = llama.prepare(settings).primers
    (file := primers.file(read[0][0])).write_bytes(b"damaged")
    async with aclosing(await open_embedded(settings)) as model:
        await model.warm(request)
        await model.warm(ChatRequest(prompt.messages(system, [("user", "A secret")]), thread="t"))
    assert file.stat().st_size > 1000 and not primers.used(primers.file(read[-1][0]))
    file.unlink()


async def read_ahead(read, text):
    await until(lambda: text in read[-1][0] and read[-1][0].endswith(("user\n", "</note>\n")))


async def talk(server, read, text, **hello):
    """The tokens read from `hello` on. It returns when the model has read ahead."""
    read.clear()
    wire = await server.hello(conversation_id="c", **hello)
    await wire.turn(text)
    await read_ahead(read, text)
    return sum(count for _, count in read)


async def test_a_conversation_is_not_read_again_after_a_stop(tmp_path, read):
    options, shelf = SETTINGS | {"tts": "none"}, tmp_path / "companion.db-prompts"
    async with running(**options, data_dir=tmp_path) as server:
        first = await talk(server, read, " ".join(["I walked by the sea."] * 25))
    assert len({file.stem for file in shelf.iterdir()}) == 1
    async with running(**options, data_dir=tmp_path) as server:
        assert not list(shelf.iterdir())
        assert await talk(server, read, "I am back.") < first / 2
    async with running(data_dir=tmp_path):
        assert not shelf.exists()


WALKS = " ".join(["I walked by the sea."] * 20)
DAY = r"It is \w+day[^.]+\."
REMEMBERING = SETTINGS | {"tts": "none", "memory": True, "history_tokens": 1000}


async def learn_name(server):
    fact = {"id": "f" + 32 * "0", "text": "The user's name is Priya.", "created_at": 1.7e9}
    await server.http("POST", "/v1/import", json={"conversations": [], "facts": [fact]})


def last_answered(read):
    return [prompt for prompt, _ in read if prompt.endswith("[EMOTION:")][-1]


async def test_a_profile_learned_midway_is_read_without_the_talk_before_it(read):
    async with running(**REMEMBERING) as server:
        wire = await server.hello(conversation_id="c")
        await wire.turn(WALKS)
        await read_ahead(read, WALKS)
        await learn_name(server)
        read.clear()
        for text in ("Hello.", "Thanks."):
            await wire.turn(text)
            await read_ahead(read, text)
    last = last_answered(read)
    assert last.count("Priya") == 1 and last.index("Priya") > last.index(WALKS)
    assert max(count for _, count in read) < len(WALKS.split())


async def test_a_new_profile_costs_a_restart_nothing_and_comes_at_the_next_hello(tmp_path, read):
    async with running(**REMEMBERING, data_dir=tmp_path) as server:
        await talk(server, read, WALKS)
        await talk(server, read, "Goodbye.")
        await learn_name(server)
    async with running(**REMEMBERING, data_dir=tmp_path) as server:
        for text in ("Hello.", "Thanks."):
            await talk(server, read, text)
            assert max(count for _, count in read) < len(WALKS.split())
    assert "Priya" in last_answered(read)


async def test_nothing_is_read_ahead_of_a_message_that_waited_through_a_restart(
    tmp_path, read, monkeypatch
):
    monkeypatch.setattr("voice_companion.session.prompts.read_ahead.RECONNECTING_S", 300)
    async with running(**REMEMBERING, data_dir=tmp_path) as server:
        await talk(server, read, WALKS)
        await learn_name(server)
    async with running(**REMEMBERING, data_dir=tmp_path) as server:
        wire = await server.hello(conversation_id="c")
        read.clear()
        await asyncio.sleep(0.5)
        await wire.turn("Hello.")
    assert read[0][0].endswith("[EMOTION:") and read[0][1] < len(WALKS.split())


async def test_coming_back_on_another_day_with_a_new_profile_rereads_only_the_last_exchange(read):
    # Their clocks are a day apart.
    before, after = "Pacific/Honolulu", "Pacific/Kiritimati"
    async with running(**REMEMBERING) as server:
        for text in (WALKS, "Goodbye."):
            await talk(server, read, text, timezone=before)
        [opening] = re.finditer(DAY, last_answered(read))
        assert opening.start() < last_answered(read).index(WALKS)
        await learn_name(server)
        await talk(server, read, "Hello.", timezone=after)
    last = last_answered(read)
    [day] = re.finditer(DAY, last)
    assert day[0] != opening[0]
    assert last.index(WALKS) < day.start() < last.index("Priya") < last.index("Goodbye.")
    assert max(count for _, count in read) < len(WALKS.split())


async def test_the_prompt_that_is_saved_at_start_up_names_no_day(monkeypatch):
    saved, file = [], Primers.file
    monkeypatch.setattr(Primers, "file", lambda self, text: saved.append(text) or file(self, text))
    async with running(**SETTINGS, tts="none"):
        await until(lambda: saved)
    assert "You are Mira" in saved[0] and not re.search(DAY, saved[0])


@pytest.mark.parametrize(
    "change", ["DELETE me", "DELETE conversations/c", "DELETE memories/", "PATCH memories/"]
)
async def test_nothing_that_it_read_is_saved_after_a_removal(tmp_path, read, change):
    async with running(**SETTINGS, tts="none", memory=True, data_dir=tmp_path) as server:
        await talk(server, read, "I walked by the sea.")
        method, path = change.split()
        if path == "memories/":
            path += (await server.http("GET", "/v1/memories?query=sea"))[1]["memories"][0]["id"]
        body = {"text": "I walked by the river."} if method == "PATCH" else None
        assert (await server.http(method, f"/v1/{path}", json=body))[0] < 300
    assert not list(tmp_path.glob("*-prompts/*"))


async def test_a_slot_is_not_saved_with_words_that_were_never_stored(tmp_path):
    async with aclosing(await open_embedded(Settings(**SETTINGS), tmp_path)) as model:
        await model.warm(ChatRequest(HELLO.messages, thread="t"))
        assert [piece async for piece in model.stream(ChatRequest(HELLO.messages, thread="t"))]
    assert not list(tmp_path.iterdir())
