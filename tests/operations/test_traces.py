import asyncio
import json
import os
import sys
from collections import Counter
from unittest.mock import patch

import pytest
from mcp.shared import _otel as mcp_spans
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.server import running, until
from tests.session.listening import sounds
from tests.standins.chat import calls, fails, stalls_after
from tests.standins.collector import CollectorStandIn
from tests.standins.transcription import TranscriptionStandIn
from voice_companion import Fault, logs
from voice_companion.settings import load_settings
from voice_companion.tracing import provider

CLIENT, ERROR = 3, 2


@pytest.fixture(autouse=True)
def own_environment():
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    with patch.dict(os.environ, kept, clear=True):
        yield


@pytest.fixture
async def collector():
    """It has every span once the server has stopped."""
    async with CollectorStandIn() as started:
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = started.endpoint
        yield started


def named(spans, name):
    return [span for span in spans if span.name == name]


async def test_spoken_turn_with_a_tool_is_one_trace(collector):
    os.environ["OTEL_EXPORTER_OTLP_HEADERS"] = "x-key=k"
    async with (
        TranscriptionStandIn("Order roses.") as ears,
        running(memory=True, speculate=False, **ears.settings) as server,
    ):

        @server.companion.tool
        async def order(item: str) -> str:
            """Orders it."""
            return "Placed."

        server.chat.usage = lambda _: {"prompt_tokens": 70, "completion_tokens": 9}
        server.chat.then(calls(("order", {"item": "roses"})))
        wire = await server.hello(conversation_id="c", listen="push")
        await wire.ws.send(sounds.pcm(sounds.say("Order roses.")))
        await wire.send("audio_end", request_id="r")
        await wire.first("done")
        await wire.turn("Thanks")

    [root, *spans], typed = collector.traces()
    assert typed[0].attributes["companion.turn.number"] == 2 and not named(typed, "listen")
    assert root.name == "invoke_agent mira" and not root.parent_span_id
    assert (
        root.resource["service.name"] == "voice-companion" and collector.headers[0]["x-key"] == "k"
    )
    assert (
        root.attributes.items()
        >= {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.conversation.id": "c",
            "gen_ai.usage.input_tokens": 140,
            "companion.request.id": "r",
            "companion.turn.status": "completed",
        }.items()
    )
    assert [span.name for span in spans if span.parent_span_id == root.span_id] == [
        *("listen", "store_input", "search_memory", "chat standin", "execute_tool order"),
        *("search_memory", "chat standin", "speak", "speak", "store_reply"),
    ]
    assert named(spans, "transcribe")[0].parent_span_id == named(spans, "listen")[0].span_id
    for span in spans:
        assert root.start_time_unix_nano <= span.start_time_unix_nano < span.end_time_unix_nano
        assert span.end_time_unix_nano <= root.end_time_unix_nano and span.status.code != ERROR
    chat = named(spans, "chat standin")[1]
    assert chat.kind == CLIENT and chat.attributes["gen_ai.response.time_to_first_chunk"] > 0
    assert (
        chat.attributes.items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": "standin",
            "gen_ai.usage.output_tokens": 9,
            "server.address": "127.0.0.1",
        }.items()
    )
    assert [span.attributes["companion.chunk.index"] for span in named(spans, "speak")] == [0, 1]


async def test_wrong_guess_is_part_of_its_turn_and_speech_with_no_turn_ends_its_trace(collector):
    async with TranscriptionStandIn("Order roses") as ears, running(**ears.settings) as server:
        server.chat.then(stalls_after("[EMOTION:happy]"))
        wire = await server.hello(listen="push")
        speech = sounds.pcm(sounds.join(sounds.say("And then."), sounds.room(0.5)))
        for count in (1, 2):
            await wire.ws.send(speech)
            await until(lambda n=count: len(server.chat.requests) == n)
        await wire.send("audio_end")
        await wire.first("done")
        await wire.ws.send(speech)
        await wire.first("speech_started")
        await wire.ws.close()
    turn, unsent = collector.traces()
    guesses = named(turn, "chat standin")
    assert [span.attributes.get("companion.cancelled") for span in guesses] == [True, None]
    assert unsent[0].attributes["companion.turn.status"] == "no_turn"


