"""Keeping a long-lived process small."""

import ctypes

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """Call it before the threads start.

    Left alone, glibc gives threads heaps of their own, and each keeps the most that it ever held,
    such as a large mail. Python's threads take turns, so they seldom wait for a single heap.
    """
    libc = ctypes.CDLL(None)
    if hasattr(libc, "mallopt"):
        libc.mallopt(M_MMAP_THRESHOLD, 1024 * 1024)
        libc.mallopt(M_ARENA_MAX, 1)
