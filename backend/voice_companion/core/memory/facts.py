"""Rules about facts: which sentences state one, whether words support one, and what it is about."""

import re
import zlib
from dataclasses import dataclass

from voice_companion.core.memory import words
from voice_companion.core.memory.pieces import RELATIVE, pieces

MAX_FACT_CHARS = 300

_I = (
    r"\b(?:i|we|user)(?:['’](?:m|ve|re)| am| is| are| have| has)?"
    r"(?: (?:now|just|also|still|currently|recently|actually|really))?"
)
_MY = r"\b(?:my|our|user['’]s)"
_NOT = r"(?: (?:do not|don['’]t|does not|doesn['’]t|no longer|not))?"
_ME = "(?:我们?|用户)(?:现在|目前|已经|最近|刚|其实|今年|也|还|一直){0,2}"
_PLACE = r" (?!(?:an?|my|our|this|that|fear|hope|peace|constant)\b|the (?-i:[a-z]))"
_FIRM = r" (?!(?:night|home|weekends|times|hours|free|work|least|the moment)\b|\d)"
_JOBS = (
    "teacher|nurse|doctor|student|engineer|developer|programmer|designer|lawyer|chef|driver|"
    "writer|artist|manager|accountant|scientist|dentist|pilot|farmer|musician"
)
# What a person has only one of. The group, if any, tells one such thing from another.
_SLOTS = [
    (slot, re.compile(pattern, re.IGNORECASE))
    for slot, pattern in (
        (
            "name",
            rf"{_MY} name(?: is|['’]s)\b|\bcall me (?-i:[A-Z])"
            r"|\bI(?:['’]m| am) (?-i:[A-Z][a-z]+)\W*$"
            rf"|{_ME}的?(?:名字[是叫]|叫(?![了你他她]))",
        ),
        ("home", rf"{_I} (?:lives? in|living in|moved to|relocated to|based in){_PLACE}"),
        ("home", rf"{_ME}(?:住在|家在|搬到|搬去|定居)"),
        ("origin", rf"{_I} (?:from|comes? from|grew up in)\b|{_ME}(?:来自|的?老家[在是])"),
        ("job", rf"{_I} (?:works?|working|started working) as\b|{_MY} job is\b(?= an? )"),
        (
            "job",
            rf"{_I} an? (?:\w+ )?(?:{_JOBS})\b"
            rf"|{_ME}(?:是一?[名个位]?|(?:在\w{{1,12}})?当)\w{{0,4}}(?:师|医生|护士|学生|员)",
        ),
        (
            "employer",
            rf"{_I} (?:works?|working|started working) (?:at|for){_FIRM}"
            rf"|{_ME}在\w{{1,12}}(?:工作|上班)",
        ),
        (
            "age",
            rf"{_I} (?:\d+|[\w-]+) years old|{_I} turned \d+\b|{_ME}[\d一二三四五六七八九十]+岁",
        ),
        ("birthday", rf"{_MY} birthday is\b|{_ME}的?生日[是在]"),
        (
            "favourite",
            rf"{_MY} favou?rite (\w+(?: \w+)?) (?:is|are)\b|{_ME}最(?:喜欢|爱)\w?的(\w{{1,4}}?)是",
        ),
        ("name of", rf"{_MY} (\w+)(?:['’]s name is| is (?:now )?(?:called|named))\b"),
        ("name of", rf"{_ME}家?的?(\w{{1,3}}?)(?:的名字[是叫]|现在叫|名叫|叫)"),
    )
]
_SLOT_BITS = {"name": 0, "home": 1, "origin": 2, "job": 3, "employer": 3, "age": 4, "birthday": 5}
NAME_SLOT, HOME_SLOT, WORK_SLOT = (1 << _SLOT_BITS[slot] for slot in ("name", "home", "job"))
# One may have several of these.
_MANY = re.compile(
    r"friend|son|daughter|brother|sister|cousin|colleague|朋友|同事|同学|[哥姐弟妹儿]"
)
_ILLNESS = (
    r"(?:diabetes|asthma|cancer|epilepsy|depression|anxiety|dementia|autism|adhd|ptsd|ocd|hiv"
    r"|migraines|disease|disorder|syndrome|\w{2,20}(?:itis|osis|emia))\b"
)
_LASTING = re.compile(
    rf"{_I}{_NOT} (?:likes?|loves?|hates?|prefer|enjoy|dislike|can['’]?t stand|eat|drink|play|speak"
    r"|study|studying|learning|own|adopted|allergic|afraid of|scared of|married|divorced|pregnant"
    r"|(?:a )?veg(?:etari)?an|diabetic|retired|single|smoke|quit|live|work|collect"
    r"|in love with|engaged to|dating|training for)\b"
    r"(?! (?:it|that|this|you|your|how|the way|what|when|to (?:hear|know))\b)"
    rf"|\b(?:i|we){_NOT}(?: have|['’]ve got) (?:an?|two|three|four|\d+) "
    r"(?!question|feeling|idea|lot)"
    rf"|\bI(?:['’]m| am) (?-i:[A-Z][a-z])|{_MY} (?:[\w'’]+ ){{1,3}}is (?-i:[A-Z\d])"
    rf"|{_MY} \w+(?: \w+)? (?:is (?:called|named|an?|allergic)|works|lives|died|passed away)\b"
    rf"|(?:{_I}|{_MY} \w+)(?: (?:was|were|is|has|got|been|just|recently)){{0,3}}"
    r" (?:diagnosed with|suffers? from|tested positive for)\b"
    rf"|(?:\bi|{_MY} \w+)(?: have| has|(?:['’]ve| has) got) (?:(?!no\b)[\w'’]+ ){{0,2}}{_ILLNESS}"
    rf"|{RELATIVE}(?:的名字[是叫]|名?叫(?![了我你他她]))"
    rf"|(?:{_ME}|{RELATIVE}|我的\w{{1,3}})(?:对\w{{1,6}}过敏|[离订]婚了|怀孕了|爱上了(?!你)"
    r"|(?:[去今前]年|上个?[周月])?(?:被?(?:诊断|确诊|查出)|患有|(?:得了|患了|有)(?!点)\w{1,5}[病症癌炎]))"
    # In "it makes me afraid", the fact is whatever "it" is.
    rf"|(?<![让使令]){_ME}(?:不|不再|很|最|特别|非常)?"
    r"(?:喜欢|爱|讨厌|害怕|养了|有[一两三]|在学|吃素|结婚)(?![你这那])",
    re.IGNORECASE,
)
_UNSURE = re.compile(
    r"\b(?:if|wish(?! me)|pretend|imagine|suppose|maybe|might|would"
    r"|kidding|joking|dreamt|dreamed)\b"
    r"|如果|要是|假如|假装|也许|可能|梦见|开玩笑",
    re.IGNORECASE,
)
_PASSING = re.compile(
    r"\b(?:today|tonight|yesterday|tomorrow|right now|this (?:morning|afternoon|evening)|just want"
    r"|next (?:week|month)|feel(?:ing)?|tired|sleepy|hungry|bored|nervous|annoyed|excited|upset"
    r"|stressed|sad|happy|glad|angry|sorry|fine|okay|think|guess|hope)\b"
    r"|今[天晚]|昨[天晚]|明天|下周|觉得|累|困了|饿|无聊|紧张|开心|难过|生气",
    re.IGNORECASE,
)
_FORMER = re.compile(r"\b(?:used to|back then|years ago)\b|以前|曾经|小时候", re.IGNORECASE)
_PERSONAL = re.compile(r"\b(?:i|im|my|me|we|our)\b|我", re.IGNORECASE)
_SPEAKER = re.compile(r"\b(?:i|my|me|we|our|user)\b|我|用户", re.IGNORECASE)
_KIN = "[妈爸哥姐弟妹儿女老朋同爷奶]"
_SELF = re.compile(rf"\b(?:i|me|we|you|user)\b|[我你](?!们?的?{_KIN})", re.IGNORECASE)
_OWNED = re.compile(r"\b(?:my|our|your) (\w+)", re.IGNORECASE)
_OTHERS = re.compile(
    rf"\b(?:my|our|your|his|her|their|s?he|they)\b|['’]s |[他她]|{_KIN}", re.IGNORECASE
)
_THIRD_PERSON = re.compile(
    rf"(?:my|his|her|their) \w+|(?:s?he|they)\b|[他她]|我?的?{_KIN}", re.IGNORECASE
)
_FOND = re.compile(r"\b(?:like|love|enjoy)s?\b|喜欢|爱", re.IGNORECASE)
_PAST = re.compile(r"\b(?:was|were|had)\b", re.IGNORECASE)
_USER = frozenset(words.terms("user 用户"))
_DISLIKE = re.compile(r"\b(?:hates?|dislikes?|quit|stopped|gave up)\b|讨厌|戒", re.IGNORECASE)
_WORDING = frozenset(
    words.terms(
        "user name named called currently now like love enjoy own 用户 名字 叫 现在 有 喜欢"
    )
)
ATTITUDE = _WORDING | frozenset(
    words.terms("hate dislike stand anymore longer quit stopped actually still 讨厌 再 爱 戒")
)


