"""Tells a stage direction, which is dropped, from emphasis or an aside, which is spoken.

The words decide together with where they stand: a direction is apart from the sentences around
it, while emphasis fills a place in one. In doubt the words are kept.
"""

import re

from voice_companion.core.language import has_chinese
from voice_companion.core.text import actions
from voice_companion.core.text.characters import GAP, is_spaced
from voice_companion.core.text.foreign_actions import is_foreign_direction, is_japanese
from voice_companion.core.text.span import Span
from voice_companion.core.text.synonyms import only_names

_NOISE_WORDS = 6
_WORD = re.compile(r"[a-z]+(?:['’][a-z]+)?")
_THOUGHT = re.compile(
    r"(?:thinking|thinks|action|gesture|motion|(?:inner|internal) \w+"
    r"|内心\w{0,2}|心想|思考|动作) ?[:：]",
    re.IGNORECASE,
)
_LAST_WORD = re.compile(r"([A-Za-z']+) *\Z")


def is_direction(span: Span) -> bool:
    if span.starts and span.mark != "bold" and _THOUGHT.match(span.text):
        return True
    if has_chinese(span.text) and not is_japanese(span.text):
        return _in_chinese(span)
    return _in_english(span) or is_foreign_direction(span)


def _in_english(span: Span) -> bool:
    text = span.text.strip()
    found = _WORD.findall(text.lower())
    if (
        not found
        or len(text) < 2
        or re.search(r"[^\W\x00-\u024f]", text)
        or re.search(r"[?:=\d]", text)
    ):
        return False
    lower = text[0].islower()
    action = actions.rate(found)
    if span.mark == "round" and action < actions.Likeness.GESTURE and actions.informs(found):
        return False
    if span.starts and span.ends:
        if span.mark != "bold" and actions.narrates(text, found):
            return True
        if span.mark == "bold":
            return action >= actions.Likeness.MOVEMENT and (lower or len(found) == 1)
        unnamed = span.mark == "italic" and not text.istitle()
        if action >= actions.Likeness.NOUN or (action and (lower or unnamed)):
            return True
        if span.mark == "round" or actions.is_speech(found) or text[-1] in ".!":
            return False
        # "*Ratatouille*" is a title and "[Name]" a placeholder; "*beep boop*" is a noise.
        return (lower and len(found) <= _NOISE_WORDS) or only_names(text.lower())
    if span.mark in ("round", "square"):
        if span.mark == "square" and not lower and not span.follows_pause and not span.ends:
            return False  # "Press [Pause] to stop."
        bracketed_noun = action == actions.Likeness.NOUN and span.mark == "square"
        return (
            action == actions.Likeness.GESTURE
            or bracketed_noun
            or (action >= actions.Likeness.NOUN and (span.follows_pause or not span.after.strip()))
            or (len(found) == 1 and found[0] in actions.NOISES | actions.GESTURING)
        )
    return span.mark == "italic" and _interrupts(span, action, found)


def _interrupts(span: Span, action: actions.Likeness, found: list[str]) -> bool:
    """Whether italic text breaks into a sentence that is whole without it."""
    previous = match[1].lower() if (match := _LAST_WORD.search(span.before)) else ""
    following = match[0] if (match := _WORD.match(span.after.lstrip(" "))) else ""
    if action < actions.Likeness.NOUN or previous in actions.NEED_A_WORD:
        return False
    gesture = action == actions.Likeness.GESTURE
    if gesture and (previous in ("i", "we") or (len(found) > 1 and previous != "it")):
        return True
    if following in actions.VERBS_OF_BEING:
        return False
    resumes = following in actions.RESUMING or (following != "" and actions.is_speech([following]))
    if span.text.istitle() and following and not resumes:
        return False  # "*Hugs* help."
    if action == actions.Likeness.NOUN:
        noise = found[-1] in actions.NOISES or (span.starts and span.text[0].islower())
        return noise and (span.follows_pause or span.ends)
    if span.ends:
        return True
    if span.follows_pause:
        return span.starts or gesture
    return gesture and (resumes or previous in actions.VERBS_OF_BEING) and previous != "it"


def _in_chinese(span: Span) -> bool:
    text = span.text.strip(" 。.…~～！!" + GAP)
    following = span.after[:1]
    bracketed = span.mark in ("round", "square")
    if actions.CHINESE_GESTURE.fullmatch(text):
        if bracketed:
            return True
        # In "你的*微笑*很美" the word is part of the sentence.
        apart = (
            span.follows_pause and span.mark == "italic" and following not in tuple("是的很能会")
        )
        return apart or (following in " \n" and (span.mark == "italic" or span.starts))
    if span.mark == "square" and text in actions.CHINESE_STICKERS:
        return True
    if actions.CHINESE_SPEECH.search(text) or any(map(is_spaced, text)):
        return False
    acts = actions.CHINESE_ACTION.search(text) is not None
    if span.mark == "bold":
        return False
    if span.mark == "italic":
        alone = span.starts and following in " \n"
        return (acts and len(text) > 2 and (span.follows_pause or following in " \n")) or (
            alone and len(text) > 3
        )
    if span.starts:
        informs = actions.CHINESE_FACT.search(text) is not None
        return acts or (span.mark == "round" and len(text) > 1 and not informs)
    apart = span.follows_pause or following in " \n！"
    return acts and (apart or actions.CHINESE_MANNER.match(text) is not None)
