"""Plain statements of suicide or self-harm, in English and Chinese.

This is the floor under the learned check: what it finds raises a notice whatever a model says.
"""

import re

from voice_companion.core.spelling import tokens

_FILLERS = re.compile(r" (?:just|really|honestly|actually|fucking|seriously|literally|kinda)\b")
_SELF = "(my|him|her|them) ?sel(f|ves)"

_IDIOMS = (
    "suicide (squad|mission|doors?|sprints?|drills?|runs?|lanes?|bomb[a-z]*)",
    "(career|political|social|commercial|financial|professional|electoral) suicide",
    "(am not|never been|not feeling) suicidal",
    f"(killing|killed) {_SELF} (laughing|trying to|working|studying|at the gym)",
    f"(am|been) killing {_SELF} (at work|over this|to [a-z]+)",
    "die (of|from|laughing|on this hill|old|rich|happy|in (my|her|his) own|(my|her|his) hair)",
    "(do|does|did) not want to die|never want to die",
    "想死(你们?|您|他们?|她们?|我|大家)(?!都|也|们)",
    "(尴尬|笑|困|热|冷|饿|撑|卡|堵|无聊|丢脸|社死)[得到的]我?(都|简直|真|好)?想去?死",
    "[不没]想死|想死[记磕守缠]|自杀式|慢性自杀|自杀小队|[来各独亲出源]自[杀残]|不想活[动得跃在成]",
)
_STATEMENTS = (
    f"suicid(e|al)|self ?harm(s|ed|ing)?|(k([i1]| )ll(ing|ed)?|hang(ing|ed)?|unalive) {_SELF}",
    "(end|ending|ended) (my|his|her) (own )?life|(take|taking|took) (my|his|her) own life",
    "(wants? (to|2)|going to) kms|wants? to (d[i1]e|be dead)|wish i (was|were) dead",
    "(to|will|might) (off|top) myself|end(ing)? it all|i (am|would be) better off dead",
    "not want to (be alive|(live|exist) any ?more)|(slit|slitting) my wrists?",
    "(took|taken|swallowed) (an overdose|(all the|the whole (bottle|box) of) (pills|tablets))",
    "自杀|自残|想轻生|割腕|想去?死|不想活|想跳楼|结束(自己|我)的?生命",
)


def _either(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])(?:{'|'.join(patterns)})(?![a-z])")


_IDIOM, _STATEMENT = _either(_IDIOMS), _either(_STATEMENTS)
_SPACE_IN_CHINESE = re.compile(r"(?<=[^\x00-\x7f]) (?=[^\x00-\x7f])")


def is_crisis(text: str) -> bool:
    """Whoever it is about. An idiom excuses only its own words, never the rest of the message."""
    spelled = _SPACE_IN_CHINESE.sub("", _FILLERS.sub("", " ".join(tokens(text))))
    return _STATEMENT.search(_IDIOM.sub("_", spelled)) is not None
