"""The input audio buffer: audio goes to the session, and its words come back as items."""

from base64 import b64decode
from collections import deque
from dataclasses import dataclass

from voice_companion.core import language
from voice_companion.core.commands import EndUtterance
from voice_companion.core.errors import Fault
from voice_companion.core.events import SpeechEnded
from voice_companion.transports.realtime.audio import Decoder
from voice_companion.transports.realtime.config import AudioInput
from voice_companion.transports.realtime.items import ItemLog, Said
from voice_companion.transports.realtime.link import Link, error_of, new_id

_DROPPED = "dropped"


@dataclass(slots=True)
class _Commit:
    item_id: str | None
    text: str = ""
    transcribed_ms: int = 0


class InputBuffer:
    def __init__(self, link: Link, items: ItemLog, config: AudioInput) -> None:
        self.config = config
        self.commits: deque[_Commit] = deque()
        """Those whose words are yet to come."""
        self.fault: Fault | None = None
        """Why the recogniser gave none."""
        self.was_used = False
        self._link, self._items = link, items
        self._decoder = Decoder(config.format.type)
        self._holds_audio = False
        self._speaking: str | None = None
        """The id of the item that the speech will be."""

    async def append(self, encoded: str) -> None:
        try:
            data = b64decode(encoded, validate=True)
        except ValueError:
            raise Fault("bad_audio", "audio: it is not valid base64.") from None
        if self._decoder.kind != self.config.format.type:
            self._decoder = Decoder(self.config.format.type)
        if data:
            await self._link.session.receive(self._decoder.feed(data))
            self._holds_audio = self.was_used = True

    async def commit(self, item_id: str | None = None, text: str = "") -> None:
        """`text` goes before its words."""
        if not self._holds_audio:
            raise Fault("input_audio_buffer_commit_empty", "The input audio buffer is empty.")
        self._holds_audio = False
        if rest := self._decoder.flush():
            await self._link.session.receive(rest)
        self.commits.append(_Commit(item_id, text))
        try:
            await self._link.session.receive(EndUtterance(new_id("commit")))
        except Fault:
            self.commits.pop()
            raise

    async def clear(self) -> None:
        self._decoder.flush()
        if self._holds_audio:
            await self._link.session.receive(EndUtterance(_DROPPED, discards=True))
        self._holds_audio = False
        self._link.emit("input_audio_buffer.cleared")

    def began(self, at_ms: int) -> None:
        if self.config.turn_detection:
            self.fault = None
            self._speaking = (self.commits and self.commits[0].item_id) or new_id("item")
            self._emit("speech_started", item_id=self._speaking, audio_start_ms=at_ms)

    def ended(self, speech: SpeechEnded) -> Said | None:
        """The item that it completes. One commit is one item, however many pauses it holds."""
        item_id, self._speaking = self._speaking, None
        if item_id:
            self._emit("speech_stopped", item_id=item_id, audio_end_ms=speech.at_ms)
        if speech.request_id == _DROPPED:
            self.fault = None
            return None
        if not (self.commits and (speech.request_id or not speech.is_answered)):
            heard = _Commit(item_id, speech.text, speech.transcribed_ms)
            return self._add(heard) if item_id or speech.text else None
        commit = self.commits[0]
        commit.item_id = commit.item_id or item_id
        commit.text = language.join([commit.text, speech.text])
        commit.transcribed_ms += speech.transcribed_ms
        return self._add(self.commits.popleft()) if speech.request_id else None

    def _add(self, heard: _Commit) -> Said:
        # Its words follow in an event of their own, and a client would show them twice.
        said = Said("user", "", is_audio=True, id=heard.item_id or new_id("item"))
        self._emit("committed", item_id=said.id, previous_item_id=self._items.last_id)
        self._items.add(said)
        said.text, fault, self.fault = heard.text, self.fault, None
        about = {"item_id": said.id, "content_index": 0}
        kind = "conversation.item.input_audio_transcription"
        if fault and not said.text:
            self._link.emit(f"{kind}.failed", **about, error=error_of(fault))
        elif self.config.transcription:
            usage = {"type": "duration", "seconds": heard.transcribed_ms / 1000}
            self._link.emit(f"{kind}.completed", **about, transcript=said.text, usage=usage)
        return said

    def _emit(self, kind: str, **fields: object) -> None:
        self._link.emit(f"input_audio_buffer.{kind}", **fields)
