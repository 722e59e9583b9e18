"""What is worked out before the embedded model is asked: tools, closing notes and the language."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tests.server import running
from voice_companion.core import prompt
from voice_companion.core.language_notice import cannot_write, without_notices
from voice_companion.core.memory.memories import Recalled
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.core.tools import ToolCall, ToolSpec, ToolStep, ToolUse
from voice_companion.engines.classifiers.needs import Need
from voice_companion.engines.llm import argument_schema, tool_step
from voice_companion.engines.llm.chooser import Choice, open_chooser
from voice_companion.engines.llm.exchange import Exchange, exchanges
from voice_companion.engines.llm.languages import Languages
from voice_companion.engines.llm.steering import NOTES, TOOL_FAILED, TOOL_RAN, steer
from voice_companion.session.reply_reader import Manner, ReplyReader
from voice_companion.session.tools.reminder_tools import SPECS

TOOLS = [
    *SPECS,
    ToolSpec("trackParcel", "Where a parcel is, by its tracking number.", {}),
    ToolSpec("roll_dice", "Roll some dice.", {}),
]


def talk(*parts):
    return prompt.messages("", [("user", p) if isinstance(p, str) else p for p in parts])


def step(name, result="Done."):
    return ToolStep([ToolUse(ToolCall(name, "{}", "1"), "succeeded", result)])


@pytest.mark.parametrize(
    "text",
    [
        "Could you check whether UA 212 is on time? My dad's on it.",
        "I fell asleep in the third set lol how did the Alcaraz match end",
        "Thinking of selling grandma's bracelet, so I need today's gold price per gram.",
        "想把被子拿出去晒晒，也不知道下午有没有太阳，你知道不",
    ],
)
async def test_a_question_about_the_world_is_found_among_other_talk(text):
    assert (await (await open_chooser()).choose(exchanges(talk(text)), ())).need is Need.WORLD


async def test_tools_are_chosen_from_their_descriptions_in_either_language_and_for_follow_ups():
    chooser, reminders = await open_chooser(), [spec.name for spec in SPECS]
    asked_when = ("Remind me about the vet", ("assistant", "When?"))
    at_length = (
        "Oh dear, I forgot that they close for lunch on weekdays. Could you change that one?"
    )
    for parts, names in [
        (["Has my package shipped yet?"], ["trackParcel"]),
        (["我的快递到哪儿了？"], ["trackParcel"]),
        (["What a day. Remind me at six to ring Jo. Thanks!"], reminders),
        (["下午三点叫我去接孩子"], reminders),
        (["I had soup for lunch."], []),
        (["This song reminds me of Spain."], []),
        (["The museum opens at ten."], []),
        (["The bread comes out in ten minutes."], []),
        ([prompt.app_context("Remind me at six to roll dice."), "I had soup for lunch."], []),
        (["Ten would be better"], []),
        (["x", step("set_reminder"), ("assistant", "Set."), "Ten would be better"], reminders),
        ([*asked_when, "Around ten"], reminders),
        (["x", step("set_reminder"), ("assistant", "Set."), at_length], reminders),
    ]:
        choice = await chooser.choose(exchanges(talk(*parts)), TOOLS)
        # One spare costs little once the model is asked anyway, but talk must get none.
        chosen = {tool.name for tool in choice.tools}
        assert chosen >= set(names) and len(chosen) <= len(names) + bool(names), parts


async def test_the_nearest_tool_is_offered_last_whatever_their_order():
    chooser, said = await open_chooser(), exchanges(talk("What time is it in Tokyo right now?"))
    clock = ToolSpec("get_current_time", "Get current time in a specific timezone", {})
    converter = ToolSpec("convert_time", "Convert time between timezones", {})
    for tools in ([clock, converter], [converter, clock]):
        assert (await chooser.choose(said, tools)).tools == [converter, clock]


def test_the_model_cannot_read_out_the_name_of_a_call_that_failed():
    failed = step("convert_time", "Error: Error executing tool convert_time: Invalid format.")
    last = steer(ChatRequest(talk("And in Tokyo?", failed)), Choice(), None).messages[-1]["content"]
    assert "convert" not in last and "Invalid format" in last and TOOL_FAILED.of("en") in last


async def test_a_note_follows_only_a_message_that_needs_one():
    chooser, evening = await open_chooser(), datetime(2031, 5, 20, 21, 5, tzinfo=ZoneInfo("Japan"))

    async def ending(*parts, now=evening, language=None):
        request = ChatRequest(talk(*parts), now=now)
        choice = replace(await chooser.choose(exchanges(request.messages), ()), is_sure=False)
        return steer(request, choice, language).messages[-1]["content"].rpartition("\n")[2]

    assert await ending("I had soup.") == "I had soup."
    assert "中文" in await ending("我喝了汤。", language="zh")
    assert "9:05" in await ending("What's the time, please?")
    assert "晚上9点05分" in await ending("几点了", language="zh")
    assert "9:05" not in await ending("What's the time, please?", now=evening.replace(tzinfo=UTC))
    assert NOTES["world"].of("en") in await ending("Will it snow on Monday?")
    assert NOTES["deed"].of("en") in await ending("Phone my aunt")
    assert await ending(prompt.CRISIS, "Phone my aunt") == "Phone my aunt"
    assert TOOL_RAN.of("en") in await ending("Will it snow on Monday?", step("forecast"))
    assert TOOL_FAILED.of("en") in await ending("Phone my aunt", step("call", "Error: busy"))

    reply = ("assistant", "I see.")
    said = Recalled("m1", "My brother Ivo keeps bees.", 0, "user")
    memories = prompt.memories([said], evening, 40)
    chat = ("I had soup.", reply, "I drive a red Fiat. Do you like it?", reply)
    for question, told in [("What car do I have?", "Fiat"), ("What's my brother called?", "Ivo")]:
        note = await ending(memories, *chat, question)
        assert told in note and "soup" not in note and "like it" not in note


async def test_a_server_held_to_the_tag_is_offered_reminders_only_when_one_may_be_meant():
    async with running(llm_grammar="gbnf", tts="none") as server:
        wire = await server.hello()
        for text, offered in [("I had soup.", False), ("Remind me at six to ring Jo.", True)]:
            await wire.turn(text)
            body = server.chat.requests[-1]
            assert ("tools" in body, "grammar" in body) == (offered, not offered)


def test_a_model_lacks_only_a_language_that_is_clearly_not_its_own():
    two, three, other = map(Languages, ("SmolLM2-135M.gguf", "SmolLM3-Q4_K_M.gguf", "qwen.gguf"))
    for text, by_two, by_three in [
        ("今天很累", "zh", None),
        ("今日は疲れました", "ja", "ja"),
        ("วันนี้เหนื่อยมาก", "th", "th"),
        ("Hôm nay tôi rất mệt", "vi", "vi"),
        ("Estou muito cansado hoje", "pt", None),
        ("Я сегодня очень устал", "ru", None),
        *((text, None, None) for text in ("OK", "", r"¯\_(ツ)_/¯", "What does 你好 mean to you?")),
    ]:
        lacked = [model.lacking(text, "auto") for model in (two, three, other)]
        assert lacked == [by_two, by_three, None], text
    assert (two.lacking("Hello", "zh"), three.lacking("Hello", "zh")) == ("zh", None)


async def test_a_reply_is_begun_only_with_what_is_true():
    chooser, evening = await open_chooser(), datetime(2031, 5, 20, 21, 5, tzinfo=ZoneInfo("Japan"))

    async def begun(*parts, language=None):
        request = ChatRequest(talk(*parts), now=evening)
        return steer(request, await chooser.choose(exchanges(request.messages), ()), language).begun

    assert "I can't" in await begun("Phone my aunt")
    assert await begun(prompt.app_context("It is ringing."), "Phone my aunt") == ""
    assert await begun("Phone my aunt", step("phone")) == ""
    assert await begun("Appelle ma tante", language="fr") == ""
    assert await begun("What's the time, please?") == "It's 9:05 PM."
    assert "where you are" in await begun("When it's 9:00 in London, what time is it in Sydney?")
    assert "你那边" in await begun("纽约现在几点？", language="zh")
    assert "星期二" in await begun("今天周几呀", language="zh")
    assert "can't see" in await begun("Will it snow on Monday?")
    reply = ("assistant", "Well.")
    assert "No, I can't" in await begun("Phone my aunt", reply, "Did you call her yet?")
    assert await begun("Phone my aunt", step("phone"), reply, "Did you call her yet?") == ""
    assert "haven't" in await begun("Remind me at six to ring Jo.")
    assert "remind you" in await begun("x", step("set_reminder", 'Reminder set: "tea", in 1 hour.'))
    assert "haven't" in await begun("x", step("set_reminder", "Error: Not set: it has passed."))


def test_an_unclear_message_keeps_the_talks_language_unless_its_script_is_new():
    languages = Languages("SmolLM3")
    assert languages.of("OK", "zh") == "zh" and languages.of("OK") is None
    assert languages.of("I love foggy mornings.", "zh") == "en"


def test_a_reminder_to_cancel_is_the_one_that_the_user_named():
    texts = ("feed the meter", "ring Jo")
    calls = [ToolCall("set_reminder", json.dumps({"text": text})) for text in texts]
    said = [Exchange("x", calls=calls), Exchange("Scrap the meter one, I found a free spot.")]
    for copied, which in [("free spot", texts[0]), ("Jo", "Jo"), ("all", "all")]:
        call = tool_step._reminder_call(f"cancel {copied}", said, datetime.now(UTC))
        assert json.loads(call.arguments) == {"which": which}


@pytest.mark.parametrize(
    ("copied", "at"), [("one to 11pm", "11pm"), ("ten to 11pm", "ten to 11pm")]
)
def test_the_word_one_for_a_reminder_is_no_part_of_its_new_time(copied, at):
    said = [Exchange(), Exchange(f"Push the plants {copied}")]
    call = tool_step._reminder_call(f"move {copied} | plants", said, datetime.now(UTC))
    assert json.loads(call.arguments)["at"] == at


def test_the_model_never_reads_a_language_notice():
    notice = ("assistant", f"[EMOTION:sorry]\n{cannot_write('zh')}")
    english = ("Hi", ("assistant", "Hello."))
    assert without_notices(talk(*english, "你好", notice, "OK")) == talk(*english, "OK")


def test_a_small_models_reply_ends_after_its_sentences_and_an_exclamation_is_none():
    reader = ReplyReader(Manner(most_sentences=2))
    reader.begin(1024)
    kept = "Oh no! Well, to be honest, that sounds hard. How are you holding up?"
    parts = [*reader.feed(f"[EMOTION:sad]\n{kept} I am here to listen. Tell me."), *reader.close()]
    assert " ".join(part.text for part in parts[1:]) == kept


def test_a_schema_is_cut_down_to_a_bounded_grammar():
    loop = {"properties": {f"p{n}": {"$ref": "#"} for n in range(500)}, "required": ["p499", "x"]}
    cut = argument_schema.plain(loop)
    assert cut["required"] == ["p499"] and len(json.dumps(cut)) < 40_000
    fields = {"a": {"type": "array", "minItems": 10**9, "items": {"type": ["integer", "null"]}}}
    cut = argument_schema.plain({"properties": fields | {"b": 7}, "required": ["a"]})
    assert argument_schema.outline(cut) == '{"a": [integer|null], "b"?: string}'
    assert "minItems" not in json.dumps(cut)
