"""Memory on a real database and the real embedding model, without the rest of the server."""

import asyncio
import json

from voice_companion.core.memory.provenance import Source
from voice_companion.core.ports.store import Address, NewTurn, TurnRecord
from voice_companion.memory.album import Album
from voice_companion.memory.archive import Archive
from voice_companion.memory.service import Memory
from voice_companion.storage.conversations import SqlConversations
from voice_companion.storage.memory import SqlMemoryStore
from voice_companion.storage.pictures import SqlPictures


def lesson(*facts, replaces=(), topics=()):
    claims = [{"text": text, "replaces": list(replaces)} for text in facts]
    return {"facts": claims, "events": [], "topics": [{"start": n, "title": t} for n, t in topics]}


class Model:
    """Gives its answers in turn, and then prose. An answer may be an error, or a function."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.prompts = []

    async def complete(self, user, messages, schema, max_tokens):
        self.prompts.append("\n".join(message["content"] for message in messages))
        answer = self.answers.pop(0) if self.answers else "I would rather chat."
        if isinstance(answer, Exception):
            raise answer
        answer = await answer() if callable(answer) else answer
        return answer if isinstance(answer, str) else json.dumps(answer)


class Node:
    def __init__(self, database, embedder, model=None, *, small=False, quiet_s=0):
        self.database = database
        self.model = model or Model()
        self.store = SqlMemoryStore(database)
        self.conversations = SqlConversations(database, "node")
        self.memory = Memory(
            self.store,
            embedder,
            self.model,
            learn_after_s=quiet_s,
            small_model=small,
            idle=lambda: asyncio.sleep(0),
        )
        self.album = Album(SqlPictures(database, 16))
        self.archive = Archive(self.store, self.memory, self.album)

    async def talk(self, text, reply="I see.", *, user="ann", conversation="one", sources=()):
        begun = await self.conversations.begin(
            Address(user, conversation), NewTurn("mira", text), "last"
        )
        await self.reply(begun, reply, sources)
        return begun

    async def reply(self, begun, text, sources=(), status="completed"):
        """`sources` are the notes that were recalled for it."""
        recalled = [Source(note.id, note.text) for note in sources]
        await self.conversations.save(begun.key, TurnRecord(status, text, sources=recalled))

    async def put(self, conversations, user="ann"):
        body = json.dumps({"conversations": conversations}, ensure_ascii=False).encode()
        return await upload(self.archive, user, body)

    async def settle(self):
        """Do all the background work that is due."""
        while any([await step() for step in self.memory.steps()]):
            pass

    async def recall(self, text, user="ann", skip=()):
        """Each line, and after it what the user has said on the subject since."""
        found = await self.memory.recall(user, "mira", text, skip=skip, limit=4)
        return list(
            dict.fromkeys(one.text for line in found.recalled for one in (line, *line.later))
        )

    async def search(self, text, user="ann", limit=50):
        return [item.text for item in await self.found(user, text, limit)]

    async def found(self, user, text, limit):
        return [item async for page in self.memory.search(user, text, limit) for item in page]

    async def notes(self, user="ann"):
        return {note.text: note for note in await self.memory.notes(user, 100)}

    async def prompt(self, conversation="one", user="ann"):
        """What a conversation's next prompt would be built from."""
        history = await self.conversations.history(Address(user, conversation), "last")
        return " ".join([history.summary, *(message.text for message in history.messages)])

    async def export(self, user="ann"):
        return json.loads(await download(self.archive, user))


async def download(archive, user):
    return b"".join([part async for part in archive.export(user)])


async def upload(archive, user, body):
    async def arrives():
        return body

    return await archive.import_file(user, arrives)
