"""How long a line of English should last, so that any local voice keeps one easy pace."""

from dataclasses import dataclass

WORD_S = 60 / 163
PASSAGE = (
    "I was hoping that you would tell me how the interview went this morning, because you"
    " seemed a little nervous about it when we talked last week."
)
"""Its words are of ordinary length."""
LEEWAY = 1.05
"""By this much, a line's pace may follow the length of its words."""
MOST_SLOWED, MOST_HURRIED = 1.25, 0.85
"""Of the usual time for each sound. Beyond these, clear speech matters more than its pace."""


def seconds_for(text: str, share: float) -> float:
    """`share` is the number of the text's phonemes over that of the passage's."""
    by_sounds, by_words = share * len(PASSAGE.split()) * WORD_S, len(text.split()) * WORD_S
    seconds = min(max(by_sounds, by_words / LEEWAY), by_words * LEEWAY)
    return min(max(seconds, MOST_HURRIED * by_sounds), MOST_SLOWED * by_sounds)


@dataclass(frozen=True, slots=True)
class Tempo:
    """How long a voice takes over the passage, which has this many phonemes."""

    phonemes: int
    seconds: float

    def scale(self, text: str, phonemes: int) -> float:
        """By how much to lengthen the voice's own sounds."""
        share = max(phonemes, 1) / self.phonemes
        return seconds_for(text, share) / (share * self.seconds)
