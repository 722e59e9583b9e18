"""Statements on users' own characters, for their routes and for export and import."""

import json
import time
from collections.abc import Iterator, Mapping

from sqlalchemy import Connection, insert, select

from voice_companion.core.errors import Fault
from voice_companion.core.memory.archive import Character
from voice_companion.core.persona import UserPersona
from voice_companion.storage.paging import Reader
from voice_companion.storage.tables import personas

p = personas.c

Columns = dict[str, str]


def columns(persona: UserPersona) -> Columns:
    fields = persona.model_dump_json(exclude_defaults=True, exclude={"id"})
    return {"name": persona.name, "language": persona.language, "fields": fields}


def add(db: Connection, user: str, given: Mapping[str, Columns], quota: int) -> int:
    """How many of these ids were new. The caller holds the user's lock."""
    present = set(db.scalars(select(p.id).where(p.user_id == user)))
    new = [persona_id for persona_id in given if persona_id not in present]
    if new and len(present) + len(new) > quota:
        raise Fault("quota_exceeded", f"A user may have {quota} characters of their own.")
    for persona_id in new:
        place = {"user_id": user, "id": persona_id, "created_at": time.time()}
        db.execute(insert(personas), place | given[persona_id])
    return len(new)


def exported(reader: Reader, user: str) -> Iterator[Character]:
    """One at a time, as each may be large."""
    own = select(p.id).where(p.user_id == user).order_by(p.created_at)
    for persona_id in reader.db.scalars(own).all():
        if row := reader.first(select(p.fields).where(p.user_id == user, p.id == persona_id)):
            yield Character(id=persona_id, **json.loads(row.fields))
