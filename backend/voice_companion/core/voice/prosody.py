"""How each emotion is delivered."""

from dataclasses import dataclass, replace

from voice_companion.core.emotion import USUAL_INTENSITY, Emotion
from voice_companion.core.persona import Persona


@dataclass(frozen=True, slots=True)
class Prosody:
    """The numbers are factors; 1 is the voice's usual delivery."""

    rate: float = 1.0
    pitch: float = 1.0
    volume: float = 1.0
    instructions: str = ""


SUBTLE, STRONG = 0.4, 0.9
"""From these intensities outwards, the instructions say how much to show."""
_LIMITS = {"rate": (0.5, 2.0), "pitch": (0.7, 1.4), "volume": (0.1, 1.5)}

# The rates keep English between 130 and 195 words a minute at any intensity.
# Much beyond a semitone and a half, a shifted voice sounds like another person.
USUAL = {
    Emotion.NEUTRAL: Prosody(1.0, 1.0, 1.0, "Speak in a calm, natural, conversational tone."),
    Emotion.HAPPY: Prosody(1.05, 1.05, 1.1, "Sound happy and bright, with a smile in the voice."),
    Emotion.SAD: Prosody(0.91, 0.94, 0.7, "Sound sad: slow, low and quiet."),
    Emotion.EXCITED: Prosody(1.08, 1.08, 1.25, "Sound excited: quick and full of energy."),
    Emotion.ANGRY: Prosody(1.04, 0.95, 1.3, "Sound angry: firm and clipped, without shouting."),
    Emotion.SURPRISED: Prosody(1.04, 1.09, 1.15, "Sound surprised, with a rising pitch."),
    Emotion.THOUGHTFUL: Prosody(0.94, 0.97, 0.9, "Sound thoughtful: measured and reflective."),
    Emotion.ENCOURAGING: Prosody(1.02, 1.03, 1.15, "Sound encouraging: warm and confident."),
    Emotion.CONFUSED: Prosody(0.95, 1.04, 0.9, "Sound puzzled and a little hesitant."),
    Emotion.WORRIED: Prosody(1.02, 1.02, 0.8, "Sound worried: tense, earnest and caring."),
    Emotion.SATISFIED: Prosody(0.96, 0.98, 1.0, "Sound content, relaxed and pleased."),
    Emotion.FRIENDLY: Prosody(1.02, 1.03, 1.05, "Sound friendly, open and welcoming."),
    Emotion.SORRY: Prosody(0.93, 0.96, 0.75, "Sound sorry: soft and sincere."),
    Emotion.GENTLE: Prosody(0.92, 0.99, 0.65, "Sound gentle: soft, slow and soothing."),
}


def prosody_of(emotion: Emotion, persona: Persona, intensity: float = USUAL_INTENSITY) -> Prosody:
    """The emotion's delivery at the usual intensity, and the persona's neutral one at 0."""
    styled = _styled(emotion, persona)
    # In tenths, so that a cached opening can be used again.
    intensity = round(intensity, 1)
    if intensity == USUAL_INTENSITY or emotion is Emotion.NEUTRAL:
        return styled
    calm = _styled(Emotion.NEUTRAL, persona)
    # Above the usual it grows more slowly, as the strongest emotions are near the voice's limits.
    strength = min(intensity / USUAL_INTENSITY, 1 + intensity - USUAL_INTENSITY)

    def scaled(name: str) -> float:
        start, (least, most) = getattr(calm, name), _LIMITS[name]
        factor: float = start * (getattr(styled, name) / start) ** strength
        return round(min(max(factor, least), most), 3)

    degree = " Keep it subtle." * (intensity <= SUBTLE) + " Make it strong." * (intensity >= STRONG)
    instructions = styled.instructions and styled.instructions + degree
    return Prosody(scaled("rate"), scaled("pitch"), scaled("volume"), instructions)


def _styled(emotion: Emotion, persona: Persona) -> Prosody:
    if override := persona.emotions.get(emotion):
        return replace(USUAL[emotion], **override.delivery)
    return USUAL[emotion]
