"""Which language a message is in, and which languages an embedded model can write."""

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from voice_companion.core.voice.spoken_language import language_of

SURE = 0.9
HARDLY = 0.01
"""A message is beyond a model when its own languages together have no more than these odds."""
FEWEST_LETTERS, FEWEST_LATIN_WORDS = 2, 3
READ_CHARS = 400

# From the models' cards. Of any other model nothing is known, so it is left to try.
_WRITTEN = {
    "smollm2": frozenset({"en"}),
    "smollm3": frozenset({"en", "fr", "es", "de", "it", "pt", "zh", "ar", "ru"}),
}
_LATIN = "en fr es de it pt nl pl tr vi id sv da no fi cs hu ro tl"
_SHARING_A_SCRIPT = [group.split() for group in (_LATIN, "ru uk", "ar fa ur")]


class Languages:
    def __init__(self, model_name: str) -> None:
        """Blocks."""
        self._written = next((v for k, v in _WRITTEN.items() if k in model_name.lower()), None)
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        self._identifier.set_languages([code for group in _SHARING_A_SCRIPT for code in group])

    def of(self, text: str, before: str | None = None) -> str | None:
        """If it is not clear, as for "OK", the one `before` it, unless the script has changed."""
        odds = self._odds(text)
        unclear = "en" if "en" in odds and before and before not in odds else before
        return next((code for code, p in odds.items() if p >= SURE and code != "und"), unclear)

    def lacking(self, text: str, wanted: str) -> str | None:
        """The language of `text`, or else the one wanted for replies, if the model lacks it."""
        if self._written is None:
            return None
        odds = self._odds(text)
        if odds and sum(odds.get(code, 0) for code in self._written) <= HARDLY:
            return max(odds, key=odds.__getitem__)
        return None if wanted in ("auto", *self._written) else wanted

    def _odds(self, text: str) -> dict[str, float]:
        """The script goes first. A face or a name makes no language."""
        text = text[:READ_CHARS]
        letters = [character for character in text if character.isalpha()]
        if len(set(letters)) < FEWEST_LETTERS or len(letters) < len("".join(text.split())) / 2:
            return {}
        by_script = language_of(text, "auto")
        is_latin = sum(map(str.isascii, letters)) > len(letters) / 2
        code = "en" if by_script == "und" and is_latin else by_script
        group = next((group for group in _SHARING_A_SCRIPT if code in group), None)
        if group is None:
            return {code: 1}
        if "en" in group and len(text.split()) < FEWEST_LATIN_WORDS:
            return {}
        odds = {code: float(p) for code, p in self._identifier.rank(text) if code in group}
        total = sum(odds.values()) or 1
        return {code: p / total for code, p in odds.items()}
