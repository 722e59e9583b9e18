"""One response, from `response.created` to `response.done`."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from voice_companion.core.emotion import Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.events import SentenceBegan, SentenceTimed
from voice_companion.core.voice.timeline import moved
from voice_companion.transports.realtime.audio import Encoder
from voice_companion.transports.realtime.config import SessionConfig
from voice_companion.transports.realtime.items import Call, Item, ItemLog, Reply
from voice_companion.transports.realtime.link import Link, error_of, new_id

Status = Literal["in_progress", "completed", "cancelled", "failed"]


@dataclass(frozen=True, slots=True)
class Ask:
    """A wish for a response."""

    config: SessionConfig
    metadata: Mapping[str, str] | None = None
    event_id: str | None = None
    by_client: bool = False
    has_instructions: bool = False
    """Of its own."""


class Response:
    def __init__(self, link: Link, items: ItemLog, ask: Ask, conversation_id: str) -> None:
        self.id, self.ask = new_id("resp"), ask
        self.fault: Fault | None = None
        self.is_cancelled = False
        """By the client, if it ends early."""
        self._link, self._items, self._conversation_id = link, items, conversation_id
        self._speaks = ask.config.speaks
        self._encoder = Encoder(ask.config.audio.output.format.type)
        self._stream = f"response.output_{'audio_transcript' if self._speaks else 'text'}"
        self._output: list[Item] = []
        self._reply: Reply | None = None
        self._emotion: dict[str, Any] = {}
        link.emit("response.created", response=self._shown("in_progress"))

    def say(self, sentence: SentenceBegan, start_ms: int) -> None:
        """`start_ms` is where it stands on its turn's audio clock."""
        reply = self._reply or self._begin(sentence, start_ms)
        said = len(reply.text)
        reply.sent.begin_chunk(sentence.text)
        reply.text = reply.sent.text
        self._of_part(f"{self._stream}.delta", delta=reply.text[said:], **_felt(sentence.feeling))

    def sound(self, pcm: bytes) -> None:
        if self._reply and self._speaks:
            self._reply.sent.add_audio(len(pcm), 0)
            self._play(self._encoder.feed(pcm))

    def time(self, timed: SentenceTimed) -> None:
        if reply := self._reply:
            reply.sent.add_words(tuple(moved(w, -reply.start_ms) for w in timed.timeline.words))

    def end_sentence(self) -> None:
        if self._reply:
            self._reply.sent.end_chunk()
            self._play(self._encoder.flush())

    def call(self, call: Call) -> None:
        self._end_reply("completed")
        # Clients run a tool as soon as they see it completed, so only the last event says that.
        arguments, call.arguments, call.status = call.arguments, "", "in_progress"
        self._add(call)
        about = self._place | {"item_id": call.id, "call_id": call.call_id}
        stream = "response.function_call_arguments"
        self._link.emit(f"{stream}.delta", **about, delta=arguments)
        self._link.emit(f"{stream}.done", **about, name=call.name, arguments=arguments)
        call.arguments, call.status = arguments, "completed"
        self._finish(call)

    def close(self, status: Status, input_tokens: int = 0, output_tokens: int = 0) -> None:
        self._end_reply("completed" if status == "completed" else "incomplete")
        details: dict[str, Any] = {"error": error_of(self.fault)} if self.fault else {}
        if status == "cancelled":
            details["reason"] = "client_cancelled" if self.is_cancelled else "turn_detected"
        usage = {
            "total_tokens": input_tokens + output_tokens,
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
            "input_token_details": {"text_tokens": input_tokens, "audio_tokens": 0},
            "output_token_details": {"text_tokens": output_tokens, "audio_tokens": 0},
        }
        ending = {"status_details": {"type": status} | details if details else None, "usage": usage}
        self._link.emit("response.done", response=self._shown(status) | ending, **self._emotion)

    @property
    def _place(self) -> dict[str, Any]:
        return {"response_id": self.id, "output_index": len(self._output) - 1}

    def _shown(self, status: Status) -> dict[str, Any]:
        return {
            "object": "realtime.response",
            "id": self.id,
            "status": status,
            "status_details": None,
            "output": [item.shown() for item in self._output],
            "conversation_id": self._conversation_id,
            "output_modalities": ["audio" if self._speaks else "text"],
            "max_output_tokens": "inf",
            "audio": {"output": self.ask.config.audio.output.model_dump(exclude_none=True)},
            "usage": None,
            "metadata": self.ask.metadata,
        }

    def _begin(self, sentence: SentenceBegan, start_ms: int) -> Reply:
        self._emotion = _felt(sentence.feeling)
        self._reply = Reply(sentence.turn.number, start_ms, self._speaks, status="in_progress")
        self._add(self._reply, **self._emotion)
        self._of_part("response.content_part.added", part=self._part(""))
        return self._reply

    def _end_reply(self, status: Literal["completed", "incomplete"]) -> None:
        if (reply := self._reply) is None:
            return
        if self._speaks:
            self._of_part("response.output_audio.done")
        part = self._part(reply.sent.text)
        self._of_part(f"{self._stream}.done", **{k: v for k, v in part.items() if k != "type"})
        self._of_part("response.content_part.done", part=part)
        reply.status, self._reply = status, None
        self._finish(reply)

    def _part(self, text: str) -> dict[str, str]:
        if self._speaks:
            return {"type": "audio", "transcript": text}
        return {"type": "text", "text": text}

    def _add(self, item: Item, **more: object) -> None:
        self._output.append(item)
        self._link.emit("response.output_item.added", **self._place, item=item.shown(), **more)
        self._items.add(item)

    def _finish(self, item: Item) -> None:
        self._link.emit("response.output_item.done", **self._place, item=item.shown())
        self._items.finish(item)

    def _play(self, audio: bytes) -> None:
        if audio:
            self._of_part("response.output_audio.delta", delta=b64encode(audio))

    def _of_part(self, kind: str, **fields: object) -> None:
        self._link.emit(kind, **self._place, item_id=self._output[-1].id, content_index=0, **fields)


def _felt(feeling: Feeling) -> dict[str, Any]:
    """Strict clients refuse an event that they don't know, but not a field."""
    felt = {"emotion": feeling.emotion, "name": feeling.name, "intensity": feeling.intensity}
    return {"companion": felt}
