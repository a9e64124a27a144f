"""glibc's allocator, set for the handover of models. With another C library this does nothing.

Loading a model copies megabytes while it holds the interpreter. Into fresh pages that takes longer
than a step may wait, so freed memory is kept, and given back every few seconds.
"""

import ctypes

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h
_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")


def keep_freed_memory() -> None:
    """Call it before any thread starts: only the first arena can be trimmed whole."""
    if _IS_GLIBC:
        _libc.mallopt(_ARENA_MAX, 1)
        _libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        _libc.mallopt(_TRIM_THRESHOLD, 128 << 20)


def return_freed_memory() -> None:
    if _IS_GLIBC:
        _libc.malloc_trim(0)
