# /// script
# requires-python = ">=3.11"
# dependencies = ["pipecat-ai[openai]==1.15.0"]
# ///
"""Pipecat's Realtime service in a pipeline, between its own context aggregators."""

import asyncio
import sys

from loguru import logger
from pipecat.adapters.llm.schemas.function_schema import FunctionSchema
from pipecat.adapters.llm.schemas.tools_schema import ToolsSchema
from pipecat.frames.frames import (
    InputAudioRawFrame,
    InterruptionFrame,
    LLMRunFrame,
    TTSAudioRawFrame,
    TTSTextFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService
from pipecat.workers.runner import WorkerRunner
from user import INSTRUCTIONS, KEY, RATE, SOCKET_URL, User

user = User()


class Loudspeaker(FrameProcessor):
    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, TTSAudioRawFrame):
            user.audio_bytes += len(frame.audio)
        elif isinstance(frame, TTSTextFrame):
            user.said += frame.text
        elif isinstance(frame, InterruptionFrame):
            user.interrupted = True
        await self.push_frame(frame, direction)


async def get_weather(call):
    await call.result_callback(user.weather(call.arguments["city"]))


async def speak(worker):
    async for frame in user.microphone():
        await worker.queue_frame(InputAudioRawFrame(frame, RATE, 1))


async def main():
    logger.remove()
    logger.add(sys.stderr, level="WARNING")
    logger.add(user.errors.append, level="ERROR")
    settings = OpenAIRealtimeLLMService.Settings(model="rowan", system_instruction=INSTRUCTIONS)
    model = OpenAIRealtimeLLMService(api_key=KEY, base_url=SOCKET_URL, settings=settings)
    model.register_function("get_weather", get_weather)
    weather = FunctionSchema("get_weather", "Gives the weather.", {"city": {"type": "string"}}, [])
    talk = LLMContextAggregatorPair(LLMContext(tools=ToolsSchema([weather])))
    worker = PipelineWorker(Pipeline([talk.user(), model, Loudspeaker(), talk.assistant()]))
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())

    # Pipecat sends its tools with the first response that it asks for, which is a greeting.
    await worker.queue_frame(LLMRunFrame())
    while not (user.said or user.errors):
        await asyncio.sleep(0.05)
    await asyncio.sleep(1)
    user.said, speaking = "", asyncio.create_task(speak(worker))
    await user.talk()
    speaking.cancel()
    await worker.cancel()
    await running


asyncio.run(main())
