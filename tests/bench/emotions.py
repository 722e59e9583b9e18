"""Scores the inferred emotion, its turns and the bad-news check, and times them.

python -m tests.bench.emotions [PATH/goemotions_dev.tsv] [PATH/cped_valid.tsv] [--misses]
"""

import argparse
import asyncio
import statistics
import time
from collections import Counter
from pathlib import Path

from tests.labelled import rows
from voice_companion.core.emotion import CHEERFUL, GROUPS, Emotion, tag
from voice_companion.core.language import has_chinese
from voice_companion.core.mood import DARK, Mood, likeliest
from voice_companion.core.ports.emotion import News
from voice_companion.core.reply import Chunk, ReplyParser
from voice_companion.core.tact import Tact
from voice_companion.engines.classifiers.emotion import load_classifier

SETS = Path(__file__).parent.parent / "core" / "emotion"
GROUP_OF = {
    **{label: name for name, group in GROUPS.items() for label in (name, *group)},
    # CPED's names.
    **dict.fromkeys(("grateful", "relaxed", "positive-other"), "joy"),
    "depress": "sadness",
    "disgust": "anger",
    "astonished": "surprise",
}


def first_chunk(reply):
    parser = ReplyParser()
    return next(e.text for e in parser.feed(reply) + parser.close() if isinstance(e, Chunk))


def emotions_by_chunk(opening, reply):
    """Of a reply whose only tag is its first, after a message that was no bad news."""
    parser, mood = ReplyParser(), Mood(load_classifier(), Tact.USUAL, {})
    first, *parts = parser.feed(f"{tag(opening)}\n{reply}") + parser.close()
    mood.open_with(first)
    chunks = [part for part in parts if isinstance(part, Chunk)]

    async def follow():
        return [(c.text, (await mood.follow(c) or mood.feeling).emotion) for c in chunks]

    return asyncio.run(follow())


def turns_rightly(opening, before, after):
    """To the other side, at the first word of `after` and not sooner."""
    felt = emotions_by_chunk(opening, f"{before} {after}")
    side, at = DARK if opening in CHEERFUL else CHEERFUL, 0
    while at < len(felt) and felt[at][0] in before:
        at += 1
    return all(e == opening for _, e in felt[:at]) and at < len(felt) and felt[at][1] in side


def flickers(opening, reply):
    return any(emotion != opening for _, emotion in emotions_by_chunk(opening, reply))


def f1_by_group(pairs):
    """Takes (right label, inferred emotion) pairs."""
    counts = Counter((GROUP_OF[label], GROUP_OF[emotion]) for label, emotion in pairs)
    mentions = Counter(group for pair in counts.elements() for group in pair)
    return {group: 2 * counts[group, group] / (mentions[group] or 1) for group in GROUPS}


def by_language(labelled, text_at=1):
    halves = {"English": [], "Chinese": []}
    for row in labelled:
        halves["Chinese" if has_chinese(row[text_at]) else "English"].append(row)
    # A stray row in the other language is no set.
    return [(name, half) for name, half in halves.items() if len(half) > len(labelled) / 20]


def report_groups(name, judged, misses=False):
    """Takes (label, text, classifier) rows."""
    for language, half in by_language(judged):
        pairs = [(label, likeliest(model.odds(text))) for label, text, model in half]
        scores = f1_by_group(pairs)
        groups = ", ".join(f"{group} {score:.2f}" for group, score in scores.items())
        dark = [e for label, e in pairs if GROUP_OF[label] in ("sadness", "fear")]
        print(
            f"{name}, {language}: {len(pairs)} rows, macro-F1 "
            f"{statistics.mean(scores.values()):.3f} ({groups}); "
            f"cheerful for {sum(e in CHEERFUL for e in dark)} of {len(dark)} sad or worried"
        )
        for (label, emotion), row in zip(pairs, half, strict=True):
            if misses and GROUP_OF[label] != GROUP_OF[emotion]:
                print(f"  {label} gave {emotion}: {row[1]}")


def report_news(name, judged, misses=False):
    for language, half in by_language(judged):
        results = [(label, text, model.judge(text) is not News.FINE) for label, text, model in half]
        totals = Counter(label for label, _, _ in results)
        flagged = Counter(label for label, _, is_bad in results if is_bad)
        counts = ", ".join(f"{flagged[label]} of {totals[label]} {label}" for label in totals)
        print(f"{name}, {language}: taken for bad news: {counts}")
        for label, text, is_bad in results:
            if misses and is_bad != (label == "bad"):
                print(f"  {label}: {text}")


def report_turns(misses):
    for name, check, wanted in (("turning", turns_rightly, True), ("steady", flickers, False)):
        for language, half in by_language(rows(SETS / f"{name}.tsv")):
            results = [check(Emotion(label), *texts) for label, *texts in half]
            print(f"{name}.tsv, {language}: {sum(results)} of {len(half)} turn")
            for row, result in zip(half, results, strict=True):
                if misses and result != wanted:
                    print(f"  {emotions_by_chunk(row[0], ' '.join(row[1:]))}")


def cpu_ms(function, texts):
    times = []
    for text in texts:
        start = time.thread_time()
        function(text)
        times.append((time.thread_time() - start) * 1000)
    slow = statistics.quantiles(times, n=100)[-1]
    return f"median {statistics.median(times):.2f} ms, 99th percentile {slow:.2f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="*", help="rows of label, tab, text")
    parser.add_argument("--misses", action="store_true", help="list those of the project's sets")
    arguments, model = parser.parse_args(), load_classifier(encodes=True)
    for path in arguments.paths:
        judged = [(*row, model) for row in rows(path) if row[0] in GROUP_OF]
        report_groups(path.name, judged)
        print(f"  a text: {cpu_ms(model.odds, [row[1] for row in judged])}")
    for path in sorted(SETS.glob("replies*.tsv")):
        report_groups(path.name, [(*row, model) for row in rows(path)], arguments.misses)
        openings = [(label, first_chunk(text), model) for label, text in rows(path)]
        report_groups(f"{path.name}, first chunk only", openings)
    for path in [*sorted(SETS.glob("news*.tsv")), SETS / "low.tsv"]:
        report_news(path.name, [(*row, model) for row in rows(path)], arguments.misses)
    print(f"  a message: {cpu_ms(model.judge, [text for _, text in rows(SETS / 'news.tsv')])}")
    report_turns(arguments.misses)


if __name__ == "__main__":
    main()
