"""Finds the GGUF file that `LLM_MODEL` names."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from voice_companion.core.errors import StartupError
from voice_companion.engines import hub

SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
DEFAULT_MODEL = SMOLLM3

_REVISIONS = {
    SMOLLM3: "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}
_BY_NAME = {repo.lower(): repo for repo in _REVISIONS}
_READY = {SMOLLM3: ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")}
"""From llama.cpp's makers, at Hugging Face: a third of the checkpoint's size."""
_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+)(?:/(?P<file>.+\.gguf)|:(?P<quant>[\w.-]+))?")
_PREFERRED = ("q4_k_m", "q4_0", "q8_0", "")
_DRAFT = "mtp|draft|dflash|dspark|eagle3?"
_SIDE = f"mmproj|imatrix|lora|{_DRAFT}"
"""GGUF files that stand beside a model. A model's own name may hold one of these words too."""
_SIDE_WORD = re.compile(rf"(?<![a-z])(?:{_SIDE})(?![a-z])")
_DRAFT_WORD = re.compile(rf"(?<![a-z])(?:{_DRAFT})(?![a-z])")
_SIDE_FILE = re.compile(rf"mmproj|(?:^|/)(?:{_SIDE})[-_./]")
_PRECISION = re.compile(r"q\d|b?fp?\d\d|fp\d")
_SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


def find(model: str) -> Path:
    """Takes a path, `owner/repo`, `owner/repo:QUANT` or `owner/repo/file.gguf`. Blocks."""
    try:
        path = _find(model)
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise StartupError(f"{model} is not a GGUF file")
    except (StartupError, OSError) as error:
        raise StartupError(f"COMPANION_LLM_MODEL: {error}") from None
    return path


def is_on_disk(model: str) -> bool:
    """True for a path, or one of the models known by name that has been fetched. Blocks."""
    if Path(model).expanduser().is_file():
        return True
    if (repo := _BY_NAME.get(model.lower())) is None:
        return False
    return hub.is_built(_converted(repo)) or (repo in _READY and hub.is_downloaded(*_READY[repo]))


def _find(model: str) -> Path:
    if (path := Path(model).expanduser()).is_file():
        return path
    if repo := _BY_NAME.get(model.lower()):
        return _ready_or_converted(repo)
    name = _HUB_NAME.fullmatch(model)
    if name is None or name["repo"].endswith(".gguf"):
        raise StartupError(
            f"{model} is neither a file nor a hub name such as owner/repo; "
            "a hosted model also needs COMPANION_LLM_BASE_URL"
        )
    file = name["file"] or _choice(name["repo"], name["quant"])
    if not (shard := _SHARD.search(file)):
        return hub.download(name["repo"], file)
    parts = [
        hub.download(name["repo"], f"{file[: shard.start()]}-{n:05}-of-{shard[1]}.gguf")
        for n in range(1, int(shard[1]) + 1)
    ]
    return parts[0]


def _converted(repo: str) -> str:
    return f"{repo.split('/')[1]}-{_REVISIONS[repo][:8]}.gguf"


def _ready_or_converted(repo: str) -> Path:
    converted = _converted(repo)
    if repo in _READY and not hub.is_built(converted) and hub.offers(*_READY[repo]):
        return hub.download(*_READY[repo])
    return hub.built(converted, partial(_convert, repo))


def choose(files: Sequence[str], quant: str | None) -> str | None:
    """The model among a repository's files, or its first shard."""
    models = [file for file in files if _is_model(file.lower())]
    models = [file for file in models if not _DRAFT_WORD.search(file.lower())] or models
    models.sort(key=lambda file: (bool(_SIDE_WORD.search(file.lower())), len(file), file))
    for word in [quant.lower()] if quant else _PREFERRED:
        # Whole first, so that F16 is not BF16, nor Q6_K Q6_K_XL.
        for pattern in (rf"(?<![a-z\d]){re.escape(word)}(?!\w)", re.escape(word)):
            if found := next((file for file in models if re.search(pattern, file.lower())), None):
                return found
    return None


def _is_model(name: str) -> bool:
    is_side = _SIDE_FILE.search(name) or (_SIDE_WORD.search(name) and not _PRECISION.search(name))
    return name.endswith(".gguf") and not is_side


def _choice(repo: str, quant: str | None) -> str:
    """The choice is kept, so that later starts need no network."""

    def write(note: Path) -> None:
        if (file := choose(hub.files(repo), quant)) is None:
            raise StartupError(f"{repo} holds no {quant + ' ' if quant else ''}GGUF model")
        note.write_text(file, "utf-8")

    note = hub.built(f"{repo.replace('/', '--')}--{quant or 'any'}.txt", write)
    if not _is_model(note.read_text("utf-8").lower()):
        write(note)
    return note.read_text("utf-8")


def _convert(repo: str, target: Path) -> None:
    from voice_companion.engines.llm.convert import convert

    convert(repo, _REVISIONS[repo], target)
