"""Measures listening through a real server's socket, with a stand-in for the chat model.

python -m tests.bench.listening [words] [pause] [idle] [hour] [--sounds FOLDER]
"""

import argparse
import asyncio
import os
import time
from pathlib import Path
from statistics import median

import av
import numpy as np
import psutil

from tests.server import only, process, texts
from tests.session.listening import sounds
from tests.session.listening.live import at_rest, microphone
from tests.standins.chat import ChatStandIn
from voice_companion.session.hearing.microphone import MAX_SPEED

STORY = (
    "[EMOTION:happy]\nOnce there was a fox who lived by the river. "
    "Every morning it walked to the old mill and watched the wheel go round and round."
)
IDLE_S = 30
HOUR_S = 3600


async def words(server):
    """Word error on real speech at real time."""
    heard, aloud = [], 0
    for audio, _ in sounds.recordings():
        wire = await server.hello()
        async with microphone(wire) as live:
            live.play(audio)
            events = await wire.through("done")
        heard.append(" ".join(texts(events, "transcript")))
        aloud += bool(only(events, "audio"))
    error = sounds.word_error([text for _, text in sounds.recordings()], heard)
    print(f"word error {error:.1%}; {aloud} of {len(heard)} answered aloud")


async def pause(server):
    """From the first sound of real speech over a reply to `pause`, and to `flush`."""
    delays = {"pause": [], "flush": []}
    for audio, _ in sounds.recordings() + sounds.recordings("cards"):
        wire = await server.hello()
        async with microphone(wire) as live:
            await wire.turn("Tell me a story.")
            await asyncio.sleep(0.5)
            began, _ = live.play(sounds.trimmed(audio))
            for kind, found in delays.items():
                await wire.first(kind)
                found.append(1000 * (time.monotonic() - began))
        wire.drop()
    for kind, found in delays.items():
        print(f"speech to {kind}: median {median(found):.0f} ms, worst {max(found):.0f} ms")


async def idle(server):
    """The whole server's CPU time, with one microphone in a quiet room."""
    watched = psutil.Process(server.process.pid)

    async def share():
        await asyncio.sleep(3)
        before = sum(watched.cpu_times()[:2])
        await asyncio.sleep(IDLE_S)
        return (sum(watched.cpu_times()[:2]) - before) / IDLE_S

    print(f"no microphone: {(rest := await share()):.2%} of a core")
    for frame_ms in (20, 40, 100):
        async with microphone(await server.hello(), frame_s=frame_ms / 1000):
            print(f"a silent microphone in {frame_ms} ms frames adds {await share() - rest:.2%}")


async def hour(server):
    """Memory over an hour of audio, sped up. Each minute has noise, music and a spoken turn."""
    wire, speech = await server.hello(), sounds.recordings()[1][0]
    minute = sounds.mix(sounds.room(60), sounds.join(speech, sounds.silence(20), sounds.music(10)))
    sizes, turns = [], 0
    for _ in range(HOUR_S // 60):
        for second in np.split(minute, 60):
            await wire.ws.send(sounds.pcm(second))
            await asyncio.sleep(1 / MAX_SPEED)
        events = await wire.through("done")
        assert not only(events, "error")
        turns += len(texts(events, "transcript"))
        sizes.append(psutil.Process(server.process.pid).memory_info().rss / 2**20)
    tens = [round(median(sizes[at : at + 10])) for at in range(0, len(sizes), 10)]
    print(f"MB in each ten minutes of audio: {tens}; {turns} turns")


async def false_turns(server, folder):
    """Which recordings without speech start a turn. The first 30 s of each are used."""
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".mp3", ".ogg"))
    started = 0
    for path in files:
        resampler = av.AudioResampler("s16", "mono", 16_000)
        with av.open(path) as file:
            frames = [out for frame in file.decode(audio=0) for out in resampler.resample(frame)]
        data = b"".join(frame.to_ndarray().tobytes() for frame in frames)[: 30 * 32_000]
        wire = await server.hello(audio=False)
        for start in range(0, len(data), 32_000):
            await wire.ws.send(data[start : start + 32_000])
        await wire.send("audio_end", request_id="end")
        events = await wire.through("transcript", request_id="end")
        wire.drop()
        if heard := [text for text in texts(events, "transcript") if text]:
            started += 1
            print(f"  {path.name}: {heard}")
    print(f"{started} of {len(files)} sounds started a turn")


async def main():
    measures = {measure.__name__: measure for measure in (idle, words, pause, hour)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(measures)}; by default all")
    parser.add_argument("--sounds", type=Path, help="a folder of recordings that hold no speech")
    asked = parser.parse_args()
    async with (
        ChatStandIn(usual=STORY) as chat,
        process(llm_base_url=chat.url, llm_model="standin", memory=False) as server,
    ):
        await at_rest(server)
        for name in asked.measures or ([] if asked.sounds else measures):
            await measures[name](server)
        if asked.sounds:
            await false_turns(server, asked.sounds)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    asyncio.run(main())
