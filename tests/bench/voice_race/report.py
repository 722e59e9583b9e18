"""The results as Markdown tables."""

import math
from statistics import median

NAMES = {
    "pcm": "`/ws`, PCM",
    "opus": "`/ws`, Opus",
    "realtime": "`/v1/realtime`",
    "pipecat": "Pipecat",
    "livekit": "LiveKit Agents",
}
PEERS, SHARE, WITHIN_MS = ("pipecat", "livekit"), 0.75, 30


def tables(results):
    """Of whichever entrants were run."""
    outcomes = {name: result.outcomes for name, result in results.items()}
    waits = {name: sorted(o.first_audio_ms for o in each) for name, each in outcomes.items()}
    p50 = {name: median(each) for name, each in waits.items()}
    cut = {name: sum(o.committed_early or o.spoken_over for o in outcomes[name]) for name in waits}
    count = len(next(iter(waits.values())))
    rows = {
        "end of speech to first audio, p50 (ms)": lambda n: f"{p50[n]:.0f}",
        "the same, of those that were answered": lambda n: (
            f"{median([w for w in waits[n] if w < math.inf] or [math.inf]):.0f}"
        ),
        "the same, p25": lambda n: f"{waits[n][math.ceil(0.25 * count) - 1]:.0f}",
        "the same, p90": lambda n: f"{waits[n][math.ceil(0.9 * count) - 1]:.0f}",
        f"cut off, of {count}": cut.get,
        "of those, spoken over": lambda n: sum(o.spoken_over for o in outcomes[n]),
        "committed later, but without the last phrase": lambda n: sum(
            o.half_heard for o in outcomes[n]
        ),
        "unanswered": lambda n: waits[n].count(math.inf),
        "transcriptions for an utterance": lambda n: f"{results[n].transcriptions:.1f}",
        "CPU during the run, share of a core": lambda n: f"{results[n].load:.2f}",
    }
    targets = []
    for name in waits if "pcm" in waits else ():
        if name in PEERS:
            targets += [
                (f"p50, share of {NAMES[name]}", p50["pcm"] / p50[name], SHARE),
                (f"cut off, against {NAMES[name]}", cut["pcm"], cut[name]),
            ]
        elif name != "pcm":
            targets.append((f"{NAMES[name]}, ms over PCM", p50[name] - p50["pcm"], WITHIN_MS))
    figures = [[label, *map(figure, waits)] for label, figure in rows.items()]
    verdicts = [[t, f"{v:.3g}", most, "yes" if v <= most else "**no**"] for t, v, most in targets]
    return "\n\n".join(
        [
            _table(["", *map(NAMES.get, waits)], figures),
            _table(["target", "measured", "at most", "met"], verdicts),
        ]
    )


def _table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
