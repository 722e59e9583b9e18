"""Brings any local English voice, and any line, to one easy pace."""

from dataclasses import dataclass

WORDS_A_MINUTE = 165
PASSAGE = (
    "I was hoping that you would tell me how the interview went this morning, because you"
    " seemed a little nervous about it when we talked last week."
)
LEEWAY = 0.04
"""A line whose words are this much shorter or longer than the passage's is left as it is."""
MOST_SLOWED, MOST_HURRIED = 1.25, 0.9
PRIOR_WORDS = 2
"""A line is judged as if it had this many ordinary words more: one word says little of pace."""
_WORDS = len(PASSAGE.split())


@dataclass(frozen=True, slots=True)
class Tempo:
    """How long a voice takes over `PASSAGE`, which has this many phonemes."""

    phonemes: int
    seconds: float
    fixed_s: float = 0.0
    """The part that no scale changes, because the model rounds each sound up to whole frames."""

    def scale(self, text: str, phonemes: int, slowness: float) -> float:
        """The model's length scale for a line that should last `slowness` times the usual."""
        each = self.phonemes / _WORDS
        brevity = each * (len(text.split()) + PRIOR_WORDS) / (phonemes + each * PRIOR_WORDS)
        evened = brevity - min(max(brevity - 1, -LEEWAY), LEEWAY)
        seconds = 60 * _WORDS / WORDS_A_MINUTE * min(max(evened, MOST_HURRIED), MOST_SLOWED)
        return max((seconds * slowness - self.fixed_s) / (self.seconds - self.fixed_s), 0.2)
