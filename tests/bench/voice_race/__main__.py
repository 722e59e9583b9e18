"""Races this server against Pipecat and LiveKit Agents, from the end of speech to first audio.

Run it on a quiet machine. The first run also has Whisper transcribe the recordings.
"""

import argparse
import asyncio
import sys

from tests.bench.voice_race import report, speech, track
from tests.bench.voice_race.recogniser import Recogniser, transcripts


async def main(args):
    utterances = speech.utterances(args.seed)[: args.utterances]
    texts, results = await transcripts(utterances), {}
    for name in args.entrants:
        async with Recogniser(utterances, texts, args.recogniser_ms / 1000) as recogniser:
            results[name] = await track.run(name, utterances, recogniser)
        print(name, *results[name].outcomes, file=sys.stderr)
    print(report.tables(results))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--entrants", nargs="+", choices=report.NAMES, default=list(report.NAMES))
parser.add_argument("--recogniser-ms", type=int, default=300, help="the delay of a transcription")
parser.add_argument("--seed", type=int, default=0, help="of the order, the pauses and the noise")
parser.add_argument("--utterances", type=int, help="only the first so many")
args = parser.parse_args()
if args.utterances is not None and args.utterances < track.WARM_UPS:
    parser.error(f"--utterances must be at least {track.WARM_UPS}, as so many warm a server up")
asyncio.run(main(args))
