"""The way in: push (the call), spool (its content), batcher (gathering), worker (redacting and encoding)."""
