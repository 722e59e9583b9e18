"""What each user may ask of a node. Without a sign-in, only the limits that were set count."""

from dataclasses import dataclass
from typing import Self

from voice_companion.core.ports.cluster import Cluster
from voice_companion.core.ports.store import MeasureStorage
from voice_companion.node.admission import Admission
from voice_companion.node.intake import Intake
from voice_companion.node.quota import StorageQuota
from voice_companion.node.requests import RequestLimits
from voice_companion.settings import Settings

REQUESTS_PER_MINUTE = 1200
REQUESTS_AT_ONCE = 16
STORAGE_MB = 256


@dataclass(frozen=True, slots=True)
class UserLimits:
    requests: RequestLimits
    storage: StorageQuota
    intake: Intake

    @classmethod
    def of(
        cls,
        settings: Settings,
        cluster: Cluster,
        admission: Admission,
        measure: MeasureStorage,
        *,
        signs_in: bool,
    ) -> Self:
        def limit(chosen: int | None, usual: int) -> int | None:
            return chosen or (usual if signs_in else None)

        per_minute = limit(settings.requests_per_minute, REQUESTS_PER_MINUTE)
        at_once = limit(settings.requests_at_once, REQUESTS_AT_ONCE)
        return cls(
            RequestLimits(cluster, per_minute=per_minute, at_once=at_once),
            StorageQuota(measure, limit(settings.storage_mb, STORAGE_MB), admission.slow_lane),
            Intake(admission.idle),
        )
