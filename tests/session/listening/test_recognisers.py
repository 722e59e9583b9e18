import asyncio
import shutil
import subprocess
import sys

import pytest
from aiohttp import web

from tests.session.listening import sounds
from tests.session.listening.hearing import open_transcriber
from tests.session.listening.rig import hear
from tests.session.listening.sounds import room, say, silence
from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.language import has_chinese
from voice_companion.core.listening.transcript import spoken
from voice_companion.core.ports.hearing import Clip
from voice_companion.engines.stt.whisper import STYLES, _derailed, _Reading
from voice_companion.session.hearing import transcriber as transcribing


def chinese(text):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng, which .ci/run installs")
    command = ["espeak-ng", "-v", "cmn-latn-pinyin", "-s", "150", "--stdout", text]
    wav = subprocess.run(command, capture_output=True, check=True).stdout
    return sounds.trimmed(sounds.floats(wav[44:], 22_050))


async def test_a_spoken_thank_you_is_answered(whisper):
    assert (await hear(whisper, room(1), say("Thank you."))).texts == ["Thank you."]


async def test_a_soft_first_word_is_transcribed(whisper):
    rig = await hear(whisper, silence(3), say("Six of them.") * 0.03)
    assert rig.texts == ["Six of them."]


async def test_a_slow_speaker_gets_one_message(whisper):
    rig = await hear(whisper, say("I went to the store and"), room(1.4), say("bought some milk."))
    assert sounds.word_error(["I went to the store and bought some milk"], rig.texts) < 0.2


async def test_chinese_is_detected(whisper):
    [text] = (await hear(whisper, room(0.5), chinese("我想吃饭。"))).texts
    assert has_chinese(text) and "饭" in text


async def test_traditional_characters_from_whisper_are_simplified(whisper, monkeypatch):
    # Whisper writes in the script of the text before it.
    monkeypatch.setitem(STYLES, "zh", "嗯，對，這樣。謝謝。")
    clip = sounds.join(room(0.3), chinese("谢谢你的帮助。"), room(0.2))
    assert "谢谢" in (await whisper.transcribe(Clip(clip, "zh"))).text


def test_a_long_clip_that_is_read_as_a_mere_nod_is_read_again():
    nod = _Reading(-0.3, "Uh-huh.", "en", True)
    assert _derailed(nod, 3 * sounds.RATE) and not _derailed(nod, sounds.RATE)


async def test_whisper_finds_no_words_in_music(whisper):
    assert spoken((await whisper.transcribe(Clip(sounds.music(3)))).text) == ""


async def test_speech_longer_than_whispers_window_is_heard_to_its_end(whisper, librivox):
    parts = [*librivox, librivox[1]]
    heard = await whisper.transcribe(Clip(sounds.join(*(audio for audio, _ in parts))))
    assert sounds.word_error([" ".join(text for _, text in parts)], [heard.text]) <= 0.15


@pytest.mark.parametrize("model", ["enormous", "/no/such/folder"])
async def test_an_unknown_model_stops_start_up_and_names_the_setting(model):
    with pytest.raises(StartupError, match=f"^COMPANION_STT_MODEL: '{model}' is not a size"):
        await open_transcriber(stt_model=model)


def test_whisper_is_not_imported_for_another_recogniser():
    script = """
import asyncio, sys
from tests.session.listening.hearing import open_transcriber
assert asyncio.run(open_transcriber(stt="none")) is None
assert "onnxruntime" not in sys.modules
asyncio.run(open_transcriber(stt="openai", stt_base_url="http://127.0.0.1", stt_model="m"))
assert not {"ctranslate2", "faster_whisper"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


async def test_a_server_gets_the_audio_model_language_and_its_own_key(transcriber):
    ears = await open_transcriber(**transcriber.settings, stt_api_key="secret")
    await ears.transcribe(Clip(room(1), "zh"))
    await ears.transcribe(Clip(room(1)))
    await ears.aclose()
    named, unnamed = transcriber.requests
    assert (named.rate, named.pcm) == (16_000, sounds.pcm(room(1)))
    assert named.fields == {"model": "stand-in", "language": "zh", "response_format": "json"}
    assert named.headers["Authorization"] == "Bearer secret"
    assert "language" not in unnamed.fields


@pytest.mark.parametrize(
    ("status", "body", "kind", "cause"),
    [
        (401, '{"error": {"message": "secret"}}', "application/json", "check its API key"),
        (200, "<p>secret</p>", "text/html", "other than a transcript"),
        (200, '{"text": null}', "application/json", "other than a transcript"),
        (200, '{"text": "sec', "application/json", "could not be read"),
    ],
)
async def test_a_bad_answer_is_a_fault_that_names_the_cause(
    remote, transcriber, status, body, kind, cause
):
    async def answer(_):
        return web.Response(status=status, text=body, content_type=kind)

    transcriber.behave = answer
    with pytest.raises(Fault, match=cause) as failure:
        await remote.transcribe(Clip(room(1)))
    assert failure.value.code == "stt_failed" and "secret" not in failure.value.message


async def test_a_server_that_never_answers_meets_a_deadline(remote, transcriber, monkeypatch):
    monkeypatch.setattr(transcribing, "DEADLINE_S", 0.05)
    transcriber.behave = lambda _: asyncio.Event().wait()
    with pytest.raises(Fault, match="in time"):
        await remote.transcribe(Clip(room(0.1)))
