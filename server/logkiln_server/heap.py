"""Keeps glibc from holding on to freed memory. Other systems' allocators are left alone."""

import ctypes

_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)


def share_among_threads() -> None:
    """Otherwise each thread that has once decoded a segment keeps that much for itself. Call it before any start."""
    if hasattr(_libc, "malloc_trim"):
        _libc.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
