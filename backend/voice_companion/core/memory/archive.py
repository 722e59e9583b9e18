"""The file in which a user's data leaves and enters a server, and the user's preferences."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, time
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    Base64Bytes,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    model_validator,
)

from voice_companion.core import pictures
from voice_companion.core.emotion import USUAL_INTENSITY, Emotion, Source
from voice_companion.core.errors import Fault
from voice_companion.core.history import MAX_ID_CHARS, NoticeKind, Status
from voice_companion.core.memory import dates
from voice_companion.core.memory.excision import without_sentences
from voice_companion.core.memory.memories import NOTE_ID
from voice_companion.core.persona import USER_PERSONA_ID, EmotionName, UserPersona
from voice_companion.core.reminders.reminder import MAX_REMINDER_CHARS
from voice_companion.core.tools import Outcome

MAX_TEXT_CHARS = 100_000
MAX_FACT_CHARS = 1000
MAX_PARTS = 400_000

M = TypeVar("M", bound=BaseModel)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 3000:
        raise ValueError("must lie between the years 1970 and 2999")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _zone(name: str) -> str:
    dates.zone_of(name)
    return name


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
NoNul = AfterValidator(_without_nul)
Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARS), NoNul]
PersonaId = Annotated[Id | None, AnyCase]
MemoryId = Annotated[str, StringConstraints(pattern=NOTE_ID)]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_CHARS), NoNul]
Note = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_FACT_CHARS), NoNul
]
Moment = Annotated[datetime, AfterValidator(_in_utc)]
Clock = Annotated[str, StringConstraints(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$")]


class Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Preferences(Part):
    proactive: bool = False
    timezone: Annotated[Id, AfterValidator(_zone)] | None = None
    quiet_hours: tuple[Clock, Clock] = ("22:00", "08:00")
    daily_cap: Annotated[int, Field(ge=0, le=24)] = 1

    def allows_speaking_first(self, now: float) -> bool:
        start, end = map(time.fromisoformat, self.quiet_hours)
        clock = datetime.fromtimestamp(now, dates.zone_of(self.timezone)).time()
        quiet = start <= clock < end if start <= end else not end <= clock < start
        return self.proactive and not quiet


class Correction(Part):
    text: Note


class Place(Part):
    conversation_id: Id | None = None
    message_id: Id | None = None


class Outdated(Part):
    by: list[MemoryId]
    sentences: list[Annotated[int, Field(ge=0, le=MAX_TEXT_CHARS)]]


def _unless_set(default: Any) -> Any:
    """Left out of an export while it has its default, which keeps a long history importable."""
    return Field(default, exclude_if=lambda value: value == default)


class Image(Part):
    id: Annotated[str, StringConstraints(pattern=pictures.ID_PATTERN)]
    data: Base64Bytes
    description: Annotated[str, StringConstraints(max_length=MAX_FACT_CHARS), NoNul] = ""


class ToolCall(Part):
    id: Id
    name: Id
    arguments: dict[str, JsonValue]
    outcome: Outcome
    result: Text


class EmotionShift(Part):
    """It holds from the character at `start` to the next one's."""

    start: Annotated[int, Field(ge=0)]
    emotion: Annotated[Emotion, AnyCase]
    own_emotion: EmotionName | None = _unless_set(None)
    intensity: Annotated[float, Field(ge=0, le=1)] = _unless_set(USUAL_INTENSITY)
    source: Annotated[Source, AnyCase] = _unless_set("tag")


class Message(Part):
    id: Id | None = None
    role: Annotated[Literal["user", "assistant"], AnyCase]
    text: Text
    created_at: Moment | None = None
    emotion: Annotated[Emotion | None, AnyCase] = _unless_set(None)
    own_emotion: EmotionName | None = _unless_set(None)
    emotions: tuple[EmotionShift, ...] = _unless_set(())
    status: Annotated[Status, AnyCase] = _unless_set("completed")
    persona: PersonaId = None
    """Its conversation's, if it is left out."""
    forgotten: bool = _unless_set(False)
    remembered: Text | None = _unless_set(None)
    """What is left of a message that was forgotten only in part."""
    learned: bool = _unless_set(False)
    sources: tuple[MemoryId | Place, ...] = _unless_set(())
    outdated: Outdated | None = _unless_set(None)
    tool_calls: tuple[ToolCall, ...] = _unless_set(())
    images: Annotated[tuple[Image, ...], Field(max_length=pictures.PER_MESSAGE)] = _unless_set(())

    @model_validator(mode="after")
    def _felt_in_order(self) -> Self:
        if starts := [shift.start for shift in self.emotions]:
            if self.role != "assistant":
                raise ValueError("only a reply may have emotions")
            if starts[0] or starts != sorted(set(starts)) or starts[-1] >= len(self.text):
                raise ValueError("the starts of emotions must rise from 0, within the text")
        return self

    @model_validator(mode="after")
    def _shown_once(self) -> Self:
        if self.images and self.role != "user":
            raise ValueError("only a user's message may have images")
        _unique("images", (image.id for image in self.images))
        return self

    @property
    def left(self) -> str:
        """As much of its text as may reach a prompt."""
        return (self.remembered or "") if self.forgotten else self.text


class Notice(Part):
    id: Id
    kind: NoticeKind
    text: Text
    created_at: Moment
    after_message_id: Id | None = None
    persona: Id | None = _unless_set(None)


class Topic(Part):
    title: Note
    first_message_id: Id
    last_message_id: Id


