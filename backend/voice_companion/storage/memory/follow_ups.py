"""Follow-ups that are due, and the preferences that say when to raise one unasked."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, select, update

from voice_companion.core.memory.archive import Preferences
from voice_companion.core.memory.memories import FollowUp, Viewpoint
from voice_companion.core.ports.memory import Outcome
from voice_companion.storage.database import Database
from voice_companion.storage.memory import rows
from voice_companion.storage.memory.rows import u
from voice_companion.storage.memory.tables import follow_ups

DAY_S = 86400
STALE_AFTER_S = 30 * DAY_S
"""By then it would be odd to ask."""
CLAIM_S, RETRY_S = 120, 30
PAGE = 200

p = follow_ups.c

_SELECT = select(p.id, p.text, p.due_at, p.persona)


class SqlFollowUps:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def claim(
        self, user: str, viewpoint: Viewpoint, now: float, *, unasked: bool
    ) -> FollowUp | None:
        due = _SELECT.where(p.user_id == user, rows.known_to(viewpoint, p.persona))
        due = due.where(_to_offer(now) if unasked else _due(now))
        # One that the user was already called about comes first.
        due = due.order_by(p.offered_at.is_(None), p.due_at.desc())

        def work(db: Connection) -> FollowUp | None:
            owner = rows.lock_existing(db, user)
            if unasked and not (owner and _may_speak_first(db, owner, now)):
                return None
            if (row := db.execute(due).first()) is None:
                return None
            _set(db, user, row.id, claimed_until=now + CLAIM_S)
            return FollowUp(*row)

        waits = await self._db.read(lambda db: db.execute(due).first())
        return await self._db.write(work, synced=False) if waits else None

    async def settle(self, user: str, follow_up_id: str, now: float, outcome: Outcome) -> None:
        def work(db: Connection) -> None:
            if (owner := rows.lock_existing(db, user)) and outcome.spoke_first:
                _count_offer(db, owner, follow_up_id, now)
            ending = {"asked_at": now} if outcome.asked else {"retry_at": now + RETRY_S}
            _set(db, user, follow_up_id, claimed_until=0, **ending)

        await self._db.write(work)

    async def waiting(self, now: float, after: str) -> list[tuple[str, Preferences]]:
        has_one = exists().where(p.user_id == u.user_id, _to_offer(now))
        page = select(u.user_id, u.preferences).where(u.proactive, u.user_id > after, has_one)
        found = await self._db.read(
            lambda db: db.execute(page.order_by(u.user_id).limit(PAGE)).all()
        )
        return [(user, Preferences.model_validate(chosen)) for user, chosen in found]

    async def reserve(self, user: str, now: float) -> FollowUp | None:
        due = _SELECT.where(p.user_id == user, _to_offer(now)).order_by(p.due_at.desc())

        def work(db: Connection) -> FollowUp | None:
            owner = rows.lock_existing(db, user)
            if not (
                owner and _may_speak_first(db, owner, now) and (row := db.execute(due).first())
            ):
                return None
            _count_offer(db, owner, row.id, now)
            return FollowUp(*row)

        return await self._db.write(work)

    async def give_back(self, user: str, follow_up_id: str, retry_at: float) -> None:
        def work(db: Connection) -> None:
            if owner := rows.lock_existing(db, user):
                offers = {k: at for k, at in (owner.offers or {}).items() if k != follow_up_id}
                db.execute(rows.UPDATE_USER, {"user": user, "offers": offers})
                _set(db, user, follow_up_id, offered_at=None, retry_at=retry_at)

        await self._db.write(work)

    async def preferences(self, user: str) -> Preferences:
        chosen = select(u.preferences).where(u.user_id == user)
        return Preferences.model_validate(await self._db.read(lambda db: db.scalar(chosen)) or {})

    async def prefer(self, user: str, changes: Mapping[str, Any]) -> Preferences:
        return await self._db.write(lambda db: prefer(db, user, changes))


def prefer(
    db: Connection, user: str, changes: Mapping[str, Any], *, only_unset: bool = False
) -> Preferences:
    before = rows.lock(db, user).preferences or {}
    chosen = Preferences.model_validate(
        {**changes, **before} if only_unset else {**before, **changes}
    )
    kept = chosen.model_dump(mode="json", exclude_unset=True)
    db.execute(rows.UPDATE_USER, {"user": user, "preferences": kept, "proactive": chosen.proactive})
    return chosen


def _may_speak_first(db: Connection, owner: Row[Any], now: float) -> bool:
    """Not while another greeting is about to ask, as that may use up the day's cap."""
    chosen = Preferences.model_validate(owner.preferences or {})
    if not chosen.allows_speaking_first(now) or len(_offers(owner, now)) >= chosen.daily_cap:
        return False
    return not db.scalar(select(exists().where(p.user_id == owner.user_id, p.claimed_until > now)))


def _offers(owner: Row[Any], now: float) -> dict[str, float]:
    return {name: at for name, at in (owner.offers or {}).items() if at > now - DAY_S}


def _count_offer(db: Connection, owner: Row[Any], follow_up_id: str, now: float) -> None:
    _set(db, owner.user_id, follow_up_id, offered_at=now)
    offers = _offers(owner, now) | {follow_up_id: now}
    db.execute(rows.UPDATE_USER, {"user": owner.user_id, "offers": offers})


def _due(now: float) -> ColumnElement[bool]:
    is_open = p.asked_at.is_(None) & (p.claimed_until <= now)
    return is_open & p.due_at.between(now - STALE_AFTER_S, now)


def _to_offer(now: float) -> ColumnElement[bool]:
    return _due(now) & p.offered_at.is_(None) & (p.retry_at <= now)


def _set(db: Connection, user: str, follow_up_id: str, **values: Any) -> None:
    db.execute(update(follow_ups).where(p.user_id == user, p.id == follow_up_id).values(values))
