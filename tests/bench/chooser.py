"""The first step of a turn on the embedded model: what it finds, and how often it is in the way.

python -m tests.bench.chooser DATA

The requests are model-written. Everyday talk comes from DATA: locomo_first5.json (Maharana et al.
2024) and the half of cped_valid.tsv (Chen et al. 2022) that was not trained on.
"""

import asyncio
import json
import random
import sys
import time
from pathlib import Path

from tests.labelled import rows
from voice_companion.core.tools import ToolSpec
from voice_companion.engines.classifiers.needs import Need
from voice_companion.engines.llm.chooser import REMINDER_TOOLS, open_chooser
from voice_companion.engines.llm.exchange import Exchange
from voice_companion.engines.llm.languages import Languages
from voice_companion.session.tools.reminder_tools import SPECS

MESSAGES = 300
REQUESTS = {
    ("read_file", "Read the complete contents of a file from the file system."): (
        "What does todo.txt say?|Open my notes and read them to me|读一下 report.md 里写了什么"
    ),
    ("add", "Add two numbers."): "What's 41 plus 78?|Sum up 5 and 19 for me|二十三加四十五是多少",
    ("web_search", "Search the web."): (
        "Google the best ramen in town|Find out online who owns Lego|上网搜一下怎么修水龙头"
    ),
    ("wave", "Wave a hand at the user."): "Give me a wave!|Can you wave hello?|跟我招招手",
    ("set_scene", "Change the background scene."): (
        "Take us to the beach|Switch the backdrop to a forest|把背景换成星空"
    ),
    ("order_status", "Look up the status of the user's order."): (
        "Where's my order?|Has number 5521 been dispatched?|我买的东西发货了吗"
    ),
    ("list_events", "List the events in the user's calendar."): (
        "What's on my schedule tomorrow?|Am I free on Friday?|我今天有什么安排"
    ),
    ("step_count", "How many steps the user has walked today."): (
        "How far have I walked?|Did I hit ten thousand steps?|我今天走了多少步"
    ),
}


async def main(data):
    chooser, languages = await open_chooser(), Languages("SmolLM2")
    tools = [*SPECS, *(ToolSpec(*named, {}) for named in REQUESTS)]
    await chooser.prepare(tools)

    async def chosen(text):
        choice = await chooser.choose([Exchange(), Exchange(text)], tools)
        return choice, {tool.name for tool in choice.tools}

    asked = [(name, text) for (name, _), texts in REQUESTS.items() for text in texts.split("|")]
    missed = [text for name, text in asked if name not in (await chosen(text))[1]]
    print(f"the right tool for {len(asked) - len(missed)} of {len(asked)} requests; not {missed}")

    talks = [one["conversation"] for one in json.loads((data / "locomo_first5.json").read_bytes())]
    english = [t["text"] for talk in talks for s in talk.values() if isinstance(s, list) for t in s]
    chinese = [row[-1] for row in rows(data / "cped_valid.tsv")]
    for name, messages in (("LoCoMo", english), ("CPED", chinese[len(chinese) // 2 :])):
        began = time.process_time()
        found = [await chosen(text) for text in random.Random(1).sample(messages, MESSAGES)]
        each_ms = (time.process_time() - began) / MESSAGES * 1000
        print(
            f"{MESSAGES} messages of {name}, {each_ms:.0f} ms of CPU each:",
            f"a note for {sum(one.need is not Need.CHAT for one, _ in found)},",
            f"a refusal for {sum(one.need is Need.DEED and one.is_sure for one, _ in found)},",
            f"reminders for {sum(REMINDER_TOOLS[0] in names for _, names in found)},",
            f"another tool for {sum(bool(names - {*REMINDER_TOOLS}) for _, names in found)}",
        )
    foreign = sum(languages.lacking(text, "auto") is not None for text in english)
    print(f"{foreign} of {len(english)} English messages were taken for another language")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
