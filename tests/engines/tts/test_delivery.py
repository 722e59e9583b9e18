"""Intensity, interjections and Kokoro's phonemes, without a model."""

from itertools import pairwise

import pytest

from tests.engines.tts.speaking import ANYONE, remote, say, speaking
from voice_companion.core.emotion import Emotion
from voice_companion.core.persona import Persona
from voice_companion.core.voice.interjections import respelt
from voice_companion.core.voice.prosody import USUAL, prosody_of
from voice_companion.engines.tts.kokoro_phonemes import phonemes_of


@pytest.mark.parametrize("emotion", [each for each in Emotion if each is not Emotion.NEUTRAL])
def test_intensity_moves_each_factor_from_neutral_through_the_usual_and_beyond(emotion):
    steps = [prosody_of(emotion, ANYONE, intensity) for intensity in (0, 0.3, 0.7, 1)]
    assert steps[2] == USUAL[emotion]
    for name in ("rate", "pitch", "volume"):
        away = [abs(getattr(step, name) - 1) for step in steps]
        assert away[0] == 0
        assert not away[2] or all(less < more for less, more in pairwise(away))


def test_intensity_starts_from_the_personas_own_neutral_and_keeps_within_the_limits():
    styles = {"neutral": {"rate": 0.8}, "angry": {"rate": 2, "volume": 1.5}}
    persona = Persona(name="Bo", character="dry.", emotions=styles)
    faint, full = (prosody_of(Emotion.ANGRY, persona, intensity) for intensity in (0, 1))
    assert (faint.rate, full.rate, full.volume) == (0.8, 2, 1.5)


async def test_intensity_reaches_a_speech_servers_speed_and_instructions(speech):
    async with speaking(remote(speech)) as speaker:
        for intensity in (0.2, 0.7, 1):
            await say(speaker, "That is hard.", Emotion.SAD, intensity=intensity)
    faint, usual, full = speech.requests
    assert 1 > faint["speed"] > usual["speed"] > full["speed"]
    assert "subtle" in faint["instructions"] and "strong" in full["instructions"]
    assert usual["instructions"] == USUAL[Emotion.SAD].instructions


@pytest.mark.parametrize(
    ("drawn_out", "plain"),
    [
        ("Awwww, hi", "Aw, hi"),
        ("AWW!!", "Aw!"),
        ("Yaaayyy!", "Yay!"),
        ("Hmmmm... yes", "Hm, yes"),
        ("sooo gooood", "so good"),
        ("NOOO, pleeease", "no, please"),
        ("I looove it tooo", "I love it too"),
        ("heyyy, welll, byeee, seee, sweeet", "hey, well, bye, see, sweet"),
    ],
)
def test_a_drawn_out_word_sounds_like_the_plain_one(drawn_out, plain):
    assert phonemes_of(drawn_out, "en-us") == phonemes_of(plain, "en-us")


@pytest.mark.parametrize(
    "word", ["Hm", "Mmm", "Mhm", "Mm-hmm", "Shhh", "Pfft", "Brr", "Aww", "Eww"]
)
def test_an_interjection_is_not_spelt_out_and_keeps_its_mark(word):
    said = phonemes_of(f'"{word}!" I said.', "en-us")
    head, rest = said.split("! ")
    assert rest == phonemes_of("I said.", "en-us")
    assert len(head) <= 6 and "ˌ" not in head and not head.endswith("wə")


def test_what_only_looks_like_an_interjection_is_left_alone():
    text = "Henry VIII of IEEE saw 5 mm at www.aaah.com, the HM ship, an owl, a shah and aw@ohh.org"
    assert respelt(text, british=False) == text


@pytest.mark.parametrize(
    ("text", "phonemes"),
    [
        ("你好，朋友。", "ni↓xau↓, pʰə↗ŋjou↓."),
        ("銀行", "i↗nxa↗ŋ"),
        ("是女儿？", "ʂɨ↘ ny↓ɚ↗?"),
        ("跑得快", "pʰau↓ tɤ kʰwai↘"),
        ("我得走", "wo↓ tei↓ ʦou↓"),
        ("高兴地说", "kau→ɕi↘ŋ tɤ ʂwo→"),
        ("用Python吧！", "jʊ↘ŋ pˈIθən pa!"),
    ],
)
def test_chinese_is_read_by_its_words_with_latin_letters_in_english(text, phonemes):
    assert phonemes_of(text, "en-us").replace(" ", "") == phonemes.replace(" ", "")
