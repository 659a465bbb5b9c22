"""Tunes Python's garbage collector, the C allocator and numpy for batches of megabytes."""

import atexit
import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's names for `mallopt`


def tune_for_batches() -> None:
    """Tunes any command. Call it before any thread starts, and before numpy is imported."""
    gc.set_threshold(500_000)  # imports and files make many objects, and hardly any cycles
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or importing numpy starts a spinning thread on each core
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)  # or each thread keeps a heap as large as its own peak
        mallopt(_MMAP_THRESHOLD, 12 << 20)  # batches reuse their pages, and the model's tables go back when freed
        mallopt(_TRIM_THRESHOLD, 32 << 20)


def tune_for_serving() -> None:
    """Tunes the worker for short pauses. Call it once the imports are done."""
    gc.freeze()  # a full collection of the imported modules would hold predictions up
    gc.set_threshold(1000, 10, 3)  # the Kafka client leaves garbage in cycles, and a large collection is a pause
