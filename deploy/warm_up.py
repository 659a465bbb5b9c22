"""Runs every compiled loop of the worker and the server, so that the image's build leaves them in numba's cache."""

import random

from sentally.labellog.records import StreamWeightsRecord
from sentally.labellog.served import ServedModel
from sentally.service.learner import resolver
from sentally.service.sampler.summariser import Summariser
from sentally.service.scorer.scoring import ChunkScorer
from sentally.settings import Settings
from sentally_model import Model, StreamSummary, Texts
from sentally_model.scoring.summary import StreamWeights

settings = Settings.model_validate({"scoring": {"explain": True}, "aspects": {"builtin": "shop"}})
model = Model(settings.model, spellings=False)
ChunkScorer(settings, ServedModel(model)).warm_up()
resolver.warm_up(settings.model)
model.fingerprint()
model.predict(["Not bad"])  # a single text has a loop of its own

words, rng = [f"item{number}" for number in range(300)], random.Random(0)
summariser = Summariser(ServedModel(model))
summariser.add(Texts.of([" ".join([rng.choice(["good", "bad"]), *rng.sample(words, 9)]) for _ in range(500)]))
for record in summariser.records():
    if isinstance(record, StreamWeightsRecord):
        model.summary = StreamSummary(StreamWeights.from_json(record.stream_weights))

model.predict([" ".join(words)] * 5000)  # after this many words, scoring moves to a table of weights
