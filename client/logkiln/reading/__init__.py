"""The way out: one `reader` for an `archive` and a server."""
