"""The vocabulary of stage directions, in English and Chinese."""

import re
from enum import IntEnum

from voice_companion.core.text.scanner import words


class Likeness(IntEnum):
    """How surely words describe what the speaker does."""

    NONE = 0
    SHAPE = 1
    """An unknown verb in the right form: "juggles oranges"."""
    NOUN = 2
    """A gesture or manner named: "warm smile", "softly"."""
    MOVEMENT = 3
    """A common verb that also has other uses: "takes a seat"."""
    GESTURE = 4
    """Hardly anything else: "giggles", "tilts head"."""


def _third_person(verb: str) -> str:
    if re.search("[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")


def _participles(verb: str) -> set[str]:
    return {verb.removesuffix("e") + "ing", verb + verb[-1] + "ing"}


NOISES = words(
    "sigh gasp cough sniff sniffle sob yawn giggle chuckle laugh laughter gulp groan grin wink "
    "shrug nod pause ahem facepalm snort applause smirk"
)
_GESTURES = NOISES | words(
    "smile beam blush hug wave whisper frown pout cry clap cheer hum murmur mutter mumble snicker "
    "squeal wince blink purr nuzzle cuddle snuggle exhale inhale ponder hesitate stammer shiver "
    "shudder scoff grimace sneeze whistle twirl fidget chortle whimper huff cackle gesture squint"
)
_MOVEMENTS = words(
    "look take give lean tilt raise lower shake scratch rub pat tap hold reach turn sit stand walk "
    "step jump bounce dance spin roll clear close open cross fold put place pull push pick set "
    "hand offer pour sip glance gaze stare point think listen speak say sing stretch squeeze wrap "
    "wipe bite cover adjust perk light brighten soften settle move throw grab lift touch stroke "
    "tuck bow breathe wag wiggle furrow narrow widen check flip snap poke nudge peek kiss curl "
    "try pretend start begin let tear burst trail consider send blow wait drop rest run pace"
)
_BODY = words(
    "head eyes eye eyebrow eyebrows brow brows hand hands arms arm shoulder shoulders chin throat "
    "lip lips cheek cheeks face tail ears hair fingers finger breath voice tone nose forehead "
    "closer forward glasses thumbs jaw"
)
_NOUNS = _GESTURES | words("breath silence beat voice tone five fives bump dance music tears kiss")
_QUALITIES = words(
    "a an in with another big deep long short brief soft warm gentle quiet little small nervous "
    "awkward happy sad virtual dramatic heavy slight low bright wide shy tight high fist light "
    "thoughtful knowing friendly excited cheerful playful calm soothing sympathetic reassuring "
    "hushed serious and of relief moment"
)
_MANNERS = words(
    "softly gently quietly warmly sadly happily excitedly nervously shyly cheerfully playfully "
    "thoughtfully sarcastically tenderly sheepishly brightly kindly dramatically"
)
_GESTURE_VERBS = frozenset(map(_third_person, _GESTURES))
_MOVEMENT_VERBS = frozenset(map(_third_person, _MOVEMENTS))
GESTURING = frozenset().union(*map(_participles, _GESTURES))
MOVING = frozenset().union(*map(_participles, _MOVEMENTS))

VERBS_OF_BEING = words("is are was were be can will may might would could should has have do does")
NEED_A_WORD = words(
    "a an the your my his her their our those these some many more no of for with in and or he "
    "she who always never just even still really only often actually big send sending to"
)
RESUMING = words("and but so because i you we it the a that anyway okay well")
_SPEECH = words(
    "i you we it that this these those there they yes no not never always please thanks thank so "
    "very really wow oh hello hi hey sorry congratulations congrats cheers oops perhaps sometimes "
    "unless as plus besides what how why who just do don't let's well good great amazing now the "
    "his hers yours ours its us less lots kudos sic finally absolutely exactly definitely"
)
_NOT_MOVEMENT = words("like about longer time place only best sense")
_STATING = words(
    "includes requires depends works means costs needs contains applies varies serves helps lasts "
    "makes seems comes goes uses sounds happens gets tastes saves"
)
_NOT_SEEN = words(
    "loves loved likes liked knows knew wants wanted needed deserves deserved cares cared misses "
    "missed feels felt had did thinks tries says speaks listens considers starts begins waits lets"
)
_SAYING = words("say says said ask asks asked reply replies replied add adds added answers calls")
_IRREGULAR = dict(
    pair.split(":")
    for pair in words("took:take gave:give held:hold sat:sit stood:stand shook:shake bit:bite")
)
_MEASURES = words(
    "minute minutes hour hours day days week weeks month months year years daily weekly every only "
    "usually percent miles noon midnight"
)
_AFTER_A_VERB = words(
    "a an the her his my your you their some at on in into onto to toward towards up down out off "
    "over around away back through with"
)


