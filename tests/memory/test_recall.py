import asyncio
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from tests.memory import labelled
from tests.memory.rig import Node
from voice_companion.core.errors import Fault
from voice_companion.core.memory import index
from voice_companion.core.memory.memories import Recalled
from voice_companion.core.ports.store import Address, NewTurn
from voice_companion.core.tokens import estimate
from voice_companion.engines import embeddings, hub
from voice_companion.session.prompts.memory_notes import MemoryNotes
from voice_companion.storage.memory import entries

DOG = "I have a beagle named Biscuit."


async def test_what_was_told_is_recalled_with_its_date_on_another_node(node, embedder):
    await node.talk(DOG)
    await node.talk("It rained all morning.")
    await node.memory.steps()[0]()
    other = Node(node.database, embedder)
    [found] = (await other.memory.recall("ann", "mira", "What's my dog called?", limit=4)).recalled
    assert found.text == DOG
    assert found.said_at == pytest.approx(time.time(), abs=60)


async def test_a_message_is_found_by_its_words_before_any_job_has_run(lone):
    await lone.talk(DOG)
    assert await lone.recall("How old is Biscuit?") == [DOG]


async def test_a_fact_is_given_in_place_of_its_message(lone):
    await lone.talk(f"I live in Lyon. {DOG}")
    await lone.settle()
    [found] = (await lone.memory.recall("ann", "mira", "What's my dog called?", limit=4)).recalled
    assert (found.kind, found.text) == ("fact", DOG)
    assert await lone.recall("What do you know about me?") == [DOG, "I live in Lyon."]


@pytest.mark.parametrize("text", ["Hello!", "Why is the sky blue?", "秦始皇是谁？", "?!", "\0"])
async def test_nothing_is_recalled_when_nothing_is_relevant(lone, text):
    await lone.talk(f"Hello! {DOG}")
    await lone.settle()
    assert await lone.recall(text) == []


async def test_what_the_prompt_already_holds_is_not_recalled(node):
    begun = await node.talk(DOG)
    await node.settle()
    assert await node.recall("What's my dog called?", skip=[begun.input.id]) == []


async def test_later_chatter_crowds_no_fact_out_of_a_small_profile(lone):
    async def count(text):
        return estimate(text)

    known = {"wife": "Ana", "dog": "Biscuit", "cat": "Miso", "boss": "Daniel"}
    for who, name in known.items():
        await lone.talk(f"My {who} is called {name}.")
        await lone.talk(f"My {who} {name} kept me up for much of the night, once again, and so on.")
    await lone.settle()
    lines = (await lone.memory.recall("ann", "mira", "", limit=2)).profile
    note = await MemoryNotes(450, UTC, count, small=True).profile(lines, 450)
    assert all(f"is called {name}" in note.text for name in known.values())
    assert 0 < note.text.count("kept me up") < len(known)
    assert note.holds_in(lines)
    assert not note.holds_in(lines[1:])


@pytest.mark.parametrize(
    ("message", "lines"),
    [("My dog is ill.", 1), ("Is my dog ill?", 2), ("Say what you know about me.", 2)],
)
async def test_only_a_question_gives_a_small_model_a_second_line(message, lines):
    async def count(text):
        return estimate(text) // 2

    found = [
        Recalled(text, text, time.time(), "user", "mira", 1, ()) for text in ("A dog.", "Rex.")
    ]
    notes = await MemoryNotes(640, UTC, count, small=True).recalled(found, 400, message)
    assert len(notes) == lines


@given(st.lists(st.lists(st.integers(0, 30), max_size=12), max_size=6))
def test_terms_stay_sorted_as_the_index_grows_in_blocks(batches):
    terms = np.empty(0, np.uint32)
    with mock.patch.object(index, "MOVED_AT_ONCE", 4):
        for batch in batches:
            values = np.array(sorted(batch), np.uint32)
            index._insert(terms, terms.searchsorted(values), values)
    assert terms.tolist() == sorted(term for batch in batches for term in batch)


async def test_no_user_gets_another_users_memory(node):
    await node.talk(DOG)
    await node.talk("I have a cat named Pickle.", user="bob")
    await node.settle()
    assert "Biscuit" not in str(await node.search("beagle Biscuit", "bob"))
    for item in await node.found("ann", "Biscuit", 10):
        assert not await node.memory.forget("bob", item.id)
        assert not await node.memory.correct("bob", item.id, "Mine now.")
    assert await node.recall("What's my dog called?") == [DOG]


async def test_two_character_words_match_in_either_script(lone):
    for text in ("下周的面试让人紧张。", "今天的面条很好吃。", "我想试一试新鞋。"):
        await lone.talk(text, "嗯。", conversation=text)
    await lone.settle()
    assert await lone.search("面试", limit=1) == ["下周的面试让人紧张。"]
    assert await lone.search("面試", limit=1) == ["下周的面试让人紧张。"]


@pytest.mark.parametrize("language", labelled.CASES)
async def test_most_paraphrases_are_found_by_meaning(lone, language):
    for name, (count, out_of) in (await labelled.measure(lone, language)).items():
        assert count / out_of >= 0.6, name


