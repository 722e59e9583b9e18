"""What the browser client sends and receives in Chromium, and what Opus does to word error.

python -m tests.bench.data_use [talk] [silence] [words] [--prompts FOLDER]

Chromium takes a WAV file for its microphone, with its own noise suppression and gain control.
Each measure runs in real time, in two tabs at once: the client as it ships, and a baseline that
sends and receives PCM and holds back no silence.
"""

import argparse
import asyncio
import gzip
import re
import tempfile
import time
import wave
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import av
import numpy as np
from loguru import logger

from tests.browser_package.rig import App
from tests.server import running
from tests.session.listening import sounds
from tests.session.listening.hearing import open_transcriber
from tests.standins.transcription import TranscriptionStandIn
from tests.web.rig import chromium
from voice_companion import Clip

CLIENTS = {"Opus": {}, "PCM": {"input_codec": "pcm", "output_codec": "pcm"}}
NO_GATE = "export class SilenceGate { feed(samples) { return [samples]; } }"
SILENCE_S = 60
PROMPTS = 24


def room(seconds):
    """A fan, hiss, mains hum, a clock, traffic that swells and fades, and a knock each minute."""
    seconds = int(seconds) + 1
    at = np.arange(seconds * sounds.RATE) / sounds.RATE
    traffic = sounds.noise(seconds, 0.003, 0.8, seed=2) * (1 + 0.6 * np.sin(at / 3))
    clock = np.tile(sounds.mix(sounds.noise(0.015, 0.02), sounds.silence(1)), seconds)
    knocks, knock = np.zeros(len(at)), 0.2 * sounds.knock()
    for start in range(30, seconds - 1, 60):
        knocks[start * sounds.RATE :][: len(knock)] = knock
    steady = sounds.noise(seconds, 0.005, 1, seed=1) + sounds.noise(seconds, 0.002, 0.5)
    return steady + 0.002 * np.sin(2 * np.pi * 100 * at) + traffic + clock + knocks


def prompts(folder):
    """Asterisk's spoken prompts, less those with numbers or signs, which have many spellings."""
    [listing] = folder.rglob("core-sounds-en.txt.gz")
    files, found = {path.stem: path for path in folder.rglob("*.g722")}, []
    numbers = re.compile(r"\b(zero|one|two|three|four|five|six|seven|eight|nine|pound|star)\b")
    listed = gzip.decompress(listing.read_bytes()).decode()
    for name, text in re.findall(r"^([\w-]+): ([A-Z][a-z ,.']+[A-Za-z ,.']+)$", listed, re.M):
        if name in files and 8 <= len(text.split()) <= 20 and not numbers.search(text.lower()):
            with av.open(files[name], format="g722") as file:
                pcm = b"".join(frame.to_ndarray().tobytes() for frame in file.decode(audio=0))
            found.append((0.5 * sounds.floats(pcm), text))
    return found[:PROMPTS]


async def without_gate(route):
    await route.fulfill(body=NO_GATE, content_type="text/javascript")


@asynccontextmanager
async def metered(url):
    """A relay to the server. Gives its address, and the bytes that it has carried up and down."""
    carried = [0, 0]

    async def copy(reader, writer, direction):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                carried[direction] += len(data)
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        await asyncio.gather(copy(reader, far_writer, 0), copy(far_reader, writer, 1))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as relay:
        yield f"http://127.0.0.1:{relay.sockets[0].getsockname()[1]}", carried


