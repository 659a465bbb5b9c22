"""Lets numba read the loops that were compiled into the image. It would ignore a cache that it cannot write to."""

from contextlib import suppress

from numba.core.caching import InTreeCacheLocator


class ReadOnlyLocator(InTreeCacheLocator):
    def ensure_cache_path(self) -> None:
        with suppress(OSError):
            super().ensure_cache_path()
