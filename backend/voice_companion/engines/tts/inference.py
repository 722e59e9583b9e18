"""What the local voices share: their ONNX sessions, and the level of their audio."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from voice_companion.engines.tts.workers import THREADS_EACH

TARGET_RMS = 0.09
KNEE = 0.8

Floats = NDArray[np.float32]


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = THREADS_EACH, 1
    options.enable_mem_pattern = False
    # A spinning thread would take a core from the chat model.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


def gain_for(sample: Floats) -> float:
    """What makes a voice that gave this sample as loud as the others."""
    return min(TARGET_RMS / max(float(np.std(sample)), 1e-3), 8.0)


def pcm_of(audio: Floats) -> bytes:
    """Peaks are rounded off rather than clipped."""
    within = np.clip(audio, -KNEE, KNEE)
    limited = within + (1 - KNEE) * np.tanh((audio - within) / (1 - KNEE))
    return bytes((limited * 32767).astype("<i2").tobytes())
