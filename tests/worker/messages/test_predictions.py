import json
import random

import pytest

from sentally.messages.predictions import encode_predictions
from sentally.messages.spans import Spans
from sentally_model import Model


@pytest.mark.parametrize("labels", [("negative", "positive"), ("negative", 'so "so"', "positive", "très")])
@pytest.mark.parametrize("ids", [None, [b"7", b"", b'"a"'] * 100])
def test_the_json_says_what_the_model_predicted(labels, ids):
    rng, words = random.Random(0), ["great", "awful", "not", "superb", "horrible", "toll", "schlecht", "zonked", "好"]
    predicted = Model(labels=labels).predict([" ".join(rng.choices(words, k=rng.randrange(9))) for _ in range(300)])
    uncertain = predicted.uncertain(0.7)
    rows = encode_predictions(predicted, uncertain, ids=ids and Spans.of(ids), model_version=3).tolist()
    for at, (row, prediction) in enumerate(zip(rows, predicted, strict=True)):
        assert json.loads(row) == {
            **({"id": json.loads(ids[at])} if ids and ids[at] else {}),
            "label": prediction.label,
            "confidence": round(prediction.confidence, 6),
            "probabilities": {label: round(share, 6) for label, share in prediction.probabilities.items()},
            "uncertain": prediction.label is None or prediction.confidence < 0.7,
            "language": prediction.language,
            "model_version": 3,
        }
