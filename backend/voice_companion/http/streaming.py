"""JSON answers that are written as they are read from the store, and as the client takes them."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from typing import Any, TypeVar

from pydantic_core import to_json
from starlette.responses import Response, StreamingResponse

from voice_companion.core.errors import Fault
from voice_companion.http.deadlines import BrokenOffError

BLOCK_BYTES = 64 << 10

T = TypeVar("T")
Rows = AsyncIterable[Iterable[dict[str, Any]]]


async def streamed(parts: AsyncIterator[bytes]) -> Response:
    """A fault in the first block is an ordinary refusal. A later one breaks the connection."""
    first = b""
    async for part in parts:
        if len(first := first + part) >= BLOCK_BYTES:
            break
    else:
        return Response(first, media_type="application/json")

    # Otherwise nginx would take all of it onto its disk, for a client that reads nothing.
    unbuffered = {"X-Accel-Buffering": "no"}
    return StreamingResponse(
        _blocks(first, parts), headers=unbuffered, media_type="application/json"
    )


async def _blocks(part: bytes | None, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """None is large, so that a slow link meets the deadline that each has."""
    while part is not None:
        for at in range(0, len(part), BLOCK_BYTES):
            yield part[at : at + BLOCK_BYTES]
        try:
            part = await anext(rest, None)
        except Fault as fault:
            raise BrokenOffError(fault.message) from None


async def listing(**lists: Rows) -> Response:
    """An object of lists, each of which comes in pages."""

    async def parts() -> AsyncIterator[bytes]:
        opening = b"{"
        for name, pages in lists.items():
            yield b'%b"%b":[' % (opening, name.encode())
            opening, comma = b"],", b""
            async for page in pages:
                if rows := to_json(list(page))[1:-1]:
                    yield comma + rows
                    comma = b","
        yield b"]}"

    return await streamed(parts())


async def shown(pages: AsyncIterable[Iterable[T]], show: Callable[[T], dict[str, Any]]) -> Rows:
    async for page in pages:
        yield map(show, page)
