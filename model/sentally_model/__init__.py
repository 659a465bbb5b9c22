"""A sentiment model that is a function of integer counts, so that it learns and unlearns exactly.

Importing this package is cheap: numpy and numba are loaded only when a name that needs them is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from sentally_model.aspects.definitions import Aspects
from sentally_model.errors import ModelError
from sentally_model.labels import fold_label
from sentally_model.recipe import Recipe

if TYPE_CHECKING:
    from sentally_model.explain.phrases import Explanation, Phrase
    from sentally_model.explain.words import Word
    from sentally_model.model import Model
    from sentally_model.results import AspectPrediction, Lessons, Prediction, Predictions
    from sentally_model.scoring.constants import Constants
    from sentally_model.scoring.summary import StreamSummary
    from sentally_model.text.texts import Texts

__all__ = [
    "AspectPrediction",
    "Aspects",
    "Constants",
    "Explanation",
    "Lessons",
    "Model",
    "ModelError",
    "Phrase",
    "Prediction",
    "Predictions",
    "Recipe",
    "StreamSummary",
    "Texts",
    "Word",
    "fold_label",
]

_MODULE_BY_NAME = {
    "AspectPrediction": "results",
    "Constants": "scoring.constants",
    "Explanation": "explain.phrases",
    "Lessons": "results",
    "Model": "model",
    "Phrase": "explain.phrases",
    "Prediction": "results",
    "Predictions": "results",
    "StreamSummary": "scoring.summary",
    "Texts": "text.texts",
    "Word": "explain.words",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
