"""Compaction, retention, purge and backup."""