def informs(found: list[str]) -> bool:
    """Whether an aside states a fact, as "takes ten minutes" and "apples and pears" do."""
    if found[0] in _STATING or not _MEASURES.isdisjoint(found):
        return True
    if rate(found) != Likeness.SHAPE:
        return False
    return not any(word in _AFTER_A_VERB or word.endswith("ly") for word in found[1:3])


def narrates(text: str, found: list[str]) -> bool:
    """Whether someone is said to do something: "Mira smiles", "She pours the tea"."""
    subject, *rest = (word for word in [*found, ""] if not word.endswith("ly") or word == found[0])
    if not rest[0] or is_speech(found):
        return False
    action = rate(rest[:-1])
    if subject in ("she", "he"):
        return action >= Likeness.MOVEMENT
    return text[0].isupper() and action == Likeness.GESTURE


def _present(verb: str) -> str:
    """The form after "she", from any form of a listed verb."""
    stems = verb, _IRREGULAR.get(verb, ""), verb[:-1], verb[:-2], verb[:-3], verb[:-3] + "y"
    known = (s for s in stems[: 6 if verb.endswith("ed") else 2] if s in _GESTURES | _MOVEMENTS)
    return next(map(_third_person, known), verb)


def is_bodily(verb: str) -> bool:
    verb = _present(verb)
    return (verb in _GESTURE_VERBS or verb in _MOVEMENT_VERBS) and not states(verb)


def attributes(verb: str) -> bool:
    """Whether the verb tells who speaks, as "says" does."""
    return verb in _SAYING


def states(verb: str) -> bool:
    return verb in VERBS_OF_BEING or verb in _STATING or verb in _NOT_SEEN


def rate_deed(found: list[str], *, first_person: bool) -> Likeness:
    """Rates the words after a subject, in any tense. What cannot be seen done is no deed."""
    verb = _present(found[0])
    if states(verb):
        return Likeness.NONE
    likeness = rate([verb, *found[1:]])
    follows = not _AFTER_A_VERB.isdisjoint(found[1:2]) and found[1] not in ("you", "your")
    if likeness == Likeness.MOVEMENT and first_person:
        return likeness if follows and "my" in found[1:3] else Likeness.NONE
    if likeness == Likeness.MOVEMENT and verb == "looks" and not follows:
        return Likeness.NONE
    if likeness >= Likeness.NOUN:
        return likeness
    return Likeness.SHAPE if follows and verb.endswith(("s", "ed")) else Likeness.NONE


def is_speech(found: list[str]) -> bool:
    return found[0] in _SPEECH or re.split("['’]", found[0])[0] in _SPEECH


def rate(found: list[str]) -> Likeness:
    """Rates the lower-case words of a marked span."""
    if all(word in _MANNERS or word == "and" for word in found):
        return Likeness.NOUN
    if all(word in _QUALITIES or word in _NOUNS for word in found):
        named = [word for word in found if word in _NOUNS]
        if named and (len(found) > 1 or named[0] in _GESTURES or named[0] in ("silence", "beat")):
            return Likeness.NOUN if found != ["five"] else Likeness.NONE
    if len(found) > 1 and found[0] in ("i", "she", "he"):
        verb = _third_person(found[1]) if found[0] == "i" else found[1]
        bodily = verb in _MOVEMENT_VERBS and not _BODY.isdisjoint(found)
        return Likeness.NOUN if verb in _GESTURE_VERBS or bodily else Likeness.NONE
    if len(found) > 1 and (found[0].endswith("ly") or found[0] in ("her", "his", "big", "warm")):
        found = found[1:]
    verb, rest = found[0], found[1:]
    if not VERBS_OF_BEING.isdisjoint(rest[:2]):
        return Likeness.NONE
    bodily = any(word in _BODY or word in _MANNERS or word in _GESTURES for word in rest)
    if verb in _GESTURE_VERBS or (verb in _MOVEMENT_VERBS and bodily):
        return Likeness.GESTURE
    if verb in GESTURING or (verb in MOVING and (bodily or verb == "thinking")):
        return Likeness.NOUN
    if rest and rest[0] in _NOT_MOVEMENT and verb != "thinks":
        return Likeness.NONE
    if verb in _MOVEMENT_VERBS or (verb in _BODY and rest):
        return Likeness.MOVEMENT
    shaped = re.search("[^siu'’]s$", verb) and rest and not is_speech(found)
    return Likeness.SHAPE if shaped or (verb in MOVING and rest) else Likeness.NONE


