"""Where a reply is cut, and how soon. In these replies "¦" marks each expected cut."""

import re

import pytest

from tests.core.text.parsing import parse, parse_every_way
from voice_companion.core.reply import Chunk, ReplyParser, Tag, Text


def check(marked, **options):
    chunks = parse_every_way(marked.replace("¦", ""), **options)[1]
    assert chunks == [chunk.strip() for chunk in marked.split("¦")]


@pytest.mark.parametrize(
    "marked",
    [
        "It costs $3.50.¦ Or €1.000,50.¦ Or .5 percent.¦ The score: 3.¦ Nice work.",
        "It is 3 p.m.¦ We can go.¦ At 5 p.m. I leave.¦ Meet at 9 a.m. Monday.",
        "I live on Main St.¦ It is near St. Paul.¦ No. 5 is mine.¦ No.¦ I refuse.",
        "J. K. Rowling takes vitamin C.¦ Oranges have it.¦ So do I.¦ Cats do not.",
        "He has a Ph.D. in math, e.g. algebra, etc. and more.¦ Use Node.js or .NET.",
        "It is 3 in. wide.¦ Ask Rep. Smith.¦ Goodnight, hon.¦ Sleep well.",
        "Wait... what?¦ Really?!¦ Yes!!!¦ Hmm… okay.¦ Well...¦ Maybe.",
        "ok.¦ see you later.¦ Hello.¦How are you?¦I am fine.",
        'She said, "Go home. Now."¦ Then she left.¦ "Why?" he asked.',
        'He is 6" tall.¦ I said "hello.¦ The quote never closed.',
        "Steps:¦\n1. Boil water.¦\n2. Add tea¦ 3. Wait",
        "他说：“你好。我是小明。”¦然后走了。¦真的吗？！¦太好了……我们走吧。",
        "“你好吗？”他问。¦Dr. Wang来了。¦我买了iPhone 15.¦它很好用!¦OK",
        "सब ठीक है।¦ هل أنت بخير؟¦ نعم.",
    ],
)
def test_sentences_are_cut_at_their_ends(marked):
    check(marked, first_clause_chars=None)


@pytest.mark.parametrize(
    "marked",
    [
        "That sounds hard,¦ but you can do it, and I will help.¦ Rest now, and call me later.",
        "Oh, that is wonderful news,¦ I am proud of you.",
        "When you get home tonight,¦ call your mother.",
        "That sounds hard —¦ do you want to talk?",
        "Here is the plan:¦ we leave at dawn.",
        "今天天气很好，¦适合出去散步，也适合骑车。",
    ],
)
def test_only_the_first_chunk_ends_at_a_clause(marked):
    check(marked)


@pytest.mark.parametrize(
    "reply",
    [
        *("Oh, I see.", "Congratulations, Sam!", "I am so proud of you, Sam!", "恭喜你呀，小明！"),
        *("Thanks for the kind offer, Sam.", "That is great, isn't it?"),
        *("I would bring apples, pears, and plums.", "It was a really long, cold night out there."),
        *("She was born in Paris, France.", "It began on March 3, 2020.", "它的价格是1，000元。"),
        *("They sold almost 1,000 cups.", "Take the left one (by the old mill, you see) today."),
    ],
)
def test_the_first_chunk_is_not_cut_at_an_odd_place(reply):
    check(reply)


@pytest.mark.parametrize(
    ("unit", "cut_before"),
    [("we ran {} and ", "and"), ("我们往{}走然后", "然后"), ("f{} ", "f"), ("{}", "")],
)
def test_text_with_no_punctuation_is_cut_at_the_best_place_it_has(unit, cut_before):
    varied = map(str, range(200)) if unit.endswith(" ") else map(chr, range(0x6C00, 0x6CC8))
    reply = "".join(map(unit.format, varied))
    chunks = parse(reply)[1]
    assert chunks == parse([reply])[1]
    assert re.sub(" ", "", "".join(chunks)) == reply.replace(" ", "")
    assert max(map(len, chunks)) <= (250 if reply.isascii() else 84)
    assert all(chunk.startswith(cut_before) for chunk in chunks[1:])


def first_at(kind, reply):
    """How much of the reply has been fed when the first event of a kind comes out."""
    parser = ReplyParser(speaker="Mira")
    for end, character in enumerate(reply, 1):
        if any(isinstance(event, kind) for event in parser.feed(character)):
            return reply[:end]
    return None


@pytest.mark.parametrize(
    "opening",
    [
        *("[EMOTION:happy]", "[EMOTION: happy]", "(Emotion: joy)", "[happy]", "[Joy]", "【开心】"),
        *("**[EMOTION:happy]", "Mira: [EMOTION:pineapple]", "<think>hm</think>\n<EMOTION:sad>"),
        "EMOTION: happy\n",
    ],
)
def test_the_tag_comes_out_with_the_character_that_closes_it(opening):
    assert first_at(Tag, f"{opening} Hello there.") == opening


@pytest.mark.parametrize(
    ("needed", "rest"),
    [
        ("That was a lot to carry,", " and you did it."),
        ("That sounds hard, but", " you can do it."),
        ("Hello there! ", "Come in."),
        ("It is late. ", "Go to bed."),
        ("今天天气很好，", "适合散步。"),
        ("你好。", "请进。"),
    ],
)
@pytest.mark.parametrize("opening", ["[EMOTION: happy]\n", ""])
def test_a_chunk_comes_out_as_soon_as_it_is_certain(opening, needed, rest):
    assert first_at(Chunk, opening + needed + rest) == opening + needed


def test_text_after_a_tag_does_not_wait_for_its_chunk():
    assert ReplyParser().feed("[EMOTION: happy] Come in and sit")[1:] == [Text("Come in and sit")]
