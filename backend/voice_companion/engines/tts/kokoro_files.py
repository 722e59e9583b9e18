"""Kokoro's model and voices: downloaded, cut and measured once.

That takes seconds of CPU and much memory, so it runs as a script: NAME [FOLDER_OF_VOICES].
"""

import asyncio
import hashlib
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from voice_companion.core.errors import StartupError
from voice_companion.core.voice.tempo import PASSAGE
from voice_companion.engines import hub
from voice_companion.engines.tts.inference import Floats
from voice_companion.engines.tts.kokoro_model import KokoroModel

REPO = "onnx-community/Kokoro-82M-v1.0-ONNX"
REVISION = "1939ad2a8e416c0acfeecc08a694d14ef25f2231"
WEIGHTS = "onnx/model_quantized.onnx"
STYLES = (510, 1, 256)
"""A voice is a style for each length of line."""
MEASURES = b"1"
"""Change it with the way in which a voice is measured."""
PREPARE_TIMEOUT_S = 3600

_MODEL = f"kokoro-{REVISION[:8]}-{Path(WEIGHTS).stem}-v2-{onnxruntime.__version__}"
_NAME = re.compile(r"[a-z][fm]_[a-z0-9_]+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Accent:
    language: str
    espeak: str
    sample: str
    """An ordinary sentence, on which a voice is measured."""


ACCENTS = {
    "a": Accent("en", "en-us", PASSAGE),
    "b": Accent("en", "en", PASSAGE),
    "z": Accent("zh", "en-us", "今天下午天气很好，我们一起去公园散步吧。"),
    "e": Accent("es", "es", "Esta tarde hace buen tiempo, así que vamos a pasear por el parque."),
    "f": Accent("fr", "fr", "Il fait beau cet après-midi, alors allons nous promener au parc."),
    "h": Accent("hi", "hi", "आज मौसम बहुत अच्छा है, चलो हम बाग़ में घूमने चलते हैं."),
    "i": Accent("it", "it", "Oggi pomeriggio fa bel tempo, quindi andiamo a passeggiare al parco."),
    "p": Accent("pt", "pt-br", "Hoje à tarde o tempo está bom, então vamos passear no parque."),
}
"""By the first letter of a voice's name. Its Japanese voices need a reader that is not here."""


def accent_of(name: str | None) -> Accent | None:
    """None unless it is the name of a Kokoro voice that can be used."""
    return ACCENTS.get(name[0].lower()) if name and _NAME.fullmatch(name) else None


def model_folder() -> Path:
    """Blocks."""
    return hub.built(_MODEL, _cut)


def prepared(folder: Path | None) -> dict[str, Path]:
    """The voices that need only be loaded. `folder` stands in for the hub's. Blocks."""
    found = {}
    for path in model_folder().parent.glob(f"{_MODEL}-*.npz") if hub.is_built(_MODEL) else ():
        name = path.stem.split("-")[-2]
        try:
            if path.name == _prepared_name(name, folder):
                found[name] = path
        except StartupError:
            continue
    return found


async def prepare(name: str, folder: Path | None) -> None:
    """Raises `StartupError`. Cancelling stops it, and a download goes on from there next time."""
    command = [sys.executable, "-P", "-m", __name__, name, *([str(folder)] if folder else [])]
    child = await asyncio.to_thread(
        subprocess.Popen, command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    )
    try:
        cause, _ = await asyncio.to_thread(child.communicate, timeout=PREPARE_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise StartupError(f"{name} was not ready after an hour") from None
    finally:
        child.kill()
    if child.returncode:
        why = cause.decode(errors="replace").strip()
        raise StartupError(why or f"{name} could not be prepared (exit {child.returncode})")


def _source(name: str, folder: Path | None) -> Path:
    if folder is None:
        return hub.download(REPO, f"voices/{name}.bin", REVISION)
    for path in folder.glob("*"):
        if path.name.lower() == f"{name}.bin" and path.is_file():
            return path
    raise StartupError(f"COMPANION_TTS_VOICES_DIR: {folder} has no {name}.bin")


def _prepared_name(name: str, folder: Path | None) -> str:
    styles = _read(_source(name, folder)).tobytes() if folder else b""
    return f"{_MODEL}-{name}-{hashlib.sha256(MEASURES + styles).hexdigest()[:12]}.npz"


def _read(path: Path) -> Floats:
    try:
        if path.stat().st_size == 4 * np.prod(STYLES):
            styles = np.fromfile(path, "<f4").reshape(STYLES)
            if np.isfinite(styles).all():
                return styles
    except OSError as error:
        raise StartupError(f"{path} could not be read ({error.strerror})") from error
    raise StartupError(f"{path} is not a Kokoro voice: that is 510 × 256 numbers of 32 bits")


def _cut(target: Path) -> None:
    from voice_companion.engines.tts import split

    tokenizer = hub.download(REPO, "tokenizer.json", REVISION)
    split.kokoro(hub.download(REPO, WEIGHTS, REVISION), target)
    shutil.copy(tokenizer, target)


def _prepare(name: str, folder: Path | None) -> None:
    # The small file first: without it, the model is not worth its download.
    styles, accent = _read(_source(name, folder)), ACCENTS[name[0]]

    def measure(target: Path) -> None:
        KokoroModel(model_folder()).measure(styles, accent.espeak, accent.sample).save(target)

    hub.built(_prepared_name(name, folder), measure)


if __name__ == "__main__":
    try:
        _prepare(sys.argv[1], Path(sys.argv[2]) if sys.argv[2:] else None)
    except StartupError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(1)
