"""Opus packets from and to mono 16-bit PCM.

PyAV is imported on first use, because a server that only sends PCM is 15 MB smaller without it.
"""

from importlib import import_module
from typing import Literal

import numpy as np

from voice_companion.core.errors import Fault

Codec = Literal["pcm", "opus"]

DECODED_RATE = 48_000
PACKET_MS = 60
DELAY_MS = 6.5
"""The encoder looks this far ahead, so its sound comes out that much later."""
LONGEST_PACKET_MS = 120

# By the top five bits of a packet's first byte: RFC 6716, section 3.1.
_FRAME_MS = (10, 20, 40, 60) * 3 + (10, 20) * 2 + (2.5, 5, 10, 20) * 4


def load() -> None:
    """Blocks while PyAV is first imported."""
    import_module("av")


def packet_seconds(packet: bytes) -> float:
    """Read from its header, without decoding. Raises `Fault`."""
    frames = (1, 2, 2, int.from_bytes(packet[1:2]) & 0x3F)[packet[0] & 3]
    if not 0 < (ms := frames * _FRAME_MS[packet[0] >> 3]) <= LONGEST_PACKET_MS:
        raise _not_opus(packet)
    return ms / 1000


class Encoder:
    """One stream. `rate` is 8, 12, 16, 24 or 48 kHz."""

    def __init__(self, rate: int, bits_per_s: int) -> None:
        import av

        self._rate, self._held = rate, bytearray()
        self._packet_bytes = 2 * rate * PACKET_MS // 1000
        codec = self._codec = av.AudioCodecContext.create("libopus", "w")
        codec.sample_rate, codec.layout, codec.format = rate, "mono", "s16"
        codec.bit_rate = bits_per_s
        codec.options = {"application": "voip", "frame_duration": str(PACKET_MS)}

    def feed(self, pcm: bytes) -> list[bytes]:
        """What does not fill a packet waits for more. Blocks for about 1% of the audio's length."""
        import av

        self._held += pcm
        packets: list[bytes] = []
        while len(self._held) >= self._packet_bytes:
            samples = np.frombuffer(self._held[: self._packet_bytes], "<i2")
            del self._held[: self._packet_bytes]
            frame = av.AudioFrame.from_ndarray(samples[np.newaxis], "s16", "mono")
            frame.sample_rate = self._rate
            packets += map(bytes, self._codec.encode(frame))
        return packets

    def close(self) -> list[bytes]:
        """The packets that hold the rest of the sound."""
        delay = 2 * round(DELAY_MS * self._rate / 1000)
        return self.feed(bytes(delay + -(len(self._held) + delay) % self._packet_bytes))


class Decoder:
    """One stream, of packets of any length and bandwidth, at `DECODED_RATE`."""

    def __init__(self) -> None:
        import av

        self._codec = av.AudioCodecContext.create("libopus", "r")
        self._codec.layout = "mono"

    def feed(self, packet: bytes) -> bytes:
        """Raises `Fault` for a bad packet, which leaves the stream as it was."""
        import av

        try:
            frames = self._codec.decode(av.Packet(packet))
        except av.FFmpegError:
            raise _not_opus(packet) from None
        return b"".join(frame.to_ndarray().tobytes() for frame in frames)


def _not_opus(packet: bytes) -> Fault:
    return Fault("bad_audio", f"A frame of {len(packet)} bytes is not one Opus packet.")
