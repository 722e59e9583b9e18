"""What the silence gate lets through, run in Chromium on recorded speech and faster than life."""

import base64

import numpy as np
import pytest

from tests.session.listening import sounds

pytestmark = pytest.mark.asyncio(loop_scope="session")

FRAME = 640
RUN = """async ([encoded, heldFrom]) => {
  const { SilenceGate } = await import("/web/client/gate.js");
  const audio = new Float32Array(Uint8Array.fromBase64(encoded).buffer);
  const [gate, sent] = [new SilenceGate(), []];
  for (let at = 0; at < audio.length; at += 640) {
    for (const frame of gate.feed(audio.subarray(at, at + 640), at >= heldFrom)) {
      sent.push([frame.byteOffset / 4, at]);
    }
  }
  return sent;
}"""


async def sent_by(app, audio, held_from_s=1e6):
    """When each frame that is sent begins, and when it is sent, in seconds."""
    encoded = base64.b64encode(sounds.join(audio).tobytes()).decode()
    sent = await app.page.evaluate(RUN, [encoded, held_from_s * sounds.RATE])
    return np.array(sent).T / sounds.RATE


async def test_rooms_are_held_back_and_soft_speech_in_them_is_not(app, server):
    if not sounds.RECORDINGS.is_dir():
        pytest.skip("needs Debian's pocketsphinx-testdata, which .ci/run installs")
    await app.page.goto(f"{server.url}/healthz")
    clock = np.tile(sounds.mix(sounds.noise(0.02, 0.1), sounds.silence(1)), 20)
    rooms = {
        "still": sounds.room(20),
        "hiss": sounds.noise(20, 0.01),
        "fan": sounds.noise(20, 0.03, 1),
        "clock": sounds.room(20) + clock,
        "muted": sounds.silence(20),
    }
    clips = [sounds.trimmed(audio) for audio, _ in sounds.recordings("cards")[:3]]
    for name, room in rooms.items():
        begins, _ = await sent_by(app, room)
        assert begins.max() < 1.2, name

        # No louder than the room, and fading in over its first half second.
        level, audio = max(0.002, np.median(np.abs(room)) * 1.5), room.copy()
        for start_s, clip in zip((4, 10, 15), clips, strict=True):
            soft = (
                clip * level / clip.std() * np.linspace(0, len(clip) / 8000, len(clip)).clip(0, 1)
            )
            audio[start_s * sounds.RATE :][: len(clip)] += soft
        begins, _ = await sent_by(app, audio)
        assert (np.diff(begins) > 0).all() and len(begins) * FRAME < 0.75 * len(audio), name
        for start_s, clip in zip((4, 10, 15), clips, strict=True):
            needed = np.arange(start_s * 25 - 8, start_s * 25 + len(clip) // FRAME + 8)
            assert set(needed) <= set(np.round(begins * 25)), (name, start_s)

    begins, when = await sent_by(app, rooms["still"], 10)
    assert (begins == when)[begins >= 10].sum() == 10 * 25

    fan_comes_on = sounds.join(sounds.room(3), rooms["fan"])
    assert 3 < (await sent_by(app, fan_comes_on))[0].max() < 9