def clauses(text: str) -> list[str]:
    """What the text states as true, in parts that can each be one fact."""
    sure = (sentence for sentence in words.statements(text) if not _UNSURE.search(sentence))
    return [part for sentence in sure for part in pieces(sentence)]


def is_personal(text: str) -> bool:
    return any(_PERSONAL.search(part) and words.terms(part) for part in clauses(text))


def stated(text: str) -> list[str]:
    """The facts that rules can find, in the user's own words."""
    short = (part for part in dict.fromkeys(clauses(text)) if len(part) <= MAX_FACT_CHARS)
    return [p for p in short if (_slots(p) or _LASTING.search(p)) and words.terms(p)]


def is_lasting(text: str) -> bool:
    """A small model also takes moods and the day's news for facts."""
    return bool(stated(text)) or not (_PASSING.search(text) or len(words.terms(text)) < 2)


def support(claim: str, said: str, asked: str = "", *, strict: bool) -> float:
    """How much of a claim the user's words bear out, or 0 if they don't.

    `asked` is the companion's question. It may supply the subject, as in "your dog's name?", but
    no name or number, and nothing at all unless the user's own words supply some.
    """
    parts = clauses(said)
    wanted = {term for term in words.terms(claim) if words.is_solid(term) or len(term) == 1}
    wanted -= _WORDING
    own = set(words.terms(" ".join(parts)))
    if not wanted & own or words.is_question(claim) or not words.names(claim) - _WORDING <= own:
        return 0
    closest = max(parts, key=lambda part: len(wanted.intersection(words.terms(part))))
    if _against(claim) != _against(closest):
        return 0
    if strict:
        # A small model also joins words from different sentences into something nobody said.
        own = set(words.terms(next(s for s in words.sentences(said) if closest in clauses(s))))
        if _slots(claim) and _slots(closest) and not _slots(claim) & _slots(closest):
            return 0
    if _FORMER.search(closest) and not _FORMER.search(claim):
        return 0
    questions = " ".join(filter(words.is_question, words.sentences(asked)))
    share = len(wanted & (own | set(words.terms(questions)))) / len(wanted)
    return share if share >= (1 if strict else 0.6) else 0


