"""The way in: push (the call), batcher (gathering), worker (redacting and encoding), backlog (files by path)."""
