"""A WebSocket backend for characters that talk with people."""

from voice_companion.client import Audio, Client, Reconnected
from voice_companion.companion import Companion, open_llm_service
from voice_companion.core.emotion import Emotion
from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.identity import Identity
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.core.ports.hearing import Clip
from voice_companion.core.ports.voice import Line
from voice_companion.core.reply import ReplyParser
from voice_companion.core.speech import Word
from voice_companion.core.spoken.form import spoken_form
from voice_companion.core.tools import ToolCall, ToolError
from voice_companion.core.turn_info import TurnInfo
from voice_companion.core.usage import TokenCount, Usage
from voice_companion.engines.classifiers.emotion import infer, is_bad_news
from voice_companion.ports import ChatModel, Recogniser, Voice
from voice_companion.settings import Settings
from voice_companion.testing import check_engine

__all__ = [
    "Audio",
    "ChatModel",
    "ChatRequest",
    "Client",
    "Clip",
    "Companion",
    "Emotion",
    "Fault",
    "Identity",
    "Line",
    "Recogniser",
    "Reconnected",
    "ReplyParser",
    "Settings",
    "StartupError",
    "TokenCount",
    "ToolCall",
    "ToolError",
    "TurnInfo",
    "Usage",
    "Voice",
    "Word",
    "check_engine",
    "infer",
    "is_bad_news",
    "open_llm_service",
    "spoken_form",
]
