"""The emotion tag in all its forms, the speaker's label, and reasoning."""

import pytest

from tests.core.text.parsing import parse, parse_every_way, spoken
from voice_companion.core.emotion import Emotion, tag
from voice_companion.core.reply import Chunk, ReplyParser, Tag
from voice_companion.core.text.synonyms import NAMES

BRACKETS = [
    "[]",
    "()",
    "<>",
    "{}",
    "【】",
    "（）",
    "［］",
    "〔〕",
    "《》",
    "「」",
    "⟦⟧",
    "‹›",
    "[)",
]


@pytest.mark.parametrize("emotion", Emotion)
def test_the_tag_of_the_prompt_and_of_the_grammar_is_read(emotion):
    for written in tag(emotion), f"[EMOTION: {emotion}]":
        assert parse(f"{written}\nHello.") == (Tag(emotion, "tag", emotion), ["Hello."])


def test_every_synonym_gives_its_emotion_as_an_alias():
    for name, emotion in NAMES.items():
        source = "tag" if name == emotion else "alias"
        assert parse([f"[EMOTION:{name}]Hello."]) == (Tag(emotion, source, name), ["Hello."])


@pytest.mark.parametrize(
    "opening",
    [
        *(
            f"{a}{inside}{b}"
            for a, b in BRACKETS
            for inside in ("EMOTION:sad", "emotion： sad", "sad")
        ),
        *(f"[EMOTION{between}sad]" for between in ("=", " ", "_", "-", "::", ":\n", " -> ", "")),
        *(f"[{key}: sad]" for key in ("情绪", "Mood", "EMTION", "Emotional state", "My emotion")),
        *(f"[EMOTION: {name}]" for name in ('"sad"', "<sad>", "SAD!", "very sad", "sad, tired")),
        *(f"{mark}[EMOTION:sad]{mark}" for mark in ("*", "**", "__", "`", "\n\n")),
        *(
            "[[EMOTION:sad]]",
            "\\[EMOTION:sad\\]",
            "［ＥＭＯＴＩＯＮ：ｓａｄ］",
            "\ufeff\r\n[sad]\r\n",
        ),
        *("[EMOTION]: sad\n", "<emotion>sad</emotion>", '<emotion name="sad"/>', "<|sad|>"),
        *('{"emotion": "sad"}', "```\n[EMOTION:sad]\n```\n", "[EMOTION:sad][EMOTION:happy]"),
        *(
            "EMOTION: sad",
            "emotion:sad",
            "**Emotion:** Sad\n",
            "# EMOTION: sad\n",
            "sad\n",
            "*sad*",
        ),
        *("[EMOTION:sad", "[EMOTION:sad,", "(EMOTION: sad\n", "[sad", "EMOTION:sad]", "sad]"),
        *("😢 [EMOTION:sad]", "*sighs* [EMOTION:sad]", "[EMOTION:sad][ACTION:wave]"),
        *("Mira: [sad]", "[sad] Mira:", "**Mira:** [sad]", "[sad]\n**MIRA**：", "Mira (sad):"),
        *("[Mira] [sad]", "Assistant: [sad]", "Emotion: sad\nResponse:"),
    ],
)
def test_a_tag_is_read_in_any_form(opening):
    found, chunks = parse_every_way(f"{opening} I miss him too.", speaker="Mira")
    assert (found.emotion, found.source, chunks) == ("sad", "tag", ["I miss him too."])


@pytest.mark.parametrize(
    "reply",
    [
        '"[EMOTION:sad] I miss him too."',
        '```json\n{"emotion": "sad", "text": "I miss him too."}\n```',
        "<sad>I miss him too.</sad>",
        "[EMOTION: sad I miss him too.]",
        "I miss [EMOTION:sad] him too.",
        "I miss him (emotion: sad) too.",
        "I miss him too.[sad]",
    ],
)
def test_a_tag_around_or_within_the_first_chunk_counts(reply):
    found, chunks = parse_every_way(reply)
    assert (found.emotion, chunks) == ("sad", ["I miss him too."])


@pytest.mark.parametrize("name", ["pineapple", "菠萝", "not happy"])
def test_an_unknown_name_is_reported_and_not_spoken(name):
    assert parse_every_way(f"[EMOTION:{name}] Fine.") == (Tag(None, "tag", name), ["Fine."])


