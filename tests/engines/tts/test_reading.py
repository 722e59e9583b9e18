"""Which words a voice is asked for, and which voice is asked."""

import re

import numpy as np
import pytest
import soxr

from tests.engines.tts.speaking import remote, say, speaking
from tests.server import only, running, texts
from tests.session.listening.hearing import open_transcriber
from tests.standins.chat import stalls_after
from voice_companion.core.ports.hearing import RATE, Clip
from voice_companion.core.speech import SAMPLE_RATE
from voice_companion.core.voice.spoken_language import LanguageTrail, languages_of


async def test_piper_says_the_spoken_form_under_the_written_captions():
    text = "Henry VIII paid $60k on 2027-03-09, and nobody believed him."
    async with speaking({}) as speaker:
        said = await say(speaker, text)
    assert said.captions == text.split()
    ears = await open_transcriber()

    async def heard(first, last):
        start, end = said.timeline.words[first].start_ms, said.timeline.words[last].end_ms
        samples = said.samples[start * SAMPLE_RATE // 1000 : end * SAMPLE_RATE // 1000]
        clip = Clip(np.pad(soxr.resample(samples / 32768, SAMPLE_RATE, RATE), RATE // 3), "en")
        return (await ears.transcribe(clip)).text

    try:
        start, whole = await heard(0, 3), await heard(0, -1)
    finally:
        await ears.aclose()
    assert re.search(r"\$60,000\W*$|dollars\W*$", start), start
    assert re.search(r"March (9|ninth).*nobody", whole, re.IGNORECASE), whole


async def test_a_remote_voice_gets_the_written_form(speech):
    async with speaking(remote(speech)) as speaker:
        await say(speaker, "Take 200 mg.")
    assert [request["input"] for request in speech.requests] == ["Take 200 mg."]


async def test_each_chunk_gets_the_voice_of_the_language_that_is_being_spoken(edge):
    turns = [
        ("今日は疲れたよ。", "大丈夫？ゆっくり休んでね。", ["ja", "ja"]),
        ("我考了九十八分。", "98! 你太棒了。", ["zh", "zh"]),
        ("100", "OK! 好的。", ["zh", "zh"]),
        ("用英语说。", "You did it! 98!", ["en", "en"]),
    ]
    async with running(tts="edge") as server:
        wire = await server.hello()
        for message, reply, languages in turns:
            server.chat.then(f"[EMOTION:happy]\n{reply}")
            chunks = texts(await wire.turn(message))
            voices = {request["text"]: request["voice"] for request in edge.requests}
            assert [re.search(r"([a-z]{2})-[A-Z]{2}", voices[c])[1] for c in chunks] == languages


@pytest.mark.parametrize(
    ("earlier", "chunk", "conversation", "languages"),
    [
        (["疲れたよ", "大丈夫"], "了解。", "auto", ["ja"]),
        (["疲れたよ"], "了解。", "en", ["ja"]),
        (["疲れたよ"], "了解。", "zh", ["zh"]),
        (["中国語で言って"], "你太棒了。", "auto", ["zh"]),
        (["Привіт"], "42!", "auto", ["ru", "en"]),
        (["我考了九十八分"], "Wow!", "auto", ["zh", "en"]),
        (["我考了九十八分"], "Congratulations!", "auto", ["en"]),
        (["我考了九十八分"], "98!", "en", ["en"]),
        (["Hola, ¿cómo estás?"], "Perfecto.", "auto", ["es", "en"]),
        (["Hola, ¿cómo estás?"], "I see.", "auto", ["en"]),
        (["Hola, ¿cómo estás?", "I forgot."], "Great!", "auto", ["en"]),
        (["Rất vui được gặp bạn."], "Hello!", "auto", ["en"]),
    ],
)
def test_a_chunk_that_leaves_its_language_open_follows_what_came_before(
    earlier, chunk, conversation, languages
):
    trail = LanguageTrail()
    for text in earlier:
        trail.follow(text)
    assert languages_of(chunk, conversation, "en", trail.follow(chunk)) == languages


@pytest.mark.parametrize("rest", ["\nUser: Awful.\nMira: Oh", " How was work?" * 6])
async def test_a_reply_that_has_ended_does_not_wait_for_the_model(rest):
    async with running() as server:
        server.chat.then(stalls_after(f"[EMOTION:gentle]\nHow was work?{rest}"))
        events = await (await server.hello()).turn("Hello")
    assert (texts(events), events[-1]["status"]) == (["How was work?"], "completed")
    assert not only(events, "error")
