"""Writes a session's events as frames."""

from typing import Any

from voice_companion.core import events
from voice_companion.transports.native import server_messages as wire


def encode(event: events.SessionEvent) -> str | bytes | None:
    """None for an event that this protocol has no frame for."""
    if isinstance(event, events.AudioMade):
        return wire.AUDIO_HEADER.pack(event.turn.number, event.index) + event.pcm
    message = _message(event)
    return message.model_dump_json(exclude_none=True) if message else None


def _message(event: events.SessionEvent) -> wire.ServerEvent | None:
    match event:
        case events.TextWritten(turn, text):
            return wire.Delta(text=text, **_of(turn))
        case events.SentenceBegan(turn, index, text, feeling):
            return wire.Sentence(
                index=index,
                text=text,
                emotion=feeling.emotion,
                name=feeling.name,
                intensity=feeling.intensity,
                **_of(turn),
            )
        case events.SentenceTimed(turn, index, start_ms, timeline):
            return wire.Timing(
                index=index,
                start_ms=start_ms,
                duration_ms=timeline.duration_ms,
                words=list(timeline.words),
                mouth=list(timeline.mouth),
                **_of(turn),
            )
        case events.EmotionChosen(turn, feeling):
            return wire.EmotionEvent(
                emotion=feeling.emotion,
                name=feeling.name,
                intensity=feeling.intensity,
                source=feeling.source,
                **_of(turn),
            )
        case events.ToolRequested(turn, call_id, name, arguments):
            return wire.ToolCall(call_id=call_id, name=name, arguments=arguments, **_of(turn))
        case events.TurnEnded(turn, status, text, timings, usage):
            used = wire.TurnUsage.model_validate(usage, from_attributes=True)
            return wire.Done(
                status=status, text=text, timings=dict(timings), usage=used, **_of(turn)
            )
        case events.PlaybackHeld(turn, held):
            return wire.Pause(**_of(turn)) if held else wire.Resume(**_of(turn))
        case events.ReplyCut(turn, heard):
            return wire.Flush(text=heard, **_of(turn))
        case events.SpeechBegan():
            return wire.SpeechStarted()
        case events.Transcribed(text, request_id, number):
            return wire.Transcript(text=text, final=True, turn=number, request_id=request_id)
        case events.NoticeRaised(kind, text):
            return wire.Notice(kind=kind, text=text)
        case events.Faulted(fault, request_id, number, fatal):
            wait_s = fault.retry_after_s
            return wire.Error(
                code=fault.code,
                message=fault.message,
                fatal=fatal,
                retry_after_ms=None if wait_s is None else round(wait_s * 1000),
                turn=number,
                request_id=request_id,
            )
        case events.SessionOpened(conversation_id, persona, name, listens):
            return wire.Ready(
                conversation_id=conversation_id, persona=persona, name=name, listens=listens
            )
    return None


def _of(turn: events.TurnId) -> dict[str, Any]:
    return {"turn": turn.number, "request_id": turn.request_id}
