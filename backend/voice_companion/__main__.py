"""The `companion` command. Each subcommand imports only what it needs."""

import argparse
import asyncio
import os
import signal
import sys
from collections.abc import Coroutine
from importlib.metadata import version
from pathlib import Path
from typing import Any

from loguru import logger

from voice_companion import logs
from voice_companion.core.errors import Fault, StartupError
from voice_companion.engines import switch_off_telemetry
from voice_companion.settings import Settings, load_settings


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="companion", description="A character that talks.")
    top.add_argument("--version", action="version", version=version("voice-companion"))
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="run the server")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8000)

    say = commands.add_parser("say", help="send one message and save the spoken reply")
    say.add_argument("text")
    say.add_argument("--out", type=Path, metavar="FILE.wav", help="without it, text only")
    chat = commands.add_parser("chat", help="talk in the terminal")
    for talk in (say, chat):
        talk.add_argument("--url", help="a running server; by default one is started for you")
        talk.add_argument("--token", help="for a server that checks tokens")
        talk.add_argument("--user")
        talk.add_argument("--persona")
        talk.add_argument("--language")
        talk.add_argument("--conversation", help="go on with this conversation")

    commands.add_parser("doctor", help="check each engine and measure the model")

    token = commands.add_parser("token", help="make a token for a user")
    token.add_argument("user")
    token.add_argument("--hours", type=float, default=24, help="how long it lasts (24)")
    token.add_argument("--operator", action="store_true", help="let it read /metrics")

    persona = commands.add_parser("persona", help="import a character")
    persona.add_argument("action", choices=["import"])
    persona.add_argument("file", type=Path, help="a Character Card: JSON, PNG or .charx")

    backup = commands.add_parser("backup", help="copy the SQLite store and the personas")
    backup.add_argument("folder", type=Path, help="a new one; it becomes a whole data folder")

    move = commands.add_parser("move", help="copy a SQLite store into PostgreSQL")
    move.add_argument("--source", type=Path, metavar="FILE", help="default: the data folder's")
    move.add_argument("--to", metavar="URL", help="default: COMPANION_DATABASE_URL")
    return top


def main() -> int:
    args = parser().parse_args()
    try:
        settings, warnings = load_settings()
        usual = args.command != "serve" and "log_level" not in settings.model_fields_set
        level = "WARNING" if usual else settings.log_level.upper()
        logs.configure(level, as_json=settings.log_json, show_content=settings.log_content)
        for warning in warnings:
            logger.warning("{}", warning)
        switch_off_telemetry()
        _dispatch(args, settings)
        return 0
    except (StartupError, Fault) as error:
        print(f"companion: {error}", file=sys.stderr)
        return 1


def _dispatch(args: argparse.Namespace, settings: Settings) -> None:
    match args.command:
        case "serve":
            from voice_companion.cli.server import serve

            _run(serve(settings, args.host, args.port))
        case "say" | "chat":
            from voice_companion.cli.talk import chat, say

            _run((say if args.command == "say" else chat)(settings, args))
        case "doctor":
            from voice_companion.cli.doctor import doctor

            _run(doctor(settings))
        case _:
            from voice_companion.cli import admin

            commands = {"token": admin.token, "persona": admin.import_persona, "move": admin.move}
            (commands | {"backup": admin.backup})[args.command](settings, args)


def _run(work: Coroutine[Any, Any, int | None]) -> None:
    # A thread that downloads or loads a model cannot be cancelled, and downloads resume.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    async def then_exit() -> None:
        status = await work
        # All is closed by now; a usual exit would still wait for a download in the background.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status or 0)

    if sys.platform == "win32":
        asyncio.run(then_exit())
    else:
        import uvloop

        uvloop.run(then_exit())


if __name__ == "__main__":
    sys.exit(main())
