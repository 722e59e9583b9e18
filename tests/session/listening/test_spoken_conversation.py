"""Through a real socket."""

import asyncio

import pytest

from tests.server import only, running, texts, until
from tests.session.listening import sounds
from tests.session.listening.live import microphone
from tests.session.listening.sounds import pcm, room, say
from tests.session.listening.test_overlap import OBJECTION, REPLY
from tests.standins.chat import stalls_after

PHRASE = "I went to the store."
STORY = "[EMOTION:happy]\nOnce there was a fox. It lived in a wood. It was very old and very wise."


@pytest.fixture
async def server(transcriber):
    for text in (PHRASE, OBJECTION, "Okay."):
        say(text)
    async with running(**transcriber.settings) as server:
        server.speech.ms_per_char = 80
        yield server


def kinds(events):
    return [event["type"] for event in events]


async def test_recorded_speech_at_real_time_is_transcribed_and_answered_aloud(librivox):
    async def speak(audio, rate):
        wire = await server.hello(input_sample_rate=rate)
        async with microphone(wire, rate) as live:
            live.play(audio)
            return await wire.through("done")

    async with running(stt="whisper", tts="piper") as server:
        rates = [16_000, 48_000, 44_100, 16_000, 48_000]
        turns = await asyncio.gather(*map(speak, (audio for audio, _ in librivox), rates))
    heard = [" ".join(texts(events, "transcript")) for events in turns]
    assert sounds.word_error([text for _, text in librivox], heard) <= 0.15
    for events in turns:
        assert kinds(events)[:3] == ["speech_started", "transcript", "emotion"]
        assert sounds.floats(b"".join(e["pcm"] for e in only(events, "audio"))).std() > 0.01


async def test_the_model_starts_at_a_pause_but_nothing_is_sent_or_stored(server, transcriber):
    transcriber.text = "I went to the store and"
    server.chat.then(stalls_after("[EMOTION:sad]\nToo soon. Far too"))
    wire = await server.hello(conversation_id="c", listen="push")
    await wire.ws.send(pcm(sounds.join(say(PHRASE), room(0.6))))
    await until(lambda: server.chat.active)
    assert await server.history("c") == []

    transcriber.text = "I went to the store and left."
    await wire.ws.send(pcm(sounds.join(say(PHRASE), room(0.6))))
    await until(lambda: len(server.chat.requests) == 2)
    await wire.send("audio_end", request_id="r")
    events = await wire.through("done", request_id="r")
    assert kinds(events)[:3] == ["speech_started", "transcript", "emotion"]
    assert events[2]["emotion"] == "happy" and len(server.chat.requests) == 2
    assert await server.history("c") == [
        ("user", transcriber.text),
        ("assistant", events[-1]["text"]),
    ]


async def test_speech_that_resumes_before_any_answer_joins_the_message(server, transcriber):
    transcriber.text = "I got the job."
    server.chat.then(stalls_after(""))
    wire = await server.hello(conversation_id="c")
    await wire.ws.send(pcm(sounds.join(say(PHRASE), room(1))))
    await wire.first("transcript")
    await until(lambda: server.chat.active)
    transcriber.text = "It starts on Monday."
    await wire.ws.send(pcm(sounds.join(say(PHRASE), room(1.5))))
    done = await wire.first("done", status="completed")
    said = "I got the job. It starts on Monday."
    assert await server.history("c") == [("user", said), ("assistant", done["text"])]


async def test_speech_after_done_stops_the_reply_and_history_keeps_what_was_heard(server):
    server.chat.then(STORY)
    wire = await server.hello(conversation_id="c")
    done = (await wire.turn("Tell me a story."))[-1]
    async with microphone(wire) as live:
        live.play(sounds.join(room(1), say(OBJECTION)))
        events = await wire.through("done")
    assert kinds(events)[0] == "pause" and "resume" not in kinds(events)
    [heard] = texts(events, "flush")
    assert heard and "fox" not in heard and done["text"].startswith(heard)
    assert (await server.history("c"))[1:3] == [("assistant", heard), ("user", "Hello there.")]
    assert {event["turn"] for event in only(events, "audio")} == {done["turn"] + 1}


