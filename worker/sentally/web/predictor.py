"""Answers as a worker would at the same model version."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import orjson

from sentally.labellog.served import ServedModel
from sentally.messages.predictions import encode_predictions
from sentally.service.follower.loop import Follower
from sentally.settings import Settings
from sentally.web.errors import Unavailable
from sentally_model import Model


class Predictor:
    def __init__(self, settings: Settings, follower: Follower) -> None:
        self._settings, self._follower = settings, follower

    def reading(self) -> AbstractContextManager[tuple[Model, int]]:
        """Holds the model and its version. Raises Unavailable until the label log has first been read."""
        if not self._follower.served:
            raise Unavailable("The model is still being built from the labels.")
        return self._follower.served.reading()

    def encoded(self, texts: list[str], *, explain: bool) -> list[bytes]:
        """Returns each text's prediction as JSON, all from one model version."""
        return self._encoded(self.reading(), texts, explain)

    def explained(self, texts: list[str]) -> Iterator[dict[str, Any]]:
        return map(orjson.loads, self.encoded(texts, explain=True))

    def warm_up(self) -> None:
        """Loads or compiles the loops, for which no request should wait."""
        for texts in (["Not bad"], ["Not bad", "Très bien"]):
            self._encoded(ServedModel(Model(self._settings.model, spellings=False)).reading(), texts, True)

    def _encoded(self, held: AbstractContextManager[tuple[Model, int]], texts: list[str], explain: bool) -> list[bytes]:
        with held as (model, version):
            if not texts:
                return []
            predicted = model.predict(texts, self._settings.aspects)
            explanations = model.explain(texts) if explain else []
        uncertain = predicted.uncertain(self._settings.scoring.uncertain_below)
        return encode_predictions(predicted, uncertain, model_version=version, explanations=explanations).tolist()
