"""Readable templates."""
