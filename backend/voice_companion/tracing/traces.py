"""A turn's root span. For speech it begins with the first word, and holds every guess."""

import contextvars
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple, Self

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Link, Span, SpanKind, Tracer

from voice_companion.core import language
from voice_companion.core.commands import TurnRequest
from voice_companion.core.ports.hearing import RATE, Clip
from voice_companion.core.turn_state import TurnState
from voice_companion.core.usage import Usage
from voice_companion.tracing import attributes, provider
from voice_companion.tracing.attributes import Attributes

NOTHING: AbstractContextManager[None] = nullcontext()
KEPT_CLIPS = 32
BEFORE_SPEECH_NS = 1_000_000_000
"""Over a reply, sound is transcribed before it counts as speech."""

current: contextvars.ContextVar["Trace | None"] = contextvars.ContextVar("trace", default=None)
_utterance: contextvars.ContextVar["Utterance"] = contextvars.ContextVar("utterance")


class Trace:
    def __init__(self, tracer: Tracer, conversation: str, agent: str | None, began_ns: int) -> None:
        self.is_open = True
        self.conversation = conversation
        self._tracer = tracer
        about = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": provider.NAME,
            "gen_ai.agent.name": agent,
            "gen_ai.conversation.id": conversation,
        }
        # As a parent, the app's span for the socket would put all of its turns into one trace.
        outer = trace.get_current_span().get_span_context()
        self.root = tracer.start_span(
            f"invoke_agent {agent}" if agent else "invoke_agent",
            Context(),
            attributes=attributes.known(about),
            links=[Link(outer)] if outer.is_valid else None,
            start_time=began_ns,
        )

    @classmethod
    def begin(cls, conversation: str, agent: str | None, began_ns: int = 0) -> Self | None:
        tracer = provider.tracer()
        return cls(tracer, conversation, agent, began_ns or time.time_ns()) if tracer else None

    def span(
        self,
        name: str,
        about: Attributes | None = None,
        kind: SpanKind = SpanKind.INTERNAL,
        parent: Span | None = None,
        began_ns: int | None = None,
    ) -> Span:
        place = trace.set_span_in_context(parent or self.root)
        return self._tracer.start_span(name, place, kind, about, start_time=began_ns)

    def end(
        self, request: TurnRequest, state: TurnState, usage: Usage, fault: Exception | None
    ) -> None:
        if not self.is_open:
            return
        root, feeling = self.root, state.feeling
        about: dict[str, str | int | None] = {
            "companion.turn.kind": request.kind,
            "companion.turn.number": state.id.number or None,
            "companion.request.id": request.id,
            "companion.emotion": feeling.emotion.value if feeling else None,
        }
        root.set_attributes(attributes.known(about))
        counts = (usage.input_tokens, usage.output_tokens)
        root.set_attributes(attributes.tokens(*counts, estimated=usage.estimated))
        if fault := fault or state.fault:
            attributes.failed(root, fault)
        reason = "error" if fault else "stop"
        said = language.join(state.chunks) if state.heard is None else state.heard
        asked = [attributes.message("user", request.text)]
        attributes.content(root, "gen_ai.input.messages", lambda: asked)
        attributes.content(root, "gen_ai.output.messages", lambda: attributes.answer(said, reason))
        self.close("refused" if state.end == "discarded" else str(state.end))

    def close(self, status: str) -> None:
        if self.is_open:
            self.is_open = False
            self.root.set_attribute("companion.turn.status", status)
            self.root.end()


def within(turn: Trace | None) -> AbstractContextManager[None]:
    """Tasks that are made in it belong to that trace, and so do an app's spans in them."""
    return NOTHING if turn is None and current.get() is None else _entered(turn)


def made_current(span: Span) -> AbstractContextManager[Span]:
    return trace.use_span(span, record_exception=False, set_status_on_exception=False)


@contextmanager
def _entered(turn: Trace | None) -> Iterator[None]:
    token = current.set(turn)
    try:
        with made_current(turn.root if turn else trace.INVALID_SPAN):
            yield
    finally:
        current.reset(token)


class _Transcribed(NamedTuple):
    began_ns: int
    ended_ns: int
    audio_s: float
    error: BaseException | None


class Utterance:
    """What a session is hearing. The turn that answers it takes over its trace."""

    __slots__ = ("_clips", "_listening", "trace")

    def __init__(self) -> None:
        self.trace: Trace | None = None
        self._listening: Span | None = None
        self._clips: tuple[_Transcribed, ...] = ()

    def context(self) -> contextvars.Context:
        """For the task that transcribes."""
        (context := contextvars.copy_context()).run(_utterance.set, self)
        return context

    def began(self, conversation: str, agent: str | None) -> None:
        if self._listening:
            return
        if unanswered := self.hand_over():
            unanswered.close("no_turn")
        now = time.time_ns()
        self._clips = tuple(clip for clip in self._clips if now - clip.ended_ns < BEFORE_SPEECH_NS)
        began_ns = min([now, *(clip.began_ns for clip in self._clips)])
        if turn := Trace.begin(conversation, agent, began_ns):
            self.trace, self._listening = turn, turn.span("listen", began_ns=began_ns)

    def finished(self, ended_at: float | None = None) -> None:
        """`ended_at` is when the last speech arrived, on the monotonic clock."""
        listening, clips, self._listening, self._clips = self._listening, self._clips, None, ()
        if not (listening and self.trace):
            return
        for clip in clips:
            about: Attributes = {"companion.audio.duration": clip.audio_s}
            span = self.trace.span("transcribe", about, parent=listening, began_ns=clip.began_ns)
            if clip.error:
                attributes.failed(span, clip.error)
            span.end(clip.ended_ns)
        if ended_at is not None:
            listening.set_attribute("companion.listen.wait", time.monotonic() - ended_at)
        listening.end()

    def hand_over(self) -> Trace | None:
        turn, self.trace = self.trace, None
        return turn

    def dropped(self) -> None:
        """Unless a turn has taken it, it gets none."""
        self.finished()
        if turn := self.hand_over():
            turn.close("no_turn")

    @contextmanager
    def transcribing(self, clip: Clip) -> Iterator[None]:
        began_ns, failure = time.time_ns(), None
        try:
            yield
        except BaseException as error:
            failure = error
            raise
        finally:
            done = _Transcribed(began_ns, time.time_ns(), len(clip.audio) / RATE, failure)
            self._clips = (*self._clips[1 - KEPT_CLIPS :], done)


def transcription(clip: Clip) -> AbstractContextManager[None]:
    utterance = _utterance.get(None)
    return utterance.transcribing(clip) if utterance and provider.tracer() else NOTHING
