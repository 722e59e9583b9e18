"""Figures and signs as a person says them. The rows are model-written and model-labelled."""

import random
import re
from pathlib import Path

import pytest

from voice_companion import spoken_form
from voice_companion.core.speech import Mouth, Timeline, Word
from voice_companion.core.spoken.form import spoken
from voice_companion.core.voice.timeline import as_written, estimate, spans

LINES = Path(__file__).with_name("spoken.tsv").read_text(encoding="utf-8").splitlines()
ROWS = [line.split("\t") for line in LINES]
PARTS = [
    *"0123456789" * 3,
    *" " * 12,
    *"-–~:/.,%$€¥+#()'\"°½²Ⅳ１年个月点第xk",
    *["call ", "March ", "am", "mg", "th", "VIII", "Henry ", "L", "USD", "911", "00", "2027", "v"],
    *["9" * 30, "拨打", " to ", "sq ft", "fl oz", "in", "s", "No. "],
]


@pytest.mark.parametrize(("language", "written", "said"), ROWS, ids=range(len(ROWS)))
def test_it_is_said_as_a_person_would(language, written, said):
    assert spoken_form(written, language) == said


def test_the_language_may_have_a_region_or_be_left_open():
    assert spoken_form("有2个", "zh-CN") == spoken_form("有2个", "auto") == "有两个"
    assert spoken_form("Um 7:00 Uhr", "de") == "Um 7:00 Uhr"
    with pytest.raises(ValueError, match=r"'English!' must be auto or a language code"):
        spoken_form("7", "English!")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_any_text_loses_its_digits_and_keeps_its_captions(language):
    rng = random.Random(0)
    for _ in range(1500):
        text = "".join(rng.choices(PARTS, k=rng.randint(1, 12)))
        form = spoken(text, language)
        assert not re.search(r"\d", form.text), text
        timeline = as_written(Timeline(9000, estimate(form.text, 9000), ()), form, text)
        assert [word.text for word in timeline.words] == [text[a:b] for a, b in spans(text)], text
        times = [time for word in timeline.words for time in (word.start_ms, word.end_ms)]
        assert times == sorted(times), text


@pytest.mark.parametrize(
    ("language", "text", "lengths"),
    [
        ("en", "Take one 200 mg pill at 7:00, then call 911.", [1, 1, 2, 1, 1, 1, 2, 1, 1, 3]),
        ("zh", "三点吃35%，再打120。", [1, 1, 1, 6, 1, 1, 3]),
    ],
)
def test_a_written_word_lasts_as_long_as_the_words_said_for_it(language, text, lengths):
    form = spoken(text, language)
    said = [form.text[a:b] for a, b in spans(form.text)]
    words = tuple(Word(word, at * 100, at * 100 + 100) for at, word in enumerate(said))
    mouth = (Mouth(0, "aa", 1.0),)
    timeline = as_written(Timeline(len(said) * 100, words, mouth), form, text)
    assert [(word.end_ms - word.start_ms) / 100 for word in timeline.words] == lengths
    assert timeline.mouth == mouth
