"""The default preset for one text at a time. The same steps run in one compiled call, on memory that is kept.

For a single short text, going through the general path costs ten times as much as the work itself.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sentally_model.compiled import Array, entry_point, kernel, step
from sentally_model.scoring.default import Weighing, score_text, teach_texts
from sentally_model.scoring.probabilities import Link, apply_link, depends_on_collisions
from sentally_model.scoring.weights import weigh, workspace
from sentally_model.text.characters import Alphabet, current_alphabet
from sentally_model.text.features import Extraction, Features, featurize
from sentally_model.text.slots import MAX_NGRAM, TokenBuffer
from sentally_model.text.spellings import NO_SPELLINGS, Spellings

MAX_BYTES = 16_000
LEARNED, LEARNED_AND_STALE = 1, 2


class _Memory(NamedTuple):
    extent: Array  # the text's start and end
    label: Array
    missed: Array
    buffer: TokenBuffer
    features: Features
    alphabet: Alphabet
    work: Array
    weights: Array


class SingleText:
    """Belongs to one thread at a time. A call returns False or 0, and changes nothing, if it needs the general path."""

    def __init__(self, extraction: Extraction, spellings: Spellings | None, scored_labels: int) -> None:
        self.features = Features.with_room(MAX_NGRAM * MAX_BYTES, np.zeros(1, np.uint8))
        self.missed, self._label = np.zeros(1, np.bool_), np.zeros(1, np.int64)
        buffers = TokenBuffer.with_room(MAX_BYTES, 1), self.features, current_alphabet(), workspace()
        weights = np.empty((scored_labels, MAX_NGRAM * MAX_BYTES), np.int32)
        self._memory = _Memory(np.zeros(2, np.int64), self._label, self.missed, *buffers, weights)
        self._extraction, self._spellings = extraction, spellings or NO_SPELLINGS
        self._predict: Callable[..., Any] | None = None
        self._teach: Callable[..., Any] | None = None

    def predict(self, text: str, weighing: Weighing, link: Link, scores: Array) -> bool:
        arguments = _encode(text), self._extraction, NO_SPELLINGS, self._memory, weighing, link, scores
        self._predict = self._predict or entry_point(_predict, arguments)
        return self._predict(*arguments)

    def teach(self, text: str, label: int, weighing: Weighing, scores: Array) -> int:
        """Scores and counts an example, and leaves its `features` and whether it was `missed`."""
        arguments = _encode(text), label, self._extraction, self._spellings, self._memory, weighing, scores
        self._teach = self._teach or entry_point(_teach, arguments)
        return self._teach(*arguments)


def _encode(text: str) -> Array:
    return np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)


@kernel
def _predict(
    text: Array,
    extraction: Extraction,
    spellings: Spellings,
    memory: _Memory,
    weighing: Weighing,
    link: Link,
    scores: Array,
) -> bool:
    if not _featurize(text, extraction, spellings, memory):
        return False
    features = memory.features
    weigh(
        weighing.counts,
        weighing.valences,
        weighing.stream,
        weighing.terms,
        features.slots[: features.bounds[1]],
        features.bounds[1],
        memory.work,
        memory.weights,
    )
    score_text(memory.weights, 0, features, 0, weighing, scores[0])
    if depends_on_collisions(scores):
        return False
    apply_link(scores, link, 0.0)
    return True


@kernel
def _teach(
    text: Array,
    label: int,
    extraction: Extraction,
    spellings: Spellings,
    memory: _Memory,
    weighing: Weighing,
    scores: Array,
) -> int:
    if not _featurize(text, extraction, spellings, memory):
        return 0
    slots, emphasis, bounds, languages = memory.features
    features, memory.label[0] = Features(slots[: bounds[1]], emphasis, bounds, languages), label
    _, is_stale = teach_texts(weighing, features, memory.label, memory.work, memory.weights, scores, memory.missed)
    return LEARNED_AND_STALE if is_stale else LEARNED


@step
def _featurize(text: Array, extraction: Extraction, spellings: Spellings, memory: _Memory) -> bool:
    if len(text) > MAX_BYTES:
        return False
    memory.extent[1], memory.features.languages[0] = len(text), 0
    starts, ends = memory.extent[:1], memory.extent[1:]
    return featurize(
        text, starts, ends, extraction, memory.buffer, MAX_BYTES, spellings, memory.features, memory.alphabet
    )
