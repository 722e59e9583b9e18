"""What a listener concludes from the microphone, and what it knows of the reply."""

from dataclasses import dataclass, field
from typing import Protocol

from voice_companion.core.errors import Fault
from voice_companion.core.listening.thinned import ThinnedAudio


@dataclass(frozen=True, slots=True)
class Hold:
    """Someone may be speaking over the reply. `Release` or `Started` follows."""


@dataclass(frozen=True, slots=True)
class Release:
    """It was a cough, a backchannel or an echo."""


@dataclass(frozen=True, slots=True)
class Started:
    """Real speech began. `Finished` or `Abandoned` follows."""

    at_ms: int = field(default=0, compare=False)
    """Into the microphone's audio."""


@dataclass(frozen=True, slots=True)
class Paused:
    """The words up to a pause that may or may not end the turn."""

    text: str


@dataclass(frozen=True, slots=True)
class Continued:
    """Speech went on after `Paused`."""


@dataclass(frozen=True, slots=True)
class Finished:
    text: str
    request_id: str | None
    ended_at: float
    """`time.monotonic()` when the last speech arrived."""
    transcribed_ms: int = 0
    """All that recognisers were given for it, which they may have heard more than once."""
    at_ms: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Abandoned:
    """What `Started`, or an `audio_end`, held no words."""

    request_id: str | None
    at_ms: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Failed:
    """Something to report. It settles nothing by itself."""

    fault: Fault


Hearing = Hold | Release | Started | Paused | Continued | Finished | Abandoned | Failed


class Playing(Protocol):
    """The latest reply."""

    @property
    def text(self) -> str:
        """The chunks sent so far."""

    @property
    def sound(self) -> ThinnedAudio:
        """The audio sent so far, which may be none: one buffer for each reply, only added to."""

    def position_ms(self) -> int:
        """Where playback is, as well as the server knows. It stands still while held."""

    def active(self) -> bool:
        """Whether it is still being generated or played."""
