"""Setting, listing and cancelling, on a real store."""

import asyncio
import re

import pytest

from tests.reminders.rig import seconds, use
from voice_companion.core.ports.risk import Risk
from voice_companion.core.tools import ToolError
from voice_companion.session.tools.reminder_tools import ReminderTools
from voice_companion.storage import reminders
from voice_companion.storage.reminders import SqlReminders

NOW = seconds("2031-03-05T21:00+08:00")


class Calm:
    async def assess(self, said):
        return Risk.NONE


def tools_on(database, *, shared=False, usual=None):
    async def usual_zone(_):
        return usual

    return ReminderTools(
        SqlReminders(database), Calm(), usual_zone, shared=shared, clock=lambda: NOW
    )


async def test_results_tell_the_local_time_and_refusals_their_cause(database):
    tools = tools_on(database, usual="Asia/Shanghai")
    assert (
        await use(tools, "set_reminder", text="吃药", at="明早八点", in_seconds=0)
        == 'Reminder set: "吃药", in 11 hours, on Thursday 6 March at 08:00.'
    )
    assert "in 90 seconds, on Wednesday 5 March at 13:01" in await use(
        tools, "set_reminder", text="tea", in_seconds=90, at="", zone="UTC"
    )
    nowhere = await use(tools_on(database), "set_reminder", text="egg", in_seconds=600)
    assert nowhere == 'Reminder set: "egg", in 10 minutes.'
    for cause, arguments in [
        ("passed. It is 2031-03-05T21:00 now", {"at": "2031-03-05T20:59"}),
        ("passed", {"in_seconds": -1}),
        ("within 10 years", {"in_seconds": 10**400}),
        ("within 10 years", {"in_seconds": float("nan")}),
        ("within 10 years", {"at": "9999-01-01T08:00"}),
        ("disagree", {"in_seconds": 60, "at": "08:00"}),
        ("named no time", {}),
        ("1 to 300", {"text": " ", "in_seconds": 5}),
        ("1 to 300", {"text": "x" * 301, "in_seconds": 5}),
    ]:
        with pytest.raises(ToolError, match=cause):
            await use(tools, "set_reminder", **{"text": "no"} | arguments)
    assert re.findall('"(.+)"', await use(tools, "list_reminders")) == ["tea", "egg", "吃药"]


async def test_a_reminder_is_moved_only_once_its_new_time_is_good(database):
    tools = tools_on(database)
    for text in ("call Mum", "call Dad"):
        await use(tools, "set_reminder", text=text, in_seconds=600)
    for which, at in [("call", "in 2 hours"), ("Mum", "whenever")]:
        with pytest.raises(ToolError, match=r"Not (moved|set)"):
            await use(tools, "set_reminder", text="call Mum", at=at, replaces=which)
    moved = await use(tools, "set_reminder", text="call Mum", at="in 2 hours", replaces="Mum")
    assert "moved" in moved
    assert re.findall('"(.+)"', await use(tools, "list_reminders")) == ["call Dad", "call Mum"]


async def test_a_move_keeps_the_text_unless_it_gives_another(database):
    tools = tools_on(database)
    await use(tools, "set_reminder", text="take blood pressure pills", in_seconds=600)
    for text, kept in [("pills", "take blood pressure pills"), ("buy pills", "buy pills")]:
        await use(tools, "set_reminder", text=text, in_seconds=100 * len(text), replaces="pills")
        assert re.findall('"(.+)"', await use(tools, "list_reminders")) == [kept]


async def test_a_reminder_is_found_among_words_that_it_lacks(database):
    tools = tools_on(database)
    for text in ("取快递", "water the roses"):
        await use(tools, "set_reminder", text=text, in_seconds=600)
    for which, text in [("上午取快递那个提醒", "取快递"), ("the old one to water roses", "roses")]:
        assert text in await use(tools, "cancel_reminder", which=which)


async def test_only_what_is_meant_is_cancelled_and_only_by_who_knows_of_it(database):
    tools = tools_on(database)
    for wait_s, text in enumerate(["call Mum", "call the dentist", "给妈妈打电话", "pills"], 60):
        await use(tools, "set_reminder", text=text, in_seconds=wait_s)
    for stranger in ({"user": "bob"}, {"persona": "rowan"}):
        assert "no reminders" in await use(tools, "list_reminders", **stranger)
        with pytest.raises(ToolError, match="no reminders"):
            await use(tools, "cancel_reminder", which="all", **stranger)
    assert "pills" in await use(tools_on(database, shared=True), "list_reminders", persona="rowan")

    for vague in ("call Dad", "", "the reminder"):
        with pytest.raises(ToolError, match="Nothing was cancelled"):
            await use(tools, "cancel_reminder", which=vague)
    with pytest.raises(ToolError, match="several match") as several:
        await use(tools, "cancel_reminder", which="call")
    mum = re.search(r"\(id (\w+)\)", str(several.value))[1]
    for which, text in [(mum, "Mum"), ("my dentist reminder", "dentist"), ("打电话的提醒", "妈妈")]:
        assert text in await use(tools, "cancel_reminder", which=which)
    assert "pills" in await use(tools, "cancel_reminder", which="all")
    assert "no reminders" in await use(tools, "list_reminders")


async def test_the_quota_holds_when_calls_race(database, monkeypatch):
    monkeypatch.setattr(reminders, "MAX_REMINDERS", 3)
    tools = tools_on(database)
    calls = [use(tools, "set_reminder", text=f"n{n}", in_seconds=60) for n in range(8)]
    results = await asyncio.gather(*calls, return_exceptions=True)
    assert sum("Cancel one first" in str(result) for result in results) == 5
    assert "set" in await use(tools, "set_reminder", text="mine", in_seconds=60, user="bob")
