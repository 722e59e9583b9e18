"""How a reminder is told to the model, and to the user when the model cannot."""

from math import remainder

from voice_companion.core import prompt
from voice_companion.core.commands import Opening
from voice_companion.core.helplines import Wording
from voice_companion.core.reminders.reminder import Reminder

LATE_S = 120

_ON_TIME = Wording("Here is your reminder: {}", "到时间了，提醒你：{}")
_LATE = Wording(
    "A reminder came due while you were away: {}", "你不在的时候，有一条提醒到时间了：{}"
)


def opening(reminder: Reminder, now: float, language: str) -> Opening:
    is_late = (late_s := now - reminder.due_at) > LATE_S
    own = (_LATE if is_late else _ON_TIME).of(language).format(reminder.text)
    return Opening(prompt.reminder(reminder.text, span(late_s) if is_late else ""), own)


def when(reminder: Reminder, now: float, timezone: str | None) -> str:
    """Such as "in 9 hours, on Friday 1 May at 08:00". Without a zone, no clock is told."""
    left = f"in {span(reminder.due_at - now)}" if reminder.due_at > now else "due now"
    if not (timezone or reminder.timezone):
        return left
    local = reminder.local_time(timezone)
    year = f" {local.year}" if reminder.due_at - now > 180 * 86400 else ""
    return f"{left}, on {local:%A} {local.day} {local:%B}{year} at {local:%H:%M}"


def span(seconds: float) -> str:
    """In the largest unit that does not round much away."""
    fitting = (one for one in prompt.SPANS if abs(remainder(seconds, one[1])) < seconds / 20)
    unit, size = next(fitting, prompt.SPANS[-1])
    count = round(seconds / size)
    return f"{count} {unit}{'' if count == 1 else 's'}"
