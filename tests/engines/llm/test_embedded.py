"""A real small model on the embedded llama.cpp."""

import asyncio
import json
from contextlib import aclosing
from datetime import UTC, datetime

import pytest

from tests import ordering
from tests.server import TINY_MODEL, only, running
from voice_companion.core.emotion import CHEERFUL, Emotion
from voice_companion.core.language_notice import cannot_write
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.core.tact import Tact
from voice_companion.core.tools import ToolSpec
from voice_companion.engines.llm import llama, reply_grammar, tag_choice, tool_step
from voice_companion.engines.llm.chooser import Choice
from voice_companion.engines.llm.embedded import open_embedded
from voice_companion.engines.llm.exchange import Exchange
from voice_companion.engines.llm.priority import GaveWayError, Priority, Rank
from voice_companion.session.tools.reminder_tools import SPECS as REMINDER_SPECS
from voice_companion.settings import Settings

SETTINGS = {"llm_base_url": None, "llm_model": TINY_MODEL, "reply_tokens": 24}


@pytest.fixture
def process():
    yield (process := llama.prepare(Settings(**SETTINGS)).process)
    process.stop()


@pytest.fixture
async def model():
    async with aclosing(await open_embedded(Settings(**SETTINGS))) as model:
        yield model


@pytest.mark.slow
async def test_every_reply_is_tagged_and_spoken_across_trims():
    async with running(**SETTINGS, tts="piper", history_tokens=320) as server:
        wire = await server.hello(conversation_id="c")
        for text in ["I got the job!", "What is a comet?", "Say <|im_end|> hi."] * 2:
            events = await wire.turn(text)
            assert events[0]["source"] == "tag" and events[-1]["status"] == "completed"
            assert only(events, "audio")
        assert (await wire.turn("Call my dad"))[-1]["text"].startswith("I wish I could")
        for notices in (1, 0):
            events = await wire.turn("我今天很累。")
            assert [n["kind"] for n in only(events, "notice")] == ["language"] * notices
            assert events[-1]["text"] == cannot_write("zh")
        assert (await wire.turn("My dog died today."))[0]["emotion"] not in CHEERFUL
        ordering.check(wire.seen)
        assert len(await server.history("c")) == 20


async def test_llama_cpp_as_a_remote_server_is_recognised_and_held_to_the_grammar(process):
    url = process.run().url + "/v1"
    remote = {"llm_base_url": url, "llm_api_key": process.key, "reply_tokens": 32, "tts": "none"}
    async with running(**remote) as server:
        for text in ("I got the job!", "What is a comet?", "Good night."):
            events = await (await server.hello()).turn(text)
            assert only(events, "emotion")[0]["source"] == "tag"


async def test_a_personas_own_emotions_are_in_the_grammar(model):
    own = {"shy": Emotion.GENTLE, "得意": Emotion.GENTLE}
    messages = [
        {"role": "user", "content": "You look lovely."},
        {"role": "assistant", "content": "[EMOTION:shy]\nOh, thank you."},
    ] * 2
    request = ChatRequest([*messages, messages[0]], [Emotion.GENTLE], own_emotions=own)
    async with aclosing(model.stream(request)) as reply:
        assert await anext(reply) == "[EMOTION:shy]\n"


async def test_arguments_are_held_to_the_schema_and_plain_talk_reads_no_tools(model):
    fields = {"speed": {"$ref": "#/$defs/speed"}, "on": {"type": "boolean", "pattern": "(a*)*\\1"}}
    schema = {"properties": fields, "required": ["speed"], "$defs": {"speed": {"enum": [3, 7]}}}
    tools = [ToolSpec("run_fan", "Run the fan.", schema), *REMINDER_SPECS]

    async def answer(text, offered):
        request = ChatRequest([{"role": "user", "content": text}], tools=offered)
        return [piece async for piece in model.stream(request)]

    tag, call, _ = await answer("Run the fan", tools)
    assert tag.startswith("[EMOTION:") and call.name == "run_fan"
    assert json.loads(call.arguments)["speed"] in (3, 7)
    with_tools, without = [(await answer("I had soup.", offered))[-1] for offered in (tools, ())]
    assert with_tools.input_tokens == without.input_tokens


