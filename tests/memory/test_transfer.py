import json

import pytest

from tests.memory.rig import download, lesson, upload
from voice_companion.core.errors import Fault
from voice_companion.core.memory.provenance import Source
from voice_companion.core.ports.store import Address, NewTurn, TurnRecord
from voice_companion.memory import service
from voice_companion.memory.archive import Archive
from voice_companion.storage.transcripts import SqlTranscripts

DOG = "My dog is called Biscuit."


def file(*messages, **rest):
    said = [{"role": "user", "text": "Hi."} | message for message in messages]
    return json.dumps({"conversations": [{"id": "c", "messages": said}], **rest}).encode()


async def a_full_life(node):
    await node.memory.remember_timezone("ann", "Asia/Tokyo")
    first = await node.talk(f"I live in Paris. {DOG}", "Paris is lovely!")
    await node.talk("I am allergic to peanuts.")
    await node.settle()
    notes = await node.notes()
    sources = [notes[DOG], Source(f"m{first.input.key}", first.input.text)]
    node.model.answers = [lesson("I moved to Berlin.", replaces=[3])]
    await node.talk(
        "I moved to Berlin. I love tea. 我明天有考试。", conversation="two", sources=sources
    )
    await node.conversations.move_window(Address("ann", "one"), first.input.key + 2)
    await node.settle()
    await node.memory.forget("ann", notes["I am allergic to peanuts."].id)
    await node.settle()


async def test_an_export_imports_again_unchanged(node):
    await a_full_life(node)
    exported = await download(node.archive, "ann")
    for part in (b'"forgotten"', b'"outdated"', b'"sources"', b'"title"', b'"due_at"', b"Tokyo"):
        assert part in exported
    await node.archive.erase("ann")
    for user in ("ann", "bob", "ann"):
        await upload(node.archive, user, exported)
        await node.settle()
        assert await download(node.archive, user) == exported
        assert await node.recall("Where do I live?", user) == ["I moved to Berlin."]
        assert "peanuts" not in str(await node.search("peanuts", user))


async def test_an_older_export_does_not_bring_back_what_was_deleted_since(lone):
    await lone.talk(DOG)
    await lone.settle()
    older = await download(lone.archive, "ann")
    await lone.memory.forget("ann", (await lone.notes())[DOG].id)
    await upload(lone.archive, "ann", older)
    await lone.settle()
    assert await lone.search("Biscuit") == []


async def test_a_newer_export_carries_its_deletions_along(lone):
    await lone.talk(DOG)
    await lone.settle()
    await upload(lone.archive, "bob", await download(lone.archive, "ann"))
    await lone.memory.forget("ann", (await lone.notes())[DOG].id)
    await upload(lone.archive, "bob", await download(lone.archive, "ann"))
    assert await lone.search("Biscuit", "bob") == []


async def test_an_import_is_searchable_by_meaning_when_it_returns(node):
    body = file({"id": "a", "text": "The boiler broke."}, {"id": 7, "text": "I keep a beagle."})
    result = await upload(node.archive, "ann", body)
    assert (result["imported"]["messages"], result["indexed"]) == (2, True)
    [best] = await node.found("ann", "dog", 1)
    assert (best.conversation_id, best.message_id) == ("c", "7")
    assert (await upload(node.archive, "ann", body))["imported"]["messages"] == 0


async def test_an_import_too_long_to_embed_says_so_and_is_found_by_words(lone, monkeypatch):
    monkeypatch.setattr(service, "IMPORT_WAIT_S", 0)
    result = await upload(lone.archive, "ann", file({}, {"text": "I keep a beagle."}))
    assert not result["indexed"]
    assert await lone.search("beagle", limit=1) == ["I keep a beagle."]


