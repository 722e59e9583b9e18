"""Opus on the native socket. Packets are made and read here with PyAV alone, as an app would."""

import asyncio
import time

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server import only, running, texts, until
from tests.session.listening import sounds
from tests.standins.speech import tone
from tests.standins.transcription import TranscriptionStandIn
from voice_companion import Client, Fault
from voice_companion.core import opus
from voice_companion.core.packet_fitting import ROUNDING_MS, PacketFitter
from voice_companion.core.speech import BYTES_PER_MS, Timeline
from voice_companion.session.hearing.microphone import BURST_S, Microphone

CHUNKS = ["Here is the first sentence.", "Now comes a second.", "And this one is the very last."]
REPLY = "[EMOTION:gentle]\n" + " ".join(CHUNKS)
NOT_OPUS = [b"\x03", b"\xff\xff\xff", b"\x09\x01", b"\x0a\xf0\x01"]


def packets_of(audio, ms=20, layout="mono"):
    codec = av.CodecContext.create("libopus", "w")
    codec.sample_rate, codec.layout, codec.format = sounds.RATE, layout, "s16"
    codec.options = {"frame_duration": str(ms)}
    samples = np.frombuffer(sounds.pcm(audio), "<i2")
    frame = av.AudioFrame.from_ndarray(samples[np.newaxis], "s16", "mono")
    frame.sample_rate = sounds.RATE
    return [bytes(packet) for packet in codec.encode(frame) + codec.encode(None)]


def decoded(events):
    """Each chunk's samples at 48 kHz, from one decoder."""
    codec, chunks = av.CodecContext.create("libopus", "r"), {}
    codec.layout = "mono"
    for event in only(events, "audio"):
        [frame] = codec.decode(av.Packet(event["pcm"]))
        chunks.setdefault(event["index"], []).extend(frame.to_ndarray()[0] / 32768)
    return {index: np.array(samples) for index, samples in chunks.items()}


def sounding_ms(samples, rate=48_000):
    """From when to when the stand-in's tone is heard."""
    loud = np.flatnonzero(np.abs(samples) > 0.08)
    return loud[0] * 1000 / rate, loud[-1] * 1000 / rate


@pytest.fixture
async def server():
    async with TranscriptionStandIn() as ears, running(**ears.settings) as started:
        started.ears, started.speech.ms_per_char = ears, 37
        started.chat.usual = REPLY
        yield started


@pytest.fixture
def speech():
    if not sounds.RECORDINGS.is_dir():
        pytest.skip("needs Debian's pocketsphinx-testdata, which .ci/run installs")
    return sounds.trimmed(sounds.recordings()[1][0])


async def test_decoded_packets_hold_all_the_sound_on_the_captions_clock(server):
    plain = await (await server.hello()).turn("Hello")
    wire = await server.hello(output_codec="opus")
    events = await wire.turn("Hello")

    assert (wire.ready["input_codec"], wire.ready["output_codec"]) == ("pcm", "opus")
    clock_ms, chunks = 0, decoded(events)
    for timing, as_pcm in zip(only(events, "timing"), only(plain, "timing"), strict=True):
        samples = chunks[timing["index"]]
        assert (timing["start_ms"], timing["duration_ms"]) == (clock_ms, len(samples) / 48)
        begins, ends = sounding_ms(samples)
        assert (begins, ends) == pytest.approx((6.5, as_pcm["duration_ms"] + 6.5), abs=3)
        for word, same in zip(timing["words"], as_pcm["words"], strict=True):
            in_sound = same["end_ms"] - as_pcm["start_ms"]
            assert word["end_ms"] == pytest.approx(clock_ms + 6.5 + in_sound, abs=0.5)
        clock_ms += timing["duration_ms"]
    assert len(chunks) == len(CHUNKS)
    assert sum(len(event["pcm"]) for event in only(events, "audio")) < 4 * clock_ms
    assert events[-1]["usage"]["audio_ms"] == plain[-1]["usage"]["audio_ms"]


