"""Immutable segments in a blob store, and a catalog that says which logs they hold."""
