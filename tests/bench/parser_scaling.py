"""Measures the reply parser's CPU for a typical reply, and its growth on ten times the input.

python -m tests.bench.parser_scaling
"""

import time

from voice_companion.core.reply import ReplyParser

PIECE_CHARS = 4
USUAL_CHARS = 2000
"""About the longest reply that a model gives in a conversation."""
WORST_GROWTH = 20
"""Linear time gives 10 and quadratic time 100; the margin is for noise."""

TYPICAL = {
    "English": "[EMOTION: happy] That is wonderful news, and I am so proud of you! "
    "Tell me how you are going to celebrate tonight.",
    "Chinese": "[EMOTION: happy]这真是个好消息，我太为你骄傲了！快告诉我你今晚打算怎么庆祝吧。",
}
# Each is a start, and a unit that is repeated after it. § counts up, so that it is no loop.
SHAPES = {
    "prose": ("[EMOTION: happy] ", "That is good news, Dr. Lee. We leave at § a.m. sharp! "),
    "Chinese prose": ("[EMOTION: happy]", "这真是第§个好消息，我太为你骄傲了！"),
    "no punctuation": ("", "and on it goes § "),
    "Chinese, no punctuation": ("", "一直说§个不停"),
    "one word": ("", "a§"),
    "a loop": ("", "I am here for you. "),
    "a refrain": ("", "I am here for you. That is §. "),
    "narration": ("", 'She smiles. "That is §." '),
    "labelled lines": ("Hi.", "\nNote: that is §.\nWell."),
    "calls": ("", 'Noted §! save_note(text="rice") '),
    "headed thoughts": ("Thought: ", "be kind § "),
    "open elements": ("", "<save_note> § "),
    "open reasoning": ("<think>", "hmm </thin "),
    "reasoning with no tags": ("The user is sad. ", "Be kind. "),
    "open code": ("```\n", "`` x\n"),
    "open address": ("See https://a.example/", "a(b.c"),
    "open link": ("See [it](https://a.example/", "a ("),
    "gestures": ("", "（" + "轻轻地点点头" * 20 + "吗）"),
    "gestures in English": ("", "*" + "smiles " * 22),
    **{
        repr(unit): ("", unit)
        for unit in [
            *'[(<{*_`"“ \n.,!:~#|&\\-🙂',
            *("[EMOTION:", "[EMOTION:sad]", "EMOTION: ", "(happy ", "[thinking]", "</think>"),
            *("<a ", "a (", 'a "b. ', "a. ", "1. ", ". ", "a, ", "*a ", "[a](", "Mira:", "a 🙂 "),
        ]
    },
}


def repeated(unit, chars):
    return "".join(unit.replace("§", str(n)) for n in range(chars))[:chars]


def cpu_seconds(reply, *, piece_chars=PIECE_CHARS, repeats=3):
    pieces = [reply[at : at + piece_chars] for at in range(0, len(reply), piece_chars)]
    times = []
    for _ in range(repeats):
        start = time.process_time()
        parser = ReplyParser(speaker="Mira")
        for piece in pieces:
            parser.feed(piece)
        parser.close()
        times.append(time.process_time() - start)
    return sorted(times)[len(times) // 2]


def main():
    for name, reply in TYPICAL.items():
        print(f"typical {name} reply: {cpu_seconds(reply, repeats=301) * 1000:.2f} ms")
    print(f"\n{'input':26}{'fed':>10}{'µs a character':>16}{'growth':>8}")
    rows = []
    for name, (start, unit) in SHAPES.items():
        usual, long = (start + repeated(unit, n) for n in (USUAL_CHARS, 10 * USUAL_CHARS))
        for fed, size in ("in pieces", PIECE_CHARS), ("whole", len(long)):
            short_time, long_time = (cpu_seconds(r, piece_chars=size) for r in (usual, long))
            rows.append((long_time / short_time, long_time / len(long) * 1e6))
            print(f"{name:26}{fed:>10}{rows[-1][1]:16.1f}{rows[-1][0]:8.1f}")
    growth, cost = map(max, zip(*rows, strict=True))
    print(f"\nworst: {cost:.0f} µs a character; {growth:.1f} times the CPU for ten times the input")
    raise SystemExit(growth > WORST_GROWTH)


if __name__ == "__main__":
    main()