async def test_a_backchannel_pauses_and_resumes_the_reply(server, transcriber):
    transcriber.text = "Mm-hm."
    server.chat.then(STORY)
    wire = await server.hello(conversation_id="c")
    done = (await wire.turn("Tell me a story."))[-1]
    await wire.ws.send(pcm(sounds.join(sounds.knock(), room(1), say("Okay."), room(1))))
    assert kinds(await wire.through("resume", "flush")) == ["pause", "resume"]
    assert (await server.history("c"))[1:] == [("assistant", done["text"])]


async def test_the_companion_does_not_answer_its_own_echo(server, transcriber):
    voice = say(REPLY, sounds.REPLY_VOICE)[:40_000]

    async def speak(_, reply):
        reply.pcm = pcm(voice, 24_000)

    server.speech.behave = speak
    server.chat.then("[EMOTION:happy]\nA walk.")
    wire = await server.hello()
    audio = b"".join(event["pcm"] for event in only(await wire.turn("Hi."), "audio"))
    async with microphone(wire) as live:
        live.play(sounds.floats(audio, 24_000) * 0.1)
        await asyncio.sleep(3)
    await wire.send("audio_end", request_id="r")
    assert kinds(await wire.through("transcript", request_id="r")) == ["transcript"]
    assert transcriber.requests == []


async def test_fan_noise_and_then_audio_end_start_no_turn(server):
    wire = await server.hello(conversation_id="c", listen="push")
    await wire.ws.send(pcm(sounds.noise(10, 0.05, 1)))
    await wire.send("audio_end", request_id="r")
    event = await wire.next()
    assert (event["type"], event["text"], event["request_id"]) == ("transcript", "", "r")
    assert server.chat.requests == [] and await server.history("c") == []


async def test_two_users_with_one_conversation_id_hear_only_themselves(server):
    server.chat.then(STORY)
    quiet = await server.hello(user="quiet", conversation_id="c")
    talker = await server.hello(user="talker", conversation_id="c")
    story = (await quiet.turn("Tell me a story."))[-1]["text"]
    async with microphone(quiet), microphone(talker) as live:
        live.play(say(PHRASE))
        await talker.first("done")
    await quiet.send("audio_end")
    assert (await quiet.next())["text"] == ""
    assert await server.history("c", "quiet") == [
        ("user", "Tell me a story."),
        ("assistant", story),
    ]
    assert (await server.history("c", "talker"))[0] == ("user", "Hello there.")


async def test_bad_audio_is_named_and_the_socket_goes_on(server):
    wire = await server.hello()
    await wire.ws.send(b"odd")
    assert (await wire.next())["code"] == "bad_audio"
    for _ in range(200):
        await wire.ws.send(bytes(32_000))
    assert (await wire.next())["code"] == "audio_too_fast"
    assert (await wire.turn("Hi."))[-1]["status"] == "completed"


async def test_an_endless_utterance_gets_an_error_and_one_transcript(server):
    wire = await server.hello()
    for _ in range(64 * 16_000 // len(say(PHRASE))):
        await wire.ws.send(pcm(say(PHRASE)))
    events = await wire.through("emotion")
    await wire.send("audio_end")
    events += await wire.through("transcript")
    assert only(events, "error")[0]["code"] == "utterance_too_long"
    # The empty one answers `audio_end`: what came after the limit began no other utterance.
    assert texts(events, "transcript") == ["Hello there.", ""]


async def test_an_unsupported_rate_is_refused_at_hello(server):
    wire = await server.socket()
    await wire.send("hello", input_sample_rate=4000)
    assert (await wire.next())["code"] == "unsupported_rate"


async def test_audio_for_a_server_that_does_not_listen_gets_one_error():
    async with running() as server:
        wire = await server.hello()
        for _ in range(5):
            await wire.ws.send(bytes(640))
        events = await wire.turn("Hi.")
    assert [event["code"] for event in only(events, "error")] == ["stt_off"]
