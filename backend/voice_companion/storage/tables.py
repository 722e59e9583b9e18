"""The tables that hold conversations. Times are seconds since the epoch."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    func,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

Key = BigInteger().with_variant(Integer, "sqlite")

conversations = Table(
    "conversations",
    metadata,
    Column("key", Key, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("last_turn", Integer, nullable=False, server_default="0"),
    # The prompt holds the messages from this key on; earlier ones were trimmed.
    Column("window_start", Key, nullable=False, server_default="0"),
    Column("summary", Text, nullable=False, server_default=""),
    # The summary covers the messages before this key.
    Column("summarized_to", Key, nullable=False, server_default="0"),
    Column("persona", Text),
    # Only one that was given. Without it, the first message stands in.
    Column("title", Text),
    # When the latest reply's words are heard, so that a new connection can cut it short.
    Column("playing", JSON(none_as_null=True)),
    UniqueConstraint("user_id", "id"),
    sqlite_autoincrement=True,
)

# The log of items. Within a conversation, the order of the keys is their order.
messages = Table(
    "messages",
    metadata,
    Column("key", Key, primary_key=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False),
    Column("user_id", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("emotion", Text),
    Column("own_emotion", Text),
    Column("created_at", Double, nullable=False),
    Column("turn", Integer),
    # The ids of the memories that a reply drew on.
    Column("sources", JSON(none_as_null=True)),
    # It stays in the transcript, but reaches no prompt.
    Column("forgotten", Boolean, nullable=False, server_default=false()),
    # Of a message that was forgotten only in part, the text that may still reach one.
    Column("remembered", Text),
    # Long-term memory's progress. A reply that is cut short has to be indexed again.
    Column("indexed", Boolean, nullable=False, server_default=false(), onupdate=false()),
    Column("learned", Boolean, nullable=False, server_default=false()),
    # The type of item, and the fields that only its type has.
    Column("kind", Text, nullable=False, server_default="message"),
    Column("data", JSON(none_as_null=True)),
    Column("status", Text, nullable=False, server_default="completed"),
    # Whom it was said to or by. Without one, it is from before conversations kept their persona.
    Column("persona", Text),
    # The calls that a user's message led to.
    Column("tool_steps", JSON(none_as_null=True)),
    # Where in a reply each emotion begins. Without it, `emotion` holds at the usual intensity.
    Column("shifts", JSON(none_as_null=True)),
    UniqueConstraint("user_id", "id", "conversation"),
    Index(None, "conversation", "key"),
    Index(None, "conversation", "turn"),
    Index(None, "user_id", "key"),
    sqlite_autoincrement=True,
)

turns = Table(
    "turns",
    metadata,
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("request_id", Text),
    Column("status", Text, nullable=False),
    Column("node", Text, nullable=False),
    # What a client needs in order to resume. It is cleared at `settle_at`.
    Column("emotion", Text),
    Column("own_emotion", Text),
    Column("source", Text),
    Column("chunks", JSON(none_as_null=True)),
    Column("resume_by", Double),
    Column("settle_at", Double, index=True),
    # The key of the user's message, and the memories that the reply drew on.
    Column("answers", Key),
    Column("sources", JSON(none_as_null=True)),
    # The user's `removed_at` when all that was in the prompt was last found to be still there.
    Column("verified_for", Double),
    # Of all that was written, heard or not; and the intensity of `emotion`.
    Column("shifts", JSON(none_as_null=True)),
    Column("intensity", Double),
    UniqueConstraint("conversation", "request_id"),
)

# Users' own characters. `fields` is JSON; a list needs only the two columns before it.
personas = Table(
    "personas",
    metadata,
    Column("user_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("fields", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

# A message lists the ids of its pictures, in order, under "images" in its `data`.
pictures = Table(
    "pictures",
    metadata,
    Column("key", Key, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("id", Text, nullable=False),
    # None while the upload waits for a message.
    Column("message", ForeignKey("messages.key", ondelete="CASCADE"), index=True),
    Column("created_at", Double, nullable=False),
    # The bytes that it counts for in its user's quota.
    Column("charge", Integer, nullable=False),
    Column("description", Text, nullable=False),
    # Last, so that SQLite reads the other columns without it.
    Column("jpeg", LargeBinary, nullable=False),
    Index(None, "user_id", "id"),
    sqlite_autoincrement=True,
)

# Short-lived keys. `granted` is JSON: whom one signs in, and how their session begins.
client_secrets = Table(
    "client_secrets",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user_id", Text, nullable=False, index=True),
    Column("expires_at", Double, nullable=False, index=True),
    Column("granted", Text, nullable=False),
)

IS_MESSAGE = messages.c.kind == "message"
REMEMBERED = ~messages.c.forgotten | messages.c.remembered.is_not(None)
REMEMBERED_TEXT = func.coalesce(messages.c.remembered, messages.c.text).label("text")
NOT_TALK = {"forgotten": True, "indexed": True, "learned": True}
"""How every other kind of item is stored, so that long-term memory has nothing to do with it."""
