"""Audio between the wire's formats and the session's, which is 24 kHz PCM."""

import asyncio
from typing import Literal, cast

import numpy as np
import soxr
from numpy.typing import NDArray

from voice_companion.core.speech import SAMPLE_RATE

Format = Literal["audio/pcm", "audio/pcmu", "audio/pcma"]

G711_RATE = 8000
_LAWS = {"audio/pcmu": "pcm_mulaw", "audio/pcma": "pcm_alaw"}
_Tables = tuple[NDArray[np.int16], NDArray[np.uint8]]
"""The sample of each G.711 code, and the code of each sample."""
_TABLES: dict[Format, _Tables] = {}


async def load(kind: Format) -> None:
    """Before any audio in this format."""
    if kind in _LAWS and kind not in _TABLES:
        _TABLES[kind] = await asyncio.to_thread(_tables, kind)


class Decoder:
    """One stream. `feed` holds a few milliseconds back, which `flush` gives."""

    def __init__(self, kind: Format) -> None:
        self.kind = kind
        self._rates = None if kind == "audio/pcm" else _resampler(G711_RATE, SAMPLE_RATE)

    def feed(self, data: bytes) -> bytes:
        if self._rates is None:
            return data
        samples = _TABLES[self.kind][0][np.frombuffer(data, np.uint8)]
        return bytes(self._rates.resample_chunk(samples))

    def flush(self) -> bytes:
        return bytes(_drained(self._rates)) if self._rates else b""


class Encoder:
    """The other way."""

    def __init__(self, kind: Format) -> None:
        self._kind = kind
        self._rates = None if kind == "audio/pcm" else _resampler(SAMPLE_RATE, G711_RATE)

    def feed(self, pcm: bytes) -> bytes:
        if self._rates is None:
            return pcm
        return self._coded(self._rates.resample_chunk(np.frombuffer(pcm, np.int16)))

    def flush(self) -> bytes:
        return self._coded(_drained(self._rates)) if self._rates else b""

    def _coded(self, samples: NDArray[np.int16]) -> bytes:
        return _TABLES[self._kind][1][samples.view(np.uint16)].tobytes()


def _tables(kind: Format) -> _Tables:
    import av

    decoder = cast(av.AudioCodecContext, av.CodecContext.create(_LAWS[kind], "r"))
    encoder = cast(av.AudioCodecContext, av.CodecContext.create(_LAWS[kind], "w"))
    for codec in (decoder, encoder):
        codec.sample_rate, codec.layout, codec.format = G711_RATE, "mono", "s16"
    every = np.arange(1 << 16, dtype=np.uint16).view(np.int16)
    frame = av.AudioFrame.from_ndarray(every[np.newaxis], "s16", "mono")
    frame.sample_rate = G711_RATE
    [decoded], [packet] = decoder.decode(av.Packet(bytes(range(256)))), encoder.encode(frame)
    return decoded.to_ndarray()[0].astype(np.int16), np.frombuffer(bytes(packet), np.uint8)


def _resampler(source: int, target: int) -> soxr.ResampleStream:
    return soxr.ResampleStream(source, target, 1, dtype="int16", quality="MQ")


def _drained(stream: soxr.ResampleStream) -> NDArray[np.int16]:
    rest: NDArray[np.int16] = stream.resample_chunk(np.zeros(0, np.int16), last=True)
    stream.clear()
    return rest
