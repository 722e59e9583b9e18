"""The real Kokoro, checked by the real Whisper, with voices from its publisher's npm package."""

import asyncio
import subprocess
import tarfile
from itertools import pairwise

import numpy as np
import pytest

from tests.engines.tts.measures import edits, pitch_hz, transcript, words
from tests.engines.tts.speaking import say, speaker_of, speaking
from tests.engines.tts.test_turns import audio_of, codes
from tests.server import only, running, until
from tests.session.listening.hearing import open_transcriber
from voice_companion.core.emotion import Emotion
from voice_companion.core.speech import BYTES_PER_MS, SAMPLE_RATE
from voice_companion.engines.tts import kokoro, kokoro_model, open_voices
from voice_companion.settings import Settings

pytestmark = pytest.mark.clients
TEXT = "We could take a long walk by the river."


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kokoro")
    subprocess.run(["npm", "pack", "--silent", "kokoro-js@1.2.1"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        for name in ("af_heart", "zf_xiaoxiao"):
            content = package.extractfile(f"package/voices/{name}.bin").read()
            (folder / f"{name}.bin").write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def speaker(voices):
    [voice] = asyncio.run(open_voices(Settings(tts="kokoro", tts_voices_dir=voices)))
    yield speaker_of([voice], timeout_s=120)
    asyncio.run(voice.aclose())


@pytest.fixture(scope="module")
def ears():
    opened = asyncio.run(open_transcriber())
    yield opened
    asyncio.run(opened.aclose())


async def test_xiaoyu_is_heard_in_chinese_under_the_default_engine(voices, ears):
    text = "今天天气很好，我们去公园吧。"
    async with running(tts="piper", tts_voices_dir=voices, tts_timeout_s=120) as server:
        wire, told = await server.hello(persona="xiaoyu"), []

        async def spoken_turn():
            server.chat.replies.append(f"[EMOTION:happy]\n{text}")
            events = await wire.turn("你好。")
            told.extend(codes(events))
            return events if audio_of(events, 0) else await asyncio.sleep(2)

        events = await until(spoken_turn, 500)
    pcm, timings = b"".join(frame["pcm"] for frame in only(events, "audio")), only(events, "timing")
    heard = await transcript(ears, np.frombuffer(pcm, "<i2").astype(np.float32), "zh")
    assert edits(words(text), words(heard)) <= 2, heard
    assert told in ([], ["no_voice"])
    assert "".join(word["text"] for timing in timings for word in timing["words"]) == text
    length_ms = sum(timing["duration_ms"] for timing in timings)
    assert length_ms == pytest.approx(len(pcm) / BYTES_PER_MS, abs=5)


async def test_happy_and_sad_are_understood_at_an_easy_pace_and_sound_different(speaker, ears):
    happy, sad = [await say(speaker, TEXT, e, intensity=1) for e in (Emotion.HAPPY, Emotion.SAD)]
    for said in (happy, sad):
        assert words(await transcript(ears, said.samples)) == words(TEXT)
        assert 130 <= 60_000 * len(TEXT.split()) / said.ms <= 195
    assert sad.ms > 1.1 * happy.ms
    assert pitch_hz(happy.samples) > 1.08 * pitch_hz(sad.samples)
    assert happy.samples.std() > 1.3 * sad.samples.std()


async def test_captions_and_mouth_shapes_come_first_and_lie_where_they_sound(speaker, ears):
    text = "Mama, nobody believed him."
    said = await say(speaker, text)
    mama, nobody, *_ = said.timeline.words
    assert said.items[0] is said.timeline and said.captions == text.split()
    assert all(a.start_ms < a.end_ms <= b.start_ms for a, b in pairwise(said.timeline.words))
    shapes = [m.shape for m in said.timeline.mouth if mama.start_ms <= m.start_ms < mama.end_ms]
    assert shapes == ["mm", "aa", "mm", "aa"]
    rest = said.samples[nobody.start_ms * SAMPLE_RATE // 1000 :]
    assert words(await transcript(ears, rest)) == ["nobody", "believed", "him"]


async def test_streamed_audio_is_that_of_one_piece(speaker, monkeypatch):
    monkeypatch.setattr(kokoro, "LONGEST_HOLD_S", 0)
    streamed = await say(speaker, "Tell me all about it.", first=False)
    monkeypatch.setattr(kokoro_model, "FIRST_FRAMES", 10_000)
    whole = await say(speaker, "Tell me all about it.", first=False)
    assert len(streamed.frames[0]) < len(whole.frames[0])
    assert np.corrcoef(streamed.samples, whole.samples)[0, 1] > 0.95


async def test_a_line_past_the_models_limit_has_a_caption_for_each_word(speaker):
    engine, text = speaker._renderers[0].voice, "今天下午我们想一起去公园散步" * 9
    model, voice = engine._load("zf_xiaoxiao")
    assert len(model._phonemes(text, voice)) > 510
    timeline = next(model.render(text, voice, kokoro_model.Prosody(rate=2)))
    assert "".join(word.text for word in timeline.words) == text


async def test_piper_and_kokoro_share_a_sentence(voices):
    settings = {"tts_voices": {"zh": "zf_xiaoxiao"}, "tts_voices_dir": voices}
    async with speaking(settings, timeout_s=120) as both:
        said = await say(both, "The word 你好 means hello.")
    assert said.fault is None and said.captions == ["The", "word", "你", "好", "means", "hello."]
    _, _, ni, hao, *_ = said.timeline.words
    assert hao.end_ms - ni.start_ms > 200 and said.rms(ni.start_ms, hao.end_ms) > 500


@pytest.mark.parametrize("text", ["Oh.", "Yay! You did it."])
async def test_a_slow_line_has_no_sound_before_its_first_word(speaker, text):
    model, voice = speaker._renderers[0].voice._load("af_heart")
    timeline = next(model.render(text, voice, kokoro_model.Prosody(rate=0.9)))
    assert timeline.words[0].start_ms < 175
