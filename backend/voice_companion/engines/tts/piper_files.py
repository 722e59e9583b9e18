"""A Piper voice's files: found or downloaded, then cut in two so that its audio can stream."""

import hashlib
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
from piper import PiperConfig

from voice_companion.core.errors import StartupError
from voice_companion.engines import hub

REPO = "rhasspy/piper-voices"
REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
"""Voices are retrained under unchanged names, and their licences may change with that."""

SPLIT_TIMEOUT_S = 600
_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")
_ESPEAK_CODES = {"cmn": "zh", "nb": "no"}


@dataclass(frozen=True, slots=True)
class VoiceFiles:
    config: PiperConfig
    language: str
    encoder: Path
    """From phoneme ids to latent frames, and the number of frames for each id."""
    decoder: Path
    """From any stretch of latent frames to its audio."""


def locate(name: str) -> VoiceFiles:
    """`name` is a voice of the hub or the path of an `.onnx` file. Blocks."""
    model, about = _sources(name)
    try:
        raw = json.loads(about.read_bytes())
        config = PiperConfig.from_dict(raw)
        code = config.espeak_voice
        if config.phoneme_type != "espeak":
            code = raw.get("language", {}).get("family", code)
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        raise StartupError(f"{about} is not a Piper voice's configuration ({error!r})") from error
    stat = model.stat()
    identity = f"{model.resolve()} {stat.st_size} {stat.st_mtime_ns} {onnxruntime.__version__}"
    key = hashlib.sha256(identity.encode()).hexdigest()[:12]
    try:
        folder = hub.built(f"piper-{model.stem}-{key}-v2", lambda target: _split(model, target))
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise StartupError(f"{model} could not be prepared as a Piper voice ({cause})") from error
    code = re.split("[-_]", code.lower())[0]
    language = _ESPEAK_CODES.get(code, code)
    return VoiceFiles(config, language, folder / "encoder.onnx", folder / "decoder.onnx")


def _sources(name: str) -> tuple[Path, Path]:
    if match := _NAME.fullmatch(name):
        locale, family, speaker, quality = match.groups()
        path = f"{family}/{locale}/{speaker}/{quality}/{name}.onnx"
        about = hub.download(REPO, f"{path}.json", REVISION)
        return hub.download(REPO, path, REVISION), about
    if not name.lower().endswith(".onnx"):
        raise StartupError(f"{name} is neither a name like en_US-john-medium nor an .onnx file")
    model = Path(name).expanduser()
    about = Path(f"{model}.json")
    for file in (model, about):
        if not file.is_file():
            raise StartupError(f"{file} does not exist")
    return model, about


def _split(source: Path, target: Path) -> None:
    # In this process it would hold the GIL for seconds and leave 140 MB behind.
    script = Path(__file__).with_name("split.py")
    command = [sys.executable, "-P", str(script), str(source), str(target)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=SPLIT_TIMEOUT_S)
    if done.returncode:
        raise ValueError(done.stderr.strip().rpartition("\n")[2] or f"exit {done.returncode}")
