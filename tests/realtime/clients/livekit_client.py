# /// script
# requires-python = ">=3.11"
# dependencies = ["livekit-agents[openai]==1.8.9"]
# ///
"""A LiveKit agent's session, with a microphone and a loudspeaker in place of a room."""

import asyncio
import time

import aiohttp
from livekit import rtc
from livekit.agents import Agent, AgentSession, function_tool
from livekit.agents.voice import io
from livekit.plugins.openai.realtime import RealtimeModel
from user import BASE_URL, INSTRUCTIONS, KEY, RATE, User

user = User()


class Microphone(io.AudioInput):
    def __init__(self):
        super().__init__(label="microphone")
        self._frames = user.microphone()

    async def __anext__(self):
        frame = await anext(self._frames)
        return rtc.AudioFrame(frame, RATE, 1, len(frame) // 2)


class Loudspeaker(io.AudioOutput):
    """It plays in real time, so that there is something to interrupt."""

    def __init__(self):
        super().__init__(label="loudspeaker", capabilities=io.AudioOutputCapabilities(pause=False))
        self._began_at, self._length_s, self._ending = None, 0, None

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        if self._began_at is None:
            self._began_at, self._length_s = time.time(), 0
            self.on_playback_started(created_at=self._began_at)
        self._length_s += frame.duration
        user.audio_bytes += 2 * frame.samples_per_channel

    def flush(self):
        super().flush()
        if self._began_at and not self._ending:
            left_s = self._began_at + self._length_s - time.time()
            self._ending = asyncio.get_running_loop().call_later(left_s, self._stop, False)

    def clear_buffer(self):
        if self._began_at:
            user.interrupted = True
            self._stop(True)

    def _stop(self, interrupted):
        if self._ending:
            self._ending.cancel()
        played_s = min(time.time() - self._began_at, self._length_s)
        self._began_at = self._ending = None
        self.on_playback_finished(playback_position=played_s, interrupted=interrupted)


class Captions(io.TextOutput):
    def __init__(self):
        super().__init__(label="captions", next_in_chain=None)

    async def capture_text(self, text):
        user.said += text

    def flush(self):
        pass


@function_tool
async def get_weather(city: str) -> str:
    """Gives the weather in a city."""
    return user.weather(city)


async def main():
    async with aiohttp.ClientSession() as http:
        model = RealtimeModel(model="rowan", base_url=BASE_URL, api_key=KEY, http_session=http)
        # With the turns left to the server, the session uses none of LiveKit's hosted models.
        turns = {"turn_detection": "realtime_llm"}
        session = AgentSession(llm=model, vad=None, turn_handling=turns)
        session.input.audio = Microphone()
        session.output.audio, session.output.transcription = Loudspeaker(), Captions()
        session.on("error", lambda event: user.errors.append(str(event.error)))
        await session.start(Agent(instructions=INSTRUCTIONS, tools=[get_weather]), record=False)
        await user.talk()
        await session.aclose()


asyncio.run(main())
