"""Runs every compiled loop of the worker, so that the image's build leaves them in numba's cache."""

from sentally.labellog.served import ServedModel
from sentally.service.learner import resolver
from sentally.service.scorer.scoring import ChunkScorer
from sentally.settings import Settings
from sentally_model import Model

settings = Settings.model_validate({"scoring": {"explain": True}})
model = Model(settings.model, spellings=False)
ChunkScorer(settings, ServedModel(model)).warm_up()
resolver.warm_up(settings.model)
model.fingerprint()
