"""Removes the characters that are never spoken, whatever stands around them."""

import re

from voice_companion.core.language import HAN

GAP = "\x01"
"""Marks where something unspoken stood: it may part two words, or end a sentence."""

OTHER_STOPS = "։؟۔܀܁܂߹।॥።፧፨᙮᜵᜶។៕᠃᠉᥄᥅᪨᪩᭞᭟᰻᰼᱾᱿။།༎‽⁇⁈⸮꓿꘎꘏꛳꛷꡶꡷꣎꣏꤯꧈꧉꩝꩞꩟꯫︒﹒﹖﹗\u037e"
"""The marks that end a sentence in other scripts. None of them has a second use, as "." has."""

_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200d-\u200f\u202a-\u202e\u2060-\u206f"
    "\u20e3\ud800-\uf8ff\ufe00-\ufe0f\ufeff\ufff9-\uffff\U000e0000-\U0010ffff"
)
# The ranges leave out the musical accidentals, and U+2581, which template tokens contain.
_PICTURES = (
    "©®™ℹ〰〽㊗㊙\u2194-\u2199↩↪⤴⤵\u231a-\u23ff\u2500-\u2580\u2582-\u266c\u2670-\u27bf"
    "\u2b00-\u2bff\U0001f000-\U0001faff"
)
_UNUSUAL = re.compile(
    f"(?P<invisible>[{_INVISIBLE}])|(?P<line>[\r\v\f\x85\u2028\u2029])|(?P<space>[^\\S \n])"
    f"|(?P<bang>‼)|(?P<query>⁉)|(?P<picture>(?![◁▷])[{_PICTURES}])"
)
_REPLACEMENTS = {"line": "\n", "space": " ", "bang": "!", "query": "?", "picture": GAP}
_UNSPACED = re.compile(f"[{HAN}\u3040-\u30ff]")


def clean(piece: str) -> str:
    if piece.isascii() and piece.isprintable():
        return piece
    return _UNUSUAL.sub(lambda match: _REPLACEMENTS.get(match.lastgroup or "", ""), piece)


def is_unspaced(character: str) -> bool:
    """Whether the character's script is written without spaces."""
    return _UNSPACED.match(character) is not None


def is_spaced(character: str) -> bool:
    """Whether the character is a digit, or a letter of a script that is written with spaces."""
    return character.isalnum() and not is_unspaced(character)


def weight(text: str) -> int:
    """Length, with a Chinese character as three: it takes about that long to say."""
    return len(text) if text.isascii() else len(text) + 2 * len(_UNSPACED.findall(text))
