"""Turns a segment's records into streams of templates and parameters, and back. docs/format.md specifies them."""
