"""A client's changes to the conversation: its items are created, truncated and deleted."""

from collections.abc import Awaitable, Callable

from voice_companion.core.commands import AmendReply
from voice_companion.core.errors import Fault
from voice_companion.core.tools import MAX_ARGUMENT_CHARS, MAX_RESULT_CHARS
from voice_companion.transports.fields import MAX_TEXT_CHARS, cleaned, is_visible
from voice_companion.transports.frames import RefusedError
from voice_companion.transports.realtime.client_events import (
    CreateItem,
    NewCall,
    NewMessage,
    NewOutput,
)
from voice_companion.transports.realtime.input_buffer import InputBuffer
from voice_companion.transports.realtime.items import (
    MAX_WAITING_CHARS,
    MAX_WAITING_ITEMS,
    Call,
    Item,
    ItemLog,
    Note,
    Output,
    Reply,
    Said,
)
from voice_companion.transports.realtime.link import Link, new_id
from voice_companion.transports.realtime.responses import Responses


class Editor:
    """Each change is in the store before the client is told of it."""

    def __init__(
        self,
        link: Link,
        items: ItemLog,
        buffer: InputBuffer,
        responses: Responses,
        delete_message: Callable[[str], Awaitable[object]],
    ) -> None:
        self._link, self._items, self._buffer, self._responses = link, items, buffer, responses
        self._delete_message = delete_message

    async def create(self, event: CreateItem) -> None:
        new, item_id = event.item, event.item.id or new_id("item")
        if self._items.find(item_id):
            raise Fault("item_create_duplicate_item_id", "An item with this id already exists.")
        item: Item | None
        match new:
            case NewMessage():
                item = await self._message(new, item_id)
            case NewCall(call_id=call_id, name=name, arguments=arguments):
                call_id, arguments = call_id or new_id("call"), arguments[:MAX_ARGUMENT_CHARS]
                item = Call(call_id, name, arguments, id=item_id)
            case NewOutput():
                if (call := self._items.call(new.call_id)) is None:
                    raise Fault("invalid_tool_call_id", "No function call has this call_id.")
                await self._responses.take_output(call, cleaned(new.output))
                item = Output(new.call_id, new.output[:MAX_RESULT_CHARS], id=item_id)
        if item:
            self._items.add(item, event.previous_item_id)

    def retrieve(self, item_id: str) -> None:
        self._link.emit(
            "conversation.item.retrieved", item=self._named(item_id, "retrieve").shown()
        )

    async def truncate(self, item_id: str, end_ms: float) -> None:
        if not isinstance(reply := self._named(item_id, "truncate"), Reply):
            message = "Only a message from a response can be truncated."
            raise Fault("item_truncate_invalid_item_id", message)
        reply.end_ms = min(end_ms, reply.end_ms, reply.sent.sent_ms)
        if reply.status != "completed" or reply.heard() != reply.sent.text:
            await self._responses.stop(reply.turn, reply.start_ms + reply.end_ms)
        else:
            await self._link.catch_up()
        await self._keep(reply, reply.heard())
        ending = {"content_index": 0, "audio_end_ms": int(reply.end_ms)}
        self._link.emit("conversation.item.truncated", item_id=item_id, **ending)

    async def delete(self, item_id: str) -> None:
        await self._link.catch_up()
        match item := self._named(item_id, "delete"):
            case Reply():
                await self._responses.stop(item.turn, item.start_ms)
                await self._keep(item, "")
            case Said(message_id=str(message_id)):
                await self._delete_message(message_id)
                self._responses.forget_question()
        self._items.remove(item)
        self._link.emit("conversation.item.deleted", item_id=item_id)

    def _named(self, item_id: str, deed: str) -> Item:
        if item := self._items.find(item_id):
            return item
        raise Fault(f"item_{deed}_invalid_item_id", "The conversation has no item with this id.")

    async def _keep(self, reply: Reply, text: str) -> None:
        """The session cut it by its own clock, if at all. The client's is the one that counts."""
        if text != (before := reply.text):
            reply.text = text
            try:
                kept = self._items.text_of(reply.turn)
                await self._link.session.receive(AmendReply(reply.turn, kept))
            except Fault:
                reply.text = before
                raise

    async def _message(self, new: NewMessage, item_id: str) -> Item | None:
        """None for audio, which becomes an item once its words are known."""
        parts = (cleaned(part.text or part.transcript or "") for part in new.content)
        text = "\n".join(filter(is_visible, parts))
        if len(text) > MAX_TEXT_CHARS:
            message = f"The text has {len(text)} characters; the limit is {MAX_TEXT_CHARS}."
            raise RefusedError("text_too_long", message, new.role == "user" and {"text": text})
        if new.role == "system":
            return Note(text, id=item_id)
        if not self._items.has_room(text):
            most = f"{MAX_WAITING_ITEMS} messages of {MAX_WAITING_CHARS} characters in all"
            raise Fault("too_large", f"At most {most} may wait for a response.")
        clips = [part.audio for part in new.content if part.audio and not part.transcript]
        if clips and new.role == "user":
            for clip in clips:
                await self._buffer.append(clip)
            await self._buffer.commit(item_id, text)
            return None
        said = Said(new.role, text, id=item_id)
        if text:
            self._items.waiting.append(said)
        elif new.role == "user":
            raise Fault("empty_text", "The message has no text.")
        if new.role == "assistant":
            # Results before it are part of a history that the client is putting back.
            self._responses.late_results = ""
        return said