async def test_a_short_answer_is_recalled_with_its_question(lone):
    await lone.talk("Hi.", "What is your favourite band?")
    await lone.talk("Radiohead.")
    await lone.settle()
    assert await lone.recall("Which band do I like?") == [
        "Radiohead. (asked: What is your favourite band?)"
    ]


async def test_what_the_companion_made_up_is_not_recalled_as_true(lone):
    await lone.talk("What's my dog called?", "Your dog is called Max.")
    await lone.talk("Any film tips?", "I recommend the film Paddington.")
    await lone.settle()
    assert await lone.recall("What's my dog called?") == []
    assert await lone.recall("Which film did you recommend?") == [
        "I recommend the film Paddington."
    ]


async def test_asking_again_and_again_does_not_bury_the_answer(lone):
    await lone.talk(DOG)
    for number in range(25):
        await lone.talk(
            "What's my dog called?", "Your dog is called Biscuit.", conversation=str(number)
        )
    await lone.settle()
    assert await lone.recall("What's my dog called?") == [DOG]


async def test_a_question_about_yesterday_finds_that_day(lone):
    def on(days, text):
        at = (datetime.now(UTC) - timedelta(days)).isoformat()
        return {"id": text, "messages": [{"role": "user", "text": text, "created_at": at}]}

    await lone.put([on(1, "The boiler broke."), on(9, "The fence fell over.")])
    assert await lone.recall("What did we talk about yesterday?") == ["The boiler broke."]


async def test_words_that_were_never_heard_are_never_recalled(node):
    begun = await node.talk("Any tips?", "Try the museum. Then ride the zeppelin.")
    await node.settle()
    assert "zeppelin" in str(await node.search("zeppelin"))
    await node.reply(begun, "Try the museum.", status="interrupted")
    assert "zeppelin" not in str(await node.search("zeppelin"))
    await node.settle()
    assert await node.recall("Did you mention a zeppelin?") == []
    begun = await node.talk("More?", "Take the ferry.")
    await node.settle()
    await node.reply(begun, "", status="interrupted")
    assert "ferry" not in str(await node.search("ferry"))


async def test_speech_that_resumed_is_remembered_once(node):
    address = Address("ann", "one")
    first = await node.conversations.begin(address, NewTurn("mira", "I live in Lyon"), "last")
    await node.settle()
    await node.conversations.begin(
        address, NewTurn("mira", "with my aunt.", continues=first.key.number), "last"
    )
    await node.settle()
    assert await node.search("Lyon") == ["I live in Lyon with my aunt."]


async def test_searches_at_once_agree_while_the_index_loads_in_pages(lone, monkeypatch):
    monkeypatch.setattr(entries, "PAGE", 7)
    monkeypatch.setattr(entries, "_NEWER", entries._NEWER.limit(7))
    told = [{"role": "user", "text": text} for text, _ in labelled.CASES["en"]]
    await lone.put([{"id": "all", "messages": told}])
    lone.memory.invalidate("ann")
    for found in await asyncio.gather(*(lone.search("dog") for _ in range(5))):
        assert sorted(found) == sorted(message["text"] for message in told)


async def test_an_index_over_its_size_keeps_the_newest_messages(lone, monkeypatch):
    monkeypatch.setattr(index, "MAX_BYTES", 20_000)
    told = [
        {"role": "user", "text": f"Note {n % 3}", "id": n, "created_at": 1e9 + n} for n in range(99)
    ]
    await lone.put([{"id": "all", "messages": told}])
    kept = sorted(int(item.message_id) for item in await lone.found("ann", "note", 99))
    assert 10 < len(kept) < 60
    assert kept == list(range(99 - len(kept), 99))


async def test_a_turn_goes_on_without_memory_when_the_store_fails(lone, monkeypatch, logged):
    async def down(*_):
        raise Fault("unavailable", "The database is not available.")

    monkeypatch.setattr(lone.database, "read", down)
    assert await lone.recall("What's my dog called?") == []
    assert await lone.memory.due_follow_up("ann", "mira") is None
    assert [level for level, _ in logged] == ["WARNING"]


def test_text_is_cut_into_the_pieces_that_the_model_was_trained_on(embedder):
    official = Tokenizer.from_file(str(hub.download(embeddings.REPO, "tokenizer.json")))
    texts = [text for cases in labelled.CASES.values() for case in cases for text in case]
    for text in [*texts, "Ｆｕｌｌ  width 🙂 naïve Привет"]:
        assert embedder.pieces.encode(text) == official.encode(text).ids


async def test_a_busy_node_indexes_later_and_embeds_a_message_only_once(database, embedder):
    embedded = []

    def embed(text):
        embedded.append(text)
        return embedder.embed(text)

    node = Node(database, SimpleNamespace(embed=embed))
    node.memory._is_idle, index = lambda: False, node.memory.steps()[0]
    await node.memory.recall("ann", "mira", text := "My cat Miso hates the rain.", limit=3)
    await node.talk(text)
    assert not await index()
    node.memory._is_idle = lambda: True
    assert await index()
    assert embedded.count(text) == 1 and "I see." in embedded

    node.memory._is_idle = lambda: False
    await node.talk("My brother keeps bees.", conversation="two")
    known = await node.memory.recall("ann", "mira", "Does my brother keep bees?", limit=3)
    assert "My brother keeps bees." in [one.text for one in known.recalled]
