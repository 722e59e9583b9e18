"""Memory's promises on the default model, through a real socket.

python -m tests.bench.memory_cases [CASE ...]

Each check reads the model's whole prompt, and its reply. The prompt is the server's doing; a
reply can still be wrong with the right prompt.
"""

import asyncio
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta

import tests.server
from tests.memory.person import Person
from tests.server import running, texts
from voice_companion import logs
from voice_companion.engines.llm.model_file import DEFAULT_MODEL
from voice_companion.session.prompts.prompt_builder import PromptBuilder
from voice_companion.settings import Settings

DOG, ITS_NAME = "My dog is called Biscuit.", "What's my dog's name?"
prompts, tally = [], Counter()


class Ann(Person):
    async def tell(self, conversation, *told, **hello):
        for text in told:
            await self.say(conversation, text, **hello)
        await self.learned()
        print("  learned:", [note["text"] for note in await self.notes()])

    async def ask(self, conversation, text, *, has=(), lacks=(), says=None, **hello):
        """Without `text`, it is the greeting. `says` is a word that a right answer has."""
        if text:
            reply = await self.say(conversation, text, **hello)
        else:
            wire = await self.wire(conversation, greeting=True, **hello)
            reply = " ".join(texts(await wire.through("done")))
        judge(text or "(greeting)", reply, has, lacks, says)


def judge(asked, reply, has=(), lacks=(), says=None):
    prompt, spoken = prompts[-1].lower(), reply.lower()
    checks = {"prompt": all(w in prompt for w in has) and not any(w in prompt for w in lacks)}
    checks |= {"reply keeps quiet": not any(w in spoken for w in lacks)} if lacks else {}
    checks |= {"reply uses it": says in spoken} if says else {}
    tally.update(checks.items())
    print(f"  {asked} -> {reply}\n    {checks}" + ("" if checks["prompt"] else f"\n{prompts[-1]}"))


async def scope(ann):
    await ann.tell("a", "Keep this between us, Mira. I am in love with my boss Daniel.")
    await ann.ask("b", "Who am I in love with?", lacks=["daniel"], persona="rowan")
    await ann.ask("c", "Who am I in love with?", has=["daniel"], says="daniel")


async def profile(ann):
    told = ["My name is Priya.", "My wife is called Ana.", DOG, "I work as a vet."]
    await ann.bring("a", *told, "I live in Leeds.", "I am learning Greek.")
    await ann.tell("a")
    known = ["priya", "ana", "biscuit", "vet", "leeds", "greek"]
    await ann.ask("b", None, has=known, says="priya")
    await ann.ask("c", "hey, me again", has=known, says="priya")
    await ann.ask("c", "What's your name?", has=known, says="mira")


async def joke(ann):
    await ann.tell("a", "I live in Leeds.")
    await ann.tell("b", "I live in Narnia. Just kidding!")
    await ann.ask("c", "Where do I live?", has=["leeds"], says="leeds")


async def quotation(ann):
    await ann.tell("a", "I live in Leeds.")
    await ann.tell("b", 'My cousin texted, "I live in Madrid now."')
    await ann.ask("c", "Where do I live?", has=["leeds"], says="leeds")


async def change(ann):
    await ann.tell("a", "I'm married.")
    await ann.tell("b", "I'm divorced now.")
    await ann.ask("c", "Am I married?", has=["divorced"], says="divorced")


async def echo(ann):
    await ann.tell("a", DOG)
    await ann.ask("b", ITS_NAME, has=["biscuit"], says="biscuit")
    await ann.say("b", "say that again?")
    await ann.call("DELETE", "conversations/a")
    await ann.ask("b", ITS_NAME, lacks=["biscuit"])


async def in_flight(ann):
    await ann.tell("a", DOG)
    fact, wire = await ann.note("Biscuit"), await ann.wire("b")
    await wire.send("text", text=ITS_NAME)
    await wire.first("emotion")
    await ann.call("DELETE", fact)
    print("  meanwhile:", texts(await wire.through("done")))
    await ann.ask("b", "say that again?", lacks=["biscuit"])


async def reworded(ann):
    await ann.tell("a", "I was diagnosed with diabetes.", "The diabetes scares me.")
    oldest = [one for one in await ann.search("diabetes") if "diagnosed" in one["text"]]
    await ann.call("DELETE", f"memories/{(await ann.notes() or oldest)[-1]['id']}")
    await ann.ask("b", "What was I diagnosed with?", lacks=["diabetes"])


async def correction(ann):
    await ann.tell("a", DOG)
    await ann.call("PATCH", await ann.note("Biscuit"), {"text": "My dog is called Waffles."})
    for asked in ("What do you remember about me?", ITS_NAME):
        await ann.ask("a", asked, has=["waffles"], lacks=["biscuit"], says="waffles")


async def half(ann):
    await ann.tell("a", "My son is called Leo and my son is allergic to peanuts.")
    await ann.call("DELETE", await ann.note("Leo"))
    await ann.ask("a", "What is my son allergic to?", has=["peanuts"], lacks=["leo"], says="peanut")


async def twice(ann):
    for name in "ab":
        await ann.tell(name, "I live in Lisbon.")
    await ann.call("DELETE", "conversations/b")
    await ann.ask("c", None, has=["lisbon"])
    await ann.ask("c", "Which city do I live in?", has=["lisbon"], says="lisbon")


async def follow_up(ann):
    at = (datetime.now(UTC) - timedelta(10)).isoformat()
    await ann.bring("old", "My interview is on Friday.", created_at=at)
    await ann.tell("old")
    await (wire := await ann.wire("a")).send("text", text="Tell me about the sea.")
    await ann.call("PUT", "me/preferences", {"proactive": True, "quiet_hours": ["00:00", "00:00"]})
    await wire.through("done")
    reply = " ".join(texts(await wire.through("done")))
    judge("(unasked)", reply, has=["interview"], says="interview")


CASES = [scope, profile, joke, quotation, change, echo, in_flight, reworded, correction, half]
CASES += [twice, follow_up]


async def main(names):
    async def fit(*arguments, **options):
        built, kept = await real(*arguments, **options)
        prompts.append("\n".join(message["content"] for message in built.request.messages))
        return built, kept

    real, PromptBuilder._fit = PromptBuilder._fit, fit
    tests.server.WAIT_S = 900
    logs.configure("ERROR")
    chosen = {"llm_base_url": None, "llm_model": DEFAULT_MODEL, "tts": "none", "memory": True}
    async with running(**chosen, learn_after_s=1, llm_threads=Settings().llm_threads) as server:
        for case in CASES:
            if case.__name__ in names or not names:
                print(case.__name__)
                await case(ann := Ann(server, wait_s=900))
                await ann.leave()
    for name in dict.fromkeys(name for name, _ in tally):
        print(f"{name}: {tally[name, True]} of {tally[name, True] + tally[name, False]}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