async def listen_to(server, speech, **hello):
    """For each client, the MB an hour that it sent and received, and its events of each turn."""
    audio = sounds.mix(speech, room(len(speech) / sounds.RATE + 5))
    async with AsyncExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "microphone.wav")
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, sounds.RATE, 0, "NONE", ""))
            file.writeframes(sounds.pcm(audio))
        relays = [await stack.enter_async_context(metered(server.url)) for _ in CLIENTS]
        browser = await stack.enter_async_context(chromium(path))
        window, apps = await browser.new_context(permissions=["microphone"]), []
        for (name, codecs), (url, _) in zip(CLIENTS.items(), relays, strict=True):
            apps.append(app := App(await window.new_page()))
            if codecs:
                await app.page.route("**/gate.js", without_gate)
            ready = await app.start(url, user=name, **codecs, **hello)
            assert ready["input_codec"] == name.lower()

        async def measure(app, carried):
            assert await app.call("listen")
            carried[:], began = (0, 0), time.monotonic()
            await asyncio.sleep(len(speech) / sounds.RATE)
            hourly = np.array(carried) / 1e6 * 3600 / (time.monotonic() - began)
            await app.call("stopListening")
            await asyncio.sleep(2)
            assert not app.problems and not await app.seen("error")
            return hourly, await app.seen("transcript"), await app.seen("done")

        results = await asyncio.gather(*map(measure, apps, (carried for _, carried in relays)))
    return dict(zip(CLIENTS, results, strict=True))


def report(what, name, hourly):
    print(
        f"{what}, {name}: {hourly.sum():.2f} MB an hour ({hourly[0]:.2f} up, {hourly[1]:.2f} down)"
    )


async def talk(server, _):
    """The user and the character take turns, each with the LibriVox clips, with no rest."""
    clips = [audio for audio, _ in sounds.recordings()]
    reply, text = clips[2], sounds.recordings()[2][1]

    async def recorded(_, answer):
        answer.pcm = sounds.pcm(reply, 24_000)

    server.chat.usual, server.speech.behave = f"[EMOTION:happy]\n{text}.", recorded
    turns = [sounds.join(clip, sounds.silence(1.5), 0 * reply) for clip in clips]
    speech = sounds.join(sounds.silence(1), *turns)
    for name, (hourly, _, done) in (await listen_to(server, speech)).items():
        report("talk", name, hourly)
        replied = sum(turn["usage"]["audio_ms"] for turn in done) / 1000 * sounds.RATE
        shares = [length / len(speech) for length in (sum(map(len, clips)), replied)]
        print("  the user speaks {:.0%} of the time, and the character {:.0%}".format(*shares))


async def silence(server, _):
    for name, (hourly, *_) in (await listen_to(server, sounds.silence(SILENCE_S))).items():
        report("silence", name, hourly)


async def words(server, folder):
    """Whisper reads the clips that the server cut, afterwards, so as not to starve the browser."""
    recorded = sounds.recordings() + (prompts(folder) if folder else [])
    uploads = server.ears.requests

    async def numbered(upload):
        return f"This is clip {next(n for n, u in enumerate(uploads) if u is upload)}."

    server.ears.behave = numbered
    speech = sounds.join(*(sounds.join(sounds.silence(3), audio) for audio, _ in recorded))
    results = await listen_to(server, sounds.join(speech, sounds.silence(2)), audio=False)
    said = " ".join(text for _, text in recorded)
    whisper = await open_transcriber(stt="whisper", stt_model="base")
    for name, (_, transcripts, _) in results.items():
        numbers = re.findall(r"\d+", " ".join(event["text"] for event in transcripts))
        clips = [Clip(sounds.floats(uploads[int(number)].pcm), "en") for number in numbers]
        heard = " ".join([(await whisper.transcribe(clip)).text for clip in clips])
        error = sounds.word_error([said], [heard])
        print(f"word error, {name}: {error:.1%} of {len(said.split())} words")
    await whisper.aclose()


async def main():
    measures = {measure.__name__: measure for measure in (talk, silence, words)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(measures)}; by default all")
    parser.add_argument(
        "--prompts",
        type=Path,
        help="more words: a folder that holds Debian's asterisk-core-sounds-en and -en-g722",
    )
    asked = parser.parse_args()
    logger.remove()
    for name in asked.measures or measures:
        async with TranscriptionStandIn() as ears, running(**ears.settings) as server:
            server.ears = ears
            await measures[name](server, asked.prompts)


if __name__ == "__main__":
    asyncio.run(main())
