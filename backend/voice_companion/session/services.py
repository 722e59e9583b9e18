"""What all sessions of a node share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from voice_companion.core.notices import Notices
from voice_companion.core.persona import Persona
from voice_companion.core.ports.client_secrets import ClientSecretStore
from voice_companion.core.ports.cluster import Cluster
from voice_companion.core.ports.reminders import ReminderStore
from voice_companion.core.ports.risk import RiskClassifier
from voice_companion.core.ports.screen import ReplyScreen
from voice_companion.core.ports.store import ConversationStore, TranscriptStore
from voice_companion.core.ports.tools import ToolSource
from voice_companion.hooks import Hooks
from voice_companion.memory.album import Album
from voice_companion.memory.service import Memory
from voice_companion.node.admission import Admission
from voice_companion.node.limits import UserLimits
from voice_companion.node.prompter import Prompter
from voice_companion.node.registry import SessionRegistry
from voice_companion.personas.own import OwnPersonas
from voice_companion.session.hearing.transcriber import Transcriber
from voice_companion.session.llm_service import LLMService
from voice_companion.session.pictures.sight import Sight
from voice_companion.session.synthesizer import Synthesizer
from voice_companion.settings import Settings


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    store: ConversationStore
    transcripts: TranscriptStore
    cluster: Cluster
    registry: SessionRegistry
    admission: Admission
    limits: UserLimits
    hooks: Hooks
    llm: LLMService
    synthesizer: Synthesizer | None
    transcriber: Transcriber | None
    memory: Memory | None
    album: Album
    sight: Sight
    personas: Mapping[str, Persona]
    own_personas: OwnPersonas
    notices: Notices
    risk: RiskClassifier
    tools: Sequence[ToolSource]
    screen: ReplyScreen
    reminders: ReminderStore
    prompter: Prompter
    client_secrets: ClientSecretStore

    async def persona(self, user: str, name: str) -> Persona | None:
        return self.personas.get(name) or await self.own_personas.get(user, name)