def apart(claim: str, said: str) -> list[str]:
    """A claim that joins several of the user's statements, as those, so each can be forgotten."""
    wanted = subject(claim)
    parts = [part for part in clauses(said) if len(own := subject(part)) > 1 and own < wanted]
    is_joined = len(parts) > 1 and wanted == set().union(*map(subject, parts))
    return parts if is_joined else [claim]


def pointed_at(claim: str, said: str) -> str | None:
    """The user's own lasting statement that a garbled claim was evidently made from."""
    wanted = set(filter(words.is_solid, subject(claim)))
    shared = {part: len(wanted.intersection(words.terms(part))) for part in clauses(said)}
    best = max(shared, key=shared.__getitem__, default="")
    is_fact = len(best) <= MAX_FACT_CHARS and _PERSONAL.search(best) and is_lasting(best)
    return best if is_fact and shared[best] >= 3 else None


@dataclass(frozen=True, slots=True)
class Gist:
    """Two facts that have the same one say the same thing."""

    subject: frozenset[str]
    against: bool
    fond: bool
    past: bool

    @classmethod
    def of(cls, text: str) -> "Gist":
        fond, past = bool(_FOND.search(text)), bool(_PAST.search(text))
        return cls(frozenset(subject(text)), _against(text), fond, past)


def slot_bits(text: str) -> int:
    bits = 0
    for slot in (slot for part in clauses(text) if _SPEAKER.search(part) for slot in _slots(part)):
        bits |= 1 << _SLOT_BITS.get(slot, 6 + zlib.crc32(slot.encode()) % 56)
    return bits


def given_names(fact: str) -> list[str]:
    """The names, as they are spelled, of a fact that says what someone is called."""
    for slot, pattern in _SLOTS:
        if slot.startswith("name") and (match := pattern.search(fact)):
            rest = re.match(r"\W*(\w{1,20})", fact[match.end() :])
            return words.spelled_names(fact) or ([rest[1]] if rest else [])
    return []


def says(text: str, fact: str) -> bool:
    """Whether `text` has all that `fact` says, and of the same person."""
    wanted = subject(fact)
    if not wanted or not wanted <= (own := set(words.terms(text))):
        return False
    owned = set(words.terms(" ".join(_OWNED.findall(text))))
    is_selfs = bool(_SELF.search(text) or owned & wanted)
    if len(wanted) > 1:
        return is_selfs or bool(_OTHERS.search(fact)) or not _OTHERS.search(text)
    # One word is in many sentences that say something else.
    is_whole = set(words.terms(fact)) - _USER <= own
    return wanted == subject(text) or (is_selfs and is_whole)


def is_about_another(text: str, fact: str) -> bool:
    """Whether `text` opens with someone whom `fact` does not name."""
    opening = _THIRD_PERSON.match(text)
    return opening is not None and opening[0].casefold() not in fact.casefold()


def bears_out(text: str, fact: str) -> bool:
    """Whether the user, in `text`, states the fact as true."""
    return any(says(part, fact) for part in clauses(text)) and bool(
        support(fact, text, strict=True)
    )


def subject(text: str) -> set[str]:
    """What a fact is about, without the words that only frame it."""
    terms = words.terms(text)
    return {term for term in terms if len(term) == 1 or not words.is_unspaced(term)} - ATTITUDE


def _against(text: str) -> bool:
    return words.is_negative(text) != bool(_DISLIKE.search(text))


def _slots(text: str) -> set[str]:
    found = set()
    for slot, pattern in _SLOTS:
        if match := pattern.search(text):
            which = "".join(filter(None, match.groups()))
            if not _MANY.search(which.lower()) and (which or not pattern.groups):
                found.add(" ".join([slot, *words.terms(which)]))
    return found