@pytest.mark.parametrize(
    "late",
    [
        *("[EMOTION:sad]", "(emotion: smug)", "【情绪：得瑟】", "[joy]", "\nEMOTION: sad\n"),
        *("[EMOTION:sad", "[/EMOTION]", "[EMOTION:]"),
    ],
)
def test_a_later_tag_is_not_spoken_and_leaves_the_first_standing(late):
    found, chunks = parse_every_way(f"[EMOTION:happy] Hello. {late} Come in. {late}")
    assert (found.emotion, chunks) == ("happy", ["Hello.", "Come in."])


def turns(reply):
    """Each chunk with the emotion and intensity that it carries, whole and by character."""
    results = []
    for pieces in [reply], reply:
        parser = ReplyParser(first_clause_chars=None)
        events = [event for piece in pieces for event in parser.feed(piece)] + parser.close()
        chunks = [event for event in events if isinstance(event, Chunk)]
        results.append(
            [(c.text, c.tag and c.tag.emotion, c.tag and c.tag.intensity) for c in chunks]
        )
    assert results[0] == results[1]
    return results[0]


@pytest.mark.parametrize(
    ("reply", "first", "second"),
    [
        ("[EMOTION:happy] You won! [EMOTION:sad] But he died.", "You won!", "But he died."),
        ("[EMOTION:happy] You won![EMOTION:sad]But he died.", "You won!", "But he died."),
        ("[EMOTION:happy] You won, [sad] but he died.", "You won,", "but he died."),
        ("[EMOTION:happy] You won [EMOTION:sad] but he died.", "You won", "but he died."),
        ("[EMOTION:happy] You won [EMOTION:sad]! He died.", "You won!", "He died."),
        ("[EMOTION:happy] You won!\n**[EMOTION:sad]** *sighs* He died.", "You won!", "He died."),
        ("[happy][angry] You won! [happy]\n[sad] He died. [angry]", "You won!", "He died."),
        ("You won! [EMOTION:sad] He died.", "You won!", "He died."),
        ("She won! [EMOTION:sad] He died.", "She won!", "He died."),
        ("【情绪：开心】你赢了！【情绪：难过】可是他走了。", "你赢了！", "可是他走了。"),
    ],
)
def test_a_later_tag_ends_the_chunk_and_goes_with_the_next(reply, first, second):
    assert turns(reply) == [(first, None, None), (second, "sad", None)]


def test_a_link_is_no_later_tag():
    assert turns("[sad] Oh. [Support](https://a.example) helps.")[1] == (
        "Support helps.",
        None,
        None,
    )


def test_an_intensity_in_its_own_bracket_goes_with_the_chunk():
    assert turns("[EMOTION:sad] [INTENSITY: 0.8] Oh. No.") == [
        ("Oh.", "sad", 0.8),
        ("No.", None, None),
    ]


@pytest.mark.parametrize(
    ("written", "intensity"),
    [
        *(
            (f"[EMOTION:{value}]", 0.8)
            for value in (
                *("sad:0.8", "sad 0.8", "sad, .8", "sad|0,8", "sad 80%", "sad:80", "sad 8/10"),
                *("sad:8", "sad (4/5)", "sad(0.8)", "sad, intensity: 0.8", "sad, Intensity=high"),
                *("very sad", "sad:high", "slightly sad 0.8", "0.8 sad", "sad_0.8"),
            )
        ),
        *(("[sad:0.8]", 0.8), ("(very sad)", 0.8), ("[sad: low]", 0.3), ("[EMOTION:sad:1]", 1)),
        *(("[EMOTION:a bit sad]", 0.3), ("[EMOTION:sad:0]", 0), ("[EMOTION:sad:900]", 1)),
        *(("EMOTION: sad 0.8\n", 0.8), ("EMOTION: sad (80%)\n", 0.8), ("[EMOTION:sad:0.8", 0.8)),
        *(("EMOTION: very sad\n", 0.8), ('<emotion name="sad" intensity="0.8"/>', 0.8)),
        *(('{"emotion": "sad", "intensity": 0.8}', 0.8), ("[EMOTION:sad]", None)),
        ('{"emotion": "sad", "intensity": 0.8, "text": "', 0.8),
    ],
)
def test_a_tag_may_hold_an_intensity(written, intensity):
    assert parse_every_way(f"{written} Oh no.") == (Tag("sad", "tag", "sad", intensity), ["Oh no."])
    assert turns(f"[happy] Hi.\n{written} Oh no.")[1] == ("Oh no.", "sad", intensity)


