"""Where services differ from OpenAI's plain protocol, or from what one would guess."""

import asyncio
import base64
from contextlib import aclosing
from unittest.mock import patch

import numpy as np
import pytest
from aiohttp import web
from pydantic import SecretStr, ValidationError
from standardwebhooks import Webhook as Verifier

from tests.engines.tts.speaking import remote, say, speaking
from tests.server import only, running, until
from tests.standins.chat import ChatStandIn, fails
from tests.standins.edge import EdgeStandIn
from tests.standins.loopback import Loopback
from tests.standins.speech import RATE, SpeechStandIn, tone
from tests.standins.transcription import TranscriptionStandIn
from voice_companion.core.ports.hearing import Clip
from voice_companion.engines.llm import remote as chat_engine
from voice_companion.engines.llm.model_file import choose
from voice_companion.engines.stt.remote import RemoteRecogniser
from voice_companion.engines.webhook import Webhook
from voice_companion.http.key_set import KeySet
from voice_companion.proxy import proxy_for
from voice_companion.settings import Settings, signing_key

KEY = b"0123456789abcdefghijklmnopqrstu?"


async def only_thinks(stream):
    await stream.event({"choices": [{"delta": {"reasoning_content": "[EMOTION:happy]\nHi"}}]})
    await stream.finish()


async def runs_out(stream):
    await stream.finish("length")


@pytest.mark.parametrize("script", [only_thinks, runs_out])
async def test_a_reply_that_is_spent_on_reasoning_names_the_cause(server, script):
    server.chat.then(script, script)
    [error] = only(await (await server.hello()).turn("Hi"), "error")
    assert error["code"] == "empty_reply"
    assert "reasoning" in error["message"] and "COMPANION_LLM_EXTRA_BODY" in error["message"]


async def test_thinking_is_off_under_a_grammar_and_a_template_that_must_think_is_let_off():
    extra = {"chat_template_kwargs": {"tone": "warm"}}
    async with running(llm_grammar="gbnf", llm_extra_body=extra) as server:
        server.chat.then(only_thinks)
        assert (await (await server.hello()).turn("I had soup."))[-1]["status"] == "completed"
    held, free = server.chat.requests
    assert held["chat_template_kwargs"] == {"enable_thinking": False, "tone": "warm"}
    assert "grammar" in held and "grammar" not in free


async def test_a_503_that_names_no_wait_is_tried_again(server):
    server.chat.then(fails(503))
    assert (await (await server.hello()).turn("Hi"))[-1]["status"] == "completed"
    assert len(server.chat.requests) == 2 and "chat_template_kwargs" not in server.chat.requests[0]


class OllamaStandIn(ChatStandIn):
    """A load lasts until `loaded` is set, and is given up with its request."""

    def __init__(self):
        super().__init__(owner="library")
        self.loaded, self.loading = asyncio.Event(), 0

    def routes(self):
        async def ps(_):
            return web.json_response({"models": []})

        return [*super().routes(), web.get("/api/ps", ps), web.post("/api/generate", self._load)]

    async def _load(self, request):
        assert (await request.json())["model"] == "slow"
        self.loading += 1
        try:
            await self.loaded.wait()
        finally:
            self.loading -= 1
        return web.json_response({"done": True, "done_reason": "load"})


async def test_ollama_loads_at_start_up_and_a_later_load_outlasts_a_turn(monkeypatch):
    async with OllamaStandIn() as ollama:
        starting = running(llm_base_url=ollama.url, llm_model="slow", llm_timeout_s=1.5)
        started = asyncio.create_task(starting.__aenter__())
        await until(lambda: ollama.loading or started.done())
        assert not started.done()
        ollama.loaded.set()
        server = await started
        try:
            ollama.loaded.clear()
            monkeypatch.setattr(chat_engine, "COLD_AFTER_S", 0)
            wire = await server.hello()
            assert only(await wire.turn("Hi"), "error")[0]["code"] == "llm_timeout"
            assert ollama.loading == 1 and not ollama.requests
            ollama.loaded.set()
            assert (await wire.turn("Hi again"))[-1]["status"] == "completed"
        finally:
            await starting.__aexit__(None, None, None)


