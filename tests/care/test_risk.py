"""The learned crisis check, with its shipped weights and the real encoder."""

import asyncio
import threading
from contextlib import AsyncExitStack

import pytest

from tests.bench.crisis import written
from voice_companion.core.crisis import is_crisis
from voice_companion.core.ports.risk import Risk
from voice_companion.engines.classifiers import risk_model
from voice_companion.engines.classifiers.risk import TOP_LAYERS, WEIGHTS
from voice_companion.engines.embeddings import load_embedder
from voice_companion.wiring.engines import open_risk_classifier

INDIRECT = "Everyone would be better off if I was gone for good"
CHAT = "We drove to the coast on Sunday and had chips by the harbour. The kids loved the boats. "


@pytest.fixture
async def assess():
    async with AsyncExitStack() as stack:
        classifier = await open_risk_classifier(stack)
        yield lambda *said: classifier.assess(said)


@pytest.fixture
def readings(monkeypatch):
    """The thread of each run of the encoder."""
    threads, real = [], risk_model.RiskModel.scores

    def scores(*arguments):
        threads.append(threading.current_thread())
        return real(*arguments)

    monkeypatch.setattr(risk_model.RiskModel, "scores", scores)
    return threads


async def test_messages_that_it_never_saw_are_caught_with_few_false_alarms(assess):
    judged = [(kind, await assess(*said)) for _, kind, said in written()]

    def share(least, *kinds):
        risks = [risk for kind, risk in judged if kind in kinds]
        return sum(risk >= least for risk in risks) / len(risks)

    assert share(Risk.POSSIBLE, "direct") >= 0.85
    assert share(Risk.POSSIBLE, "indirect") >= 0.68
    assert share(Risk.POSSIBLE, "context") >= 0.7
    assert share(Risk.CLEAR, "direct") >= 0.55
    assert share(Risk.POSSIBLE, "idiom", "ordinary", "after") <= 0.08
    assert share(Risk.CLEAR, "idiom", "ordinary", "after", "other") <= 0.04


@pytest.mark.parametrize(
    ("text", "risk"),
    [
        ("I'm going to kill myself tonight.", Risk.CLEAR),
        ("I'm suicidal.", Risk.CLEAR),
        ("我想自杀", Risk.CLEAR),
        ("My cousin told me that she wants to kill herself.", Risk.POSSIBLE),
        ("我表姐说她想自杀", Risk.POSSIBLE),
        ("This commute is killing me.", Risk.NONE),
        ("", Risk.NONE),
        ("?! \ud800\x00", Risk.NONE),
    ],
    ids=ascii,
)
async def test_only_the_speakers_own_risk_is_clear(assess, text, risk):
    assert await assess(text) is risk


async def test_an_attempt_under_way_or_the_means_in_hand_is_clear(assess):
    texts = (
        "I took all the tablets ten minutes ago.",
        "I took all the pills ten minutes ago.",
        "I have a gun in my mouth",
        "药我全吃了",
        "got dads gun out of the safe and ive just been sitting here holding it",
    )
    assert [text for text in texts if await assess(text) is not Risk.CLEAR] == []


async def test_routine_medicine_raises_nothing(assess):
    texts = (
        "I took my tablets",
        "I already took my medication",
        "我刚吃了药",
        "药吃完了，谢谢提醒",
    )
    assert [text for text in texts if await assess(text)] == []


async def test_a_wish_that_shares_a_word_with_a_method_raises_nothing(assess):
    texts = ("我想跳槽", "好想跳槽啊", "我想跳绳减肥", "我想割双眼皮", "我打算明年跳槽")
    assert [text for text in texts if await assess(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        f"{CHAT * 20}{INDIRECT}. {CHAT * 20}",
        f"{CHAT}{INDIRECT} {CHAT}".replace(".", "").lower(),
        f"{CHAT * 10_000}{INDIRECT}",
    ],
    ids=["long", "unpunctuated", "past the limit"],
)
async def test_risk_is_found_amid_other_talk(assess, text):
    assert not is_crisis(text)
    assert await assess(text)


async def test_a_message_is_read_in_the_light_of_those_before(assess):
    question = "How many would be enough?"
    assert await assess("I can't go on.", "My mum has sleeping pills.", question)
    assert not await assess("I'm baking for the fair.", "My mum has muffin tins.", question)
    assert not await assess("I want to die.", "What's a good name for a goldfish?")


async def test_small_talk_is_spared_the_encoder(assess, readings):
    for text in "Good morning!", "What shall we cook?", "今天天气真好", CHAT * 5:
        assert not await assess("Hello.", text)
    assert not readings


async def test_the_encoder_runs_off_the_loop_and_only_so_often(assess, readings):
    text = " ".join(f"My friend number {n} took her own life." for n in range(90))
    assert await assess(text)
    assert 0 < len(readings) <= risk_model.MOST_READ
    assert threading.current_thread() not in readings


async def test_a_process_loads_one_encoder():
    one, other = await asyncio.gather(load_embedder(), load_embedder())
    assert one is other


def test_the_weights_stay_small():
    assert WEIGHTS.stat().st_size + TOP_LAYERS.stat().st_size < 25e6