@pytest.mark.parametrize(
    ("value", "emotion", "intensity"),
    [
        ("有点难过", "sad", 0.3),
        ("难过：0.8", "sad", 0.8),
        ("难过，强度：高", "sad", 0.8),
        ("兴奋，高兴", "excited", None),
    ],
)
def test_a_chinese_tag_may_hold_an_intensity(value, emotion, intensity):
    found, chunks = parse_every_way(f"【情绪：{value}】好。")
    assert (found.emotion, found.intensity, chunks) == (emotion, intensity, ["好。"])


def test_a_number_after_an_unclosed_tag_is_speech():
    assert spoken("EMOTION: sad 3 days is a long time.") == "3 days is a long time."


@pytest.mark.parametrize("end", ["[EMOTION:sa", "[EMO", "[", "<thin", "<|im_e"])
def test_a_reply_cut_off_within_a_tag_speaks_none_of_it(end):
    assert spoken(f"Come in. {end}") == "Come in."


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("[EMOTION:happy Happy birthday!", "Happy birthday!"),
        ("[EMOTION:happy happy to see you.", "happy to see you."),
        ("[EMOTION:pineapple Let us go.", "Let us go."),
        ("[EMOTION: Let us go.", "Let us go."),
        ("[EMOTION:sad Take option [B] now.", "Take option [B] now."),
        ("【EMOTION：开心开心就好。", "开心就好。"),
        ("[EMOTION:难过 我也想他]", "我也想他"),
    ],
)
def test_an_unclosed_tag_takes_none_of_the_speech(reply, said):
    assert spoken(reply) == said


@pytest.mark.parametrize(
    "reply",
    [
        "Emotion: that is what music gives us.",
        "Emotion: love is one of them.",
        "EMOTIONAL days are hard.",
        "There is one emotion: joy.",
        "(Emotions are hard.)",
        "Are you glad (happy) or not?",
        "Click the [Support] button.",
        'Write "I feel [emotion] when you [action]" on a card.',
        "Happy: that is how I feel.",
        "Mira is my name.",
        "Miranda: that is her name.",
        "情绪：每个人都有。",
        "《开心》是一首歌。",
    ],
)
def test_words_that_only_look_like_a_tag_are_spoken(reply):
    assert parse_every_way(reply, speaker="Mira") == (None, [reply])


@pytest.mark.parametrize(
    "reasoning",
    [
        *(
            f"<{name}>Maybe [EMOTION:happy]? No.\n</{name}>"
            for name in ("think", "THINKING", "reasoning", "thought_process", "seed:think", "思考")
        ),
        *("[THINK]Be kind.[/THINK]", "[thinking]Be kind.[/thinking]", "◁think▷Be kind.◁/think▷"),
        *("<reasoning>Be kind.</thinking>", "<think>\n```\nx\n</think>", "</think>\n"),
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>",
        "The user is sad. Maybe [EMOTION:happy]? No.</think>",
        "Okay, so a dog died. Be kind.\n</think>\n",
        "她很难过，先安慰一下。</think>",
        "Thinking: a dog died. Be kind.\n\n",
        "(Thinking: a dog died.)",
    ],
)
def test_reasoning_is_neither_spoken_nor_searched_for_the_tag(reasoning):
    found, chunks = parse_every_way(f"{reasoning}[EMOTION:sad] Oh no.")
    assert (found.emotion, chunks) == ("sad", ["Oh no."])


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("Oh no. <think>It never closes. More.", "Oh no."),
        ("Oh <think>hmm</think>no.<|im_end|>", "Oh no."),
        ("Oh no.<|im_start|>user\nWhy?", "Oh no."),
        ("She would be proud. I know it.", "She would be proud.¦I know it."),
        ("[thinking] Let me see. It is four.", "Let me see.¦It is four."),
        ("The <think> tag hides text.", "The think tag hides text."),
        ("Replace <plan> with yours.", "Replace plan with yours."),
    ],
)
def test_only_real_reasoning_is_dropped(reply, said):
    assert spoken(reply) == said
