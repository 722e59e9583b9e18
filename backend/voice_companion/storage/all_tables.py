"""Every table. `tables.metadata` alone knows only those whose modules have been imported."""

from voice_companion.storage import reminder_tables
from voice_companion.storage.memory import tables as memory_tables
from voice_companion.storage.tables import metadata

__all__ = ["memory_tables", "metadata", "reminder_tables"]