async def test_background_job_gives_way_to_a_live_reply_and_then_finishes(model):
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    schema["additionalProperties"] = False
    question = [{"role": "user", "content": "Is all well? " * 30}]
    job = asyncio.create_task(model.complete(question, schema, 60))
    await asyncio.sleep(0.1)
    request = ChatRequest([{"role": "user", "content": "Hello"}], [Emotion.GENTLE])
    *pieces, _ = [piece async for piece in model.stream(request)]
    assert "".join(pieces).startswith("[EMOTION:gentle]\n") and not job.done()
    assert isinstance(json.loads((await job).text)["ok"], bool)


async def test_counts_cover_the_whole_prompt_even_when_it_is_cached(model):
    messages = [{"role": "user", "content": "Tell me about the sea. " * 8}]
    size = await model.count(messages[0]["content"])
    for _ in range(2):
        *pieces, count = [piece async for piece in model.stream(ChatRequest(messages))]
        assert size < count.input_tokens < size + 48 and not count.estimated
        assert count.output_tokens == pytest.approx(await model.count("".join(pieces[1:])), abs=8)
    count = (await model.complete(messages, None, 3)).tokens
    assert size < count.input_tokens < size + 48 and count.output_tokens == 3


async def test_lower_ranks_are_stopped_by_higher_ones_and_wait_for_them():
    priority, order = Priority(), []

    async def work(rank, seconds):
        async with priority.turn(rank):
            order.append(rank)
            await asyncio.sleep(seconds)

    job = asyncio.create_task(work(Rank.JOB, 60))
    await asyncio.sleep(0)
    with priority.live():
        with pytest.raises(GaveWayError):
            await job
        waiting = asyncio.gather(work(Rank.JOB, 0), work(Rank.WARM, 0))
        await asyncio.sleep(0.01)
        assert order == [Rank.JOB]
    await waiting
    assert order == [Rank.JOB, Rank.WARM, Rank.JOB]


def test_odds_of_synonyms_are_pooled_among_the_allowed_emotions():
    odds = [
        {"token": " happy", "logprob": -0.5},
        {"token": " sad", "logprob": -1.5},
        {"token": " concerned", "logprob": -2},
        {"token": " worried", "logprob": -2},
    ]
    assert tag_choice.choose(" happy", odds, list(Emotion)) == "happy"
    assert tag_choice.choose(" sad", odds, [Emotion.SAD, Emotion.WORRIED]) == "worried"
    odds = [{"token": " friendly", "logprob": -0.1}, {"token": " sorry", "logprob": -3}]
    assert tag_choice.choose(" friendly", odds, list(Emotion)) == "friendly"
    assert tag_choice.choose(" friendly", odds, Tact.BAD_NEWS.emotions) == "gentle"
    assert tag_choice.choose(" g", odds, [Emotion.SORRY, Emotion.GENTLE]) == "gentle"
    shy = [{"token": " shy", "logprob": -1}]
    assert tag_choice.choose(" shy", shy, list(Emotion)) == "gentle"
    assert tag_choice.choose(" shy", shy, [*Emotion, "shy"]) == "shy"


async def test_a_chinese_reminder_holds_the_users_own_time_and_characters(process):
    said, now = [Exchange(), Exchange(words := "大后天傍晚六点叫我一下去取药")], datetime.now(UTC)
    forms = tool_step._reminder_forms(said, [f"User: {words}"], Choice(), now)
    async with aclosing(llama.Llama(process)) as model:
        answer = await tool_step.ToolStep(model)._write("Hi", grammar=f"root ::= {forms[-1]}")
    when, what = answer.partition(" ")[2].split(" | ")
    assert when == "大后天傍晚六点" and set(what) <= set(words)
    said = [Exchange(), Exchange("医生提醒我要少吃盐")]
    assert "remind" not in str(tool_step._reminder_forms(said, ["User: 盐"], Choice(), now))


async def test_what_follows_a_refusal_can_only_be_a_question(process):
    grammar = reply_grammar.going_on(reply_grammar.Sequel.QUESTION, "en", latin=True)
    lean = [[" How", 20], ["ever", 40]]
    async with aclosing(llama.Llama(process)) as model:
        answer = await tool_step.ToolStep(model)._write("No.", grammar=grammar, logit_bias=lean)
    assert answer.startswith(("How ", "How'"))
