"""Writes a session's events as frames."""

import asyncio
from typing import Any

from voice_companion.core import events, opus
from voice_companion.core.speech import SAMPLE_RATE
from voice_companion.transports.native import server_messages as wire

REPLY_BITS_PER_S = 24_000


class FrameEncoder:
    """For one connection. With Opus, each turn is a stream of its own."""

    def __init__(self, input_codec: opus.Codec = "pcm", output_codec: opus.Codec = "pcm") -> None:
        self._input_codec, self._output_codec = input_codec, output_codec
        self._stream: tuple[events.TurnId, opus.Encoder] | None = None

    async def frames(self, event: events.SessionEvent) -> list[str] | list[bytes]:
        match event:
            case events.AudioMade(turn, index, pcm):
                header = wire.AUDIO_HEADER.pack(turn.number, index)
                if self._output_codec == "pcm":
                    return [header + pcm]
                if not (self._stream and self._stream[0] == turn):
                    self._stream = turn, opus.Encoder(SAMPLE_RATE, REPLY_BITS_PER_S)
                packets = await asyncio.to_thread(self._stream[1].feed, pcm)
                return [header + packet for packet in packets]
            case events.TurnEnded(turn) if self._stream and self._stream[0] == turn:
                self._stream = None
            case events.SessionOpened(conversation_id, persona, name, listens):
                ready = wire.Ready(
                    conversation_id=conversation_id,
                    persona=persona,
                    name=name,
                    listens=listens,
                    input_codec=self._input_codec,
                    output_codec=self._output_codec,
                )
                return [ready.model_dump_json()]
        return [text] if (text := encode(event)) else []


def encode(event: events.SessionEvent) -> str | None:
    """The text frame of an event that reads the same on every connection, if it has one."""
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
    return None


def _of(turn: events.TurnId) -> dict[str, Any]:
    return {"turn": turn.number, "request_id": turn.request_id}
