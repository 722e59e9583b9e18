"""Audio that comes too fast, and more microphones than a node can hear."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from tests.server import running
from tests.session.listening import sounds
from tests.standins.transcription import TranscriptionStandIn
from tests.training.silero import SOURCE
from voice_companion.core.allowances import Rate
from voice_companion.core.errors import Fault
from voice_companion.core.ports.hearing import FRAME, Clip, Recognition
from voice_companion.engines import vad
from voice_companion.engines.vad import Silero
from voice_companion.node import intake, microphones
from voice_companion.session.hearing.transcriber import CLIPS_PER_USER, Transcriber
from voice_companion.session.hearing.utterance_detector import UtteranceDetector


@pytest.fixture
def clock(monkeypatch):
    """Virtual time, which a socket's wait moves on."""

    async def sleep(seconds):
        clock.now += seconds

    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(intake, "asyncio", SimpleNamespace(sleep=sleep, timeout=asyncio.timeout))
    for module in (intake, microphones):
        monkeypatch.setattr(module, "time", clock)
    return clock


async def idle():
    pass


async def send(clock, paces, seconds, speed, frame_s=0.02):
    """How long the sockets took to get that much audio in, each."""
    began = clock.now
    for frame in range(round(seconds / frame_s)):
        clock.now = max(clock.now, began + frame * frame_s / speed)
        for pace in paces:
            await pace.next_frame()
            pace.count_audio(frame_s)
    return clock.now - began


async def test_a_users_sockets_share_what_is_beyond_real_time(clock):
    node = intake.Intake(idle)
    assert await send(clock, [node.pace("ann") for _ in range(16)], 60, speed=10) > 60 / 1.7
    assert await send(clock, [node.pace("ann")], 30, speed=1000) > 2
    assert await send(clock, [node.pace("ann") for _ in range(16)], 10, speed=1) <= 10
    assert await send(clock, [node.pace("bob")], 90, speed=1000) < 0.1


@pytest.mark.parametrize(("speed", "frame_s"), [(10, 0.02), (10, 1), (1, 128 / 48_000)])
async def test_one_socket_is_never_held_up_at_ten_times_real_time_or_with_tiny_frames(
    clock, speed, frame_s
):
    assert await send(clock, [intake.Intake(idle).pace("ann")], 300, speed, frame_s) <= 300 / speed


async def test_a_flood_of_empty_frames_is_slowed(clock):
    began, pace = clock.now, intake.Intake(idle).pace("ann")
    for _ in range(30_000):
        await pace.next_frame()
    assert clock.now - began > 10


def test_a_strained_node_turns_away_noise_before_talk_and_takes_it_back(clock):
    node, dismissed, told = microphones.Microphones(), [], Counter()
    listeners = [node.open(f"user{number}", dismissed.append) for number in range(200)]
    talker, quiet = listeners[:2]
    talker.in_utterance = True

    def tick(noise_s):
        clock.now += 0.25
        heard = []
        for one in listeners:
            try:
                heard += [one] if one.admits_frame() else []
            except Fault as fault:
                told[fault.code, 0 < fault.retry_after_s <= 15] += 1
        for one in heard:
            one.spent_s += 0 if one is quiet else noise_s
        node.review(0.25, min(1, len(heard) * noise_s / 0.25 + 0.05), 0)
        return heard

    assert all(len(tick(0.0005)) == 200 for _ in range(20))
    *_, heard = [tick(0.0025) for _ in range(12)]
    assert talker in heard and quiet in heard and 20 < len(heard) <= 80
    assert told == {("overloaded", True): microphones.MAX_IGNORED}
    assert len(dismissed) == 200 - len(heard) - microphones.MAX_IGNORED
    clock.now += 15
    assert len(tick(0)) == 200


def test_a_node_that_gets_little_of_its_core_turns_microphones_away_too(clock):
    node, dismissed = microphones.Microphones(), []
    listeners = [node.open(f"user{number}", dismissed.append) for number in range(100)]

    def starve():
        for _ in range(2):
            clock.now += 1
            kept = [one for one in listeners if one.away_until <= clock.now]
            assert all(one.admits_frame() for one in kept for _ in range(10))
            node.review(1, 0.1, 0.75)
        return len(dismissed)

    # It waits to see whether that was enough.
    assert [starve() for _ in range(3)] == [60, 60, 84]


def test_one_users_many_microphones_are_not_among_those_always_heard(clock):
    node = microphones.Microphones()
    bob, *anns = [node.open(user, pytest.fail) for user in ("bob", *["ann"] * 15)]
    for _ in range(microphones.STRAINED_TICKS):
        for one in (bob, *anns):
            one.admits_frame()
            one.spent_s = 0.015
        node.review(0.25, 1, 0)
    assert bob.admits_frame() and sum(one.away_until > clock.now for one in anns) == 7


def test_a_node_that_is_busy_with_other_work_keeps_its_microphones(clock):
    node = microphones.Microphones()
    listeners = [node.open(f"user{number}", pytest.fail) for number in range(100)]
    for _ in range(20):
        assert all(one.admits_frame() for one in listeners)
        node.review(0.25, 1, 0.2)


def test_a_busy_node_keeps_hearing_quiet_rooms(clock):
    node = microphones.Microphones()
    listeners = [node.open(f"user{number}", pytest.fail) for number in range(300)]
    for _ in range(20):
        for one in listeners:
            one.is_hushed = True
            assert all(one.admits_frame() for _ in range(6))
        node.review(0.25, 0.9, 0.1)


