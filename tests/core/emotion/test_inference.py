"""The shipped model, on rows that it was not trained on."""

import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bench.emotions import GROUP_OF, SETS, by_language, f1_by_group, flickers, turns_rightly
from tests.labelled import rows
from tests.training.emotion_examples import HERE
from voice_companion import Emotion, infer, is_bad_news
from voice_companion.core.emotion import CHEERFUL
from voice_companion.core.ports.emotion import News
from voice_companion.engines.classifiers.emotion import load_classifier


def each_language(*names):
    halves = by_language([row for name in names for row in rows(SETS / f"{name}.tsv")])
    return pytest.mark.parametrize("labelled", [half for _, half in halves], ids=["en", "zh"])


@each_language("replies", "replies_fresh")
def test_replies_get_their_group_of_emotions_and_sad_ones_no_smile(labelled):
    pairs = [(label, infer(text) or Emotion.NEUTRAL) for label, text in labelled]
    assert statistics.mean(f1_by_group(pairs).values()) >= 0.75
    dark = [emotion for label, emotion in pairs if GROUP_OF[label] in ("sadness", "fear")]
    assert sum(emotion in CHEERFUL for emotion in dark) <= 1


@each_language("news", "news_fresh", "low")
def test_bad_news_is_noticed_and_good_news_is_mostly_let_be(labelled):
    def share(kind):
        return statistics.mean(is_bad_news(text) for label, text in labelled if label == kind)

    assert share("bad") >= 0.9
    assert share("good") <= 0.3


@each_language("turning")
def test_replies_that_turn_do_so_at_the_right_sentence(labelled):
    assert statistics.mean(turns_rightly(Emotion(e), *texts) for e, *texts in labelled) >= 0.8


@each_language("steady")
def test_ordinary_replies_keep_their_emotion(labelled):
    assert statistics.mean(flickers(Emotion(e), text) for e, text in labelled) <= 0.1


def test_no_message_of_the_fresh_set_is_trained_on():
    trained = {row[-1] for path in HERE.glob("emotion_rows/*.tsv") for row in rows(path)}
    assert len(trained) > 2000
    assert trained.isdisjoint(text for _, text in rows(SETS / "low.tsv"))


@pytest.mark.parametrize("text", ["", "…", "The ferry goes at noon.", "渡轮中午出发。"])
def test_words_without_feeling_give_nothing(text):
    assert infer(text) is None


@pytest.mark.parametrize("text", ["No more awful commute!", "再也不用担心了。", "终于不用排队了！"])
def test_relief_does_not_turn_a_happy_reply_to_the_trouble_that_it_names(text):
    assert not flickers(Emotion.HAPPY, text)


def test_sympathy_is_told_from_apology():
    assert infer("I'm sorry to hear about your uncle.") == Emotion.SAD
    assert infer("I'm sorry, my mistake.") == Emotion.SORRY


def test_spelling_does_not_change_the_odds():
    odds = load_classifier().odds
    assert odds("I’M SO ｈａｐｐｙｙｙ") == odds("I am so happy")
    assert odds("真為你高興") == odds("真为你高兴")


@pytest.mark.parametrize(
    ("text", "news"),
    [
        ("I got the job!", News.FINE),
        ("I didn't get the job.", News.BAD),
        ("I don't really know anyone here", News.BAD),
        ("I got promoted, and my dog died.", News.MIXED),
        ("我升职了，可是我的狗死了。", News.MIXED),
        ("What should I cook tonight? " * 100 + "My father died.", News.BAD),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_one_sentence_of_bad_news_counts_whatever_stands_beside_it(text, news):
    assert load_classifier(encodes=True).judge(text) is news


@given(st.text(st.characters(codec=None), max_size=60))
def test_any_text_has_odds_that_add_up(text):
    odds = load_classifier().odds(text)
    assert set(odds) == set(Emotion)
    assert sum(odds.values()) == pytest.approx(1)