_MANNER = (
    "轻轻|微微|悄悄|偷偷|默默|缓缓|慢慢|深深|用力|连连|忍不住|不禁|轻声|小声|低声|柔声|大声"
    "|[\u4e00-\u9fff]{2,4}[地着]"
)
_GESTURE = (
    "[微苦偷大坏傻轻浅憨干]?笑|笑[眯嘻]{2}|一笑|笑出声|叹[了一]{0,2}口?气|叹息|[轻长]叹|叹"
    "|[点摇歪挠低抬摸拍揉]{1,2}了?[点摇歪挠摸拍揉]?(?:你的)?(?:头|脑袋|肩膀?|手|背)"
    "|眨{1,2}了?眨?眼睛?|[挥招摊摆握]{1,2}了?[挥招摆]?手|耸了?耸?肩|皱了?皱?眉头?|捂[脸嘴]"
    "|[嘟撇抿]嘴|吐了?吐?舌头?|抱抱|拥抱|抱住你?|脸红|害羞|鼓掌|沉默|停顿|思考|沉思|想了想"
    "|哭泣?|大哭|流泪|哽咽|咳嗽?|打了?个?哈欠|伸了?个?懒腰|深呼吸|深吸一口气|扶额|比心|撒花|愣住"
    "|清了?清嗓子|[轻小低柔]声说?|[温柔开心认真兴奋惊讶]{2}地说?"
)
CHINESE_MANNER = re.compile(_MANNER)
# Each part is atomic, so that a long run of near misses cannot be tried in every division.
CHINESE_GESTURE = re.compile(
    f"(?:(?:{_MANNER})?(?:{_GESTURE})"
    "(?:了笑|一下|片刻|一会儿?|起来|[了着中说道状]){0,2}+[，、 ]?){1,3}"
)
CHINESE_ACTION = re.compile(
    f"{_GESTURE}|^(?:{_MANNER})|眼[睛神里中眶]|嘴角|语气|声音|目光|表情|尾巴|耳朵|[看望]着|[看望]向"
    "|递[给过上]|凑[近过到]|靠[近在]|坐[下到在]|站起|[转起]身|[伸抬举竖拿端托握拉]起|伸出|[握拉捂]住"
    "|露出|拍拍|摸摸|[蹦跳]起|抱[紧着]"
)
CHINESE_FACT = re.compile(
    "除外|左右|以[上下内]|之[前后内]|免费|可选|建议|最好|来源|大概|大约|通常|每[天周月年]"
    "|周[一二三四五六日末]"
    "|[上下]午|[明后]天|时间|地址"
    "|[一二两三四五六七八九十百千半几]个?(?:点(?![点头])|分钟|小时|天|元|公里|克|楼)"
)
CHINESE_STICKERS = words(
    "爱心 玫瑰 呲牙 可爱 坏笑 强 赞 太阳 月亮 庆祝 蛋糕 礼物 机智 狗头 旺柴 加油 耶 亲亲 泪"
)
CHINESE_SPEECH = re.compile(
    "比如|例如|或者|也就是|就是|包括|注意|提示|记得|不要|不用|不是|不含|可以|需要|必须|如果|因为"
    "|其实|当然|不过|但是|而且|据说|玩笑|笑话|一定|千万|也行|即可|[：:？?]|[吗吧呢哦啦呀的]$"
    "|^[这那即请别约仅共注另详含指]|^[我你](?![的们]?[眼脸嘴])|^第?[一二三四五六七八九十]+.?$"
)
CHINESE_ACTION_STARTS = words(
    "轻轻 微微 缓缓 笑着 笑了 叹了 放下 抬起 抬头 低下 点点 点了 摇摇 摇了 转过 伸出"
)
_CHINESE_DEED = re.compile("^(?:把.*|.)[下起过出开上进向了着]")
_CHINESE_STATE = re.compile(
    "^们|是|很|真|太|一定|肯定|应该|可能|也许|会|能|不|没|喜欢|[做说]得|说过"
)


def acts_in_chinese(predicate: str, *, attributes: bool) -> bool:
    """Whether the words after a subject tell what it does. With `attributes`, "says" counts."""
    if _CHINESE_STATE.search(predicate.replace("忍不住", "").replace("一会", "")):
        return False
    says = attributes and predicate.endswith(("说", "问", "道"))
    return says or bool(CHINESE_ACTION.search(predicate) or _CHINESE_DEED.match(predicate))
