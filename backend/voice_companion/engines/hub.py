"""Model files: downloaded once, converted once, and never left half written."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock
from huggingface_hub import (
    HfApi,
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from loguru import logger
from tqdm import tqdm

from voice_companion.core.errors import StartupError

TIMEOUT_S = 30


def download(repo: str, filename: str, revision: str | None = None) -> Path:
    """A file of a hub repository. A cached one costs no request. Blocks."""
    with _downloading(repo, filename):
        cached = try_to_load_from_cache(repo, filename, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        logger.info("Downloading {} from {}", filename, repo)
        _fetch_blob(repo, filename, revision)
        return Path(hf_hub_download(repo, filename, revision=revision))


@contextmanager
def borrowed(repo: str, filenames: Sequence[str], revision: str) -> Iterator[list[Path]]:
    """Large files that are deleted once used. After a failure they stay, for the next try."""
    folder = cache() / f"{repo.replace('/', '--')}-{revision[:8]}.source"
    folder.mkdir(exist_ok=True)

    def fetch(filename: str) -> Path:
        if isinstance(cached := try_to_load_from_cache(repo, filename, revision=revision), str):
            return Path(cached)
        url = hf_hub_url(repo, filename, revision=revision)
        logger.info("Downloading {} from {}", filename, repo)
        with _downloading(repo, filename):
            size = get_hf_file_metadata(url, timeout=TIMEOUT_S).size
            _resume(url, size, folder / filename, filename)
        return folder / filename

    yield [fetch(filename) for filename in filenames]
    shutil.rmtree(folder)


def offers(repo: str, filename: str) -> bool:
    """False if the hub refuses the file or lacks it, as a mirror may. Blocks."""
    if is_downloaded(repo, filename):
        return True
    with _downloading(repo, filename):
        try:
            get_hf_file_metadata(hf_hub_url(repo, filename), timeout=TIMEOUT_S)
        except HfHubHTTPError as error:
            if error.response.status_code in (401, 403, 404):
                return False
            raise
    return True


def files(repo: str) -> list[str]:
    """The names of a hub repository's files. Blocks."""
    try:
        siblings = HfApi().model_info(repo, timeout=TIMEOUT_S).siblings or []
    except Exception as error:
        raise StartupError(f"could not list the files of {repo} ({_why(error)})") from error
    return [sibling.rfilename for sibling in siblings]


def built(name: str, build: Callable[[Path], None]) -> Path:
    """The cached file or folder `name`. If missing, `build` writes it at a path it is given."""
    target = cache() / name
    with FileLock(f"{target}.lock"):
        if not target.exists():
            logger.info("Preparing {}; this happens once", name)
            scratch = Path(f"{target}.partial")
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            build(scratch / name)
            os.replace(scratch / name, target)
            shutil.rmtree(scratch)
    return target


def is_downloaded(repo: str, filename: str) -> bool:
    return isinstance(try_to_load_from_cache(repo, filename), str)


def is_built(name: str) -> bool:
    return (cache() / name).exists()


def cache() -> Path:
    return platformdirs.user_cache_path("voice-companion", ensure_exists=True)


@contextmanager
def _downloading(repo: str, filename: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise StartupError(f"could not download {filename} from {repo} ({_why(error)})") from error


def _fetch_blob(repo: str, filename: str, revision: str | None) -> None:
    """Put the content where the hub client looks for it. That client cannot resume a download."""
    url = hf_hub_url(repo, filename, revision=revision)
    about = get_hf_file_metadata(url, timeout=TIMEOUT_S)
    if not (about.size and about.etag and about.etag.isalnum()):
        return
    blobs = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repo, repo_type="model"), "blobs")
    blobs.mkdir(parents=True, exist_ok=True)
    _resume(url, about.size, blobs / about.etag, filename)


def _resume(url: str, size: int | None, target: Path, filename: str) -> None:
    partial = Path(f"{target}.partial")
    with FileLock(f"{partial}.lock"):
        if target.exists():
            return
        with partial.open("ab") as file:
            http_get(
                url,
                file,
                resume_size=file.tell(),
                headers=build_hf_headers(),
                expected_size=size,
                displayed_filename=filename,
                tqdm_class=_Progress,
            )
        os.replace(partial, target)


class _Progress(tqdm):  # type: ignore[type-arg]
    """Also shown when stderr is a log file, where the hub client's own bar is silent."""

    def __init__(self, **options: Any) -> None:
        options.pop("name", None)
        interval = 0.2 if sys.stderr.isatty() else 5
        options.update(disable=False, mininterval=interval)
        super().__init__(**options)


def _why(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
