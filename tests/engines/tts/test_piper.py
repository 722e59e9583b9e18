"""The real default voice, checked by the real Whisper."""

import asyncio
import json
import subprocess
import sys
import threading
from contextlib import aclosing
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
import onnxruntime
import pytest
import soxr
from piper import PiperVoice

from tests.engines.tts.measures import pitch_hz, transcript, words
from tests.engines.tts.speaking import ANYONE, always_idle, remote, say, speaker_of, speaking, until
from tests.session.listening.hearing import open_transcriber
from voice_companion.core.emotion import Emotion
from voice_companion.core.errors import StartupError
from voice_companion.core.persona import Persona
from voice_companion.core.speech import SAMPLE_RATE
from voice_companion.engines import hub
from voice_companion.engines.tts import open_voices
from voice_companion.engines.tts.choice import Choice
from voice_companion.engines.tts.piper import USUAL_VOICE, PiperVoices
from voice_companion.engines.tts.piper_files import REPO, REVISION
from voice_companion.engines.tts.workers import Workers
from voice_companion.settings import Settings

TEXT = "We could take a long walk by the river this evening."
MODEL = f"en/en_US/ljspeech/medium/{USUAL_VOICE}.onnx"


@pytest.fixture(scope="module")
def piper():
    onnxruntime.set_seed(1)
    voice = PiperVoices(Choice.of(Settings(), "tts"))
    yield voice
    asyncio.run(voice.aclose())


@pytest.fixture(scope="module")
def hear():
    ears = asyncio.run(open_transcriber())

    async def words_in(samples):
        return words(await transcript(ears, samples))

    yield words_in
    asyncio.run(ears.aclose())


@pytest.fixture
def speaker(piper):
    return speaker_of([piper])


@pytest.fixture
def asked(piper, monkeypatch):
    """The texts that reach the model."""
    texts, synthesize = [], piper.synthesize
    monkeypatch.setattr(piper, "synthesize", lambda ln: texts.append(ln.text) or synthesize(ln))
    return texts


def likeness(heard, text):
    return SequenceMatcher(None, heard, words(text)).ratio()


def own_copy(folder, **changes):
    """The usual voice as a file of the user's, with a changed configuration."""
    path = folder / f"{USUAL_VOICE}.onnx"
    path.symlink_to(hub.download(REPO, MODEL, REVISION))
    config = json.loads(hub.download(REPO, f"{MODEL}.json", REVISION).read_bytes()) | changes
    path.with_suffix(".onnx.json").write_text(json.dumps(config), "utf-8-sig")
    return str(path)


async def test_every_emotion_is_understood_and_is_heard_in_rate_pitch_and_volume(speaker, hear):
    said = {emotion: await say(speaker, TEXT, emotion) for emotion in Emotion}
    for emotion, each in said.items():
        assert likeness(await hear(each.samples), TEXT) > 0.8, emotion
        assert np.abs(each.samples).max() < 32767, emotion
    sad, excited = said[Emotion.SAD], said[Emotion.EXCITED]
    assert sad.ms > 1.08 * excited.ms
    assert excited.samples.std() > 1.3 * sad.samples.std()

    async def pitch(emotion):
        """Piper draws each reading's tune at random, which moves its pitch by about 4%."""
        readings = [await say(speaker, TEXT, emotion, first=False) for _ in range(8)]
        return np.mean([pitch_hz(each.samples) for each in readings])

    assert await pitch(Emotion.EXCITED) > 1.05 * await pitch(Emotion.SAD)


@pytest.mark.parametrize("emotion", [Emotion.EXCITED, Emotion.HAPPY, Emotion.SAD])
async def test_the_strongest_emotions_keep_between_130_and_195_words_a_minute(speaker, emotion):
    texts = ["You got the job, and I am so glad for you!", "Tomorrow should be a little easier."]
    said = [await say(speaker, text, emotion, intensity=1) for text in texts]
    assert 130 <= 60_000 * len(" ".join(texts).split()) / sum(each.ms for each in said) <= 195


