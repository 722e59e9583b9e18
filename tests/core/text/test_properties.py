"""What holds for any reply at all, on seeded random mixtures of every troublesome fragment."""

import random

import pytest

from tests.core.text.parsing import parse, squeeze
from voice_companion.core.emotion import Emotion
from voice_companion.core.reply import Chunk, ReplyParser, Tag, Text
from voice_companion.core.text.characters import GAP, weight

WORDS = "the river Anna walked and but I you 7 2024 café 今天 我们 散步 ありがとう".split()  # noqa: SIM905
FRAGMENTS = [
    *WORDS,
    *"[](){}<>【】（）「」“”《》*_`~#|\\&/:;,.!?…。，！？：—-=^'\"@$\n\r\t\x00\x01\u200d\ud800🙂²①٣",
    *" " * 12,
    *["EMOTION", "emotion", "Emotion:", "[EMOTION:", "[EMOTION: sad]", "happy", "very ", "joy"],
    *["情绪", "开心", "Mira", "Mira:", '{"emotion": "sad", "text": "', "[happy]", "(sad)"],
    *["<think>", "</think>", "[thinking]", "[/thinking]", "<|im_end|>", "<b>", "<plan>", "<!--"],
    *["```", "~~~", "**", "\n- ", "\n| ", "1. ", "2. ", "a) ", "&amp;", "&#1;", ":tada:", "[1]"],
    *["https://a.example/b", "www.", "a.com/", "](", ":)", "<3", "(^_^)", "XD", "smiles", "笑"],
    *["takes a seat", "Dr.", "a.m.", "U.S.", "...", ". . .", ". ", ", ", "The user ", "She "],
    "a long run of plain words that goes on " * 3,
    "一直说个不停然后" * 6,
]
FORMS = [
    *[
        "analysis",
        "assistant",
        "final",
        "<|channel|>",
        "<channel|>",
        "thought\n",
        "<|end|>",
        "Thought:",
    ],
    *["\nAnswer:", "<|tool_call>", "<tool_call|>", "save_note", "jot_it", "(a=1)", '("', '{"name"'],
    *[
        "<save_note>",
        "</save_note>",
        "Action:",
        "functions.",
        "to=",
        "\nUser:",
        "\nSam: ",
        "\nMira:",
    ],
    *[
        "She smiles. ",
        "Mira nods",
        "I set down ",
        "她笑了。",
        '"Hi."',
        "“好。”",
        " she says",
        "With a sigh, ",
    ],
    *[
        "*sonríe*",
        "*微笑む*",
        "¡",
        "۔",
        "„",
        "am 9. ",
        "April",
        ":0.8",
        "[INTENSITY:1]",
        "ς",
        "Σ",
        "α;",
    ],
    *["I am here for you. " * 3, "so " * 12, "哈" * 25],
]
TAGS = ["[EMOTION:{}]", "[ emotion : {} ]", "(EMOTION: {})", "【EMOTION：{}】", "<EMOTION:{}>"]


def mixture(rng, fragments, most):
    return "".join(rng.choices(fragments, k=rng.randint(1, most)))


def cut_at_random(rng, reply):
    cuts = sorted(rng.choices(range(len(reply) + 1), k=rng.randint(1, 8)))
    return [reply[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def timeline(pieces):
    """The events, with neighbouring `Text`s joined."""
    parser = ReplyParser(speaker="Mira")
    events = []
    for event in [event for piece in pieces for event in parser.feed(piece)] + parser.close():
        if isinstance(event, Text) and events and isinstance(events[-1], Text):
            event = Text(events.pop().text + event.text)
        events.append(event)
    return events


@pytest.mark.parametrize("seed", range(4))
def test_any_cutting_gives_the_same_events(seed):
    rng = random.Random(seed)
    for _ in range(600):
        reply = mixture(rng, FRAGMENTS + FORMS * (seed * 2), 16)
        whole = timeline([reply])
        assert timeline(reply) == whole, ascii(reply)
        assert timeline(cut_at_random(rng, reply)) == whole, ascii(reply)


@pytest.mark.parametrize("seed", range(2))
def test_any_input_gives_short_printable_chunks(seed):
    rng = random.Random(seed)
    for _ in range(400):
        noise = [chr(rng.randrange(rng.choice([0x80, 0x3100, 0x110000]))) for _ in range(60)]
        reply = mixture(rng, FRAGMENTS + noise, 80)
        for chunk in parse(cut_at_random(rng, reply))[1]:
            assert weight(chunk) < 320, ascii(reply)
            assert not set(chunk) & {GAP, "\x00", "\n", "\ud800", "🙂"}, ascii(reply)


def test_a_tag_is_never_shown_whatever_surrounds_it():
    rng = random.Random(0)
    others = [part for part in FRAGMENTS if "emotion" not in part.lower()]
    for _ in range(2000):
        tag = rng.choice(TAGS).format("worried")
        reply = mixture(rng, others, 6) + tag + mixture(rng, others, 6)
        shown = " ".join(parse(cut_at_random(rng, reply))[1]).lower()
        assert "emotion" not in shown, ascii(reply)
        assert "worried" not in shown, ascii(reply)


def test_a_leading_tag_counts_whatever_follows_it():
    rng = random.Random(0)
    for _ in range(1000):
        emotion = rng.choice(list(Emotion))
        reply = rng.choice(TAGS).format(emotion) + mixture(rng, FRAGMENTS, 8)
        assert timeline([reply])[0] == Tag(emotion, "tag", emotion), ascii(reply)


def test_no_word_is_lost_among_punctuation_and_emoji():
    rng = random.Random(0)
    marks = [" ", ", ", ". ", "! ", "? ", "... ", "。", "，", "\n", " — ", ' "', '" ', " 🙂 ", "; "]
    for _ in range(500):
        said = rng.choices(WORDS, k=rng.randint(1, 90))
        reply = "".join(word + rng.choice(marks) for word in said)
        chunks = [event.text for event in timeline([reply]) if isinstance(event, Chunk)]
        assert "".join(filter(str.isalnum, squeeze("".join(chunks)))) == "".join(said), reply
