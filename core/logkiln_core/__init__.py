"""Records, redaction, the codec, archives, templates and queries: everything that needs no server."""
