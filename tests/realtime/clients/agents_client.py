"""OpenAI's Agents SDK for Python."""

import asyncio

from agents import function_tool, set_tracing_disabled
from agents.realtime import RealtimeAgent, RealtimeRunner
from user import INSTRUCTIONS, KEY, SOCKET_URL, User

user = User()


@function_tool
def get_weather(city: str) -> str:
    """Gives the weather in a city."""
    return user.weather(city)


async def speak(session):
    async for frame in user.microphone():
        await session.send_audio(frame)


async def listen(session):
    async for event in session:
        if event.type == "audio":
            user.audio_bytes += len(event.audio.data)
        elif event.type == "audio_interrupted":
            user.interrupted = True
        elif event.type == "error":
            user.errors.append(str(event.error))
        elif event.type == "raw_model_event" and event.data.type == "transcript_delta":
            user.said += event.data.delta


async def main():
    set_tracing_disabled(True)
    agent = RealtimeAgent("Sailor", instructions=INSTRUCTIONS, tools=[get_weather])
    config = {"url": SOCKET_URL, "api_key": KEY, "initial_model_settings": {"model_name": "rowan"}}
    async with await RealtimeRunner(agent).run(model_config=config) as session:
        tasks = [asyncio.create_task(job(session)) for job in (speak, listen)]
        await user.talk()
        for task in tasks:
            task.cancel()


asyncio.run(main())
