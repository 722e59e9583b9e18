"""Real Redis and nginx servers that a test owns."""

import asyncio
import re
import shutil
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.server import free_port, until

NGINX_SITE = Path(__file__).parents[1] / "docs/deploy/nginx.conf"


def children_with(word, pid=None):
    """The living child processes whose command has this word. Any may end while it is read."""
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.NoSuchProcess):
            if any(word in part for part in child.cmdline()):
                found.append(child)
    return found


class Daemon:
    def __init__(self, port, *command):
        self.port, self._command = port, command
        if not shutil.which(command[0]):
            pytest.skip(f"needs {command[0]}: install it, or use .ci/run")

    async def start(self):
        quiet = asyncio.subprocess.DEVNULL
        self._process = await asyncio.create_subprocess_exec(*self._command, stdout=quiet)

        async def listening():
            assert self._process.returncode is None
            with suppress(OSError):
                (await asyncio.open_connection("127.0.0.1", self.port))[1].close()
                return True

        await until(listening)
        return self

    async def stop(self):
        with suppress(ProcessLookupError):
            self._process.terminate()
        await self._process.wait()

    __aenter__ = start

    async def __aexit__(self, *_):
        await self.stop()


def redis():
    port = free_port()
    daemon = Daemon(port, "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "")
    daemon.url = f"redis://127.0.0.1:{port}"
    return daemon


@asynccontextmanager
async def nginx(first_url, second_url):
    """The shipped site file, with these nodes and without TLS. Yields its URL."""
    port, site = free_port(), NGINX_SITE.read_text()
    site = re.sub(r"(?m)^\s*ssl_.*\n", "", site).replace("443 ssl", f"127.0.0.1:{port}")
    for old, url in (("127.0.0.1:8001", first_url), ("127.0.0.1:8002", second_url)):
        site = site.replace(old, url.removeprefix("http://"))
    with tempfile.TemporaryDirectory() as folder:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        Path(folder, "nginx.conf").write_text(
            f"daemon off; pid {folder}/pid; events {{ worker_connections 4096; }}\n"
            f"http {{ access_log off; {scratch}\n{site}}}"
        )
        async with Daemon(port, "nginx", "-e", f"{folder}/log", "-c", f"{folder}/nginx.conf"):
            yield f"http://127.0.0.1:{port}"
