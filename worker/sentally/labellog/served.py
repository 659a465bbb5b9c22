"""Shares the model that this replica predicts with between its threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sentally_model import Model


class ServedModel:
    """Guards a model and its version. The follower alone changes them, and never while someone is reading."""

    def __init__(self, model: Model, version: int = 0) -> None:
        self._model, self._version = model, version
        self._lock = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[tuple[Model, int]]:
        """Holds the model at one version for the length of the block, which should be short."""
        with self._lock:
            yield self._model, self._version

    @contextmanager
    def changing(self, model: Model, version: int) -> Iterator[None]:
        """Keeps readers out while the block changes `model`, then serves it as `version`."""
        with self._lock:
            yield
            self._model, self._version = model, version
