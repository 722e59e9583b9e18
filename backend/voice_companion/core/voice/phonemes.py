"""A timeline from timed IPA phonemes."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from voice_companion.core.speech import Mouth, Shape, Timeline, Word
from voice_companion.core.voice.timeline import settled

_STRESS = "ˈˌ"
_PAUSES = "^$,.;:!?"
_CONSONANT: tuple[Shape, float] = ("ih", 0.2)
_GROUPS: list[tuple[str, Shape, float]] = [
    (_PAUSES, "rest", 0.0),
    ("mbp", "mm", 0.0),
    ("fv", "mm", 0.1),
    ("aɑæ", "aa", 1.0),
    ("ʌɐ", "aa", 0.7),
    ("əɚɜɤ", "aa", 0.45),
    ("eɛ", "ee", 0.6),
    ("iɪɨᵻj", "ih", 0.4),
    ("oɔɒœø", "oh", 0.75),
    ("uʊʉɯyʏ", "ou", 0.4),
    ("wɥɹɻʃʒ", "ou", 0.2),
]
_SHAPES = {symbol: (shape, opening) for group, shape, opening in _GROUPS for symbol in group}


def from_phonemes(
    phonemes: Sequence[str], lengths_ms: Sequence[float], words: Sequence[tuple[str, str]]
) -> Timeline:
    """`words` pairs each caption with its phonemes when it is said alone.

    In a sentence, words run together and numbers become several words, so the two spellings are
    matched sound by sound. A caption with no sound in common is left out.
    """
    edges = [round(edge) for edge in accumulate(lengths_ms, initial=0.0)]
    sounds: list[str] = []
    times: list[list[int]] = []
    mouth: list[Mouth] = []
    start, pausing = 0, False
    for phoneme, end in zip(phonemes, edges[1:], strict=True):
        symbol = phoneme[0]
        if symbol in _STRESS or (symbol == " " and not pausing):
            continue  # Its time belongs to the sound that follows.
        if symbol in _PAUSES or _is_sound(symbol):
            pausing = symbol in _PAUSES
            mouth.append(Mouth(start, *_SHAPES.get(symbol, _CONSONANT)))
        if _is_sound(symbol):
            sounds.append(symbol)
            times.append([start, end])
        elif times and not pausing:
            times[-1][1] = end
        start = end
    timed = [
        Word(words[number][0], times[first][0], times[last][1])
        for number, (first, last) in _owners(sounds, [alone for _, alone in words]).items()
    ]
    return Timeline(edges[-1], tuple(timed), settled(mouth, edges[-1]))


def _is_sound(symbol: str) -> bool:
    return symbol.isalpha() and not "\u02b0" <= symbol <= "\u02ff"


def _owners(sounds: list[str], alone: list[str]) -> dict[int, tuple[int, int]]:
    """For each word's number, the first and last of the sentence's sounds that are its own."""
    pairs = [(s, number) for number, word in enumerate(alone) for s in word if _is_sound(s)]
    matcher = SequenceMatcher(None, sounds, [sound for sound, _ in pairs], autojunk=False)
    owned: dict[int, tuple[int, int]] = {}
    for _, low, high, other_low, other_high in matcher.get_opcodes():
        for at in range(low, high if other_high > other_low else low):
            _, number = pairs[other_low + (at - low) * (other_high - other_low) // (high - low)]
            owned[number] = (owned.get(number, (at, at))[0], at)
    return owned
