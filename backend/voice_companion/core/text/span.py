"""Text in italics, bold or brackets, and how it stands among the sentences around it."""

import re
from dataclasses import dataclass
from typing import Literal

from voice_companion.core.language import has_chinese
from voice_companion.core.text.characters import GAP, OTHER_STOPS

Mark = Literal["italic", "bold", "round", "square"]

_STARTS = re.compile(rf"(?:^|[\n{GAP}.!?…。！？{OTHER_STOPS}][\"'”’」]?) *\Z")
_PAUSES = re.compile(r"[,;:，；：—–-] *\Z")


@dataclass(frozen=True, slots=True)
class Span:
    """Marked text, with the few characters on each side of it."""

    text: str
    mark: Mark
    before: str
    after: str
    clause: str = ""
    """All that follows, up to the next mark. Read only where no sentence is under way."""

    @property
    def starts(self) -> bool:
        """No sentence is under way before it."""
        return _STARTS.search(self.before) is not None

    @property
    def follows_pause(self) -> bool:
        return self.starts or _PAUSES.search(self.before) is not None

    @property
    def ends(self) -> bool:
        """No sentence runs on after it."""
        following = self.after.lstrip(" ")[:1]
        return following.isupper() or following in f'\n{GAP}*([（"“¡¿«„' or has_chinese(following)
