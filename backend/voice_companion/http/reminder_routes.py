"""The HTTP routes for a user's reminders, and the operator's for speaking first."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict

from voice_companion.core.errors import Fault
from voice_companion.core.memory import archive
from voice_companion.http.access import Caller
from voice_companion.http.memory_routes import small_body
from voice_companion.session.services import Services


class _SpeakFirst(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user: str
    context: str = ""
    text: str = ""
    persona: str | None = None
    conversation_id: str | None = None


def reminder_routes(services: Services) -> APIRouter:
    router = APIRouter(prefix="/v1")

    @router.get("/reminders")
    async def reminders(caller: Caller) -> dict[str, Any]:
        listed = [
            {"id": one.id, "text": one.text, "due_at": archive.moment(one.due_at)}
            | {"persona": one.persona}
            for one in await services.reminders.waiting(caller.user)
        ]
        return {"reminders": listed}

    @router.delete("/reminders/{reminder_id}", status_code=204)
    async def cancel(reminder_id: str, caller: Caller) -> None:
        if "\0" in reminder_id or not await services.reminders.cancel(caller.user, reminder_id):
            raise Fault("not_found", "There is no such reminder.")

    @router.post("/speak")
    async def speak(request: Request, caller: Caller) -> dict[str, bool]:
        if not caller.operator:
            raise Fault("forbidden", "Having a character speak takes an operator's token.")
        asked = archive.read(await small_body(request), _SpeakFirst)
        return {"accepted": await services.prompter.speak_first(**asked.model_dump())}

    return router
