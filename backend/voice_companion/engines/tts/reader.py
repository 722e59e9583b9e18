"""From text to phonemes, through Piper, which holds the one lock on eSpeak."""

import re

import platformdirs
from piper import PiperConfig, PiperVoice

from voice_companion.core.voice.interjections import respelt

_REWRITES = [
    # Double brackets would be read as phonemes, and an asterisk or an emoji by its name.
    (re.compile(r"[\[\]*\x00-\x1f\u2600-\u27bf\U0001f000-\U0001faff]"), " "),
    (re.compile(r"(?:\.{2,}|…+)\s*"), ", "),
    (re.compile(r"\b(Dr|Mrs?|Ms|Prof|St)\.(?= [A-Z])"), r"\1"),
]


class Reader:
    def __init__(self, config: PiperConfig) -> None:
        cache = platformdirs.user_cache_path("voice-companion")
        self.voice = PiperVoice(None, config, download_dir=cache)
        self._english = config.phoneme_type == "espeak" and config.espeak_voice.startswith("en")

    def read(self, text: str) -> list[str]:
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        if self._english:
            text = respelt(text, british=not self.voice.config.espeak_voice.startswith("en-us"))
        return [p for sentence in self.voice.phonemize(text) for p in (" ", *sentence)][1:]
