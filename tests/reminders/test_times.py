"""When a reminder is due, from what a model may write."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voice_companion.core.reminders.times import completed, due_at, mentions
from voice_companion.core.tools import ToolError

YORK = ZoneInfo("America/New_York")
NOW = "2031-03-05T15:00-05:00"
"""A Wednesday. The clocks go forward on Sunday."""


def read(words, now=NOW, zone=YORK):
    due = due_at(words, datetime.fromisoformat(now).timestamp(), zone)
    return datetime.fromtimestamp(due, YORK).isoformat(timespec="minutes")


@pytest.mark.parametrize(
    ("expected", "forms"),
    {
        "05T15:10": "in ten minutes|10 min|10m|十分钟后|600 seconds|过10分钟",
        "05T15:15": "in a quarter of an hour|一刻钟后|quarter past three",
        "05T15:30": "in half an hour|半小时后|半个小时以后|3:30|15:30|三点半|half past three",
        "05T15:45": "in three quarters of an hour|三刻钟后|差一刻四点|四点差十五分|345 pm",
        "05T16:40": "in a hundred minutes|一百分钟后|four forty",
        "05T16:45": "in one hundred and five minutes|一百零五分钟后|下午四点四五",
        "05T17:30": "二点五小时后|一百五十分钟后|一百五分钟后|530pm",
        "05T16:30": "an hour and a half|1h30m|1 hour and 30 minutes|一个半小时后|ninety minutes",
        "05T17:00": "in two hours|两个小时后|5|at five o'clock|5 p.m.|today at 5|下午五点|17:00:00",
        "05T19:45": "quarter to eight|7:45pm|seven forty-five|晚上七点三刻|１９：４５",
        "05T20:00": "at 8|tonight|tonight at 8|今晚八点|今晚八點|8p|2031/3/5 20:00"
        "|8 in the evening|2031-03-05 20:00",
        "05T20:05": "八点零五分|晚上8点05|八点五分|eight oh five pm",
        "06T00:00": "midnight|tonight at 12|12am|00:00|今晚十二点|24:00",
        "06T01:00": "tonight at 1|凌晨一点|1am",
        "06T08:00": "08:00|8am|tomorrow at 8|明早八点|明日早上八點|明天早上8点|8 tomorrow morning"
        "|2031-03-06T08:00|2031-03-06T13:00:00Z|March 6 at 8am|3月6日上午八点|2031-03-06 8:00",
        "06T12:00": "Thursday 6 March at 12:00|noon|tomorrow at 12|12pm|明天中午",
        "06T15:00": "tomorrow at 3|15:00|in a day|明天下午三点|tomorrow afternoon",
        "07T09:30": "Friday at 9:30|周五九点半|星期五上午9:30|后天九点半|in 2 days at 9:30 am",
    }.items(),
)
def test_forms_of_one_time(expected, forms):
    wanted = f"2031-03-{expected}-05:00"
    assert {form: got for form in forms.split("|") if (got := read(form)) != wanted} == {}


@pytest.mark.parametrize(
    ("now", "words", "expected"),
    [
        ("2031-03-08T22:00-05:00", "tomorrow at 8", "2031-03-09T08:00-04:00"),
        ("2031-03-08T22:00-05:00", "in 10 hours", "2031-03-09T09:00-04:00"),
        ("2031-03-08T22:00-05:00", "2031-03-09T02:30", "2031-03-09T03:30-04:00"),
        ("2031-11-01T22:00-04:00", "2031-11-02T01:30", "2031-11-02T01:30-04:00"),
        ("2031-11-02T01:45-04:00", "01:30", "2031-11-02T01:30-05:00"),
        ("2031-11-01T22:00-04:00", "明早八点", "2031-11-02T08:00-05:00"),
        ("2031-03-06T00:30-05:00", "tonight at 1", "2031-03-06T01:00-05:00"),
        ("2031-03-07T08:00-05:00", "Friday at 5pm", "2031-03-07T17:00-05:00"),
        ("2031-03-07T18:00-05:00", "Friday at 5pm", "2031-03-14T17:00-04:00"),
        ("2031-03-07T08:00-05:00", "next Friday at 5pm", "2031-03-14T17:00-04:00"),
    ],
)
def test_where_the_clocks_or_the_day_change(now, words, expected):
    assert read(words, now) == expected


@pytest.mark.parametrize(
    ("old", "words", "expected"),
    [
        ("06T15:30", "四点", "06T16:00"),
        ("07T06:30", "seven", "07T07:00"),
        ("07T20:00", "Saturday at 9", "08T21:00"),
        ("07T20:00", "9 am", "07T09:00"),
        ("05T15:10", "2", "06T02:00"),
        ("07T20:00", "in an hour", "05T16:00"),
    ],
)
def test_a_new_time_keeps_what_it_does_not_name_of_the_old(old, words, expected):
    now, old = (datetime.fromisoformat(at).timestamp() for at in (NOW, f"2031-03-{old}-05:00"))
    assert f"{datetime.fromtimestamp(due_at(words, now, YORK, old), YORK):%dT%H:%M}" == expected


@pytest.mark.parametrize(
    ("copied", "message", "expected"),
    [
        ("三点半", "明天下午三点半提醒我去取快递。", "06T15:30"),
        ("at 8", "Remind me to buy 2 eggs tomorrow evening at 8, before Friday", "06T20:00"),
        ("at 6:30 am", "Wake me up at 6:30 on Friday.", "07T06:30"),
        ("at 5", "Remind me at 5 about the show tomorrow at 7 pm", "05T17:00"),
        ("in 10 minutes", "In 10 minutes, remind me about tomorrow", "05T15:10"),
    ],
)
def test_a_models_copy_of_a_time_gets_back_the_day_that_it_lost(copied, message, expected):
    whole = completed(copied, message, datetime.fromisoformat(NOW))
    assert read(whole) == f"2031-03-{expected}-05:00"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("一百二十分钟后叫我", ["一百二十分钟后"]),
        ("十五六分钟后叫我", []),
        ("周五六点叫我", ["周五六点"]),
        ("八点一定要叫我", ["八点"]),
        ("差十分八点叫我", ["差十分八点"]),
    ],
)
def test_a_time_in_a_message_is_found_whole(message, expected):
    found = mentions(message, datetime.fromisoformat(NOW))
    assert [one for one in found if len(one) > 1] == expected


def test_what_names_no_one_time_is_refused():
    for words in (
        *(
            "soon",
            "every day at 8",
            "每天八点",
            "tomorrow",
            "2031-03-06",
            "next week at 8",
            "25:00",
        ),
        *("8:75", "2031-02-30T08:00", "at 8 or 9", "8am PST", "in May at 8", "-5 minutes"),
        *(
            "yesterday at 8",
            "10 minutes ago",
            "15:00 am",
            "9" * 200,
            "上周五八点",
            "3 to 4pm",
            *("两三分钟后", "二三十分钟后", "十五六分钟后", "一两点"),
            "Friday 6 March at 8",
        ),
    ):
        with pytest.raises(ToolError, match="Not set"):
            pytest.fail(f"{words!r} was read as {read(words)}")


def test_without_a_zone_only_a_wait_or_an_offset_is_read():
    assert read("in 5 minutes", zone=None) == read("2031-03-05T21:05+01:00", zone=None)
    for words in ("08:00", "2031-03-06T08:00"):
        with pytest.raises(ToolError, match="time zone is unknown"):
            read(words, zone=None)


PIECES = "0|8|12|99|9999|:|-|T|.|am|pm|in|at|to|half|hour|day|May|周|十|半|点|月|号|后|Z|+|٣| | "


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=9).map("".join))
def test_any_text_gives_a_time_or_a_refusal(words):
    try:
        assert isinstance(due_at(words, 1.9e9, YORK), float)
    except ToolError as error:
        assert str(error).startswith("Not set")
