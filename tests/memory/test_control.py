import asyncio

import pytest
from sqlalchemy import func, select

from tests.memory.rig import Node, lesson
from voice_companion.core.ports.store import Address, NewTurn
from voice_companion.storage.tables import metadata
from voice_companion.storage.transcripts import SqlTranscripts

DOG = "My dog is called Biscuit."


async def reachable(node, *conversations):
    """Everything that could reach a prompt, or be listed."""
    await node.settle()
    exported = await node.export()
    digests = [(c["summary"], c["topics"]) for c in exported["conversations"]]
    prompts = [await node.prompt(name) for name in conversations]
    return str([await node.search("dog Biscuit"), list(await node.notes()), digests, prompts])


async def test_a_deleted_fact_is_gone_from_everywhere_but_the_transcript(node, embedder):
    await node.talk(f"{DOG} I live in Lyon.", "Biscuit is a sweet name!")
    kept = await node.talk("It rained today.", "Then Biscuit stayed in, I suppose.")
    await node.conversations.move_window(Address("ann", "one"), kept.input.key)
    await node.settle()
    fact = (await node.notes())[DOG]
    await node.talk("What's his name?", "Biscuit!", conversation="two", sources=[fact])
    await node.talk("Well done.", "Give Biscuit a pat from me.", conversation="two")
    other = Node(node.database, embedder)
    assert "Biscuit" in await node.prompt()
    assert DOG in await other.recall("What's my dog called?")

    assert await node.memory.forget("ann", fact.id)

    assert "Biscuit" not in await reachable(other, "one", "two")
    assert list(await node.notes()) == ["I live in Lyon."]
    assert "It rained today." in await node.prompt()
    assert DOG in (await SqlTranscripts(node.database).items(Address("ann", "one"), 100))[0].text
    assert not await node.memory.forget("ann", fact.id)


@pytest.mark.parametrize(
    ("told", "again", "reply", "secret"),
    [
        (DOG, "As I said, my dog is called Biscuit!", "Hello, Biscuit.", "Biscuit"),
        ("My name is Priya.", "I'm Priya!", "Hello, Priya.", "Priya"),
        ("我的狗叫豆豆。", "对，我的狗叫豆豆。", "豆豆真可爱！", "豆豆"),
    ],
)
async def test_what_was_said_twice_is_not_learned_again(lone, told, again, reply, secret):
    await lone.talk(told, reply)
    await lone.settle()
    await lone.talk(again, reply, conversation="two")
    await lone.memory.forget("ann", (await lone.notes())[told].id)
    assert secret not in await reachable(lone, "one", "two")


async def test_forgetting_one_thing_leaves_the_rest(lone):
    others = ["My dog hates the rain.", "I love tea.", "My sister is called Ana."]
    for text in (DOG, *others):
        await lone.talk(text, f"So: {text}")
    await lone.settle()
    await lone.memory.forget("ann", (await lone.notes())[DOG].id)
    assert set(others) <= set(await lone.search("anything"))
    prompt = await lone.prompt()
    assert all(f"So: {text}" in prompt for text in others)


@pytest.mark.parametrize(
    ("fact", "reworded", "other"),
    [
        ("I live in Lisbon.", "Our home is in Lisbon.", "Lisbon won the match."),
        ("I am diabetic.", "The doctor says it is diabetes.", "My mum has diabetes."),
        (DOG, "We named the puppy Biscuit.", "Biscuit ate my shoe."),
    ],
)
async def test_a_forgotten_fact_goes_in_other_words_too(lone, fact, reworded, other):
    for text in (fact, reworded, other):
        await lone.talk(text, conversation=text)
    await lone.settle()
    await lone.memory.forget("ann", (await lone.notes())[fact].id)
    left = await lone.search(fact)
    assert (reworded in left, other in left) == (False, True)


async def test_a_deleted_message_takes_its_facts_and_follow_ups_along(lone):
    begun = await lone.talk(f"{DOG} His operation is tomorrow.")
    await lone.settle()
    assert len(await lone.notes()) == 2
    assert await lone.memory.forget("ann", f"m{begun.input.key}")
    assert await lone.notes() == {}


async def test_what_is_told_anew_after_deleting_is_remembered(lone):
    await lone.talk(DOG)
    await lone.settle()
    await lone.memory.forget("ann", (await lone.notes())[DOG].id)
    await lone.talk(DOG)
    await lone.settle()
    assert list(await lone.notes()) == [DOG]


