"""`companion say` and `companion chat`."""

import asyncio
import re
import secrets
import sys
import wave
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr, ValidationError

from voice_companion.client import Audio, Client, Reconnected
from voice_companion.core.errors import Fault, StartupError
from voice_companion.settings import Settings
from voice_companion.transports.native.client_messages import LOCAL_USER
from voice_companion.transports.native.server_messages import (
    Done,
    EmotionEvent,
    Error,
    Notice,
    Sentence,
)

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SCHEMES = {"http": "ws", "https": "wss"}


async def say(settings: Settings, args: Namespace) -> int:
    out: Path | None = args.out
    if out and not await asyncio.to_thread(lambda: out.parent.is_dir() and not out.is_dir()):
        raise StartupError(f"--out: {out} is not a file in a folder that exists")
    if out and settings.tts == "none" and not args.url:
        raise StartupError("--out: there is no speech to save, because COMPANION_TTS is none")
    async with _client(settings, args, audio=out is not None) as client:
        pcm, went_well = await _turn(client, args.text)
        if out and pcm:
            await asyncio.to_thread(_save, out, pcm, client.ready.sample_rate)
            print(f"Saved {len(pcm) / 2 / client.ready.sample_rate:.1f} s of speech in {out}")
    return 0 if went_well else 1


async def chat(settings: Settings, args: Namespace) -> int:
    async with _client(settings, args, audio=False) as client:
        ready = client.ready
        _show(f"Talking with {ready.name} in conversation {ready.conversation_id}. Ctrl-D ends it.")
        if isinstance(notice := await client.receive(), Notice):
            print(f"* {notice.text}", file=sys.stderr)
        while True:
            try:
                line = await asyncio.to_thread(input, "you> " if sys.stdin.isatty() else "")
            except EOFError:
                return 0
            try:
                if line.strip():
                    await _turn(client, line)
            except Fault as fault:
                if fault.code in ("taken_over", "token_expired", "unauthorized"):
                    raise
                print(f"companion: {fault.message}", file=sys.stderr)


async def _turn(client: Client, text: str) -> tuple[bytes, bool]:
    """Prints the reply. Gives its audio, and whether all went well."""
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise Fault("bad_message", "The message is not valid text in this terminal's encoding.")
    audio: dict[int, bytearray] = {}
    shown, went_well = -1, True
    async for event in client.say(text):
        match event:
            case EmotionEvent():
                _show(f"{client.ready.name} ({event.emotion}):")
            case Sentence() if event.index > shown:
                shown = event.index
                _show(f"  {event.text}")
            case Audio():
                audio.setdefault(event.index, bytearray()).extend(event.pcm)
            case Reconnected():
                audio.pop(event.index, None)
            case Notice():
                print(f"* {event.text}", file=sys.stderr)
            case Error():
                went_well = False
                print(f"companion: {event.message}", file=sys.stderr)
            case Done():
                went_well = went_well and event.status == "completed"
    return b"".join(audio.values()), went_well


@asynccontextmanager
async def _client(settings: Settings, args: Namespace, *, audio: bool) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        url, token = args.url, args.token
        if url is None:
            from voice_companion.cli.server import serving
            from voice_companion.companion import Guest
            from voice_companion.http.auth import issue, own_claims

            changes: dict[str, object] = {"stt": "none", "tts": settings.tts if audio else "none"}
            if settings.auth_jwks_url and not settings.auth_secret:
                # Only the service can make its tokens, and this server is for one command.
                changes["auth_secret"] = SecretStr(secrets.token_hex())
            settings = settings.model_copy(update=changes)
            url = await stack.enter_async_context(serving(settings, "127.0.0.1", 0, Guest))
            if settings.auth_secret and not token:
                user = args.user or LOCAL_USER
                token = issue(settings.auth_secret, user, 86400, **own_claims(settings))
        client = Client(
            _socket_url(url),
            token=token,
            audio=audio,
            user=args.user,
            persona=args.persona,
            language=args.language,
            conversation_id=args.conversation,
        )
        try:
            await stack.enter_async_context(client)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise StartupError(f"{first['loc'][0]}: {cause}") from None
        yield client


def _socket_url(url: str) -> str:
    parts = urlsplit(url if "//" in url else f"ws://{url}")
    path = parts.path.rstrip("/").removesuffix("/ws") + "/ws"
    return parts._replace(scheme=_SCHEMES.get(parts.scheme, parts.scheme), path=path).geturl()


def _save(path: Path, pcm: bytes, rate: int) -> None:
    try:
        with path.open("wb") as file, wave.open(file, "wb") as sound:
            sound.setparams((1, 2, rate, 0, "NONE", ""))
            sound.writeframes(pcm)
    except OSError as error:
        raise StartupError(f"--out: {path}: {error.strerror}") from None


def _show(text: str) -> None:
    print(_CONTROL.sub("", text), flush=True)