def test_noisy_rooms_are_turned_away_and_the_quiet_ones_beside_them_are_not(clock):
    node = microphones.Microphones()
    noisy = [node.open(f"noisy{number}", lambda _: None) for number in range(20)]
    quiet = [node.open(f"quiet{number}", pytest.fail) for number in range(100)]
    for _ in range(microphones.STRAINED_TICKS):
        for one in (*noisy, *quiet):
            one.admits_frame()
            one.is_hushed = one in quiet
            one.spent_s = 0.0002 if one.is_hushed else 0.005
        node.review(0.25, 1, 0)
    assert any(one.away_until > clock.now for one in noisy)
    assert all(one.admits_frame() for one in quiet)


def test_a_steady_room_soon_stops_reaching_the_model():
    frames = sounds.room(2)[: 60 * FRAME].reshape(-1, FRAME)
    assert not any(Silero().detector().chances(frames)[20:])


async def test_clients_are_told_of_overload_and_can_still_type(monkeypatch):
    strained = {"TOO_BUSY": 0, "BUSY_ENOUGH": 0, "WORTH_SAVING": 0, "STRAINED_TICKS": 1}
    for name, value in (strained | {"ALWAYS_HEARD": 0, "MAX_IGNORED": 1}).items():
        monkeypatch.setattr(microphones, name, value)

    async def refusal(wire):
        error = asyncio.create_task(wire.first("error"))
        while not (await asyncio.wait([error], timeout=0.05))[0]:
            await wire.ws.send(bytes(640))
        return error.result()

    async with TranscriptionStandIn() as ears, running(**ears.settings) as server:
        monkeypatch.setattr(microphones, "IN_USE_S", 600)
        monkeypatch.setattr(microphones, "AWAY_S", (600, 600))
        first, second = await server.hello(user="ann"), await server.hello(user="bob")
        for wire, is_fatal in ((first, False), (second, True)):
            error = await refusal(wire)
            assert (error["code"], error["fatal"]) == ("overloaded", is_fatal)
            assert error["retry_after_ms"] > 0
        assert (await first.turn("Hi"))[-1]["status"] == "completed"


async def test_a_recording_that_has_to_wait_is_heard_whole(monkeypatch):
    if not sounds.RECORDINGS.is_dir():
        pytest.skip("needs Debian's pocketsphinx-testdata, which .ci/run installs")
    waits = []

    async def sleep(seconds):
        waits.append(seconds)
        await asyncio.sleep(0.001)

    monkeypatch.setattr(intake, "SHARED", Rate(1, 0.1))
    monkeypatch.setattr(intake, "asyncio", SimpleNamespace(sleep=sleep, timeout=asyncio.timeout))
    speech = sounds.pcm(sounds.recordings()[0][0])
    async with TranscriptionStandIn() as ears, running(**ears.settings) as server:
        wire = await server.hello(listen="push")
        for at in range(0, len(speech), 3200):
            await wire.ws.send(speech[at : at + 3200])
        await wire.send("audio_end")
        assert (await wire.first("done", "error"))["type"] == "done"
        assert waits and speech[32_000:-32_000] in ears.requests[-1].pcm


async def test_a_users_microphones_share_a_bound_on_audio_that_waits():
    node, ears = microphones.Microphones(), SimpleNamespace(detector=lambda: None)

    def fill(user):
        options = {"sample_rate": 8000, "push": False, "language": "en"}
        options |= dict.fromkeys(("playing", "tell", "meter"))
        deaf, seconds = UtteranceDetector(ears, listener=node.open(user, None), **options), 0
        with pytest.raises(Fault, match="faster than it can be heard"):
            while True:
                seconds += deaf.feed(bytes(16_000))
        return seconds

    assert [fill(user) for user in ("ann", "ann", "ann", "bob")] == [90, 90, 5, 90]


def test_the_detector_finds_the_same_however_many_frames_it_is_given_at_once():
    parts = (sounds.room(2), sounds.music(1), sounds.room(0.2), sounds.knock(), sounds.room(2))
    audio = sounds.join(*parts, sounds.music(1), sounds.room(1))
    frames, model = audio[: len(audio) // FRAME * FRAME].reshape(-1, FRAME), Silero()

    def chances(step):
        detector = model.detector()
        return [
            c for at in range(0, len(frames), step) for c in detector.chances(frames[at:][:step])
        ]

    assert 0 < np.count_nonzero(singly := chances(1)) < len(frames)
    for step in (5, 8, len(frames)):
        assert chances(step) == pytest.approx(singly, rel=1e-2)


def test_the_detector_finds_what_silero_as_published_does(monkeypatch):
    audio = sounds.join(sounds.music(1), sounds.say("Good morning to you."), sounds.room(1))
    frames = audio[: len(audio) // FRAME * FRAME].reshape(-1, FRAME)
    ours = Silero().detector().chances(frames)
    monkeypatch.setattr(vad, "MODEL", SOURCE)
    assert max(ours) > 0.9
    assert ours == pytest.approx(Silero().detector().chances(frames), abs=1e-4)


async def test_one_users_clips_do_not_fill_the_line_at_a_local_recogniser():
    arrived, free = [], asyncio.Event()

    async def transcribe(clip):
        arrived.append(clip.language)
        await free.wait()
        return Recognition("")

    recogniser = type("Local", (), {"local": True, "transcribe": staticmethod(transcribe)})()
    ears = Transcriber([recogniser], None, failover_after_s=3, cooldown_s=30)
    users = [*["ann"] * 16, "bob"]
    clips = asyncio.gather(*(ears.transcribe(Clip(sounds.silence(1), u), u) for u in users))
    await asyncio.sleep(0.01)
    assert arrived == [*["ann"] * CLIPS_PER_USER, "bob"]
    free.set()
    assert len(await clips) == 17