@pytest.mark.parametrize("action", ["forget", "erase"])
async def test_deleting_while_the_model_reads_keeps_nothing(node, action):
    async def meanwhile():
        if action == "erase":
            await node.archive.erase("ann")
        else:
            await node.memory.forget("ann", f"m{begun.input.key}")
        return {"facts": [{"text": DOG, "replaces": []}], "events": [], "topics": []}

    node.model.answers = [meanwhile]
    begun = await node.talk(DOG)
    assert "Biscuit" not in await reachable(node, "one")
    assert node.model.prompts


async def test_a_reply_that_was_on_its_way_during_a_deletion_is_forgotten_too(lone):
    await lone.talk(DOG)
    await lone.settle()
    fact = (await lone.notes())[DOG]
    begun = await lone.conversations.begin(
        Address("ann", "two"), NewTurn("mira", "His name?"), "last"
    )
    await lone.memory.forget("ann", fact.id)
    await lone.reply(begun, "Biscuit.", sources=[fact])
    assert "Biscuit" not in await reachable(lone, "two")


async def test_a_fact_holds_again_once_the_one_that_replaced_it_is_forgotten(lone):
    lone.model.answers = [lesson("I live in Paris."), lesson("I live in Berlin.", replaces=[1])]
    for text in ("I live in Paris.", "I live in Berlin."):
        await lone.talk(text)
        await lone.settle()
    await lone.memory.forget("ann", (await lone.notes())["I live in Berlin."].id)
    assert await lone.recall("Where do I live?") == ["I live in Paris."]


@pytest.mark.parametrize("learned", [True, False])
async def test_a_correction_is_recalled_in_place_of_what_was_said(node, learned):
    await node.talk(DOG, "Biscuit is a sweet name for a dog!")
    if learned:
        await node.settle()
    wrong = next(item for item in await node.found("ann", DOG, 5) if item.text == DOG)
    await node.memory.correct("ann", wrong.id, "My dog is called Waffle.")
    await node.settle()
    assert list(await node.notes()) == ["My dog is called Waffle."]
    assert await node.recall("What's my dog called?") == ["My dog is called Waffle."]
    assert "Biscuit" not in str(await node.search("What's my dog called?"))


async def test_deleting_a_conversation_deletes_what_was_learned_from_it(node):
    await node.talk(DOG)
    await node.settle()
    source = (await node.notes())[DOG]
    await node.talk("I love tea. His name?", "Biscuit!", conversation="two", sources=[source])
    await node.settle()
    assert not await node.archive.delete_conversation("bob", "one")
    assert await node.archive.delete_conversation("ann", "one")
    assert "Biscuit" not in await reachable(node, "one", "two")
    assert list(await node.notes()) == ["I love tea."]


async def test_erasing_leaves_no_row_of_the_user(node):
    def count(db):
        tables = metadata.sorted_tables
        return {t.name: db.scalar(select(func.count()).select_from(t)) for t in tables}

    await node.talk("I love tea.", user="bob")
    await node.settle()
    before = await node.database.read(count)
    await node.memory.remember_timezone("ann", "Asia/Tokyo")
    for text in ("I live in Paris. My exam is tomorrow.", "I live in Berlin."):
        await node.talk(text)
        await node.settle()
    await node.archive.erase("ann")
    assert await node.search("Berlin") == []
    await node.settle()
    assert await node.database.read(count) == before


async def test_erased_text_is_not_in_the_database_files(lone, tmp_path):
    def leave_a_copy(db):
        """As SQLite now and then does when it moves a row to another page."""
        db.exec_driver_sql("PRAGMA secure_delete=OFF")
        db.exec_driver_sql("CREATE TABLE moved AS SELECT hex(zeroblob(99999)), text FROM messages")
        db.exec_driver_sql("DROP TABLE moved")
        db.exec_driver_sql("PRAGMA secure_delete=ON")

    await lone.talk("I keep a walrus.", user="bob")
    await lone.talk("I have a quokka. Its operation is tomorrow.", "A quokka!", user="quokka fan")
    await lone.settle()
    await lone.database.write(leave_a_copy)
    await asyncio.gather(lone.archive.erase("cy"), lone.archive.erase("quokka fan"))
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("companion.db*"))
    assert b"walrus" in stored
    assert b"quokka" not in stored
