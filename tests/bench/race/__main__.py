"""Races this server against Pipecat and a bare-asyncio floor. Run it on a quiet machine."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from tests.bench.race import deployed, report, rows, track

PARTS = ("one", "many", "long", "memory", "piper", "deployed", "crowd", "microphones")


async def race(servers, sessions, turns):
    results = {}
    for name in servers:
        async with track.started(name) as (server, engines):
            results[name] = await track.measure(server, engines, sessions, turns)
    return results


async def main(args):
    runs = {
        "one": lambda: race(args.servers, 1, args.turns),
        "many": lambda: race(args.servers, 100, 4),
        "long": rows.long_conversation,
        "memory": rows.with_memory,
        "piper": lambda: rows.with_piper(args.turns),
        "deployed": lambda: deployed.against_bare(100, 4),
        "crowd": lambda: deployed.against_bare(args.crowd, 4),
        "microphones": deployed.microphones,
    }
    results = {}
    for part in args.parts:
        results[part] = await runs[part]()
        print(part, json.dumps(results[part]), file=sys.stderr)
    print(report.tables(results))
    if args.chart:
        args.chart.write_text(report.chart(results))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--servers", nargs="+", choices=report.NAMES, default=list(report.NAMES))
parser.add_argument("--turns", type=int, default=8, help="for one session; 8 cover every shape")
parser.add_argument("--crowd", type=int, default=300, help="sessions in the part crowd")
parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="needs the parts one and many")
asyncio.run(main(parser.parse_args()))
