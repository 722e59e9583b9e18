"""A listener with a reply to talk over, run on the audio's clock instead of the wall's."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import numpy as np

from tests.session.listening import sounds
from voice_companion.core.listening.events import Abandoned, Finished, Hold, Release, Started
from voice_companion.core.listening.thinned import ThinnedAudio
from voice_companion.core.ports.hearing import FRAME, FRAME_MS, RATE
from voice_companion.node.microphones import Microphones
from voice_companion.session.hearing.utterance_detector import UtteranceDetector

REPLY_RATE = 24_000
FORGOTTEN_AFTER_MS = 2000
MARK = "the end of the input"


class Reply:
    """Plays from the microphone's first sample, and obeys `Hold`, `Release` and `Started`."""

    def __init__(self, text, audio=None):
        self.text = text
        self.audio = sounds.say(text, sounds.REPLY_VOICE) if audio is None else audio
        self.sound = ThinnedAudio()
        self.sound.add(sounds.pcm(self.audio, REPLY_RATE))
        self.length_ms = len(self.audio) * 1000 // RATE
        self.played_ms = 0
        self.held = self.stopped = False

    def position_ms(self):
        return min(self.played_ms, self.length_ms)

    def active(self):
        return not self.stopped and self.played_ms < self.length_ms


@dataclass
class Rig:
    reply: Reply | None
    listener: UtteranceDetector = None
    now_ms: int = 0
    log: list = field(default_factory=list)
    ticked: asyncio.Event = field(default_factory=asyncio.Event)
    marked: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def kinds(self):
        return [type(event) for _, event in self.log]

    @property
    def texts(self):
        return [event.text for _, event in self.log if isinstance(event, Finished)]

    def when(self, kind):
        return next(ms for ms, event in self.log if isinstance(event, kind))

    def playing(self):
        reply = self.reply
        return reply if reply and reply.played_ms < reply.length_ms + FORGOTTEN_AFTER_MS else None

    def tick(self):
        self.now_ms += FRAME_MS
        self.ticked.set()
        if self.reply and not self.reply.held:
            self.reply.played_ms += FRAME_MS

    async def tell(self, event):
        if getattr(event, "request_id", None) == MARK:
            self.marked.set()
            if isinstance(event, Abandoned):
                return
        self.log.append((self.now_ms, event))
        if self.reply and isinstance(event, Hold | Release | Started):
            self.reply.held = isinstance(event, Hold)
            if isinstance(event, Started):
                self.reply.length_ms, self.reply.stopped = self.reply.position_ms(), True

    async def finish(self):
        """Waits until all input has been dealt with."""
        self.marked.clear()
        self.listener.end(MARK)
        await self.marked.wait()


class Clocked(UtteranceDetector):
    """It moves the rig's clock as each frame is taken up, and lets none gather during a reply."""

    def _follow_reply(self, frames, **options):
        for _ in range(frames.size // FRAME):
            self.rig.tick()
        return super()._follow_reply(frames, **options)

    def _pace(self):
        return "at once" if self.rig.playing() else super()._pace()


@asynccontextmanager
async def listening(ears, *, reply=None, rate=RATE, push=False, language="auto"):
    rig = Rig(reply)
    rig.listener = Clocked(
        ears,
        sample_rate=rate,
        push=push,
        language=language,
        playing=rig.playing,
        tell=rig.tell,
        meter=lambda _: None,
        listener=Microphones().open("ann", lambda _: None),
    )
    rig.listener.rig = rig
    async with asyncio.TaskGroup() as group:
        task = group.create_task(rig.listener.run())
        yield rig
        task.cancel()


async def hear(ears, *parts, rate=RATE, **options):
    """What a listener makes of the sounds, followed by a quiet room."""
    async with listening(ears, rate=rate, **options) as rig:
        rig.listener.feed(sounds.pcm(sounds.join(*parts, sounds.room(2.5)), rate))
        await rig.finish()
    return rig


async def hear_with_echo(ears, reply, path, *parts):
    """The same with a loudspeaker, whose sound returns through `path` unless the reply is held."""
    microphone = sounds.mix(sounds.room(reply.length_ms / 1000 + 6), *parts)
    async with listening(ears, reply=reply) as rig:
        for start in range(0, len(microphone) - FRAME - len(path), FRAME):
            played = reply.audio[reply.played_ms * RATE // 1000 :][:FRAME]
            if reply.active() and not reply.held:
                returned = np.convolve(played, path)
                microphone[start : start + len(returned)] += returned
            rig.listener.feed(sounds.pcm(microphone[start : start + FRAME]))
            rig.ticked.clear()
            if rig.playing():
                await rig.ticked.wait()
        await rig.finish()
    return rig
