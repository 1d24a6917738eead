"""The server's limits, each with its reason. Those of the format are in logkiln_core.limits."""

import os

from logkiln_core.limits import KIB, SEGMENT_BYTES

# A larger upload waits in an encrypted file, which holds no memory and is a quicker way to a worker than its pipe.
UPLOAD_MEMORY_BYTES = 128 * KIB
# Uploads that share a segment and a commit. Under a segment's size, since redaction can lengthen a log.
BATCH_BYTES = SEGMENT_BYTES * 7 // 8
BATCH_LOGS = 5000
# A batch that is not full closes when uploads pause for this long, or when it has waited that long.
BATCH_PAUSE_SECONDS = 0.02
BATCH_WAIT_SECONDS = 0.5
# Receipts that one call may leave unread before the server stops reading from it.
UNREAD_RECEIPTS = 4 * BATCH_LOGS
# Each is at most a sentence, so a message stays far below gRPC's limit.
MESSAGE_RECEIPTS = 1000

# Each process needs a segment's working memory. Two at least, so that one huge log does not hold up all others.
WORKERS = max(2, min(4, os.cpu_count() or 1))
# Enough that slow queries leave room for quick ones.
QUERY_THREADS = 16

# Logs fetched from the catalog at once: few at first, for a quick first answer, then more, for fewer queries.
FIRST_PAGE_LOGS = 256
PAGE_LOGS = 4096

# How long a segment outlives its last log, so that a query under way can finish.
RETIRED_SECONDS = 600

# The defaults of three settings. Calls open at once are counted apart for writing, reading and administering, so
# that followers cannot crowd out builders, nor either of them the administrator.
STREAMS = 1024
# Long enough to search tens of gigabytes. Time spent waiting for the caller to read does not count.
QUERY_SECONDS = 600
# How long calls get to finish when the server is told to stop.
STOP_SECONDS = 10
# And how much longer the uploads that have arrived whole by then get, to be stored and acknowledged.
SETTLE_SECONDS = 60

# How long a server trusts its copy of the tokens. A revocation waits as long, for other servers' copies to lapse.
TOKEN_LEASE_SECONDS = 0.5
# One for each builder of a large farm, and few enough to read anew for each lease.
TOKENS = 10_000

# The years 1 to 9999, which every client can show.
LOG_TIMES = range(-62_135_596_800, 253_402_300_800)
