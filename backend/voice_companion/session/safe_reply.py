"""A model's reply as it may be said: screened, and in a crisis with the server's own words."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from voice_companion.core.care.reading import Reading
from voice_companion.core.care.wording import KEEP_AWAY, caring_reply
from voice_companion.core.emotion import Emotion, Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.history import Message
from voice_companion.core.ports.risk import Risk
from voice_companion.core.reply import Chunk, Text
from voice_companion.core.tools import ToolCall
from voice_companion.session.reply_guard import ReplyGuard
from voice_companion.session.reply_reader import Marked, Part
from voice_companion.session.scope import SessionScope

HELP_AGAIN_AFTER_S = 6 * 3600
MESSAGES_SEARCHED = 200

_CARING = Feeling(Emotion.GENTLE, "default")


async def safe_reply(
    scope: SessionScope, reading: Reading, model: AsyncGenerator[Part], *, deltas: bool
) -> AsyncGenerator[Part]:
    """It changes nothing. If the model fails in a crisis, its `Fault` follows the spoken help."""
    guard = ReplyGuard(scope.services.screen, reading, deltas=deltas)
    in_crisis, is_clear = reading.risk > Risk.NONE, reading.risk is Risk.CLEAR
    has_feeling, goes_on, failure = False, False, None
    if not (is_clear and scope.services.llm.model.small):
        try:
            async with aclosing(model):
                async for part in model:
                    has_feeling |= isinstance(part, Feeling)
                    if isinstance(part, Feeling | Text | Chunk):
                        for passed in await guard.feed(part):
                            yield passed
                        continue
                    if isinstance(part, Marked):
                        in_crisis = guard.in_crisis = True
                    goes_on |= isinstance(part, ToolCall)
                    yield part
        except Fault as fault:
            failure = fault
    ending: list[Part] = [*await guard.close(is_whole=not failure)]
    care: list[Part] = []
    if is_clear and guard.dropped_harm and guard.said_anything:
        # Good advice about the means is what the screen most often drops by mistake.
        care += guard.own_words([KEEP_AWAY.of(reading.language)])
    if is_clear or guard.dropped_harm or (in_crisis and not (guard.said_anything or goes_on)):
        care += guard.own_words(await _help(scope, reading, stands_alone=not guard.said_anything))
    if ending and not has_feeling:
        yield _CARING
    for part in [*ending, _CARING, *care] if care else ending:
        yield part
    if failure:
        raise failure


async def _help(scope: SessionScope, reading: Reading, *, stands_alone: bool) -> list[str]:
    """The helplines are left out if the user has heard them. History holds only what was heard."""
    options, language = scope.caller.options, reading.language
    replies = await _recent_replies(scope)
    helplines = scope.services.notices.spoken_help(language, options.region, options.timezone)
    # The first is an invitation, and the second the likeliest number.
    if any(helplines[1] in reply for reply in replies):
        helplines = []
    if not stands_alone:
        return helplines
    return caring_reply(language, replies, helplines, own_risk=reading.risk is Risk.CLEAR)


async def _recent_replies(scope: SessionScope) -> list[str]:
    """From the transcript, since a prompt's window may be one exchange long."""
    try:
        items = await scope.services.transcripts.items(scope.caller.address, MESSAGES_SEARCHED)
    except Fault:
        return []
    since = time.time() - HELP_AGAIN_AFTER_S
    messages = (item for item in items if isinstance(item, Message))
    return [m.text for m in messages if m.role == "assistant" and m.created_at > since]
