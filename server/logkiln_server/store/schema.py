"""The catalog's tables. A change here needs a migration, and is a new format."""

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
    SmallInteger,
    Table,
    Text,
    literal_column,
)

# SQLite numbers rows by itself only for INTEGER, which there has 64 bits.
Id = BigInteger().with_variant(Integer, "sqlite")
# Sorted by code point in every database.
Name = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

logs = Table(
    "logs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Name, nullable=False, unique=True),
    Column("labels", JSON, nullable=False),
    Column("time", BigInteger, nullable=False, index=True),
    Column("size", BigInteger, nullable=False),
    Column("records", BigInteger, nullable=False),
    Column("profile", SmallInteger, nullable=False),
    Column("rules_version", Integer, nullable=False),
    Column("encoding", SmallInteger, nullable=False),
    Column("arrived", BigInteger, nullable=False),
    Column("identity", LargeBinary, nullable=False),  # an HMAC of the digest of what the client sent
    Column("former_name", LargeBinary),  # an HMAC of the name that it arrived with, once that has been masked
    Column("state", SmallInteger, nullable=False, default=0),
    Column("revision", Integer, nullable=False, default=0),  # goes up when stored text or the name is changed
    Column("sent_size", BigInteger, nullable=False, default=0),  # bytes that the client sent
    Column("redactions", JSON(none_as_null=True)),  # how many of each kind
    sqlite_autoincrement=True,  # an id is never used again, so a compare-and-set cannot take another log for it
)

# Spelt out, since a database uses a partial index only for the very same condition.
IS_LIVE = logs.c.state == literal_column("1")
Index("ix_logs_live", logs.c.state, sqlite_where=IS_LIVE, postgresql_where=IS_LIVE)
IS_RENAMED = logs.c.former_name.is_not(None)
Index("ix_logs_former_name", logs.c.former_name, sqlite_where=IS_RENAMED, postgresql_where=IS_RENAMED)

# Bounds for each BLOCK_LOGS ids in a row. Where names follow times, they tell at which name a period's logs begin.
BLOCK_LOGS = 1024
blocks = Table(
    "blocks",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("earliest", BigInteger, nullable=False),
    Column("latest", BigInteger, nullable=False),
    Column("first_name", Name, nullable=False),
)

# An index of logs.labels. It holds the start of each name, so that the logs with a label come out in name order
# but for a few that start alike. Whole labels and names would make it half of the catalog.
START_CHARACTERS = 48
labels = Table(
    "labels",
    metadata,
    Column("label", BigInteger, primary_key=True),  # a hash of key and value
    Column("start", Name, primary_key=True),
    Column("log", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

segments = Table(
    "segments",
    metadata,
    Column("id", Id, primary_key=True),
    Column("blob", Text, nullable=False, unique=True),
    Column("size", BigInteger, nullable=False),
    Column("level", Text, nullable=False),
    Column("retired", BigInteger, index=True),  # when it lost its last extent
    Column("entries", BigInteger, nullable=False),
    Column("text_size", BigInteger, nullable=False),
    Column("fingerprint", BigInteger, nullable=False),  # of its index
    Column("run", BigInteger),  # shared by segments whose logs were sorted together
    Column("vacated", BigInteger),  # from when it is due to be rewritten without its unused entries
    Column("changes", Integer, nullable=False, default=1),  # since its ledger was written
    sqlite_autoincrement=True,  # a number is never used again, so caches need no invalidation
)

extents = Table(
    "extents",
    metadata,
    Column("log", Id, ForeignKey(logs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("segment", Id, ForeignKey(segments.c.id), nullable=False, index=True),
    Column("entry", Integer, nullable=False),
    Column("first_byte", BigInteger, nullable=False),
    Column("first_record", BigInteger, nullable=False),
    Column("records", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# A row outlasts the seal by some weeks, so that a writer which missed the answer is still known when it asks again.
writers = Table(
    "writers",
    metadata,
    Column("log", Id, ForeignKey(logs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("writer", LargeBinary, nullable=False, unique=True),  # a hash of its secret
    Column("heard", BigInteger, nullable=False, index=True),
    Column("revisions", Integer, nullable=False),  # those of the log's that came of gathering and sealing
    Column("seals", Integer, nullable=False),  # times that it got a whole new text, also while live
    Column("breaks", BigInteger, nullable=False),  # where the text of a live log ends: see live.position
    Column("line_bytes", BigInteger, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("purpose", Text, primary_key=True),
    Column("secret", LargeBinary, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("hash", LargeBinary, nullable=False, unique=True),
    Column("scope", Text, nullable=False),
    Column("created", BigInteger, nullable=False),
)

links = Table(
    "links",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", LargeBinary, nullable=False, unique=True),
    Column("log", Id, ForeignKey(logs.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("token", Text, ForeignKey(tokens.c.name, ondelete="CASCADE"), nullable=False, index=True),  # its maker
    Column("created", BigInteger, nullable=False),
    Column("expires", BigInteger, nullable=False, index=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("hash", LargeBinary, primary_key=True),
    Column("token", Text, ForeignKey(tokens.c.name, ondelete="CASCADE"), nullable=False, index=True),
    Column("expires", BigInteger, nullable=False, index=True),
)

# A server's row needs no turn at writing, so a long transaction does not make it seem dead.
servers = Table(
    "servers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("heard", Double, nullable=False),
    Column("oldest_hold", Double, nullable=False),
    Column("must_forget", Boolean, nullable=False),
)
