"""Greetings that no model writes: a persona's own, and the stock ones."""

from voice_companion.core.emotion import Feeling
from voice_companion.core.mood import Mood
from voice_companion.core.persona import Persona
from voice_companion.core.ports.emotion import EmotionClassifier
from voice_companion.core.reply import Chunk, ReplyParser, Tag
from voice_companion.core.tact import Tact

Greeting = list[Feeling | Chunk]

_BY_LANGUAGE = {"zh": "你好，很高兴见到你！"}
_USUAL = "Hello! It's good to see you."


async def written_greeting(
    persona: Persona, language: str, classifier: EmotionClassifier
) -> Greeting:
    """Empty unless the persona has one with speech in it, for this language."""
    if persona.language not in ("auto", language):
        return []
    return await said_by(persona, persona.greeting, classifier, infers=persona.fixed_greeting)


async def stock_greeting(
    persona: Persona, language: str, classifier: EmotionClassifier
) -> Greeting:
    """For when the model cannot greet."""
    usual = _BY_LANGUAGE.get(language, _USUAL)
    written = await written_greeting(persona, language, classifier)
    return written or await said_by(persona, usual, classifier)


async def said_by(
    persona: Persona, words: str, classifier: EmotionClassifier, *, infers: bool = False
) -> Greeting:
    parser = ReplyParser(speaker=persona.name, first_clause_chars=None)
    parts = parser.feed(words) + parser.close()
    if not (chunks := [part for part in parts if isinstance(part, Chunk)]):
        return []
    mood = Mood(classifier, Tact.USUAL if infers else Tact.GREETING, persona.own_emotions)
    if isinstance(parts[0], Tag):
        mood.open_with(parts[0])
    else:
        await mood.open_untagged([chunks[0].text])
    if mood.feeling.source == "default":
        mood.carry_on(Tact.GREETING.fallback)
    greeting: Greeting = [mood.feeling]
    for chunk in chunks:
        greeting += filter(None, (await mood.follow(chunk), chunk))
    return greeting
