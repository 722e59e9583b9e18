# /// script
# requires-python = ">=3.11"
# dependencies = ["pipecat-ai[openai,silero,websocket]==1.15.0", "uvicorn>=0.35"]
# ///
"""The pipeline that Pipecat's own project template makes, with every default.

Silero VAD (confidence 0.7, start and stop 0.2 s, volume 0.6) and the bundled Smart Turn v3.2,
which waits up to 3 s when it finds a turn unfinished. Whole sentences go to the voice.
"""

import argparse

import uvicorn
from fastapi import FastAPI, WebSocket
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import InputAudioRawFrame, OutputAudioRawFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner

from tests.bench.race.pipecat_peer import PROMPT, TagStripper, engine

app = FastAPI()


class RawAudio(FrameSerializer):
    async def serialize(self, frame):
        return frame.audio if isinstance(frame, OutputAudioRawFrame) else None

    async def deserialize(self, data):
        return InputAudioRawFrame(data, 16_000, 1)


@app.get("/healthz")
async def health():
    return "ok"


@app.websocket("/ws")
async def session(ws: WebSocket):
    await ws.accept()
    await ws.receive_json()  # hello
    params = FastAPIWebsocketParams(
        audio_in_enabled=True, audio_out_enabled=True, serializer=RawAudio()
    )
    transport = FastAPIWebsocketTransport(ws, params)
    user, assistant = LLMContextAggregatorPair(
        LLMContext([{"role": "system", "content": PROMPT}]),
        user_params=LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer()),
    )
    stages = [
        engine("STT", OpenAISTTService),
        user,
        engine("LLM", OpenAILLMService),
        TagStripper(enable_direct_mode=True),
        engine("TTS", OpenAITTSService),
    ]
    worker = PipelineWorker(Pipeline([transport.input(), *stages, transport.output(), assistant]))

    @worker.event_handler("on_pipeline_started")
    async def started(*_):
        await ws.send_json({"type": "ready"})

    @user.event_handler("on_user_turn_stopped")
    async def committed(_user, _strategy, message):
        await ws.send_json({"type": "transcript", "text": message.content})

    @transport.event_handler("on_client_disconnected")
    async def disconnected(*_):
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=8000)
uvicorn.run(app, host="127.0.0.1", port=parser.parse_args().port, loop="asyncio")