async def test_played_ms_is_read_on_the_decoded_clock(server):
    wire = await server.hello(output_codec="opus")
    events = await wire.turn("Hello")
    word = only(events, "timing")[2]["words"][1]
    await wire.send("interrupt", played_ms=word["end_ms"] - 40)
    assert (await wire.first("flush"))["text"] == " ".join([*CHUNKS[:2], "And"])


async def test_nothing_of_an_interrupted_reply_sounds_in_the_next(server):
    async def stop_in_mid_packet(_, reply):
        await reply.send(430 * BYTES_PER_MS)
        await reply.hang()

    fresh = await (await server.hello(output_codec="opus")).turn("Hello")
    wire, server.speech.behave = await server.hello(output_codec="opus"), stop_in_mid_packet
    await wire.send("text", text="Hello")
    await wire.first("audio")
    await wire.send("interrupt")
    await wire.first("done")
    server.speech.behave = None
    events = await wire.turn("Again")
    assert [e["pcm"] for e in only(events, "audio")] == [e["pcm"] for e in only(fresh, "audio")]


async def test_a_voice_that_breaks_off_leaves_nothing_in_the_encoder(server):
    async def break_off(_, reply):
        await reply.send(430 * BYTES_PER_MS)
        await until(lambda: only(wire.seen, "audio"))
        reply.cut()

    server.chat.usual, server.speech.behave = f"[EMOTION:sad]\n{CHUNKS[0]}", break_off
    wire = await server.hello(output_codec="opus")
    events = await wire.turn("Hello")
    assert only(events, "error")[0]["code"] == "tts_failed"
    assert sounding_ms(decoded(events)[0])[1] == pytest.approx(436.5, abs=3)


async def test_a_resumed_reply_is_a_new_stream_whose_clock_starts_at_zero(server):
    hello = {"conversation_id": "c", "resumable": True, "output_codec": "opus"}
    first = await server.hello(**hello)
    whole = decoded(await first.turn("Hello"))
    first.drop()
    second = await server.hello(**hello, resume={"turn": 1, "index": 1})
    events = await second.through("done")

    lengths = {index: len(samples) for index, samples in decoded(events).items()}
    assert lengths == {1: len(whole[1]), 2: len(whole[2])}
    assert [timing["start_ms"] for timing in only(events, "timing")] == [0, lengths[1] / 48]


@pytest.mark.parametrize(("ms", "layout"), [(2.5, "mono"), (20, "stereo"), (120, "mono")])
async def test_speech_arrives_whole_around_bad_packets(server, speech, ms, layout):
    wire = await server.hello(input_codec="opus", input_sample_rate=1, listen="push", audio=False)
    packets = packets_of(sounds.join(sounds.room(0.4), speech, sounds.room(0.4)), ms, layout)
    middle = len(packets) // 2
    for packet in [*packets[:middle], *NOT_OPUS, b"", *packets[middle:]]:
        await wire.ws.send(packet)
    await wire.send("audio_end")
    events = await wire.through("done")

    assert [error["code"] for error in only(events, "error")] == ["bad_audio"] * len(NOT_OPUS)
    assert texts(events, "transcript") == [server.ears.text]
    arrived = sounds.floats(server.ears.requests[-1].pcm)
    likeness = np.correlate(arrived, speech).max() / np.linalg.norm(arrived)
    assert likeness / np.linalg.norm(speech) > 0.85


async def test_the_limit_counts_decoded_time_and_a_flood_is_not_decoded(monkeypatch):
    fed, feed = [], opus.Decoder.feed
    monkeypatch.setattr(opus.Decoder, "feed", lambda self, p: fed.append(p) or feed(self, p))
    microphone, codes = Microphone(opus.DECODED_RATE, asyncio.Event(), "opus"), set()
    for _ in range(20 * BURST_S):
        try:
            microphone.put(b"\x1b\x02")  # Two bytes that say 120 ms.
        except Fault as fault:
            codes.add(fault.code)
    assert codes == {"audio_too_fast"}
    assert len(fed) * 0.12 == pytest.approx(BURST_S, abs=0.2)


