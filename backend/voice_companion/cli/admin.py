"""`companion token`, `persona import`, `backup` and `move`."""

from argparse import Namespace
from pathlib import Path

from voice_companion.core.errors import StartupError
from voice_companion.settings import Settings

MOST_HOURS = 10 * 366 * 24


def token(settings: Settings, args: Namespace) -> None:
    from voice_companion.http.auth import issue, own_claims

    if settings.auth_secret is None:
        raise StartupError("COMPANION_AUTH_SECRET: must be set to make a token")
    if not 0 < args.hours <= MOST_HOURS:
        raise StartupError(f"--hours: must be above 0 and at most {MOST_HOURS}")
    claims = own_claims(settings) | ({"operator": True} if args.operator else {})
    print(issue(settings.auth_secret, args.user, args.hours * 3600, **claims))


def import_persona(settings: Settings, args: Namespace) -> None:
    from voice_companion.personas import import_card

    written, left_out = import_card(args.file, settings.personas_folder)
    for field, why in left_out.items():
        print(f"Left out: {field} ({why})")
    print(f"Wrote {written}. Restart the server, then ask for the persona {written.stem}.")


def backup(settings: Settings, args: Namespace) -> None:
    from voice_companion.personas.files import persona_files
    from voice_companion.storage.backup import back_up
    from voice_companion.storage.database import FILE_NAME, locate

    source = settings.data_dir / FILE_NAME
    if settings.database_url:
        url = locate(settings.database_url.get_secret_value(), settings.data_dir)
        if url.get_backend_name() != "sqlite":
            raise StartupError(
                "COMPANION_DATABASE_URL: PostgreSQL has a backup of its own, which is also safe "
                'while serving: pg_dump --format custom --file FILE "$COMPANION_DATABASE_URL". '
                f"Keep {settings.personas_folder} with it. Nothing was copied."
            )
        source = Path(str(url.database))
    personas = persona_files(settings.personas_folder)
    back_up(source, personas, args.folder)
    print(
        f"Copied the store and {len(personas)} persona files to {args.folder}. "
        "To restore them, serve with a copy of it as COMPANION_DATA_DIR."
    )


def move(settings: Settings, args: Namespace) -> None:
    from voice_companion.storage.database import FILE_NAME, locate
    from voice_companion.storage.move import move_store

    source = args.source or settings.data_dir / FILE_NAME
    target = args.to or (settings.database_url and settings.database_url.get_secret_value())
    if not target or not target.startswith("postgres"):
        raise StartupError("--to or COMPANION_DATABASE_URL: must be a postgresql:// URL")
    counts = move_store(source, locate(target, settings.data_dir))
    print(
        f"Copied {counts['conversations']} conversations, {counts['messages']} messages and "
        f"{counts['facts']} facts. {source} is still there; delete it once the new store works."
    )
