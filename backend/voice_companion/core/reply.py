"""Turns a model's raw streamed reply into its emotion and speakable chunks."""

from collections.abc import Sequence
from dataclasses import dataclass

from voice_companion.core.text.channels import Channels
from voice_companion.core.text.characters import clean
from voice_companion.core.text.crisis_mark import CrisisMarkFinder
from voice_companion.core.text.hidden import HiddenBlocks
from voice_companion.core.text.loops import Loops
from voice_companion.core.text.markup import Markup
from voice_companion.core.text.narration import Narration
from voice_companion.core.text.planning import is_plainly_reasoning, sounds_like_reasoning
from voice_companion.core.text.script import Script
from voice_companion.core.text.sentences import Chunk, SentenceSplitter
from voice_companion.core.text.tags import Tag, TagFinder
from voice_companion.core.text.written_calls import WrittenCalls

__all__ = ["Chunk", "ReplyParser", "Tag", "Text"]

HELD_REASONING_CHARS = 8000
"""How much of a reply that sounds like reasoning waits for a closing tag before it is spoken."""


@dataclass(frozen=True, slots=True)
class Text:
    """Clean text. All of it joined equals the chunks, up to whitespace."""

    text: str


class ReplyParser:
    """Gives at most one `Tag`, before all else, and then `Text` and `Chunk`s.

    A later tag ends the chunk that it stands in, and the next chunk carries it.

    The first chunk may end at a clause mark once it is `first_clause_chars` long, a Chinese
    character counting as three. None turns that off. A leading label with the name of
    the `speaker`, such as "Mira:", is dropped, and so is a written tool call, most surely one
    to the `tools` on offer. The reply ends where it loops, or gives the user a line.

    With no leading tag, text is held until the first chunk is whole. That costs nothing, since
    the emotion must be inferred from that chunk before any text is sent. It lets a tag that
    comes a few words late still count, and reasoning that has no opening tag be taken back.
    """

    def __init__(
        self, *, first_clause_chars: int | None = 12, speaker: str = "", tools: Sequence[str] = ()
    ) -> None:
        self._tools = tools
        self._speaker = speaker
        self._first_clause_chars = first_clause_chars
        self._channels, self._hidden, self._loops = Channels(), HiddenBlocks(), Loops()
        self._events: list[Tag | Text | Chunk] = []
        self._start()

    @property
    def marks_crisis(self) -> bool:
        """Whether the reply so far holds the mark by which a model reports a crisis."""
        return self._marks.found

    @property
    def has_ended(self) -> bool:
        """Whether nothing more will be spoken, whatever the model goes on to write."""
        return self._loops.ended or (self._script.ended and self._held is None)

    def _start(self) -> None:
        self._calls = WrittenCalls(self._tools)
        self._marks = CrisisMarkFinder()
        self._tags = TagFinder(self._speaker)
        self._forget_text()

    def _forget_text(self) -> None:
        self._markup = Markup()
        self._script = Script(self._speaker)
        self._narration = Narration(self._speaker)
        self._sentences = SentenceSplitter(first_clause_chars=self._first_clause_chars)
        self._held: list[str | Chunk] | None = []
        self._held_chars = 0
        self._opening = ""
        """The first chunk, as far as it has come, while it is held."""
        self._new_line = False

    def feed(self, piece: str) -> list[Tag | Text | Chunk]:
        self._events = []
        self._read(clean(piece), final=False)
        return self._events

    def close(self) -> list[Tag | Text | Chunk]:
        self._events = []
        self._read("", final=True)
        self._speak("", final=True)
        self._deliver(self._sentences.close())
        self._release()
        self._give(self._loops.close())
        return self._events

    def _read(self, piece: str, *, final: bool) -> None:
        piece = "".join(self._channels.feed(piece, final=final))
        for part in self._hidden.feed(piece, final=final):
            if isinstance(part, str):
                self._find_tags(part, final=False)
            else:
                self._end_reasoning()
        if final:
            self._find_tags("", final=True)

    def _end_reasoning(self) -> None:
        if self._held is None:
            self._find_tags("\n", final=False)
        else:
            self._start()

    def _find_tags(self, text: str, *, final: bool) -> None:
        text = "".join(self._calls.feed(text, final=final))
        for part in self._tags.feed("".join(self._marks.feed(text, final=final)), final=final):
            if isinstance(part, str):
                self._speak(part, final=False)
                if self._held is not None and (last := part.rstrip(" *")):
                    self._new_line = last[-1] == "\n"
            elif self._held is None or not self._leads(part):
                self._speak("", final=True)
                self._deliver(self._sentences.turn(part))

    def _leads(self, tag: Tag) -> bool:
        """A tag leads until text has been given out, unless reasoning is weighing it."""
        if self._new_line and is_plainly_reasoning(self._opening):
            self._forget_text()
        if sounds_like_reasoning(self._opening):
            return False
        self._events.append(tag)
        self._release()
        return True

    def _speak(self, text: str, *, final: bool) -> None:
        for stage in self._markup, self._script, self._narration:
            text = "".join(stage.feed(text, final=final))
        self._deliver(self._sentences.feed(text))

    def _deliver(self, parts: list[str | Chunk]) -> None:
        for part in parts:
            if self._held is None:
                self._give(self._loops.feed(part))
                continue
            self._held.append(part)
            if isinstance(part, Chunk):
                self._held_chars += len(part.text)
                if self._held_chars > HELD_REASONING_CHARS or not sounds_like_reasoning(
                    self._opening
                ):
                    self._release()
            elif not self._held_chars:
                self._opening += part

    def _release(self) -> None:
        held, self._held = self._held, None
        for part in held or ():
            self._give(self._loops.feed(part))

    def _give(self, parts: list[str | Chunk]) -> None:
        for part in parts:
            if isinstance(part, Chunk):
                self._events.append(part)
            elif self._events and isinstance(last := self._events[-1], Text):
                self._events[-1] = Text(last.text + part)
            else:
                self._events.append(Text(part))
