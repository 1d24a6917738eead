"""Every limit, with its reason."""

import os

KIB = 1 << 10
MIB = 1 << 20

# The limits of a segment are part of the format (docs/format.md): to raise one is to make a new version.
# Text in one segment. More compresses better; less makes fetching one log quicker. Also the longest record.
SEGMENT_BYTES = 64 * MIB
# These bound the memory that one segment takes to encode or decode, whatever its text.
SEGMENT_LOGS = 20_000
INDEX_BYTES = 16 * MIB  # a writer adds no entry past this, so a reader takes twice as much
SEGMENT_LINES = 2_000_000
SEGMENT_PIECES = 3_500_000
SEGMENT_PARAMETERS = 6_000_000
# Escapes can double a segment's text, so this is the most that an honest frame holds, and then all frames together.
FRAME_BYTES = 3 * SEGMENT_BYTES
STREAM_BYTES = 2 * FRAME_BYTES
# A segment with no more content than this is a single frame, since the headers of further ones would show.
SMALL_SEGMENT_BYTES = 32 * KIB

# Segments worked on at once. Each takes some hundred MB while it is encoded.
THREADS = min(os.cpu_count() or 1, 4)

# Decoded segments kept for the next query.
CACHE_BYTES = 640 * MIB
CACHE_SEGMENTS = 512

# The unit of reading and sending, well under gRPC's 4 MiB message limit.
CHUNK_BYTES = MIB

# Longer than any real path, short enough to index.
NAME_BYTES = 1024
LABELS = 64
LABEL_KEY_BYTES = 128
LABEL_VALUE_BYTES = 1024

# Room for a long list of words. RE2's memory holds the program and the states that it has met.
PATTERN_BYTES = 256 * KIB
PATTERN_MEMORY_BYTES = 64 * MIB

# The different values that redaction remembers of one log, which bounds its memory. A long secret counts once more
# for each 256 bytes, and an IP address, which has few spellings, as a quarter.
LOG_SECRETS = 20_000
LOG_IDENTITIES = 50_000
# So much of a UTF-16 log is held back to see whether it is all UTF-16. Few are longer.
MIXED_ENCODING_BYTES = 16 * MIB
# With a shorter key, pseudonyms could be reversed by trying every key.
SHORTEST_KEY_BYTES = 16

# `why` shows about a screenful, and compares a log with as many others as are quick to read.
WHY_LINES = 30
RELATED_LOGS = 50
# Answers are cut at these, so that each part of one fits a message.
EXPLAINED_LINE_BYTES = 16 * KIB
EXAMPLE_BYTES = 400
PARAMETER_BYTES = 2000
TOP_VALUES = 1000
LISTED_MEMBERS = 100_000  # the others still select their group
BREAKDOWN_BYTES = MIB  # the smallest counts are added up

# Far above a row with every label. A file with a longer line is no manifest.
MANIFEST_LINE_CHARACTERS = MIB
# Room for every public root certificate. A larger file is a log or a device, given by mistake.
SETTINGS_FILE_BYTES = 4 * MIB
