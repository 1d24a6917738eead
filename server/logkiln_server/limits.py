"""The server's limits, each with its reason. Those of the format are in logkiln_core.limits."""

import os

from logkiln_core.limits import KIB, MIB, SEGMENT_BYTES

# Above any build's log, and small enough that a runaway one cannot fill the spool's disk.
LOG_BYTES = 4096 * MIB
# New logs are refused once less is free: room to delete logs, and to rewrite a segment. On a small disk, this share.
SPARE_DISK_BYTES = 2 * SEGMENT_BYTES
SPARE_DISK_SHARE = 0.05
# Chunks on their way to the spool, each of which is copied a few times. Enough to keep a disk busy.
SPOOLING_CHUNKS = 4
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

# Live logs that are open on this server, with or without a call. Each holds a thread and up to a few MiB.
LIVE_LOGS = 2048
# Often enough that a writer notices a stalled server before its build has been held up.
HEARTBEAT_SECONDS = 1.0
# A line without its newline is stored up to its last CR after so many rounds, as for a progress bar, or at this size.
PROGRESS_ROUNDS = 8
OPEN_LINE_BYTES = MIB
# The default pause between rounds of storing new lines, and the one while there is more to do than a round takes.
ROUND_SECONDS = 0.25
BUSY_ROUND_SECONDS = 0.03
# Text for one round, shared equally, so that a flood from one build does not hold up the others.
ROUND_BYTES = MIB
LEAST_SHARE_BYTES = 4 * KIB
# Pieces are joined when a log has this many recent ones, or this long after another log has left their segment.
CROWDED_PIECES = 48
VACATED_PIECE_SECONDS = 1
# Joining more at once, or for longer in each round, would hold up the lines of other logs.
JOINED_BYTES = 4 * MIB
JOINING_SECONDS = 0.15
# Only a purge makes a seal begin again, so a few attempts are plenty.
SEAL_ATTEMPTS = 5
# The most that is cut from an abandoned log as its unfinished last word: longer than a token.
LAST_WORD_BYTES = 8 * KIB
# How long the writer of a complete log is remembered: longer than a builder stays switched off.
WRITER_SECONDS = 30 * 86_400
# How often silent writers are looked for.
SWEEP_SECONDS = 1.0

# How often one query looks for news for all followers.
WATCH_SECONDS = 0.1
# The followers of many logs are woken over this long, since other calls would queue behind all of them at once.
WAKING_SECONDS = 0.15
# Few, so that followers leave the interpreter to other queries; two, so that one long read does not stop them all.
FOLLOWING_THREADS = 2

# Each process needs a segment's working memory. Two at least, so that one huge log does not hold up all others.
WORKERS = max(2, min(4, os.cpu_count() or 1))
# A worker that has had nothing to do for this long gives its freed memory back, which is slow to get again.
IDLE_WORKER_SECONDS = 1
# Enough that slow queries leave room for quick ones.
QUERY_THREADS = 16

# Logs fetched from the catalog at once: few at first, for a quick first answer, then more, for fewer queries.
FIRST_PAGE_LOGS = 256
PAGE_LOGS = 4096
# The most logs that are sorted anew for each page. For more, a walk in name order is no slower.
SORTED_LOGS = 120_000

# A server of a shared store reports this often, which is how long a deletion waits to hear of its queries.
SERVER_REPORT_SECONDS = 0.25
# After so long a silence it counts as dead, and neither deletions nor a purge wait for it.
SERVER_LEASE_SECONDS = 15
# A blob that is still pending after this long has lost its writer. Far longer than any log takes to encode.
ORPHAN_SECONDS = 6 * 3600

# A shorter secret occurs by chance, and masking it cannot be undone.
SHORTEST_PURGED_BYTES = 4
# Room for a private key or a whole file of credentials.
PURGED_BYTES = 256 * KIB
# Names and places that a purge lists, so that its answer fits a message.
PURGE_FINDINGS = 1000
# Logs that cannot be redacted again are named in one error, which must fit gRPC's metadata.
NAMED_REFUSALS = 5
# To free space, the background rewrites a segment no sooner than this pace allows since it was written. Replacements
# that keep coming then share a rewrite, which takes a small part of the time.
RECLAIMED_BYTES_A_SECOND = 256 * KIB

# A query keeps the segments that it began with for as long as it works, or until its caller stalls for this long.
STALLED_SECONDS = 3600
# When a query has not used them for this long, garbage is collected, in case that is all that is left of it.
IDLE_HOLD_SECONDS = 1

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

# How long a browser stays signed in.
SESSION_SECONDS = 14 * 86_400
# How long a share link lasts unless its maker says otherwise, and at most, so that a forgotten one ends.
LINK_SECONDS = 7 * 86_400
LONGEST_LINK_SECONDS = 366 * 86_400

# Strangers start the making of shared copies, so it has few threads; two, so that one huge log does not hold up others.
COPY_THREADS = 2
# Copies are kept compressed, and those being read also decoded.
KEPT_COPIES = 500
KEPT_COPY_BYTES = 128 * MIB
DECODED_COPY_BYTES = 256 * MIB
# How soon the copy of a purged or deleted log leaves memory.
COPY_SWEEP_SECONDS = 2
# The copy of a growing log is kept for so many times as long as it took to make.
COPY_REST_FACTOR = 10

# Content that is ready by then goes out with its page and its own status. Otherwise the page's top goes first.
PAGE_PATIENCE_SECONDS = 0.1
# Far more than any form of the web interface sends. Anyone can post the one that signs in.
FORM_BYTES = 64 * KIB

# The rest of this group keeps a page quick to make and to lay out. Logs, matches or table rows, and on request:
PAGE_ROWS = 100
MOST_PAGE_ROWS = 2500
# A log's page fetches so many lines at a time. A longer line is cut, and links to its whole text.
BLOCK_LINES = 500
SHOWN_LINE_BYTES = 16 * KIB
# A search: matches from each log unless just one is searched, lines around them, highlights in a line, and all text.
MATCHES_PER_LOG = 5
CONTEXT_LINES = 2
MOST_CONTEXT_LINES = 10
MARKED_MATCHES = 200
SEARCH_PAGE_BYTES = 64 * MIB
# A template: its latest builds, the parameters that are summed up, and the values of each.
SHOWN_BUILDS = 20
SUMMED_COLUMNS = 24
TOP_VALUES = 5
# A diff: its changes, and the names that its form offers.
PAGE_CHANGES = 3000
SUGGESTED_LOGS = 200
# A share's preview: examples of each kind of redaction, and the lines that they are picked from.
PREVIEW_EXAMPLES = 3
PREVIEW_CANDIDATES = 200

# The years 1 to 9999, which every client can show.
LOG_TIMES = range(-62_135_596_800, 253_402_300_800)
