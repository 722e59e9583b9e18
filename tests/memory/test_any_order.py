"""Tell, ask, forget, correct, delete, import and erase in any order, during replies and jobs.

`MEMORY_SEEDS=50` runs more orders than the usual two on each database.
"""

import asyncio
import json
import os
import random
import re
from collections import defaultdict

import pytest

from tests.memory.person import Person

pytestmark = pytest.mark.asyncio(loop_scope="module")

STEPS = 30
THINGS = """dog cat boat horse parrot goat robot hamster rabbit turtle lizard guitar tractor ferret
    pony snake bicycle canoe cactus piano donkey pigeon llama goldfish violin scooter camel otter
    beetle kettle falcon""".split()  # noqa: SIM905
TALKS = {"a": "mira", "b": "mira", "c": "mira", "d": "rowan"}
NAME = re.compile(r"Zq[a-z]+")


class Life:
    """A user, a model that repeats any name that it sees, and what should be known."""

    def __init__(self, server, seed):
        self.person, self.chat, self.random = Person(server), server.chat, random.Random(seed)
        self.things, self.log, self.exports = {}, [], []
        self.places = defaultdict(set)
        """Where each name stands in the user's own words."""
        self.barred = defaultdict(set)
        """Where it was removed from a conversation that is still there."""
        self.removed, self.unsure = set(), set()
        self.meanwhile = None
        self.chat.usual, self.chat.answer = self.parrot, self.job

    async def parrot(self, stream):
        seen = sorted(set(NAME.findall(str(stream.body))))
        action, self.meanwhile = self.meanwhile, None
        await stream.say("[EMOTION:happy]\nLet me think. Well, ", size=99)
        if action:
            await action()
        names = self.random.sample(seen, min(2, len(seen)))
        await stream.say(f"there is {' and '.join(names) or 'nothing'}.", size=99)
        await stream.finish()

    async def job(self, body):
        await asyncio.sleep(0.02)
        seen = " ".join(sorted(set(NAME.findall(str(body)))))
        return json.dumps({"summary": f"The user has {seen}"})

    def new_name(self, thing):
        name = "Zq" + "".join(self.random.choices("bdfgkmpvz", k=5))
        self.things[name] = thing
        return name

    def known(self):
        return sorted(name for name in self.things if self.places[name] and name not in self.unsure)

    async def say(self, talk, text):
        allowed = self.unsure | set(NAME.findall(text))
        allowed |= {n for n in self.things if TALKS[talk] in map(TALKS.get, self.places[n])}
        await self.person.say(talk, text, persona=TALKS[talk])
        assert set(NAME.findall(str(self.chat.prompt))) <= allowed, self.log

    async def tell(self):
        unused = [thing for thing in THINGS if thing not in self.things.values()]
        names, talk = (
            [self.new_name(thing) for thing in unused[: self.random.randint(1, 2)]],
            self.talk(),
        )
        if not names or (self.known() and self.random.random() < 0.2):
            names = [self.random.choice(self.known() or list(self.things))]
        self.log.append((names, talk))
        await self.say(
            talk, " and ".join(f"my {self.things[n]} is called {n}" for n in names) + "."
        )
        for name in names:
            self.places[name].add(talk)

    async def ask(self):
        thing = self.random.choice([*self.things.values(), "home"])
        asked = [f"What is my {thing} called?", "Say that again?", "What do you know about me?"]
        self.log.append((talk := self.talk(), text := self.random.choice(asked)))
        await self.say(talk, text)

    async def ask_while_removing(self):
        self.meanwhile = self.random.choice([self.forget, self.correct, self.delete_conversation])
        await self.ask()

    async def memory(self):
        """A fact, or a message that says one thing, and the name in it."""
        found = await self.person.search("called")
        plain = [
            (one, names[0])
            for one in sorted(found, key=lambda one: (one["text"], one["conversation_id"]))
            if one["role"] == "user" and len(names := NAME.findall(one["text"])) == 1
        ]
        self.log.append(chosen := self.random.choice(plain) if plain else (None, None))
        return chosen

    def remove(self, name, talks):
        self.barred[name] |= talks & self.places[name]
        self.places[name] -= talks
        self.removed.add(name)

    async def forget(self):
        memory, name = await self.memory()
        if memory:
            await self.person.call("DELETE", f"memories/{memory['id']}")
            self.remove(name, set(TALKS))
            self.unsure.discard(name)

    async def correct(self):
        memory, name = await self.memory()
        if memory:
            new = self.new_name(thing := self.things[name])
            text = {"text": f"my {thing} is called {new}."}
            await self.person.call("PATCH", f"memories/{memory['id']}", text)
            self.remove(name, {talk for talk in TALKS if TALKS[talk] == memory["persona"]})
            self.places[new].add(memory["conversation_id"])

    async def delete_conversation(self):
        self.log.append(talk := self.talk())
        await self.person.request("DELETE", f"conversations/{talk}")
        for name in self.things:
            self.places[name].discard(talk)
            self.barred[name].discard(talk)

    async def delete_message(self):
        memory, _ = await self.memory()
        if memory:
            talk, number = memory["conversation_id"], memory["message_id"]
            await self.person.call("DELETE", f"conversations/{talk}/messages/{number}")
            # The transcript is the judge, apart from names that were corrected or forgotten here.
            said = [m["text"] for m in await self.person.messages(talk) if m["role"] == "user"]
            noted = [n["text"] for n in await self.person.notes() if n["conversation_id"] == talk]
            for name in self.things:
                if talk in self.places[name] and name not in str(said + noted):
                    self.remove(name, {talk})
                elif talk in self.places[name] and talk in self.barred[name]:
                    self.unsure.add(name)

    async def export(self):
        places = {name: set(talks) for name, talks in self.places.items()}
        self.exports.append(
            (await self.person.call("GET", "export"), places, set(self.removed), set(self.unsure))
        )

    async def restore(self):
        if self.exports:
            self.log.append(at := self.random.randrange(len(self.exports)))
            file, places, removed, unsure = self.exports[at]
            await self.person.call("POST", "import", file)
            self.unsure |= unsure | {name for name in removed if self.places[name]}
            self.removed |= removed
            for name, talks in places.items():
                for talk in talks - self.places[name] - self.barred[name]:
                    self.places[name].add(talk)
                    # With its conversation, the record that it was removed may have gone too.
                    if name in self.removed:
                        self.unsure.add(name)

    async def erase(self):
        await self.person.call("DELETE", "me")
        for record in (self.places, self.barred, self.removed, self.unsure):
            record.clear()

    async def check(self):
        exported = await self.person.call("GET", "export")
        digests = [(talk["summary"], talk["topics"]) for talk in exported["conversations"]]
        found = await self.person.search("called")
        known, reachable = set(self.known()), set(NAME.findall(str([found, digests])))
        assert reachable - self.unsure <= known, self.log
        assert known <= set(NAME.findall(str([m for m in found if m["role"] == "user"]))), self.log

    def talk(self):
        return self.random.choice(list(TALKS))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("MEMORY_SEEDS", 2))))
async def test_what_is_removed_stays_away_and_all_else_stays(served, seed):
    life = Life(served, seed)
    steps = {life.tell: 7, life.ask: 4, life.ask_while_removing: 3, life.forget: 1, life.correct: 1}
    steps |= {life.delete_conversation: 1, life.delete_message: 1, life.erase: 0.4}
    steps |= {life.export: 2, life.restore: 2, life.person.learned: 2}
    for step in life.random.choices(list(steps), list(steps.values()), k=STEPS):
        life.log.append(step.__name__)
        await step()
        await life.check()
    await life.person.learned()
    await life.check()
    assert set(life.known()) <= set(NAME.findall(str(await life.person.notes()))), life.log
    await life.person.leave()
