"""What a transcript's words say about whose turn it is."""

import re
from difflib import SequenceMatcher

from voice_companion.core.language import HAN, has_chinese

SHORTEST_WAIT_MS = 448
SENTENCE_WAIT_MS = 800
UNMARKED_WAIT_MS = 896
UNFINISHED_WAIT_MS = 1696

_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+(?:'[^\W_{HAN}]+)?")
# Recognisers describe sounds in brackets, stars or notes, and may stop before closing them.
_SOUND = re.compile(r"[(\[（【][^)\]）】]*[)\]）】]?|\*[^*]+\*|[♪♫][^♪♫]*[♪♫]*|>>")
# What Whisper writes for a sneeze, and the subtitle credits that it learnt to write for silence.
_PHANTOM = re.compile(
    r"you|(?i:(?:a[ht]?[- ,]*)?choo+|ahem|(?:coughs?\W*)+|thank(?:s| you) for watching)\W*"
    r"|(?i:.*amara\.org.*|subtitles by .*)|.*(?:请不吝点赞|字幕由).*|[谢感]谢(?:大家)?[观收]看\W*"
)
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_NARROW_MARK = re.compile(rf"(?<=[{HAN}])([,?!]) ?")
_CLOSERS = "\"'”’」』 "

_FILLER = r"u+[hm]+|e+r+m*|h*m+|a+h+"
_NEVER_LAST = re.compile(
    rf"{_FILLER}|and|but|or|because|cause|if|unless|although|whether|than|the|an|my|your|our|their"
    r"|i|i'm|i've|i'll|i'd|it's|that's|there's|we're|they're|you're|he's|she's|very"
)
_SELDOM_LAST = re.compile(
    r"a|so|to|of|for|with|from|at|about|into|as|like|well|when|while|since|until|which|is|was|are"
    r"|were|we|they|he|she|just|maybe|actually|also|gonna|wanna"
)
_COMPLETE = re.compile(
    r"\b(?:(?:think|hope|guess|suppose|believe|said) so|(?:as|very|really|quite|went|doing) well"
    r"|(?:love|like) to|(?:so|neither) (?:do|am|did) i|(?:yes|yeah|sure) \w+ (?:is|was|are|were)"
    r"|(?:than|as|who|what|where|how|there|here) (?:i|you|he|she|it|we|they) (?:is|was|are|were))$"
)
_KEEPS_THE_FLOOR = re.compile(
    r"\b(?:let me (?:think|see)|let's see|you know|i mean|i think|the thing is)$"
    r"|^(?:(?:oh|no|wait) )*(?:wait|hold on|hang on)$"
    r"|(?:等 等|等 一 下|想 想|想 一 下|怎 么 说 呢)$"
)
_OPEN_CHINESE = re.compile(
    r"(?:然后|但是|可是|不过|因为|所以|而且|并且|或者|还是|还有|如果|要是|虽然|就是|比如说?|那个|这个"
    r"|其实|我想|我觉得|的话|以及|(?<![暖温平柔缓])和|跟|把|被|嗯|呃|额)$"
)
_BACKCHANNEL = re.compile(
    r"(?:(?:[mh]*m[mh]*|u+[hm]+|[mu]+h+u+[hm]*|hu+[hm]|a+h+a*|o+h+|o{2,}|e+[hr]m*|a+w+|a?hem|(?:h[ae])+h?"
    r"|yeah?|ya|yah|yes|yep|yup|ok|okay|k|right|alright|all right|sure|wow|whoa|cool|nice|true"
    r"|i see|got it|gotcha|exactly|totally|indeed|go on|that's right|that's true|of course"
    r"|[嗯恩唔哼哦噢喔啊呀哈呵嘿哇呃额对對是好行的咳]|没 错|明 白(?: 了)?|这 样) )+"
)


def spoken(text: str) -> str:
    """A recogniser's text without its notes on other sounds; empty if no word is left."""
    text = " ".join(_SOUND.sub(" ", _NOT_TEXT.sub("", text)).split()).lstrip("- ")
    text = _NARROW_MARK.sub(lambda found: "，？！"[",?!".index(found[1])], text)
    return text if _WORD.search(text) and not _PHANTOM.fullmatch(text) else ""


def words(text: str) -> list[str]:
    """Lower-case words; each Chinese character is one."""
    return _WORD.findall(text.lower().replace("’", "'"))


def length(text: str) -> float:
    """In words; a Chinese word has about two characters."""
    return sum(0.5 if has_chinese(word) else 1 for word in words(text))


def asks(text: str) -> bool:
    return text.rstrip(_CLOSERS).endswith(("?", "？", "吗", "吗。", "呢", "呢。"))


def wait_ms(text: str) -> int:
    """How much silence after `text` ends the turn."""
    text, said = text.rstrip(_CLOSERS), words(text)
    if not said:
        return SENTENCE_WAIT_MS
    if text.endswith((",", "，", "、", "...", "…", "-", "—", ":", "：", ";", "；")):
        return UNFINISHED_WAIT_MS
    if _KEEPS_THE_FLOOR.search(" ".join(said)) and not text.endswith("?"):
        return UNFINISHED_WAIT_MS
    # Whisper closes most fragments with a full stop, so the last word counts for more.
    if not _COMPLETE.search(" ".join(said[-3:])):
        if _NEVER_LAST.fullmatch(said[-1]):
            return UNFINISHED_WAIT_MS
        if not asks(text) and (
            _SELDOM_LAST.fullmatch(said[-1]) or _OPEN_CHINESE.search("".join(said[-3:]))
        ):
            return UNFINISHED_WAIT_MS
    if asks(text):
        return SHORTEST_WAIT_MS
    return SENTENCE_WAIT_MS if text.endswith((".", "!", "。", "！")) else UNMARKED_WAIT_MS


def is_backchannel(text: str) -> bool:
    """Whether it only shows that someone is listening."""
    said = words(text)
    return len(said) <= 8 and _BACKCHANNEL.fullmatch(" ".join([*said, ""])) is not None


def share_quoted(text: str, reply: str) -> float:
    """How much of `text`, from 0 to 1, is one stretch of `reply`, allowing for misheard words."""
    heard, said = words(text), words(reply)
    matcher = SequenceMatcher(b=heard, autojunk=False)
    best = 0
    for start in range(len(said)):
        if said[start] in heard:
            matcher.set_seq1(said[start : start + len(heard) + 2])
            runs = matcher.get_matching_blocks()
            best = max(best, sum(len("".join(heard[at : at + size])) for _, at, size in runs))
    return best / max(1, len("".join(heard)))
