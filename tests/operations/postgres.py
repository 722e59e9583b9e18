"""A PostgreSQL server that a test may crash and damage, and a PgBouncer before any."""

import os
import shutil
import subprocess
import tempfile
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
import sqlalchemy

from tests.daemons import Daemon
from tests.server import free_port, until

# Neither runs as root.
OWNER = "postgres" if os.getuid() == 0 else None


def program(name):
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    return str(found) or pytest.skip(f"needs {name}: install PostgreSQL, or use .ci/run")


class Postgres:
    """Its operator has traded safety for speed: by default, no commit waits for the log."""

    def __init__(self, folder):
        self.data, port = folder / "data", free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        self._options = f"-h 127.0.0.1 -p {port} -k {folder} -F -c synchronous_commit=off"
        self._run("initdb", "--no-sync", "-A", "trust", "-E", "UTF8", "-U", "postgres")

    def start(self):
        self._run("pg_ctl", "-l", self.data / "log", "-o", self._options, "start")

    def stop(self, how="fast"):
        self._run("pg_ctl", "-m", how, "stop")

    def sql(self, statement):
        with psycopg.connect(self.url, autocommit=True) as db:
            cursor = db.execute(statement)
            return cursor.fetchone()[0] if cursor.description else None

    def stall_log(self):
        """From now on, only a commit that waits for the log gets it out of memory."""
        pid = self.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
        self._writer = psutil.Process(pid)
        self._writer.suspend()

    async def crash(self):
        """After `stall_log`. Returns when it has recovered."""
        self._writer.kill()

        def recovered():
            with suppress(psycopg.OperationalError):
                writers = "SELECT max(pid) FROM pg_stat_activity WHERE backend_type = 'walwriter'"
                return self.sql(writers) not in (None, self._writer.pid)

        await until(recovered)

    def _run(self, name, *arguments):
        command = [program(name), "-D", self.data, *arguments]
        subprocess.run(command, user=OWNER, cwd="/", check=True, stdout=subprocess.DEVNULL)


@contextmanager
def own_postgres():
    program("initdb")
    with _folder() as folder:
        (server := Postgres(folder)).start()
        try:
            yield server
        finally:
            server.stop("immediate")


@asynccontextmanager
async def pgbouncer(database_url):
    """In transaction mode, with fewer sessions than it has clients. Yields its URL."""
    url, port = sqlalchemy.make_url(database_url), free_port()
    with _folder() as folder:
        (folder / "users").write_text(f'"{url.username}" "{url.password or ""}"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port or 5432}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {folder}/users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
            # Newer ones can follow prepared statements. This forgets them, and all else.
            "server_reset_query_always = 1\n"
        )
        as_owner = ("-u", OWNER) if OWNER else ()
        async with Daemon(port, "pgbouncer", "-q", *as_owner, str(folder / "ini")):
            yield url.set(port=port).render_as_string(hide_password=False)


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as name:
        if OWNER:
            shutil.chown(name, OWNER)
        yield Path(name)
