"""Alembic's scripts. The server applies them as it starts."""
