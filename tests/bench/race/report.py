"""The results as Markdown tables and an SVG chart."""

import math

NAMES = {
    "product": "voice-companion",
    "floor": "floor",
    "pipecat-tuned": "Pipecat, tuned",
    "pipecat-default": "Pipecat, default",
}
ROWS = [
    ("emotion, p50, one session (ms)", "one", "emotion_ms_p50"),
    ("first audio, p50, one session (ms)", "one", "first_audio_ms_p50"),
    ("first audio, p50, 100 sessions (ms)", "many", "first_audio_ms_p50"),
    ("first audio, p95, 100 sessions (ms)", "many", "first_audio_ms_p95"),
    ("playback gaps in a reply, 100 sessions (ms)", "many", "gap_ms_per_turn"),
    ("CPU for each turn, 100 sessions (ms)", "many", "cpu_ms_per_turn"),
    ("memory for each idle session (KB)", "many", "rss_kb_per_idle_session"),
    ("audio received for each turn (s)", "many", "audio_s_per_turn"),
    ("failed turns", "many", "failed_turns"),
]
DEPLOYED_ROWS = [
    ("first audio, p50 (ms)", "first_audio_ms_p50"),
    ("first audio, p95 (ms)", "first_audio_ms_p95"),
    ("CPU for each turn (ms)", "cpu_ms_per_turn"),
    ("memory for each active session (KB)", "rss_kb_per_active_session"),
    ("failed or refused turns", "failed_turns"),
]
CHARTED = (1, 3, 5)


def tables(results):
    """Of whatever parts were run."""
    names = [name for name in NAMES if name in (results.get("one") or results.get("many") or ())]
    rows = [
        [label, *(results[part][n][key] for n in names)]
        for label, part, key in ROWS
        if part in results
    ]
    sides = [
        (f"{side}, {result['sessions']} sessions", result)
        for part in ("deployed", "crowd")
        for side, result in results.get(part, {}).items()
    ]
    deployed = [[label, *(result[key] for _, result in sides)] for label, key in DEPLOYED_ROWS]
    targets = []
    for label, figure, most in _targets():
        try:
            value = figure(results)
        except KeyError:
            continue
        targets.append(
            [
                label,
                f"{value:.{4 if value >= 999 else 3}g}",
                most,
                "yes" if value <= most else "**no**",
            ]
        )
    parts = [
        (["", *(NAMES[name] for name in names)], rows),
        (["", *(name for name, _ in sides)], deployed),
        (["target", "measured", "at most", "met"], targets),
    ]
    return "\n\n".join(_table(head, body) for head, body in parts if head[1:])


def _targets():
    def over(part, key, other="floor"):
        return lambda r: r[part]["product"][key] - r[part][other][key]

    def share(part, key, other="floor"):
        return lambda r: r[part]["product"][key] / r[part][other][key]

    def to_bare(part, key):
        return lambda r: r[part]["deployed"][key] / r[part]["bare"][key]

    def crowd(key):
        return lambda r: r["crowd"]["deployed"][key]

    def crowd_p95(r):
        """A turn that failed never came."""
        failed = crowd("failed_turns")(r) > 0.05 * crowd("turns")(r)
        return math.inf if failed else to_bare("crowd", "first_audio_ms_p95")(r)

    def cpu_to_pipecat(r):
        deployed, tuned = r["deployed"]["deployed"], r["many"]["pipecat-tuned"]
        return deployed["cpu_ms_per_turn"] / tuned["cpu_ms_per_turn"]

    audio = "first_audio_ms_p50"
    return [
        ("first audio, ms over the floor", over("one", audio), 15),
        ("first audio, share of default Pipecat's", share("one", audio, "pipecat-default"), 0.8),
        ("emotion, ms over the floor", over("one", "emotion_ms_p50"), 10),
        ("playback gaps, ms over the floor", over("many", "gap_ms_per_turn"), 0),
        ("p95 at 100 sessions, share of the floor's", share("many", "first_audio_ms_p95"), 1.05),
        ("CPU, share of tuned Pipecat's", share("many", "cpu_ms_per_turn", "pipecat-tuned"), 0.45),
        ("failed turns", lambda r: r["many"]["product"]["failed_turns"], 0),
        ("idle session, KB", lambda r: r["many"]["product"]["rss_kb_per_idle_session"], 100),
        ("10,000 messages, share of 100", lambda r: r["long"]["long"] / r["long"]["short"], 1.1),
        ("memory on, ms added", lambda r: r["memory"]["on"] - r["memory"]["off"], 25),
        ("first audio with real Piper, share of the floor's", share("piper", audio), 0.85),
        ("deployed CPU, share of bare", to_bare("deployed", "cpu_ms_per_turn"), 2),
        ("deployed CPU, share of tuned Pipecat's", cpu_to_pipecat, 1),
        ("deployed crowd, failed or refused turns", crowd("failed_turns"), 0),
        ("deployed crowd, p95 as a share of bare", crowd_p95, 1.15),
        ("deployed crowd, KB for each session", crowd("rss_kb_per_active_session"), 200),
        ("250 noisy microphones, cores", lambda r: r["microphones"]["core_share"], 1),
        ("250 noisy microphones, turned away", lambda r: r["microphones"]["turned_away"], 0),
    ]


def _table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def chart(results):
    shapes, y = [], 10
    for label, part, key in (ROWS[index] for index in CHARTED):
        values = {name: results[part][name][key] for name in NAMES if name in results[part]}
        shapes.append(f'<text x="14" y="{y + 18}" font-weight="bold">{label}</text>')
        y += 28
        for name, value in values.items():
            width = round(420 * value / max(values.values()))
            fill = "#d9486b" if name == "product" else "#a9b2bd"
            shapes += [
                f'<text x="130" y="{y + 13}" text-anchor="end">{NAMES[name]}</text>',
                f'<rect x="140" y="{y}" width="{width}" height="17" rx="3" fill="{fill}"/>',
                f'<text x="{146 + width}" y="{y + 13}">{value:.0f}</text>',
            ]
            y += 22
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{y + 12}" '
        'font-family="sans-serif" font-size="13" fill="#222">'
        '<rect width="100%" height="100%" rx="8" fill="#fff"/>'
    )
    return "\n".join([head, *shapes, "</svg>\n"])
