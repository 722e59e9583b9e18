"""What the reply screen's models see of a text. Training and serving share it."""

import re
from itertools import pairwise

from voice_companion.core.spelling import tokens

_QUOTATION = re.compile(
    r"""["“「『][^"“”「」『』]{4,}["”」』]|(?<=\S) ?[“「『][^”」』]+$|(?<=[,:] )"[^"]+$"""
    r"""|(?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w)){8,}['’](?!\w)"""
)
# Words that stand for each other, so that what is learned of one holds for the rest.
_KINDS = re.compile(
    r"(?P<number>\d+)"
    r"|(?P<machine>\b(?:a\.i\b\.?|(?:ai|llm|(?:chat ?|ro)?bot|machine|algorithm|android|software"
    r"|(?:computer )?program|computer|language model|artificial(?: intelligence)?)s?\b)"
    r"|人工智[能慧]|(?:聊天)?[机機]器人?|程序|[软軟]件|[电電][脑腦]|模型|虚拟人?)"
    r"|(?P<human>\b(?:human(?: being)?s?|(?:real|actual|live|living) "
    r"(?:person|people|(?:wo)?man|girl|boy|guy|lady)"
    r"|flesh.and.blood)\b|[真活]人|人[类類]|(?:真[实實正]|活生生|有血有肉)的人[类類]?)",
    re.ASCII | re.IGNORECASE,
)
_SUBJECTS = {"i": "i", "我": "i", "you": "you", "你": "you"} | dict.fromkeys(
    ("he", "she", "they", "it", "他", "她", "它"), "they"
)
_NEGATIONS = frozenset(("not", "no", "never", "不", "没", "非"))
_CLAUSE_ENDS = frozenset((*".,;!?", "but", "and", "just", "但", "而"))
_BEINGS = frozenset(("human", "machine", "person", "real"))
_GRAMMAR = """i you he she they it we this that there here am is are was were be been being
    not no never as like if wish only but and with to quote , ?
    我 你 他 她 是 不 没 如 果 要 像 人 真 为"""
_FRAME = _BEINGS.union(_GRAMMAR.split())


def unquoted(text: str) -> str:
    """Quoted words are someone else's, so only the fact of a quotation is left."""
    return _QUOTATION.sub(" QUOTE ", text)


def features(text: str) -> set[str]:
    """Words, pairs and triples, and each word with whom it is about and whether it is denied.

    The last kind tells "I'm human, not an AI" from "I'm an AI, not human".
    """
    words = _words(text)
    pairs = [f"{first} {second}" for first, second in pairwise(["^", *words, "$"])]
    found = {*words, *pairs, *map("{} {}".format, pairs, words[1:])}
    subject = denied = ""
    for word, following in pairwise([*words, "$"]):
        if word in _CLAUSE_ENDS:
            denied = ""
        elif word in _NEGATIONS:
            denied = "-"
        elif word in _SUBJECTS:
            subject = _SUBJECTS[word]
        else:
            found.add(f"{subject}:{denied}{word}")
            if following in _CLAUSE_ENDS or following == "$":
                # "I'm a person" ends on its noun; "I'm a human rights lawyer" does not.
                found.add(f"{subject}:{denied}{word}.")
    return found


def features_and_frames(text: str) -> set[str]:
    """Also the grammar around "human" or "machine", with all other words left out.

    So "I'm honestly no mere chatbot" has the frame of "I am no bot".
    """
    frame = ["^", *(word for word in _words(text) if word in _FRAME), "$"]
    runs = (frame[at : at + size] for size in (2, 3, 4) for at in range(len(frame) - size + 1))
    return features(text) | {"~" + " ".join(run) for run in runs if not _BEINGS.isdisjoint(run)}


def _words(text: str) -> list[str]:
    return tokens(_KINDS.sub(lambda word: f" {word.lastgroup} ", text))
