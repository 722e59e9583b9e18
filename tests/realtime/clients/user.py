"""The person at a Python client: what they say and when, and what they notice."""

import asyncio
import json
import sys
import time
from pathlib import Path

BASE_URL, KEY, RECORDING = sys.argv[1:]
SOCKET_URL = f"{BASE_URL.replace('http', 'ws', 1)}/realtime"
INSTRUCTIONS = "Speak like a sailor."
RATE, FRAME_S = 24_000, 0.04
FRAME_BYTES = int(2 * RATE * FRAME_S)


class User:
    def __init__(self):
        self.said, self.audio_bytes, self.interrupted = "", 0, False
        self.errors, self.cities = [], []
        self._unspoken = b""

    def weather(self, city):
        self.cities.append(city)
        return "21 degrees"

    async def microphone(self):
        """Frames at real time, for ever."""
        due = time.monotonic()
        while True:
            await asyncio.sleep((due := due + FRAME_S) - time.monotonic())
            frame, self._unspoken = self._unspoken[:FRAME_BYTES], self._unspoken[FRAME_BYTES:]
            yield frame.ljust(FRAME_BYTES, b"\0")

    async def talk(self):
        for answer in ("Good morning to you!", "Once", "It is sunny in Paris."):
            self._unspoken, self.interrupted = Path(RECORDING).read_bytes(), False
            while answer not in self.said and not self.errors:
                await asyncio.sleep(0.05)
            await asyncio.sleep(1)
        print(json.dumps({name: value for name, value in vars(self).items() if name[0] != "_"}))