class Conversation(Part):
    id: Id
    created_at: Moment | None = None
    updated_at: Moment | None = None
    persona: PersonaId = None
    title: Note | None = _unless_set(None)
    """Only one that was given. One that is made from the first message is never stored."""
    summary: Text = ""
    messages: Annotated[list[Message], Field(fail_fast=True)]
    topics: Annotated[tuple[Topic, ...], Field(fail_fast=True)] = ()
    notices: Annotated[tuple[Notice, ...], Field(fail_fast=True)] = _unless_set(())

    def log(self) -> list[Message | Notice]:
        """The messages, with each notice in its place."""
        after = defaultdict(list)
        for notice in self.notices:
            after[notice.after_message_id].append(notice)
        items: list[Message | Notice] = [*after[None]]
        for message in self.messages:
            items += [message, *after.get(message.id, ())]
        return items

    @model_validator(mode="after")
    def _complete(self) -> Self:
        times = [message.created_at for message in self.messages if message.created_at]
        self.created_at = self.created_at or min(times, default=datetime.now(UTC))
        self.updated_at = self.updated_at or max(times, default=self.created_at)
        latest = self.created_at
        for at, message in enumerate(self.messages):
            message.created_at = latest = message.created_at or latest
            if self.persona and "persona" not in message.model_fields_set:
                message.persona = self.persona
            # Made from the content, so that the same file gives the same ids each time.
            if message.id is None:
                content = f"{self.id} {at} {message.role} {message.text}"
                message.id = uuid.uuid5(uuid.NAMESPACE_OID, content).hex
        ids = _unique("messages", (message.id for message in self.messages))
        for at, topic in enumerate(self.topics):
            if not {topic.first_message_id, topic.last_message_id} <= ids:
                raise ValueError(f"topics[{at}] names a message that this conversation lacks")
        _unique("notices", (notice.id for notice in self.notices))
        for at, notice in enumerate(self.notices):
            if notice.id in ids:
                raise ValueError(f"notices[{at}] has the id of a message")
            if notice.after_message_id and notice.after_message_id not in ids:
                raise ValueError(f"notices[{at}] names a message that this conversation lacks")
        return self


class Fact(Place):
    id: MemoryId
    text: Note
    created_at: Moment
    corrected: bool = False
    persona: PersonaId = _unless_set(None)
    replaced_by: MemoryId | None = _unless_set(None)


class FollowUp(Place):
    id: MemoryId
    text: Note
    due_at: Moment
    asked_at: Moment | None = None
    offered_at: Moment | None = None
    persona: PersonaId = _unless_set(None)


class Reminder(Part):
    id: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    text: Annotated[Note, StringConstraints(max_length=MAX_REMINDER_CHARS)]
    due_at: Moment
    created_at: Moment = Field(default_factory=lambda: datetime.now(UTC))
    persona: PersonaId = None
    conversation_id: Id | None = None
    timezone: Annotated[Id, AfterValidator(_zone)] | None = None


class Character(UserPersona):
    id: Annotated[str, StringConstraints(pattern=USER_PERSONA_ID)]


class Document(Part):
    version: Literal[1] | None = None
    conversations: Annotated[list[Conversation], Field(fail_fast=True)]
    facts: Annotated[list[Fact], Field(fail_fast=True)] = []
    follow_ups: Annotated[list[FollowUp], Field(fail_fast=True)] = []
    reminders: Annotated[tuple[Reminder, ...], Field(fail_fast=True)] = _unless_set(())
    personas: Annotated[tuple[Character, ...], Field(fail_fast=True)] = _unless_set(())
    preferences: Preferences | None = None
    forgotten: Annotated[tuple[MemoryId, ...], Field(fail_fast=True)] = _unless_set(())
    """The `version_id` of each fact and follow-up that was forgotten or corrected."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _unique("conversations", (conversation.id for conversation in self.conversations))
        _unique("reminders", (reminder.id for reminder in self.reminders))
        _unique("personas", (persona.id for persona in self.personas))
        places = {(c.id, message.id) for c in self.conversations for message in c.messages}
        for name, notes in (("facts", self.facts), ("follow_ups", self.follow_ups)):
            _unique(name, (note.id for note in notes))
            for at, note in enumerate(notes):
                place = (note.conversation_id, note.message_id)
                if place != (None, None) and place not in places:
                    raise ValueError(f"{name}[{at}] names a message that the file lacks")
        return self

    @model_validator(mode="after")
    def _corrections_hold(self) -> Self:
        """A sentence that was corrected, or whose successor is gone, counts as forgotten."""
        successors = {fact.id for fact in self.facts if not fact.corrected}
        for message in (said for talk in self.conversations for said in talk.messages):
            if message.outdated and not successors.issuperset(message.outdated.by):
                text = message.left
                message.remembered = without_sentences(text, message.outdated.sentences) or None
                message.forgotten, message.outdated = True, None
        return self


def read(body: bytes, model: type[M]) -> M:
    """A request's JSON body. A `Fault` says where it is wrong, and quotes none of it."""
    if body.count(b"{") + body.count(b"[") > MAX_PARTS:
        raise Fault("too_large", f"A file may hold {MAX_PARTS} objects and lists. Split it.")
    try:
        # With a hook in Python, other threads get their turn while a long file is parsed.
        return model.model_validate(json.loads(body, object_hook=lambda part: part))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "model_type":
            problem = "must be a JSON object"
        raise Fault("bad_message", f"{path.lstrip('.') or 'The body'}: {problem}") from None
    except ValueError as error:
        raise Fault("bad_message", f"The body is not valid JSON in UTF-8: {error}") from None
    except RecursionError:
        raise Fault("bad_message", "The body is nested too deeply.") from None


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _unique(name: str, ids: Iterable[Any]) -> set[Any]:
    seen = set()
    for at, one in enumerate(ids):
        if one in seen:
            raise ValueError(f"{name}[{at}] has the id of an earlier one")
        seen.add(one)
    return seen
