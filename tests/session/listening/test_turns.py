"""Where a turn starts and ends, with the real detector."""

import asyncio

import numpy as np
import pytest
from aiohttp import web

from tests.session.listening import sounds
from tests.session.listening.rig import hear, listening
from tests.session.listening.sounds import noise, pcm, room, say, silence
from voice_companion.core.listening.events import (
    Abandoned,
    Continued,
    Failed,
    Finished,
    Paused,
    Started,
)

PHRASE = "I went to the store."


def in_turn(*texts):
    remaining = list(texts)

    async def behave(_):
        return remaining.pop(0) if len(remaining) > 1 else remaining[0]

    return behave


async def test_words_are_drafted_at_the_pause_and_confirmed_after_it(remote):
    rig = await hear(remote, room(0.5), say(PHRASE))
    assert rig.kinds == [Started, Paused, Finished]
    assert rig.log[1][1].text == rig.texts[0] == "Hello there."
    assert rig.when(Finished) < 500 + len(say(PHRASE)) / 16 + 1000


async def test_the_recogniser_gets_the_audio_from_before_detection(remote, transcriber):
    speech = say("Six of them.") * 0.1
    await hear(remote, silence(2), speech)
    [upload] = transcriber.requests
    assert upload.pcm.index(pcm(speech)) >= 2 * 0.2 * upload.rate


async def test_speech_that_resumes_after_an_unfinished_phrase_joins_it(remote, transcriber):
    transcriber.behave = in_turn("I went to the store and", "I went to the store and left.")
    rig = await hear(remote, say(PHRASE), room(1.5), say(PHRASE))
    assert rig.kinds == [Started, Paused, Continued, Paused, Finished]
    assert rig.texts == ["I went to the store and left."]
    assert transcriber.requests[-1].pcm.count(pcm(say(PHRASE))) == 2


async def test_the_same_pause_after_a_whole_sentence_ends_the_turn(remote):
    rig = await hear(remote, say(PHRASE), room(1.6), say(PHRASE))
    assert len(rig.texts) == 2


async def test_a_speaker_who_was_cut_off_is_given_longer(remote):
    rig = await hear(remote, *[say(PHRASE), room(0.85)] * 4)
    assert len(rig.texts) == 2


async def test_a_long_turn_is_transcribed_in_parts_and_kept_whole(remote, transcriber):
    async def count(upload):
        return "and " * upload.pcm.count(pcm(say(PHRASE)))

    transcriber.behave = count
    rig = await hear(remote, *[say(PHRASE), room(1)] * 12)
    assert rig.texts == [" ".join(["and"] * 12)]
    assert max(upload.seconds for upload in transcriber.requests) < 15


@pytest.mark.parametrize(
    "sound",
    [silence(10), noise(10, 0.05, 1), noise(10, 0.2), sounds.music(10), np.full(160_000, 0.3)],
    ids=["silence", "fan", "hiss", "music", "offset"],
)
@pytest.mark.parametrize("push", [False, True])
async def test_sounds_without_speech_reach_no_recogniser(remote, transcriber, sound, push):
    rig = await hear(remote, sound, push=push)
    assert (rig.kinds, transcriber.requests) == ([], [])


async def test_with_push_only_the_client_ends_the_utterance(remote, transcriber):
    async with listening(remote, push=True) as rig:
        rig.listener.feed(pcm(sounds.join(say(PHRASE), room(5), say(PHRASE))))
        rig.listener.end("mine")
        await rig.finish()
    [finished] = [event for _, event in rig.log if isinstance(event, Finished)]
    assert finished.request_id == "mine"
    assert transcriber.requests[-1].pcm.count(pcm(say(PHRASE))) == 2


async def test_a_client_that_stops_sending_is_taken_to_be_silent(remote):
    async with listening(remote) as rig, asyncio.timeout(10):
        for frame in np.array_split(sounds.join(say(PHRASE), room(0.4)), 80):
            rig.listener.feed(pcm(frame))
        while not rig.texts:
            await asyncio.sleep(0.02)
    assert rig.texts == ["Hello there."]


async def test_a_hiccup_of_the_network_in_mid_word_does_not_end_the_turn(remote):
    async with listening(remote) as rig:
        for i, frame in enumerate(np.array_split(sounds.join(say(PHRASE), room(1)), 100)):
            rig.listener.feed(pcm(frame))
            if i == 25:
                await asyncio.sleep(1.1)
        await rig.finish()
    assert rig.kinds == [Started, Paused, Finished]


@pytest.mark.parametrize("push", [False, True])
async def test_an_endless_utterance_is_cut_at_a_minute_and_answered(remote, transcriber, push):
    rig = await hear(remote, np.resize(say(PHRASE), 80 * 16_000), push=push)
    [failed] = [event for _, event in rig.log if isinstance(event, Failed)]
    assert failed.fault.code == "utterance_too_long"
    assert rig.texts == ["Hello there."]
    assert 60 <= transcriber.requests[-1].seconds < 61


async def test_a_failed_transcription_is_reported_and_the_next_one_works(remote, transcriber):
    transcriber.behave = in_turn(web.Response(status=500), "Hello there.")
    rig = await hear(remote, say(PHRASE), room(2), say(PHRASE))
    assert rig.kinds == [Started, Failed, Abandoned, Started, Paused, Finished]
    assert rig.log[1][1].fault.code == "stt_failed"


async def test_a_transcription_stops_with_its_listener(remote, transcriber):
    asked, stopped = asyncio.Event(), asyncio.Event()

    async def hang(_):
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    transcriber.behave = hang
    async with asyncio.timeout(10):
        async with listening(remote) as rig:
            rig.listener.feed(pcm(sounds.join(say(PHRASE), room(1))))
            await asked.wait()
        await stopped.wait()
    assert rig.kinds == [Started]