async def test_a_file_as_people_save_it_reads_like_a_clean_one(lone):
    message = {"role": " User", "text": "你好", "created_at": "2024-05-01 12:00:00+02:00", "x": 1}
    pretty = json.dumps(json.loads(file(message)), indent=2, ensure_ascii=False)
    await upload(lone.archive, "ann", pretty.replace("\n", "\r\n").encode("utf-8-sig"))
    [said] = (await lone.export())["conversations"][0]["messages"]
    assert (said["role"], said["text"], said["created_at"]) == (
        "user",
        "你好",
        "2024-05-01T10:00:00Z",
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (file({}).replace(b"Hi", "Olé".encode("cp1252")), "UTF-8"),
        (file({"text": "\ud800"}), "messages[0].text"),
        (b"[]", "must be a JSON object"),
        (b"{}", "conversations: Field required"),
        (file({}, {"role": "narrator"}), "conversations[0].messages[1].role"),
        (file({}, {"text": None}), "messages[1].text"),
        (file({}, {"text": "a\0b"}), "NUL"),
        (file({}, {"created_at": "01/02/2024"}), "messages[1].created_at"),
        (file({"id": "a"}, {"id": "a"}), "messages[1] has the id of an earlier one"),
        (file({}, {"id": "kept", "text": "Other."}), "messages[1]: a stored message has this id"),
        (file({}, version=2), "version"),
        (file({}, preferences={"timezone": "../x"}), "preferences.timezone"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_file_is_refused_by_place_and_changes_nothing(lone, body, cause):
    await upload(lone.archive, "ann", file({"id": "kept"}))
    before = await lone.export()
    with pytest.raises(Fault) as refusal:
        await upload(lone.archive, "ann", body)
    assert refusal.value.code == "bad_message"
    assert cause in refusal.value.message
    assert await lone.export() == before


async def test_a_file_of_countless_tiny_parts_is_refused(lone):
    with pytest.raises(Fault) as refusal:
        await upload(lone.archive, "ann", b"[" + b"{}," * 500_000 + b"{}]")
    assert refusal.value.code == "too_large"


async def test_with_memory_off_data_still_moves_and_is_indexed_later(lone):
    without = Archive(lone.store, None, lone.album)
    await upload(without, "ann", file({"text": DOG}))
    assert DOG.encode() in await download(without, "ann")
    await lone.settle()
    assert list(await lone.notes()) == [DOG]
    await without.erase("ann")
    assert await lone.search("Biscuit") == []


async def test_personas_titles_statuses_and_notices_survive_export_and_import(node):
    address, transcripts = Address("ann", "one"), SqlTranscripts(node.database)
    await node.conversations.keep_notice(address, "rowan", "break", "Take a break.")
    begun = await node.conversations.begin(address, NewTurn("rowan", DOG), "last")
    await node.conversations.keep_notice(address, "rowan", "crisis", "Call a helpline.")
    await node.conversations.save(begun.key, TurnRecord("interrupted", "What a"))
    await node.put([{"id": "two", "title": "Trip", "messages": [{"role": "user", "text": "Hi."}]}])
    await node.settle()
    exported = await download(node.archive, "ann")
    for _ in range(2):
        await upload(node.archive, "bob", exported)
    await node.settle()

    assert await download(node.archive, "bob") == exported
    assert len(json.loads(exported)["conversations"][0]["messages"]) == 2
    items = await transcripts.items(Address("bob", "one"), 100)
    assert [item.text for item in items] == ["Take a break.", DOG, "Call a helpline.", "What a"]
    assert items[-1].status == "interrupted"
    assert "helpline" not in str(await node.search("helpline", "bob"))

    async def titles():
        return {(c.persona, c.title) async for cs in transcripts.conversations("bob") for c in cs}

    assert await titles() == {("rowan", DOG), (None, "Trip")}
    assert await node.archive.delete_message("bob", "one", begun.input.id)
    assert await titles() == {("rowan", ""), (None, "Trip")}
    assert b"Biscuit" not in await download(node.archive, "bob")