async def test_streamed_audio_equals_stock_pipers_whole_sentence_at_24_khz(tmp_path):
    path = own_copy(tmp_path, inference={"noise_scale": 0, "length_scale": 1.1, "noise_w": 0})
    async with speaking({"tts_voice": path}) as speaker:
        said = await say(speaker, TEXT, first=False)
    config = tmp_path / "plain.json"
    config.write_text((tmp_path / f"{USUAL_VOICE}.onnx.json").read_text("utf-8-sig"))
    [stock] = PiperVoice.load(path, config).synthesize(TEXT)
    expected = soxr.resample(stock.audio_float_array, stock.sample_rate, SAMPLE_RATE)
    assert stock.sample_rate != SAMPLE_RATE
    assert len(said.samples) == pytest.approx(len(expected), abs=1)
    size = min(len(expected), len(said.samples))
    assert np.corrcoef(said.samples[:size], expected[:size])[0, 1] > 0.999


async def test_timeline_comes_first_and_its_captions_are_where_the_words_sound(speaker, hear):
    text = "Dr. Smith paid $5.20 for 1,200 apples, and nobody in the village believed him."
    said = await say(speaker, text)
    assert said.items[0] is said.timeline
    assert said.captions == text.split()
    assert said.timeline.duration_ms == pytest.approx(said.ms, abs=3)
    assert all(a.start_ms < a.end_ms <= b.start_ms for a, b in pairwise(said.timeline.words))
    cut = said.timeline.words[text.split().index("nobody")].start_ms * SAMPLE_RATE // 1000
    rest = await hear(said.samples[cut:])
    assert rest[0] == "nobody" and likeness(rest, "nobody in the village believed him") > 0.8


async def test_mouth_shapes_follow_the_sounds(speaker):
    said = await say(speaker, "Mama, who knew?")
    mouth, mama = said.timeline.mouth, said.timeline.words[0]
    shapes = [shape.shape for shape in mouth if mama.start_ms <= shape.start_ms < mama.end_ms]
    assert shapes == ["mm", "aa", "mm", "aa"]
    assert [shape.shape for shape in mouth[-2:]] == ["ou", "rest"]


async def test_marks_that_piper_would_misread_are_not_spoken(speaker, hear):
    said = await say(speaker, "It *really* was\0 a [[good]] day 🙂")
    assert likeness(await hear(said.samples), "It really was a good day") > 0.8


@pytest.mark.parametrize(
    ("text", "language", "advice"),
    [
        ("今天天气真好。", "auto", "COMPANION_TTS_VOICE_ZH"),
        ("我喜欢 Taylor Swift。", "en", "COMPANION_TTS_VOICE_ZH"),
        ("Hola, ¿cómo estás? Estoy muy bien.", "auto", "COMPANION_TTS_VOICE_ES"),
        ("Cześć, miło cię widzieć.", "auto", "name the conversation's language"),
    ],
)
async def test_a_language_without_a_voice_is_an_error_and_no_sound(speaker, text, language, advice):
    said = await say(speaker, text, language=language)
    assert (said.items, said.fault.code) == ([], "no_voice")
    assert advice in said.fault.message


async def test_a_foreign_word_is_left_out_and_reported(speaker, asked):
    said = await say(speaker, "The word 你好 means hello.")
    assert [text.split() for text in asked] == [["The", "word", "means", "hello."]]
    assert said.pcm and said.captions == ["The", "word", "你", "好", "means", "hello."]
    assert said.fault.code == "no_voice" and "Chinese" in said.fault.message


async def test_second_voice_says_what_piper_cannot(piper, second):
    [other] = await open_voices(Settings(**remote(second)))
    speaker = speaker_of([piper, other])
    texts = ["今天天气真好。", "The word 你好 means hello.", "Fine by me."]
    assert [(await say(speaker, text)).fault for text in texts] == [None] * 3
    await other.aclose()
    assert [request["input"] for request in second.requests] == texts[:2]


async def test_a_voice_set_for_chinese_gets_the_chinese_chunks(tmp_path):
    path = own_copy(tmp_path, espeak={"voice": "cmn"})
    async with speaking({"tts_voices": {"zh": path}}) as speaker:
        said = await say(speaker, "你好，朋友。")
    assert said.fault is None and said.ms > 300
    assert said.captions == ["你", "好，", "朋", "友。"]


