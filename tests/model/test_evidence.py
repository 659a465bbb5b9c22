"""No evidence, no verdict."""

import pytest

from sentally_model import Model


def test_a_text_without_evidence_gets_the_mix_and_no_label(reviews):
    model, (texts, labels) = Model(), reviews(600)
    kept = [row for at, row in enumerate(zip(texts, labels, strict=True)) if row[1] == "positive" or at % 4 == 0]
    model.learn(*zip(*kept, strict=True))
    share = model.label_counts["positive"] / len(kept)
    predictions = model.predict(["zxqv blorf", "?!...", "", None, float("nan"), "zxqv, the kettle"])
    assert (
        [label is None for label in predictions.labels] == predictions.uncertain(0.0).tolist() == [True] * 5 + [False]
    )
    assert predictions.probabilities[:5, 1] == pytest.approx([share] * 5, abs=0.02)
    assert model.explain(["zxqv, blorf!"])[0] == (None, (), ())


def test_a_plain_statement_is_neutral_where_that_is_a_label():
    texts = ["The parcel came on Tuesday.", "Das Paket kam am Dienstag.", "Superb", "Awful", "สินค้า"]
    model = Model(labels=["negative", "neutral", "positive"])
    expected = ["neutral", "neutral", "positive", "negative", None]
    assert model.predict(texts).labels == expected
    model.adapt(
        [f"a{number} {'great' if number % 7 else 'awful'} b{number} item {number} c{number}" for number in range(700)]
    )
    assert model.summary.mix["all"] > 0.6
    assert model.predict(texts).labels == expected


def test_slots_shared_with_english_words_are_no_evidence_about_other_scripts(columns):
    model = Model(spellings=False)
    model.learn(*columns("imdb-train"))
    for name, least, most in (("languages/th", 0.9, 1), ("languages/hi", 0.9, 1), ("cr", 0, 0.01)):
        assert least <= 1 - model.predict(columns(name)[0]).has_evidence.mean() <= most, name


def test_a_full_stop_leans_to_neither_side():
    assert not Model().predict(["the box. The lid...", "箱。箱…"]).scores.any()
