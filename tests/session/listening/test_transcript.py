import pytest
from hypothesis import given
from hypothesis import strategies as st

from voice_companion.core.listening import transcript
from voice_companion.core.listening.transcript import is_backchannel, share_quoted, spoken, wait_ms


@pytest.mark.parametrize(
    "text",
    [
        *("I went to the store and", "I went to the store and.", "It was, um.", "First of all,"),
        *("I was thinking...", "I'd like a.", "Let me think.", "Hold on.", "We talked about."),
        *("我去了商店，然后。", "我想说，", "因为", "嗯。", "等一下。", "让我想想。"),
    ],
)
def test_unfinished_speech_gets_a_long_wait(text):
    assert wait_ms(text) > 1500


@pytest.mark.parametrize(
    "text",
    [
        *("I got the job!", "What is it about?", "I think so.", "It went well.", "Yes, it is."),
        *(
            "He is taller than she was.",
            "I can't wait.",
            "我今天很高兴。",
            "你吃饭了吗",
            "天气很暖和。",
        ),
    ],
)
def test_a_finished_sentence_gets_a_short_wait(text):
    assert wait_ms(text) < 850


@pytest.mark.parametrize(
    "text", ["Mm-hmm.", "Uh-huh, yeah.", "Oh, I see.", "OK", "Ha-ha-ha.", "嗯嗯。", "对，没错。"]
)
def test_signs_of_listening_are_backchannels(text):
    assert is_backchannel(text)


@pytest.mark.parametrize(
    "text",
    ["No.", "Stop.", "Wait.", "Yeah, but why?", "Okay, stop.", "不对。", "等等", "好了，停。"],
)
def test_objections_are_not_backchannels(text):
    assert not is_backchannel(text)


@pytest.mark.parametrize(
    "text",
    [
        *("[Music]", "(coughing)", "*sighs*", "♪ la la ♪", "[BLANK_AUD", " . ", "（音乐）", "you"),
        *("Achoo!", "Thanks for watching!", "Subtitles by the Amara.org community", "谢谢观看"),
    ],
)
def test_notes_on_sounds_and_stock_phantoms_are_no_words(text):
    assert spoken(text) == ""


def test_words_beside_a_note_are_kept():
    assert spoken("[coughs] Thank you.") == "Thank you."
    assert spoken("你好, 在吗?") == "你好，在吗？"


def test_a_misheard_stretch_of_the_reply_is_a_quotation_and_scattered_words_are_not():
    reply = "I think the best part of the weekend was the long walk by the river on Sunday."
    assert share_quoted("the weekend was a long walk", reply) > 0.8
    assert share_quoted("I think Sunday is the best", reply) < 0.7
    assert share_quoted("周末去河边", "我们周末去河边散步吧。") == 1


@given(st.text(), st.text())
def test_any_text_gets_a_bounded_wait_and_share(text, reply):
    assert transcript.SHORTEST_WAIT_MS <= wait_ms(spoken(text)) <= transcript.UNFINISHED_WAIT_MS
    assert 0 <= share_quoted(text, reply) <= 1
