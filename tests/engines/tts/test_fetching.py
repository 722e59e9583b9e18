"""Which languages get Kokoro, and what happens until they have it, against a stand-in hub."""

import asyncio

import pytest
from aiohttp import web

from tests.daemons import children_with
from tests.engines.tts.speaking import remote, say, speaking
from tests.engines.tts.test_turns import audio_of, codes
from tests.server import only, running, texts, until
from tests.standins.loopback import Loopback
from voice_companion.core.errors import StartupError
from voice_companion.core.persona import Persona
from voice_companion.engines.tts import kokoro, kokoro_files, open_voices
from voice_companion.settings import Settings

CHINESE = "今天天气真好。"


class HubStandIn(Loopback):
    """It has no file, and says so once `answers` is set."""

    def __init__(self):
        self.asked, self.answers = [], asyncio.Event()

    def routes(self):
        async def file(request):
            self.asked.append(request.match_info["name"])
            await self.answers.wait()
            return web.Response(status=404)

        return [web.get("/v1/{owner}/{repo}/resolve/{revision}/{name:.+}", file)]


@pytest.fixture
async def hub(monkeypatch, tmp_path):
    """Only the process that fetches Kokoro reads these variables anew."""
    async with HubStandIn() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(kokoro_files, "MEASURES", b"never prepared")
        yield server


def fetchers():
    return children_with(kokoro_files.__name__)


async def test_text_goes_on_during_a_fetch_and_each_conversation_is_told_once(hub):
    async with running(tts="piper") as server:
        first = await server.hello(conversation_id="one")
        assert not codes(await first.turn("Hello.")) and not fetchers()

        async def turn(wire):
            server.chat.replies.append(f"[EMOTION:happy]\n{CHINESE}That means a fine day.")
            events = await wire.turn("Teach me a phrase.")
            assert texts(events) == [CHINESE, "That means a fine day."]
            assert not audio_of(events, 0) and audio_of(events, 1)
            return only(events, "error")

        [told] = await turn(first)
        assert told["code"] == "no_voice" and "being fetched" in told["message"]
        assert not await turn(first)
        assert not await turn(await server.hello(conversation_id="one"))
        assert len(await turn(await server.hello(conversation_id="two"))) == 1
        await until(lambda: hub.asked)
        assert hub.asked == ["voices/zf_xiaoxiao.bin"] and len(fetchers()) == 1
    await until(lambda: not fetchers())


async def test_a_failed_fetch_is_tried_again_later_and_not_on_each_turn(hub):
    hub.answers.set()
    async with speaking({}) as speaker:

        async def has_failed():
            return "could not be fetched" in (await say(speaker, CHINESE)).fault.message

        assert not await has_failed()
        fetch = speaker._renderers[0].voice.kokoro._fetches["zf_xiaoxiao"]
        await fetch.task
        assert await has_failed() and await has_failed()
        await asyncio.sleep(0.1)
        assert len(hub.asked) == 1 and not fetchers()
        fetch.retry_at -= kokoro.FIRST_RETRY_S
        await say(speaker, CHINESE)
        await fetch.task
        assert (len(hub.asked), fetch.wait_s) == (2, 2 * kokoro.FIRST_RETRY_S)


async def test_a_personas_own_voice_is_the_one_fetched_and_only_for_its_language(hub):
    voices = {"piper": "en_US-john-medium", "kokoro": "zm_yunxi"}
    persona = Persona(name="Bo", character="dry.", voice=voices)
    async with speaking({}) as speaker:
        assert (await say(speaker, "The word 你好 is hello.", persona=persona)).pcm
        await say(speaker, "Hola, ¿cómo estás? Estoy muy bien.", persona=persona)
        russian = await say(speaker, "Как дела?", persona=persona)
        assert list(speaker._renderers[0].voice.kokoro._fetches) == ["zm_yunxi", "ef_dora"]
    assert "set COMPANION_TTS_VOICE_RU" in russian.fault.message


async def test_a_second_engine_speaks_in_place_of_a_fetch(hub, second):
    async with speaking(remote(second, "tts_fallback")) as speaker:
        assert (await say(speaker, CHINESE)).pcm
        assert not speaker._renderers[0].voice.kokoro._fetches


async def test_a_bad_kokoro_setting_stops_start_up_with_one_line_that_names_it(hub, tmp_path):
    (tmp_path / "AF_Bella.bin").write_text("<html>Not found</html>")
    for settings, cause in [
        ({"tts_voice": "en_US-john-medium"}, "VOICE: .* not a Kokoro voice like"),
        ({"tts_voices": {"zh": "af_heart"}}, "VOICE_ZH: af_heart speaks English"),
        ({"tts_voices_dir": tmp_path / "absent"}, "VOICES_DIR: .* not a folder"),
        ({"tts_voices_dir": tmp_path, "tts_voice": "af_bella"}, "VOICE: .*Bella.bin is not a"),
    ]:
        with pytest.raises(StartupError, match=rf"^COMPANION_TTS_{cause}.*\Z"):
            await open_voices(Settings(tts="kokoro", **settings))
    assert not hub.asked
