"""One OpenTelemetry trace for each turn. With no tracer provider, every call here does nothing."""

from voice_companion.tracing.provider import exporting
from voice_companion.tracing.steps import chat, chunk, first_token, recall, refused_call, step, tool
from voice_companion.tracing.traces import Trace, Utterance, transcription, within

__all__ = [
    "Trace",
    "Utterance",
    "chat",
    "chunk",
    "exporting",
    "first_token",
    "recall",
    "refused_call",
    "step",
    "tool",
    "transcription",
    "within",
]
