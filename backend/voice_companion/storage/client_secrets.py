"""Client secrets, by their digests. They lie here because Redis gets no text."""

import time

from sqlalchemy import Connection, delete, func, insert, select

from voice_companion.storage.database import Database
from voice_companion.storage.tables import client_secrets

s = client_secrets.c


class SqlClientSecrets:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def put(self, digest: str, user: str, grant: str, expires_at: float, most: int) -> bool:
        def work(db: Connection) -> bool:
            db.execute(delete(client_secrets).where(s.expires_at <= time.time()))
            if db.execute(select(func.count()).where(s.user_id == user)).scalar_one() >= most:
                return False
            row = {"digest": digest, "user_id": user, "granted": grant, "expires_at": expires_at}
            db.execute(insert(client_secrets), row)
            return True

        return await self._db.write(work)

    async def get(self, digest: str) -> tuple[str, float] | None:
        named = select(s.granted, s.expires_at).where(s.digest == digest)
        row = await self._db.read(lambda db: db.execute(named).first())
        return (row.granted, row.expires_at) if row else None