async def test_the_echo_of_a_decoded_reply_is_no_interruption(server, speech):
    async def recorded(_, reply):
        reply.pcm = sounds.pcm(speech[: 20_000 + 900 * len(server.speech.requests)], 24_000)

    server.speech.behave = recorded
    wire = await server.hello(input_codec="opus", output_codec="opus")
    played = np.concatenate(list(decoded(await wire.turn("Hello")).values()))[::3]
    await wire.send("played", turn=1, played_ms=0)
    for number, packet in enumerate(packets_of(sounds.join(sounds.room(0.15), 0.5 * played), 60)):
        await wire.send("played", turn=1, played_ms=60 * number)
        await wire.ws.send(packet)
        await asyncio.sleep(0.02)
    await wire.send("audio_end", request_id="end")
    events = await wire.through("transcript")
    assert (events[-1]["text"], only(events, "flush")) == ("", [])


async def test_time_passes_while_a_client_sends_no_silence(server, speech):
    """Otherwise the second utterance seems to come straight after the first was cut off."""
    wire = await server.hello(audio=False)
    await wire.ws.send(sounds.pcm(sounds.join(speech, sounds.room(0.2))))
    await wire.through("done")
    heard, server.ears.text = time.monotonic(), "Mm-hm."
    await until(lambda: time.monotonic() > heard + 1)
    for part in np.array_split(sounds.join(sounds.room(0.3), speech, sounds.room(1)), 40):
        await wire.ws.send(sounds.pcm(part))
    await wire.send("audio_end", request_id="end")
    assert (await wire.first("transcript"))["text"] == "Mm-hm."


async def test_the_python_client_takes_and_gives_pcm_over_opus(server, speech):
    url, codecs = server.url.replace("http", "ws") + "/ws", {"input_codec": "opus"}
    async with Client(
        url, listen="push", input_sample_rate=44_100, output_codec="opus", **codecs
    ) as client:
        with pytest.raises(Fault, match="3 bytes"):
            await client.send_audio(b"odd")
        await client.send_audio(sounds.pcm(sounds.join(sounds.room(0.4), speech), 44_100))
        await client.end_audio()
        while (await client.receive()).type != "done":
            pass
        events = [event async for event in client.regenerate()]

    arrived = sounds.trimmed(sounds.floats(server.ears.requests[-1].pcm))
    assert len(arrived) == pytest.approx(len(speech), rel=0.03)
    for timing in (event for event in events if event.type == "timing"):
        pcm = b"".join(e.pcm for e in events if e.type == "audio" and e.index == timing.index)
        assert len(pcm) == timing.duration_ms * BYTES_PER_MS
        said = np.frombuffer(tone(37 * len(CHUNKS[timing.index])), "<i2")
        assert np.corrcoef(np.frombuffer(pcm, "<i2")[156:][: len(said)], said)[0, 1] > 0.9


@settings(derandomize=True, max_examples=100)
@given(st.integers(100, 20_000), st.integers(-ROUNDING_MS, ROUNDING_MS))
def test_a_fitted_chunk_is_whole_packets_as_long_as_its_timeline_says(samples, off_ms):
    fitter, pcm = PacketFitter(), bytes(2 * samples)
    timeline = fitter.feed(Timeline(len(pcm) // BYTES_PER_MS + off_ms, (), ()))
    size = len(fitter.feed(pcm)) + len(silence := fitter.close())
    assert size == timeline.duration_ms * BYTES_PER_MS
    assert timeline.duration_ms % opus.PACKET_MS == 0
    assert len(silence) >= opus.DELAY_MS * BYTES_PER_MS
    assert fitter.close() == b""
