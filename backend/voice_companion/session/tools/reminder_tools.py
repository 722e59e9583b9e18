"""The built-in tools that set, list and cancel reminders."""

import re
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from voice_companion.core.errors import Fault
from voice_companion.core.memory import words
from voice_companion.core.memory.dates import zone_of
from voice_companion.core.ports.reminders import ReminderStore
from voice_companion.core.ports.risk import Risk, RiskClassifier
from voice_companion.core.reminders import times, wording
from voice_companion.core.reminders.reminder import MAX_REMINDER_CHARS, MAX_REMINDERS, Reminder
from voice_companion.core.tools import ToolCall, ToolError, ToolSpec
from voice_companion.core.turn_info import TurnInfo

MOST_YEARS = 10
LISTED = 10

_ANY = re.compile(r"\b(?:reminder|timer|alarm)s?\b|的?(?:提醒|闹钟)")
"""Words for any reminder, which tell none from another."""


def _spec(name: str, description: str, required: Sequence[str] = (), **fields: object) -> ToolSpec:
    schema = {"type": "object", "properties": fields}
    schema |= {"required": [*required]} if required else {}
    return ToolSpec(name, description, schema, repeatable=name == "list_reminders")


# They go into every prompt, so each word here is paid for again and again.
SPECS = (
    _spec(
        "set_reminder",
        "Set a reminder or timer. Give in_seconds or at.",
        ["text"],
        text={"type": "string"},
        in_seconds={"type": "number"},
        at={"type": "string", "description": "Local ISO 8601, or like 'tomorrow 8am'"},
        replaces={"type": "string", "description": "To move one: its text or id"},
    ),
    _spec("list_reminders", "List the user's reminders."),
    _spec(
        "cancel_reminder",
        "Cancel a reminder.",
        ["which"],
        which={"type": "string", "description": "Its text or id, or 'all'"},
    ),
)


