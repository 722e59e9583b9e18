import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets import ConnectionClosed

from voice_companion.core.events import Faulted
from voice_companion.transports import frames
from voice_companion.transports.native import parsing
from voice_companion.transports.native.encoding import encode

FRAMES = [
    ("{not json", "bad_message", "JSON"),
    ("[1, 2]", "bad_message", "object"),
    ('{"text": "hi"}', "bad_message", "type"),
    ('{"type": "dance"}', "unknown_event", "dance"),
    ('{"type": "text"}', "bad_message", "text"),
    ('{"type": "text", "text": 5}', "bad_message", "text"),
    ('{"type": "text", "text": "\\ud800"}', "bad_message", "JSON"),
    ('{"type": "text", "text": " \\n\\u0000\\u200b"}', "empty_text", "empty"),
    (json.dumps({"type": "text", "text": "a" * 4001}), "text_too_long", "4000"),
    (json.dumps({"type": "text", "text": "a", "context": "b" * 2001}), "text_too_long", "context"),
    (json.dumps({"type": "text", "text": "a" * 1_000_000}), "too_large", "65536"),
    ('{"type": "text", "text": "a", "x": ' + "[" * 40 + "]" * 40 + "}", "too_large", "nested"),
    ("[" * 60_000, "bad_message", "recursion"),
    ('{"type": "interrupt", "played_ms": -1}', "bad_message", "played_ms"),
    ('{"type": "interrupt", "played_ms": NaN}', "bad_message", "JSON"),
    ('{"type": "played", "turn": "1", "played_ms": 1}', "bad_message", "turn"),
    ('{"type": "hello"}', "bad_message", "already"),
    (b"\0\0", "stt_off", "STT"),
]


async def test_each_bad_frame_gets_its_cause_and_the_socket_stays_open(server):
    wire = await server.hello()
    for frame, code, cause in FRAMES:
        await wire.ws.send(frame)
        error = await wire.next()
        assert (error["code"], error["fatal"]) == (code, False), frame[:50]
        assert cause in error["message"]
    events = await wire.turn("Still here", request_id=None, unknown_field=1)
    assert (events[-1]["turn"], events[-1]["status"]) == (1, "completed")


async def test_mistakes_before_hello_can_be_mended(server):
    wire = await server.socket()
    await wire.send("text", text="Too soon")
    assert (await wire.next())["code"] == "hello_required"
    for field, value in (("listen", "never"), ("audio", "yes"), ("conversation_id", "\n")):
        await wire.send("hello", **{field: value})
        assert field in (await wire.next())["message"]
    await wire.send("hello", persona="Rowan")
    assert (await wire.next())["name"] == "Rowan"


@pytest.mark.parametrize(
    ("hello", "code"),
    [({"persona": "nobody"}, "unknown_persona"), ({"input_sample_rate": 3}, "unsupported_rate")],
)
async def test_hello_that_cannot_be_served_is_fatal(server, hello, code):
    wire = await server.socket()
    await wire.send("hello", **hello)
    error = await wire.next()
    assert (error["code"], error["fatal"]) == (code, True)


async def test_frame_past_the_limit_closes_the_socket(server):
    wire = await server.hello()
    with pytest.raises(ConnectionClosed):
        await wire.ws.send(bytes(frames.MAX_FRAME_BYTES + 2))
        await wire.next()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
FIELDS = ["text", "context", "request_id", "turn", "played_ms", "timezone", "resume", "language"]


@given(
    st.sampled_from(["hello", "text", "interrupt", "played", "audio_end"]) | VALUES,
    st.dictionaries(st.sampled_from(FIELDS), VALUES),
    st.none() | st.integers(0, 60),
)
def test_any_frame_is_read_or_refused_with_an_error_that_can_be_sent(kind, fields, cut):
    try:
        assert parsing.parse(json.dumps({"type": kind, **fields})[:cut])
    except frames.RefusedError as refused:
        assert encode(Faulted(refused, request_id=refused.request_id))
