"""Histories of any size, and clients that misbehave on a plain TCP connection."""

import asyncio
import json
import socket
import time
from contextlib import asynccontextmanager, suppress

from sqlalchemy import insert

from voice_companion.storage.tables import conversations, messages


async def store_history(database, user, name, texts):
    """As if it had been said, indexed and learned from. Returns the keys."""

    def work(db):
        now, about = time.time(), {"user_id": user, "persona": "mira"}
        opened = about | {"id": name, "created_at": now, "updated_at": now}
        key = db.scalar(insert(conversations).returning(conversations.c.key), opened)
        about |= {"conversation": key, "indexed": True, "learned": True}
        rows = [
            about
            | {"id": str(at), "role": ("user", "assistant")[at % 2], "text": text}
            | {"created_at": now - 60 * (len(texts) - at)}
            for at, text in enumerate(texts)
        ]
        return key, sorted(db.scalars(insert(messages).returning(messages.c.key), rows))

    return await database.write(work, 120)


@asynccontextmanager
async def connection(url, source="127.0.0.1"):
    """A reader and a writer, with little room for what is not read."""
    with socket.socket() as plain:
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
        plain.bind((source, 0))
        plain.setblocking(False)
        port = int(url.rpartition(":")[2])
        await asyncio.get_running_loop().sock_connect(plain, ("127.0.0.1", port))
        reader, writer = await asyncio.open_connection(sock=plain.dup(), limit=4096)
        try:
            yield reader, writer
        finally:
            writer.transport.abort()


def head(path, token=None, method="GET", **headers):
    headers |= {"Host": "localhost"} | ({"Authorization": f"Bearer {token}"} if token else {})
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode()


@asynccontextmanager
async def unread(url, path, token=None):
    """A request whose answer is read no further than its status."""
    async with connection(url) as (reader, writer):
        writer.write(head(path, token))
        reader.status = int((await reader.readline()).split()[1])
        yield reader


async def rest_of(reader):
    """What still comes before the server closes the connection."""
    rest = bytearray()
    with suppress(ConnectionError):
        while block := await reader.read(1 << 16):
            rest += block
    return rest


def file_of(name, texts):
    said = [{"id": str(at), "role": "user", "text": text} for at, text in enumerate(texts)]
    return json.dumps({"conversations": [{"id": name, "messages": said}]})
