"""Setting Python's collector and the C allocator up for a process that moves megabytes for months."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's names for `mallopt`


def tune_memory() -> None:
    """Call it after the imports, and before any thread starts."""
    gc.freeze()  # a full sweep of the imported modules would hold predictions up for a tenth of a second
    gc.set_threshold(10_000, 3, 3)  # the Kafka client leaves whole fetches in reference cycles
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)  # or each thread keeps a heap as large as its own peak
        mallopt(_MMAP_THRESHOLD, 12 << 20)  # batches reuse their pages, and the model's tables go back when freed
        mallopt(_TRIM_THRESHOLD, 32 << 20)