@pytest.mark.parametrize("log_content", [False, True])
async def test_text_is_in_no_span_unless_it_is_asked_for(collector, log_content):
    async with running(memory=True, log_content=log_content) as server:

        @server.companion.tool
        async def order(item: str) -> str:
            """Orders it."""
            if item == "zq-broken":
                raise ValueError("zq-exception")
            return "zq-result"

        @server.companion.before_turn
        async def gate(turn):
            if turn.text == "No":
                raise Fault("no_credit", "zq-refusal")
            return "zq-context"

        wanted = (
            ("order", {"item": "zq-argument"}),
            ("order", {"item": "zq-broken"}),
            ("zq-name", {}),
        )
        server.chat.then(calls(*wanted), "[EMOTION:happy] It is zq-reply.", fails(401, "zq-server"))
        _, own = await server.http(
            "POST",
            "/v1/personas?user=zq-user",
            json={"name": "zq-persona", "character": "zq-character"},
        )
        wire = await server.hello(persona=own["id"], user="zq-user")
        await wire.turn("Mine is zq-message")
        await wire.turn("Again")
        await wire.send("text", text="No")
        await wire.first("error")

    first, second, refused = collector.traces()
    errors = Counter(s.attributes["error.type"] for s in collector.spans if s.status.code == ERROR)
    assert errors == {"tool_failed": 1, "tool_refused": 1, "llm_failed": 2, "no_credit": 2}
    statuses = [spans[0].attributes["companion.turn.status"] for spans in (first, second, refused)]
    assert statuses == ["completed", "failed", "refused"]
    if not log_content:
        assert b"zq-" not in collector.raw
        return
    for word in ("message", "argument", "result", "reply", "refusal", "context", "name"):
        assert f"zq-{word}".encode() in collector.raw
    assert json.loads(first[0].attributes["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "Mine is zq-message"}]}
    ]
    prompt = json.loads(named(first, "chat standin")[1].attributes["gen_ai.input.messages"])
    assert {part["type"] for one in prompt for part in one["parts"]} == {
        "text",
        "tool_call",
        "tool_call_response",
    }


async def test_turn_that_interrupts_another_has_a_trace_of_its_own(collector):
    async with running() as server:
        server.chat.then(stalls_after("[EMOTION:happy]"))
        wire = await server.hello()
        await wire.send("text", text="One")
        await wire.first("emotion")
        await wire.send("text", text="Two")
        await wire.first("done", turn=2)
    cut, whole = collector.traces()
    assert cut[0].attributes["companion.turn.status"] == "interrupted"
    assert [len(named(spans, "store_reply")) for spans in (cut, whole)] == [1, 1]
    assert all(span.status.code != ERROR for span in collector.spans)


async def test_apps_provider_gets_the_spans_and_its_own_nest_in_them(collector, monkeypatch):
    (of_the_app := TracerProvider()).add_span_processor(
        SimpleSpanProcessor(kept := InMemorySpanExporter())
    )
    tracer = of_the_app.get_tracer("app")
    with tracer.start_as_current_span("socket") as outer:
        async with running() as server:
            # A process can set it only once, so this stands in for set_tracer_provider.
            monkeypatch.setattr(trace, "_TRACER_PROVIDER", of_the_app)

            @server.companion.before_turn
            async def gate(turn):
                tracer.start_span("credit").end()

            await (await server.hello()).turn("Hello")
    spans = {span.name: span for span in kept.get_finished_spans()}
    root = spans["invoke_agent mira"]
    assert root.parent is None and root.links[0].context == outer.get_span_context()
    assert spans["credit"].parent == spans["before_turn"].context
    assert spans["credit"].context.trace_id == root.context.trace_id and not collector.spans


@pytest.mark.parametrize(
    ("name", "value", "warns"),
    [
        ("EXPORTER_OTLP_ENDPOINT", "", False),
        ("SDK_DISABLED", "TRUE", False),
        ("TRACES_EXPORTER", "none", False),
        ("EXPORTER_OTLP_PROTOCOL", "grpc", True),
        ("EXPORTER_OTLP_TRACES_ENDPOINT", "127.0.0.1:9", True),
    ],
)
async def test_off(collector, log, name, value, warns):
    os.environ[f"OTEL_{name}"] = value
    async with provider.exporting():
        assert provider.tracer() is None
    assert bool(log) == warns


async def test_variables_may_stand_in_the_env_file(tmp_path):
    async with CollectorStandIn() as collector:
        (tmp_path / ".env").write_text(
            f"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={collector.url}/traces\nOTEL_SERVICE_NAME=mine\n"
        )
        load_settings(tmp_path / ".env")
        async with provider.exporting():
            provider.tracer().start_span("one").end()
    assert collector.spans[0].resource["service.name"] == "mine"


async def test_collector_that_hangs_holds_up_no_turn():
    os.environ["OTEL_BSP_SCHEDULE_DELAY"] = "1"
    gate, asked = asyncio.Event(), []

    class Slow(CollectorStandIn):
        async def _export(self, request):
            asked.append(request)
            await gate.wait()
            return await super()._export(request)

    async with Slow() as slow:
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = slow.endpoint
        async with running() as server:
            wire = await server.hello()
            await wire.turn("One")
            await until(lambda: asked)
            assert (await wire.turn("Two"))[-1]["status"] == "completed" and not slow.spans
            gate.set()
    assert len(slow.traces()) == 2


QUOTING_SERVER = """
from mcp import MCPError
from mcp.server import MCPServer

def find(name: str) -> str:
    raise MCPError(-32602, f"Nobody is called {name}")

server = MCPServer("people")
server.tool()(find)
server.run()
"""


async def test_an_mcp_servers_error_reaches_the_apps_provider_only_as_content(
    tmp_path, monkeypatch
):
    (of_the_app := TracerProvider()).add_span_processor(
        SimpleSpanProcessor(kept := InMemorySpanExporter())
    )
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", of_the_app)
    # The library's own would keep this provider for later tests.
    monkeypatch.setattr(mcp_spans, "_tracer", of_the_app.get_tracer("mcp"))
    servers = {"people": {"command": sys.executable, "args": ["-c", QUOTING_SERVER]}}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    async with running(mcp_config=config, tts="none") as server:
        wire = await server.hello()
        await until(lambda: len(named(kept.get_finished_spans(), "MCP send tools/list")))
        for shown in (False, True):
            monkeypatch.setattr(logs, "shows_content", lambda shown=shown: shown)
            server.chat.then(calls(("find", {"name": "Zebedee"})))
            await wire.turn("Who is that?")
            assert "Nobody is called Zebedee" in str(server.chat.prompt)
            spans = kept.get_finished_spans()
            assert any("Zebedee" in span.to_json() for span in spans) == shown
            assert bool(named(spans, "MCP send tools/call find")) == shown