class ReminderTools:
    def __init__(
        self,
        store: ReminderStore,
        risk: RiskClassifier,
        usual_zone: Callable[[str], Awaitable[str | None]],
        *,
        shared: bool,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`usual_zone` gives a user's zone when the client has not. With `shared`, each character
        knows what the others were asked."""
        self._store, self._risk, self._usual_zone = store, risk, usual_zone
        self._shared, self._clock = shared, clock

    def specs(self) -> Sequence[ToolSpec]:
        return SPECS

    async def call(self, call: ToolCall, arguments: Mapping[str, Any], turn: TurnInfo) -> str:
        try:
            timezone = turn.timezone or await self._usual_zone(turn.user)
            known = [
                one
                for one in await self._store.waiting(turn.user)
                if one.is_known_to(turn.persona, shared=self._shared)
            ]
            if call.name == "set_reminder":
                old = _matching(arguments.get("replaces", ""), known)
                return await self._set(arguments, old, turn, timezone)
            if call.name == "cancel_reminder":
                return await self._cancel(arguments["which"], known, turn.user, timezone)
            return self._listed(known, timezone)
        except Fault as fault:
            raise ToolError(f"It failed. {fault.message}") from None

    async def _set(
        self,
        arguments: Mapping[str, Any],
        old: Sequence[Reminder],
        turn: TurnInfo,
        timezone: str | None,
    ) -> str:
        """The old one goes only once the new one is kept."""
        if len(old) > 1:
            raise ToolError(
                f"Not moved: several match, so give an id. {self._listed(old, timezone)}"
            )
        # "Move the pills one" names a reminder. It does not reword it.
        is_named = old and arguments["text"] == arguments["replaces"]
        text = old[0].text if is_named else " ".join(arguments["text"].replace("\0", " ").split())
        if not 0 < len(text) <= MAX_REMINDER_CHARS:
            raise ToolError(f"Not set: text must have 1 to {MAX_REMINDER_CHARS} characters.")
        text = text.encode(errors="replace").decode()
        # It would be said back later, when nothing reads it for a crisis.
        if await self._risk.assess([text]) is Risk.CLEAR:
            raise ToolError("Not set: it speaks of self-harm. Ask the user how they are.")
        now = self._clock()
        due_at = _due_at(arguments, now, timezone, old[0].due_at if old else None)
        place = (turn.persona, turn.conversation_id, timezone)
        new = Reminder(secrets.token_hex(8), text, due_at, now, *place)
        if (kept := await self._store.add(turn.user, new)) is None:
            raise ToolError(f"Not set: the user has {MAX_REMINDERS} reminders. Cancel one first.")
        moved = old and old[0].id != kept.id and await self._store.cancel(turn.user, old[0].id)
        return f"Reminder {'moved' if moved else 'set'}: {self._told(kept, timezone)}."

    async def _cancel(
        self, which: str, known: Sequence[Reminder], user: str, timezone: str | None
    ) -> str:
        is_all = which.strip().lower() == "all"
        chosen = known if is_all else _matching(which, known)
        if not chosen:
            raise ToolError(f"Nothing was cancelled: none matches. {self._listed(known, timezone)}")
        if len(chosen) > 1 and not is_all:
            choice = self._listed(chosen, timezone)
            raise ToolError(f"Nothing was cancelled: several match, so give an id. {choice}")
        ended = [one for one in chosen if await self._store.cancel(user, one.id)]
        if not ended:
            raise ToolError("Nothing was cancelled: it has just gone off.")
        what = self._told(ended[0], timezone) if len(ended) == 1 else f"{len(ended)} reminders"
        return f"Cancelled: {what}."

    def _listed(self, reminders: Sequence[Reminder], timezone: str | None) -> str:
        if not reminders:
            return "The user has no reminders with you."
        lines = [f"{self._told(one, timezone)} (id {one.id})" for one in reminders[:LISTED]]
        more = [f"and {len(reminders) - LISTED} later ones"] if len(reminders) > LISTED else []
        return "\n".join(["Reminders:", *lines, *more])

    def _told(self, reminder: Reminder, timezone: str | None) -> str:
        return f'"{reminder.text}", {wording.when(reminder, self._clock(), timezone)}'


def _due_at(
    arguments: Mapping[str, Any], now: float, timezone: str | None, old: float | None
) -> float:
    """A model that must fill in every field gives 0 or "" for the one that it does not mean."""
    in_seconds, at = arguments.get("in_seconds"), arguments.get("at")
    most_s, zone = MOST_YEARS * 366 * 86400, zone_of(timezone) if timezone else None
    waits_s = [in_seconds] if in_seconds else []
    due_at = times.due_at(at, now, zone, old) if at and at.strip() else None
    waits_s += [] if due_at is None else [due_at - now]
    if not waits_s:
        raise ToolError("Not set: give in_seconds or at. If the user named no time, ask.")
    if not all(wait_s <= most_s for wait_s in waits_s):
        raise ToolError(f"Not set: it must be within {MOST_YEARS} years.")
    if min(waits_s) <= 0:
        clock = f" It is {datetime.fromtimestamp(now, zone):%Y-%m-%dT%H:%M} now."
        raise ToolError(f"Not set: that time has passed.{clock if timezone else ''}")
    # The model's clock can be a minute or two old.
    if max(waits_s) - min(waits_s) > 180:
        raise ToolError("Not set: in_seconds and at disagree. Give only one of them.")
    return now + waits_s[0] if in_seconds or due_at is None else due_at


def _matching(which: str, known: Sequence[Reminder]) -> list[Reminder]:
    """By id, by its very text, by having all the words, or else by having no other words."""
    name = " ".join(which.casefold().split())
    found = [one for one in known if name in (one.id, one.text.casefold())]
    for phrase in (name, _ANY.sub(" ", name)) if words.terms(name) else ():
        wanted = set(words.terms(phrase))
        found = found or [one for one in known if wanted <= set(words.terms(one.text))]
    said = set(words.terms(name))
    return found or [one for one in known if set() < set(words.terms(one.text)) <= said]