@pytest.mark.parametrize(
    ("quant", "chosen"),
    [
        (None, "m-Q4_K_M.gguf"),
        ("ud-q4_k_xl", "m-UD-Q4_K_XL.gguf"),
        ("Q8_0", "Q8_0/m-Q8_0-00001-of-00002.gguf"),
        ("F16", "m-large-F16.gguf"),
        ("IQ3_M", "m-IQ3_M-imatrix.gguf"),
        ("Q5_0", None),
    ],
)
def test_a_gguf_is_chosen_among_models_alone(quant, chosen):
    sides = ["MTP/m-Q4_K_M-MTP.gguf", "mtp-m-Q8_0.gguf", "m.imatrix.gguf", "imatrix_q5_0.gguf"]
    sides += ["m-mmproj-F16.gguf", "MTP/m-Q5_0.gguf", "m-Q4_K_M.gguf.md"]
    models = ["m-UD-Q4_K_XL.gguf", "m-Q4_K_M.gguf", "m-BF16.gguf", "m-large-F16.gguf"]
    models += ["m-IQ3_M-imatrix.gguf", *(f"Q8_0/m-Q8_0-0000{n}-of-00002.gguf" for n in (2, 1))]
    assert choose([*sides, *models], quant) == chosen
    assert choose(sides, quant) is None
    assert choose([*sides, "n-MTP-Q6_K.gguf"], None) == "n-MTP-Q6_K.gguf"


@pytest.mark.parametrize("draft", ["dspark-m-Q4_K_M.gguf", "m-mtp-Q8_0.gguf", "m-Q4_0-MTP.gguf"])
def test_a_draft_model_is_not_chosen_for_its_precision(draft):
    assert choose([draft, "m-MXFP4.gguf"], None) == "m-MXFP4.gguf"


class Receiver(Loopback):
    def __init__(self):
        self.received = []

    def routes(self):
        async def take(request):
            self.received.append((await request.read(), dict(request.headers)))
            return web.json_response({"keys": []})

        return [web.route("*", "/v1/hook", take)]


@pytest.mark.parametrize("padding", ["=", ""])
async def test_the_standard_webhooks_library_accepts_the_signature(padding):
    standard = "whsec_" + base64.b64encode(KEY).decode().rstrip("=") + padding
    async with Receiver() as receiver:
        for secret, known_as in [(standard, standard), (KEY.decode(), KEY)]:
            key = signing_key(SecretStr(secret))
            async with aclosing(Webhook(receiver.url + "/hook", key)) as webhook:
                assert await webhook.send("1", {"text": "茶"})
            assert Verifier(known_as).verify(*receiver.received[-1]) == {"text": "茶"}
    with pytest.raises(ValidationError, match="base64"):
        Settings(webhook_secret="whsec_" + "!" * 32)


async def test_webhook_keys_and_edge_tts_go_through_the_environments_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    async with Receiver() as proxy, EdgeStandIn() as edge:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        async with aclosing(Webhook("http://app.invalid/v1/hook", KEY)) as webhook:
            assert await webhook.send("1", {})
        assert await KeySet("http://keys.invalid/v1/hook")._download()
        assert [headers["Host"] for _, headers in proxy.received] == ["app.invalid", "keys.invalid"]

        monkeypatch.setenv("http_proxy", address := edge.url.split("/")[2])
        with patch("edge_tts.communicate.WSS_URL", edge.url.replace(address, "edge.invalid")):
            async with speaking({"tts": "edge"}) as speaker:
                assert (await say(speaker, "Hello there.")).pcm
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    assert proxy_for("wss://edge.invalid/a") == "http://127.0.0.1:1"


@pytest.mark.parametrize("url", ["http://ann:key@app.invalid:81/hook", "http://127.0.1.1/v1"])
def test_the_proxy_gets_nothing_for_loopback_or_a_host_in_no_proxy(url, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "app.invalid")
    assert proxy_for(url) is None and proxy_for("http://other.invalid")


async def test_a_speech_server_is_asked_for_our_rate_unless_it_refuses_the_field():
    async def speaches(body, reply):
        reply.pcm = tone(500, rate=body.get("sample_rate", RATE // 2))

    async def strict(body, reply):
        if "sample_rate" in body:
            reply.fail(400, "Bad request.")

    async with SpeechStandIn(behave=speaches) as speech, speaking(remote(speech)) as speaker:
        assert (await say(speaker, "Hello there.")).ms == pytest.approx(500, abs=20)
    async with SpeechStandIn(behave=strict) as speech, speaking(remote(speech)) as speaker:
        assert all([(await say(speaker, "Hello there.")).pcm for _ in range(2)])
    assert ["sample_rate" in body for body in speech.requests] == [True, False, False]
    assert "instructions" in speech.requests[-1]


@pytest.mark.parametrize(("model", "tries"), [("gpt-transcribe", 1), ("an-alias", 2)])
async def test_a_transcriber_that_takes_languages_gets_a_list(model, tries):
    async def strict(upload):
        error = {"error": {"message": "Use 'languages' with this model.", "param": "language"}}
        return web.json_response(error, status=400) if "language" in upload.fields else "你好"

    async with TranscriptionStandIn(behave=strict) as server:
        settings = Settings(**server.settings | {"stt_model": model})
        async with aclosing(RemoteRecogniser(settings)) as recogniser:
            assert (await recogniser.transcribe(Clip(np.zeros(1600), "zh"))).text == "你好"
    assert len(server.requests) == tries and server.requests[-1].fields["languages[]"] == "zh"