async def test_cached_opening_plays_first_and_only_the_rest_is_made(speaker, asked, hear):
    text, slow = "Oh no, I am sorry about your father.", Emotion.SAD
    opening = await say(speaker, "Oh no,", slow)
    speaker._renderers[0].pace.first_wait_ms = 100
    said = await say(speaker, text, slow)
    assert asked == ["Oh no,", "I am sorry about your father."]
    assert said.pcm.startswith(opening.pcm) and said.captions == text.split()
    assert said.timeline.words[2].start_ms >= opening.timeline.duration_ms
    assert likeness(await hear(said.samples), text) > 0.8


async def test_openings_are_made_in_idle_time_despite_a_personas_missing_voice(speaker, asked):
    turns = asyncio.Semaphore(3)
    lost = Persona(name="Bo", character="dry.", voice={"piper": "/missing/voice.onnx"})
    upkeep = asyncio.create_task(speaker.maintain([lost], turns.acquire))
    await until(lambda: speaker._renderers[0].openings.size and len(asked) == 2)
    assert (await say(speaker, asked[0], persona=lost)).pcm
    await asyncio.sleep(0.5)
    upkeep.cancel()
    assert len(asked) == 2


async def test_a_persona_speaks_in_its_own_voice_once_that_is_fetched(piper, speaker, tmp_path):
    path = own_copy(tmp_path, inference={"noise_scale": 0, "length_scale": 3, "noise_w": 0})
    slow = Persona(name="Bo", character="dry.", voice={"piper": path})
    before = await say(speaker, "Take your time.", persona=slow)
    upkeep = asyncio.create_task(speaker.maintain([slow], always_idle))
    await until(lambda: piper.choose("en", path) == path)
    upkeep.cancel()
    assert (await say(speaker, "Take your time.", persona=slow)).ms > 1.3 * before.ms


async def test_a_begun_chunk_is_not_starved_by_the_next(piper, speaker, monkeypatch):
    monkeypatch.setattr(piper, "_workers", workers := Workers(1))
    heard = bytearray()

    async def listen():
        async for item in speaker.speak(TEXT * 2, Emotion.NEUTRAL, ANYONE, "en"):
            heard.extend(item if isinstance(item, bytes) else b"")

    begun = asyncio.create_task(listen())
    await asyncio.sleep(0)
    async with aclosing(speaker.speak(TEXT, Emotion.NEUTRAL, ANYONE, "en", first=False)) as later:
        await anext(later)
    assert len(heard) > SAMPLE_RATE * 2
    await begun
    await workers.aclose()


async def test_work_that_is_due_sooner_goes_first_and_withdrawn_work_never_runs():
    workers, gate, done = Workers(1), threading.Event(), []
    busy = asyncio.create_task(workers.run(0, gate.wait))
    jobs = [asyncio.create_task(workers.run(n, lambda n=n: done.append(n))) for n in (3, 2, 1)]
    await asyncio.sleep(0)
    jobs.pop(1).cancel()
    gate.set()
    await asyncio.gather(busy, *jobs)
    await workers.aclose()
    assert done == [1, 3]


async def test_a_bad_voice_stops_start_up_with_one_line_that_names_the_setting(tmp_path):
    broken = tmp_path / "broken.onnx"
    broken.write_text("not a model")
    broken.with_suffix(".onnx.json").symlink_to(hub.download(REPO, f"{MODEL}.json", REVISION))
    for voice, cause in [
        ("en-US-AriaNeural", "neither a name like"),
        (str(tmp_path / "absent.onnx"), "does not exist"),
        (str(broken), "could not be prepared"),
    ]:
        with pytest.raises(StartupError, match=rf"^COMPANION_TTS_VOICE: .*{cause}.*\Z"):
            await open_voices(Settings(tts_voice=voice))


def test_an_engine_that_is_not_selected_is_not_imported():
    script = """
import asyncio, sys
from voice_companion.settings import Settings
from voice_companion.engines.tts import open_voices
assert asyncio.run(open_voices(Settings(tts="none"))) == []
asyncio.run(open_voices(Settings(tts="edge")))
print(*sorted({"piper", "onnxruntime", "openai", "edge_tts"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "edge_tts\n"
