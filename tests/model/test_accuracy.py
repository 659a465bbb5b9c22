"""What labelers really do to a live model, on public reviews. `benchmarks/` has the whole table."""

import numpy as np
import pytest

from sentally_model import Model


@pytest.fixture(scope="module")
def imdb(columns):
    return list(zip(*columns("imdb-train"), strict=True))


@pytest.fixture(scope="module")
def measure(columns):
    texts, labels = columns("imdb-test")

    def accuracy_and_calibration_error(model):
        predictions = model.predict(texts)
        right = np.array(predictions.labels) == labels
        bins = np.minimum(predictions.confidence * 10, 9).astype(int)
        return right.mean(), np.abs(np.bincount(bins, right - predictions.confidence)).sum() / len(texts)

    return accuracy_and_calibration_error


def having(verb, rows):
    model = Model(spellings=False)
    getattr(model, verb)(*zip(*rows, strict=True))
    model.refresh()
    return model


def only(label, rows):
    return [row for row in rows if row[1] == label]


@pytest.fixture(scope="module")
def untrained(measure):
    return measure(Model(spellings=False))[0]


def test_the_lexicon_alone_is_accurate(untrained):
    assert untrained >= 0.85


@pytest.mark.parametrize(
    ("verb", "choose", "gain"),
    [
        pytest.param("learn", lambda rows: rows, 0.055, id="all"),
        pytest.param("teach", lambda rows: rows, 0.055, id="all as feedback"),
        pytest.param("learn", lambda rows: rows[:300], 0.008, id="300"),
        pytest.param("teach", lambda rows: rows[:1000], 0.02, id="1000"),
        pytest.param("teach", lambda rows: rows[:2000] + only("negative", rows[2000:])[:8000], 0.035, id="one-sided"),
        pytest.param(
            "teach", lambda rows: [r for i, r in enumerate(rows) if r[1] == "positive" or i % 9 == 0], 0.03, id="9:1"
        ),
    ],
)
def test_labels_beat_the_lexicon_and_the_model_is_calibrated(imdb, measure, untrained, verb, choose, gain):
    accuracy, calibration_error = measure(having(verb, choose(imdb)))
    assert accuracy >= untrained + gain
    assert calibration_error <= 0.05


def test_sorted_list_is_learned_as_well_as_a_shuffled_one(imdb, measure):
    accuracy, calibration_error = measure(having("learn", sorted(imdb, key=lambda row: row[1])))
    assert accuracy >= 0.92
    assert calibration_error <= 0.02


@pytest.mark.parametrize("verb", ["learn", "teach"])
def test_one_label_alone_leaves_just_the_lexicon(imdb, verb):
    texts = [text for text, _ in imdb[-500:]]
    model = having(verb, only("negative", imdb)[:20])
    assert model.predict(texts).probabilities.tolist() == Model().predict(texts).probabilities.tolist()


def test_model_learns_from_its_own_mistakes_alone(imdb, measure, untrained):
    model = Model(spellings=False)
    for text, label in imdb:
        if model.predict([text]).labels != [label]:
            model.teach([text], [label])
    accuracy, calibration_error = measure(model)
    assert accuracy >= untrained + 0.01
    assert calibration_error <= 0.06


def test_unused_label_does_no_harm(imdb, measure):
    model = Model(labels=["negative", "neutral", "positive"], spellings=False)
    model.teach(*zip(*imdb[:3000], strict=True))
    assert measure(model)[0] >= measure(having("teach", imdb[:3000]))[0] - 0.01
