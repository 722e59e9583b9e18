"""Recognises reasoning that has no opening tag, by how it begins.

A wrong yes only delays the reply until it is whole, while a wrong no speaks the reasoning aloud.
"""

import re

_FILLER = r"(?:(?:okay|ok|alright|hmm+|so|first|well|right|wait|now)\W+)"
_PLAINLY = re.compile(
    r"\b(?:the user(?! (?:manual|guide|interface|name))|user (?:is|says|said|asks|wants))\b"
    r"|^\W*(?:thinking|thoughts?|reasoning|思考)(?: process|过程)? ?[:：]|用户(?:说|在|想|问)",
    re.IGNORECASE,
)
_PLANNING = re.compile(
    r"\b(?:system prompt|emotion tag|this person)\b|^(?-i:analysis )"
    rf"|^\W*{_FILLER}*(?:let me (?:think|see|figure)|let['’]s (?:see|think)"
    r"|(?:(?:i|we) )?(?:need to|should|must) (?:respond|reply|answer|output|produce|figure|keep|be"
    r"|comfort|offer|acknowledge|pick|choose|start)\b)"
    r"|用户|对方|^\W*(?:[嗯好的首先]+\W+)?我(?:需要|应该|得)(?:先|用|以|回)",
    re.IGNORECASE,
)
_ABOUT_SOMEONE = re.compile(
    rf"^\W*(?:{_FILLER}*(?:they|she|he|user|the (?:question|person|message))\b"
    r"|(?:okay|alright), so\b|(?:[嗯好的]+\W+)?[他她])",
    re.IGNORECASE,
)
_TO_THE_LISTENER = re.compile(r"\byour?\b|[你您]", re.IGNORECASE)


def is_plainly_reasoning(opening: str) -> bool:
    """Whether the words are so surely a plan that a tag on a later line begins the real reply."""
    return _PLAINLY.search(opening) is not None


def sounds_like_reasoning(opening: str) -> bool:
    """Whether a reply's first words plan an answer, rather than give one."""
    if _PLAINLY.search(opening) or _PLANNING.search(opening):
        return True
    return bool(_ABOUT_SOMEONE.match(opening)) and not _TO_THE_LISTENER.search(opening)
