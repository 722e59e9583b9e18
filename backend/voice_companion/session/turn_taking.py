"""Which turn has the floor in one conversation: how one begins, is taken up again, or gives way."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from voice_companion.core import language
from voice_companion.core.commands import TurnRequest
from voice_companion.core.errors import Fault
from voice_companion.core.history import Message
from voice_companion.core.ports.store import (
    DuplicateRequestError,
    StillPlaying,
    StoredTurn,
    TurnRecord,
)
from voice_companion.core.reply import Chunk
from voice_companion.core.turn_signals import Discarded, Interrupted, PlayedTo, WritingEnded, Wrote
from voice_companion.core.turn_state import Phase, TurnState
from voice_companion.session import handover
from voice_companion.session.responder import Responder
from voice_companion.session.scope import SessionScope
from voice_companion.session.turn import Turn


class TurnTaking:
    """Only the session's own task calls its coroutines, but for `amend`. Refusals are `Fault`s."""

    def __init__(
        self,
        scope: SessionScope,
        responder: Responder,
        playing: StillPlaying | None,
        has_news: Callable[[str | None], bool],
    ) -> None:
        """`has_news` says whether input is waiting, other than this request over again."""
        self._scope, self._responder, self._has_news = scope, responder, has_news
        self._store, self._address = scope.services.store, scope.caller.address
        self._own: Turn | None = None
        self._guess: Turn | None = None
        self._inherited = self._restore(playing) if playing and playing.is_finished else None
        self._dropped = self._restore(playing) if playing and not playing.is_finished else None
        """Only an interruption concerns it. Otherwise it waits for a resume."""

    @property
    def latest(self) -> Turn | None:
        """The reply that the user may be hearing. Only a resumable client keeps an earlier one."""
        return self._own or (self._inherited if self._scope.caller.options.resumable else None)

    @property
    def running(self) -> bool:
        return self._own is not None and self._own.state.running

    async def answer(self, request: TurnRequest) -> None:
        asked_at = time.time()
        try:
            await self._begin(
                request, await self._last_question() if request.kind == "again" else None
            )
        except DuplicateRequestError:
            await self._repeat(request, asked_at)

    async def speculate(self, text: str) -> None:
        """With a `before_turn` hook, nothing reaches the model until the hook has let it."""
        await self.drop_guess()
        services = self._scope.services
        allowed = services.settings.speculate and not services.hooks.before_turn
        if allowed and not (self.running or self._scope.presence.leaving):
            self._guess = self._turn(TurnRequest("speech", time.monotonic(), text))
            self._guess.is_guess = True
            self._start(self._guess, None)

    async def drop_guess(self) -> None:
        guess, self._guess = self._guess, None
        if guess:
            guess.post(Discarded())
            await guess.stopped()

    def spoil_guess(self) -> None:
        """Its prompt no longer holds."""
        if self._guess:
            self._guess.post(Discarded())

    def go_on(self, number: int) -> None:
        if turn := self._numbered(number):
            turn.go_on()

    async def amend(self, number: int, heard: str) -> None:
        if own := self._own:
            is_own = own.key.number == number
            record = own.state.amended(heard) if is_own else TurnRecord("interrupted", heard)
            await self._store.amend(replace(own.key, number=number), record)

    def played(self, number: int, played_ms: float) -> None:
        if turn := self._numbered(number):
            turn.post(PlayedTo(played_ms))

    async def interrupt(self, number: int | None = None, played_ms: float | None = None) -> None:
        if self._dropped and not self._own and number in (None, self._dropped.key.number):
            self._inherited, self._dropped = self._dropped, None
        if turn := self._numbered(number):
            turn.post(Interrupted(played_ms))
            await turn.closed()

    async def resume(self, number: int, index: int) -> None:
        asked_at, stored = time.time(), await self._written()
        if self._scope.presence.leaving:
            return
        if not (
            stored and stored.key.number == number and await self._replay(stored, index, asked_at)
        ):
            raise Fault("cannot_resume", f"Turn {number} is over and can no longer be resumed.")

    def leave(self) -> None:
        for turn in filter(None, (self._own, self._inherited)):
            turn.leave()

    async def _begin(self, request: TurnRequest, again: Message | None) -> None:
        turn = self._guess
        is_right = turn and request.kind == "speech" and turn.request.text == request.text
        if turn and is_right and turn.state.phase is Phase.SPECULATIVE:
            self._guess = None
            turn.confirm(request)
        else:
            await self.drop_guess()
            if again:
                request = replace(request, text=again.text, images=again.images)
            turn = self._turn(request)
            self._start(turn, again)
        turn.tally.transcribed_ms = request.transcribed_ms
        await turn.admitted()
        self._own, self._inherited = turn, None

    async def _repeat(self, request: TurnRequest, asked_at: float) -> None:
        """A client that lost its connection, or was refused, may never have seen this turn."""
        stored = await self._store.turn(self._address, request.id)
        is_own = stored and self._own and self._own.key == stored.key
        if stored and stored.is_latest and not is_own:
            stored = await self._written()
        if self._scope.presence.leaving:
            return None
        if stored and stored.is_latest and stored.request_id == request.id and not self.running:
            is_orphan = stored.status == "running" and not stored.has_reply
            if not (is_own or is_orphan) and await self._replay(stored, 0, asked_at):
                return None
            question = None if stored.has_reply else await self._store.last_question(self._address)
            if question and question.text.endswith(request.text) and stored.status != "completed":
                retry = replace(request, is_retry=True, transcribed_ms=0)
                with suppress(DuplicateRequestError):
                    return await self._begin(retry, question)
        raise Fault("duplicate_request", "This request_id has already had its turn.")

    async def _replay(self, stored: StoredTurn, index: int, asked_at: float) -> bool:
        """Send a turn again from chunk `index`, or end it if its text was never finished."""
        is_kept = stored.chunks is not None or stored.status == "running"
        in_time = asked_at <= (stored.resume_by or asked_at)
        if not (is_kept and in_time and await self._store.take(stored)):
            return False
        chunks = list(zip(stored.chunks or (), stored.feelings, strict=True))
        turn = self._own = self._turn(TurnRequest("again", time.monotonic(), id=stored.request_id))
        played = self._played_before(stored, index, time.time() - asked_at)
        self._inherited = None
        turn.commit(stored.key, chunks[:index], played)
        if stored.status == "running":
            await self.interrupt()
            return True
        if stored.feeling:
            turn.post(Wrote(stored.feeling))
        for text, feeling in chunks[index:]:
            turn.post(Wrote(feeling))
            turn.post(Wrote(Chunk(text)))
        turn.post(WritingEnded())
        return True

    def _played_before(self, stored: StoredTurn, index: int, ago_s: float) -> str:
        """By the server's clock, unless that has run past the chunk that the client names."""
        earlier = self._inherited or self._dropped
        if earlier is None or earlier.key != stored.key:
            return ""
        words = earlier.state.playback.heard(time.monotonic() - ago_s)
        return words if len(words) < len(language.join((stored.chunks or ())[: index + 1])) else ""

    async def _written(self) -> StoredTurn | None:
        def give_up(turn: StoredTurn) -> bool:
            return self._scope.presence.leaving or self._has_news(turn.request_id)

        return await handover.written(self._scope.services, self._address, give_up)

    async def _last_question(self) -> Message:
        if question := await self._store.last_question(self._address):
            return question
        raise Fault("nothing_to_answer", "The conversation has no message to answer again.")

    def _numbered(self, number: int | None) -> Turn | None:
        turn = self._own or self._inherited
        return turn if turn and number in (None, turn.key.number) else None

    def _start(self, turn: Turn, again: Message | None) -> None:
        turn.start(partial(self._responder.respond, before=self._numbered(None), again=again))

    def _turn(self, request: TurnRequest, state: TurnState | None = None) -> Turn:
        return Turn(self._scope, request, self._responder.wrap_up, state)

    def _restore(self, playing: StillPlaying) -> Turn:
        request = TurnRequest("again", now := time.monotonic(), id=playing.request_id)
        turn = self._turn(request, TurnState.still_playing(playing, now))
        turn.key = playing.key
        return turn
