"""Puts a node together from its engines, its store and its background jobs."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from sqlalchemy import URL

from voice_companion.core.notices import Notices
from voice_companion.core.ports.chat import ChatEngine
from voice_companion.core.ports.memory import Notifier
from voice_companion.core.ports.risk import RiskClassifier
from voice_companion.core.ports.tools import ToolSource
from voice_companion.core.tokens import MESSAGE_TOKENS
from voice_companion.engines import extras
from voice_companion.engines.cluster import open_cluster
from voice_companion.engines.sight.smolvlm import SmolVlm
from voice_companion.engines.time_zones import countries_by_zone
from voice_companion.hooks import Hooks
from voice_companion.memory.album import Album
from voice_companion.memory.archive import Archive
from voice_companion.memory.outreach import Outreach
from voice_companion.memory.service import Memory
from voice_companion.node.admission import Admission
from voice_companion.node.alarms import Alarms
from voice_companion.node.limits import UserLimits
from voice_companion.node.prompter import Prompter
from voice_companion.node.registry import SessionRegistry
from voice_companion.node.supervisor import Supervisor
from voice_companion.node.upkeep import Upkeep
from voice_companion.personas.own import OwnPersonas, voices_of
from voice_companion.ports import OwnEngines
from voice_companion.session.metering import MeteredModel
from voice_companion.session.pictures.descriptions import Descriptions
from voice_companion.session.pictures.sight import Sight
from voice_companion.session.services import Services
from voice_companion.session.tools.reminder_tools import ReminderTools
from voice_companion.settings import Settings, signing_key
from voice_companion.storage.client_secrets import SqlClientSecrets
from voice_companion.storage.conversations import SqlConversations
from voice_companion.storage.cues import SqlCues
from voice_companion.storage.database import Database, locate
from voice_companion.storage.health import StoreHealth
from voice_companion.storage.memory import SqlMemoryStore
from voice_companion.storage.ownership import is_served, owning
from voice_companion.storage.personas import SqlPersonas
from voice_companion.storage.pictures import SqlPictures
from voice_companion.storage.reminders import SqlReminders
from voice_companion.storage.schema import open_database
from voice_companion.storage.transcripts import SqlTranscripts
from voice_companion.storage.usage import SqlUsage
from voice_companion.wiring.engines import (
    head_start,
    open_llm,
    open_risk_classifier,
    open_screen,
    open_synthesizer,
    open_transcriber,
    personas_of,
)

EMBEDDED_TURNS, REMOTE_TURNS = 8, 256
ONLINE_CONNECTIONS_PER_USER = 16


@dataclass(frozen=True, slots=True)
class Node:
    services: Services
    archive: Archive
    upkeep: Upkeep


@asynccontextmanager
async def open_node(
    settings: Settings,
    hooks: Hooks,
    own: OwnEngines,
    functions: ToolSource,
    *,
    signs_in: bool,
    is_guest: bool,
) -> AsyncIterator[Node]:
    """Everything loaded, with its background work running. Raises `StartupError`."""
    # Together and first, so that no engine is downloaded for a start that will fail.
    extras.require(
        *([] if own.llm else extras.for_chat(settings)),
        *([] if own.tts else extras.for_voices(settings)),
        *([] if own.stt else extras.for_listening(settings)),
    )
    personas = personas_of(settings)
    countries = await asyncio.to_thread(countries_by_zone)
    notices = Notices(settings.helplines, settings.region, countries)
    async with AsyncExitStack() as stack:
        # Servers that Redis joins take conversations over from each other, and lose nothing.
        if is_owner := not (is_guest or settings.redis_url):
            await stack.enter_async_context(owning(_store_url(settings)))
        stack.push_async_callback((database := await open_store(settings)).close)
        stack.push_async_callback((cluster := await open_cluster(settings)).aclose)
        shelf = database.shelf if is_owner and settings.embedded and not own.llm else None
        if not (is_guest or shelf):
            await database.remove_shelf()
        persona = personas[settings.persona]
        opening = partial(open_llm, settings, stack, persona, own.llm, shelf, serves=True)
        loading = await head_start(settings, stack, opening) if not own.llm else None
        synthesizer = await open_synthesizer(settings, stack, own.tts)
        transcriber = await open_transcriber(settings, stack, own.stt)
        llm = await (loading or opening())
        admission = Admission(
            settings.max_turns or (EMBEDDED_TURNS if llm.model.local else REMOTE_TURNS)
        )
        usual = ONLINE_CONNECTIONS_PER_USER if signs_in else None
        registry = SessionRegistry(
            cluster,
            max_sessions=settings.max_sessions,
            per_user=settings.connections_per_user or usual,
        )
        shared = settings.memory_scope == "user"
        memories = SqlMemoryStore(database, shared=shared, persona_quota=settings.personas_per_user)
        memory = await _memory(settings, memories, llm.model, hooks, admission)
        reminders, webhook = SqlReminders(database), _webhook(settings, stack)
        risk = await open_risk_classifier(stack)
        tools = [functions, _reminder_tools(settings, reminders, memories, risk)]
        jobs = Supervisor()
        stack.push_async_callback(jobs.aclose)
        tools += await _mcp(settings, jobs, tools)
        album = Album(SqlPictures(database, settings.pictures_mb))
        descriptions = Descriptions(album.store, SmolVlm(settings.llm_threads))
        stack.push_async_callback(descriptions.aclose)
        sight = llm.sight = Sight(llm.models, album.store, descriptions, settings.history_tokens)
        window = llm.budget // MESSAGE_TOKENS
        services = Services(
            settings=settings,
            store=SqlConversations(database, cluster.node, window, shared=shared),
            transcripts=SqlTranscripts(database),
            cluster=cluster,
            registry=registry,
            admission=admission,
            limits=UserLimits.of(
                settings, cluster, admission, SqlUsage(database).measure, signs_in=signs_in
            ),
            hooks=hooks,
            llm=llm,
            synthesizer=synthesizer,
            transcriber=transcriber,
            memory=memory,
            album=album,
            sight=sight,
            personas=personas,
            own_personas=OwnPersonas(
                SqlPersonas(database, settings.personas_per_user), voices_of(personas, settings)
            ),
            notices=notices,
            risk=risk,
            screen=await open_screen(),
            tools=tools,
            reminders=reminders,
            prompter=Prompter(SqlCues(database), registry),
            client_secrets=SqlClientSecrets(database),
        )
        upkeep = Upkeep(services, store_health := StoreHealth(database), jobs)
        await upkeep.warm()
        # Once more, so that the jobs stop before anything that they use.
        stack.push_async_callback(jobs.aclose)
        jobs.start("registry", registry.run)
        jobs.start("load", admission.watch)
        jobs.start("upkeep", upkeep.run)
        jobs.start("pictures", album.run)
        if synthesizer:
            first = sorted(personas, key=lambda name: name != settings.persona)
            voices = partial(synthesizer.maintain, [personas[n] for n in first], admission.idle)
            jobs.start("voices", voices, is_vital=False)
        if memory:
            jobs.start("memory", memory.run)
        # A guest cannot reach the server's sockets, and would take their users for absent.
        if not (is_guest and await is_served(database.engine.url)):
            jobs.start("scan", store_health.scan)
            jobs.start("reminders", Alarms(reminders, registry, webhook).run)
            if memory:
                outreach = Outreach(memories, partial(registry.tell, signal="greet"), webhook)
                jobs.start("follow-ups", outreach.run)
        yield Node(services, Archive(memories, memory, album), upkeep)


async def open_store(settings: Settings) -> Database:
    return await open_database(_store_url(settings))


def _store_url(settings: Settings) -> URL:
    url = settings.database_url.get_secret_value() if settings.database_url else None
    return locate(url, settings.data_dir)


async def _memory(
    settings: Settings, store: SqlMemoryStore, model: ChatEngine, hooks: Hooks, admission: Admission
) -> Memory | None:
    if not settings.memory:
        return None
    from voice_companion.engines.embeddings import load_embedder

    return Memory(
        store,
        await load_embedder(),
        MeteredModel(model, hooks),
        learn_after_s=settings.learn_after_s,
        small_model=model.small,
        idle=admission.idle,
        is_idle=lambda: admission.is_idle,
    )


def _reminder_tools(
    settings: Settings, store: SqlReminders, memories: SqlMemoryStore, risk: RiskClassifier
) -> ReminderTools:
    async def usual_zone(user: str) -> str | None:
        return (await memories.follow_ups.preferences(user)).timezone

    return ReminderTools(store, risk, usual_zone, shared=settings.memory_scope == "user")


async def _mcp(
    settings: Settings, jobs: Supervisor, others: Sequence[ToolSource]
) -> list[ToolSource]:
    if settings.mcp_config is None:
        return []
    from voice_companion.engines.tools.mcp_config import read_servers
    from voice_companion.engines.tools.mcp_servers import McpTools

    taken = [spec.name for source in others for spec in source.specs()]
    servers = McpTools(await asyncio.to_thread(read_servers, settings.mcp_config), taken)
    jobs.start("mcp", servers.run)
    await servers.settled()
    return [servers]


def _webhook(settings: Settings, stack: AsyncExitStack) -> Notifier | None:
    if not (settings.webhook_url and settings.webhook_secret):
        return None
    from voice_companion.engines.webhook import Webhook

    webhook = Webhook(settings.webhook_url, signing_key(settings.webhook_secret))
    stack.push_async_callback(webhook.aclose)
    return webhook
