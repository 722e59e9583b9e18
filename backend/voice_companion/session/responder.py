"""The work of a turn, from top to bottom."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from voice_companion import telemetry, tracing
from voice_companion.core import language, shifts
from voice_companion.core.errors import Fault
from voice_companion.core.events import Transcribed, TurnBegan, TurnId
from voice_companion.core.history import History, Message
from voice_companion.core.ports.risk import Risk
from voice_companion.core.ports.store import Begun, DuplicateRequestError, NewTurn
from voice_companion.core.tact import Tact
from voice_companion.core.tools import ToolStep
from voice_companion.core.turn_signals import Held, Interrupted
from voice_companion.session.care import Care
from voice_companion.session.draft import Draft
from voice_companion.session.greeter import Greeter
from voice_companion.session.limits import TurnLimits
from voice_companion.session.prompts.prompt_builder import PromptBuilder
from voice_companion.session.prompts.read_ahead import read_ahead
from voice_companion.session.prompts.recollection import Recollection
from voice_companion.session.question import Question
from voice_companion.session.reply_writer import ReplyWriter
from voice_companion.session.scope import SessionScope
from voice_companion.session.tools.client_tools import ClientTools
from voice_companion.session.tools.tool_runner import ToolRunner
from voice_companion.session.turn import Turn

GO_ON_S = 5
"""After this, a turn that its client has not let go on ends as it stands."""


class Responder:
    """One for each session. A `Fault` before the commit refuses the turn, and after it fails it."""

    def __init__(
        self, scope: SessionScope, history: History, care: Care, client: ClientTools
    ) -> None:
        self._scope, self._services, self._caller = scope, scope.services, scope.caller
        self._strategy = scope.services.settings.history_strategy
        self._care = care
        self._tools = ToolRunner(scope, client)
        self._limits = TurnLimits(scope)
        self._recollection = Recollection(scope.services, scope.caller)
        self._prompts = PromptBuilder(
            scope.services, scope.caller, history.last_seen, self._recollection.recall
        )
        self._writer = ReplyWriter(scope, self._prompts, care)
        self._greeter = Greeter(scope, self._writer, self._recollection)
        self._warming: asyncio.Task[None] | None = None

    async def respond(self, turn: Turn, *, before: Turn | None, again: Message | None) -> None:
        """`before` is the conversation's latest turn, and `again` a message to answer once more."""
        services, request = self._services, turn.request
        reading = await self._care.read(request.text)
        greets = request.kind == "greeting"
        tact = Tact.GREETING if greets else Tact.for_text(request.text, reading.risk)
        question = Question(
            request.text, tact, request.context, reading=reading, images=request.images
        )
        if not (greets or reading.risk is Risk.CLEAR):
            question = replace(question, tools=self._tools.specs())

        guess = await self._speculate(turn, question) if turn.is_guess else None
        await turn.confirmed()

        async with self._care.warning(reading, is_new=not again):
            await self._admit(turn, before, question, is_drafted=guess is not None)
            with services.admission.writing():
                await self._limits.count_turn(question.text)
                app_context = await services.hooks.admit(turn.info)
                question = replace(question, app_context=app_context)
                if app_context:
                    await self._prompts.room_beside(question)
                begun = await self._commit(turn, before, again)

        if begun.input:
            question = replace(question, message_id=begun.input.id, steps=begun.input.steps)
        self._writer.tell_of_language(question)
        if request.opening:
            await self._greeter.speak_first(turn, begun.history, question, request.opening)
        elif greets:
            await self._greeter.greet(turn, begun.history, question)
        else:
            await self._answer(turn, begun, question, guess)

    async def wrap_up(self, turn: Turn) -> None:
        if self._services.llm.model.reads_ahead and not turn.followed:
            self.warm()
        await self._recollection.after(turn.state)
        self._limits.measure_room()

    async def prepare(self) -> None:
        self._limits.measure_room()
        await self._recollection.prepare()

    async def has_reason_to_speak(self) -> bool:
        return await self._recollection.has_reason_to_speak()

    def warm(self, history: History | None = None) -> None:
        self.stop_warming()
        if not (self._scope.presence.leaving or self._scope.presence.closing):
            address, tools = self._scope.caller.address, self._tools.specs()
            warming = read_ahead(self._services, address, self._prompts, history, tools)
            self._warming = self._scope.tasks.create_task(warming)

    def stop_warming(self) -> None:
        if self._warming:
            self._warming.cancel()

    async def _speculate(self, turn: Turn, question: Question) -> tuple[History, Draft] | None:
        """Start on a reply to speech that may not be over, if the message would be admitted."""
        with suppress(Fault):
            await self._prompts.room_beside(question)
            if await self._limits.allow_guess():
                await self._recollection.mark()
                history = await self._services.store.history(self._caller.address, self._strategy)
                self._services.admission.admit()
                self.stop_warming()
                return history, self._writer.draft(turn, history, question)
        return None

    async def _admit(
        self, turn: Turn, before: Turn | None, question: Question, *, is_drafted: bool
    ) -> None:
        services, request = self._services, turn.request
        await self._prompts.room_beside(question)
        # The commit finds a repeat too, but only after the hooks have run and a reply was cut.
        at_stake = services.hooks.before_turn or (before and before.state.running)
        is_new = request.id and at_stake and not request.is_retry
        if is_new and await services.store.turn(self._caller.address, request.id):
            raise DuplicateRequestError
        if request.images and request.kind == "text" and not request.is_retry:
            await services.sight.admit(self._caller.address.user, request.images)
        await self._limits.check_room(request)
        if not is_drafted:
            services.admission.admit()

    async def _commit(self, turn: Turn, before: Turn | None, again: Message | None) -> Begun:
        """Stop what is being said, and store the input."""
        store, caller, request = self._services.store, self._caller, turn.request
        if before:
            before.followed = True
            if before.state.running:
                before.post(Interrupted())
            await before.closed()
        if (presence := self._scope.presence).taken_over and presence.closing:
            # A turn would cut off the new connection's. Unlike text, speech cannot be sent again.
            if request.kind == "speech":
                await store.append(caller.address, caller.persona_id, request.text)
            raise presence.closing
        text = None if again or request.kind == "greeting" else request.text
        new = NewTurn(
            caller.persona_id,
            text,
            request.id,
            request.continues,
            again.key if again else None,
            request.images,
            request.earlier,
        )
        with telemetry.stage("store"), tracing.step("store_input"):
            begun = await store.begin(caller.address, new, self._strategy)
        self.stop_warming()
        if before:
            before.post(Held(False))
            before.rest()
        if request.kind == "speech":
            self._scope.outbox.send(Transcribed(request.text, request.id, begun.key.number))
        if caller.options.client_leads:
            began, said = TurnId(begun.key.number, request.id), begun.input
            self._scope.outbox.send(TurnBegan(began, said.id if said else None, begun.earlier_ids))
        turn.commit(begun.key)
        return begun

    async def _answer(
        self, turn: Turn, begun: Begun, question: Question, guess: tuple[History, Draft] | None
    ) -> None:
        history = begun.history
        if guess and (
            list(guess[0].messages) != list(history.messages)
            or await self._recollection.lost_any_since_mark()
        ):
            # Something was deleted or forgotten while the user was speaking.
            guess[1].task.cancel()
            guess = None
        try:
            draft = guess[1] if guess else self._writer.draft(turn, history, question)
            await self._converse(turn, history, question, draft)
        except Fault as fault:
            if fault.code != "content_filter" or turn.state.chunks or turn.has_run_tools:
                raise
            await self._look_past_filter(turn, begun, question, fault)

    async def _look_past_filter(
        self, turn: Turn, begun: Begun, question: Question, refusal: Fault
    ) -> None:
        """The cause may be a memory, or the history. What the message passes without is dropped."""
        history, writer = begun.history, self._writer
        is_second = begun.follows_filtered and (history.messages or history.summary)
        if self._recollection.gave_any:
            try:
                with self._recollection.shunning():
                    draft = writer.draft(turn, history, question)
                    await self._converse(turn, history, question, draft)
                return
            except Fault as fault:
                if fault.code != "content_filter" or turn.state.chunks:
                    raise
        if not (is_second and begun.input):
            raise refusal
        alone = replace(question, alone=True, tools=())
        await writer.relay(turn, alone, writer.draft(turn, History(), alone))
        await self._services.store.move_window(self._caller.address, begun.input.key, afresh=True)

    async def _converse(
        self, turn: Turn, history: History, question: Question, draft: Draft
    ) -> None:
        """A step of the model, then its tools, until it calls none."""
        steps_left, spoken = self._services.settings.tool_steps, 0
        while calls := await self._writer.relay(turn, question, draft):
            if not steps_left:
                raise Fault("too_many_steps", "The model kept calling tools.")
            uses = await self._tools.run(turn, calls, history, question)
            if not await turn.may_go_on(GO_ON_S):
                return
            chunks, feelings = turn.state.chunks[spoken:], turn.state.feelings[spoken:]
            said = shifts.tagged(language.join(chunks), shifts.of_chunks(chunks, feelings))
            spoken += len(chunks)
            steps_left -= 1
            question = replace(
                question,
                steps=[*question.steps, ToolStep(uses, said)],
                tools=self._tools.specs() if steps_left and question.tools else (),
            )
            draft = self._writer.draft(turn, history, question)
