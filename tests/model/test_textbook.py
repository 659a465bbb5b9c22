import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from sentally_model import Model, Recipe


@pytest.mark.parametrize("preset", ["multinomial", "binary", "bernoulli"])
@pytest.mark.parametrize(("alpha", "ngrams", "min_count"), [(1, 1, 1), (0.3, 2, 1), (2, 2, 4)])
@pytest.mark.parametrize("labels", [("negative", "positive"), ("negative", "neutral", "positive")])
def test_preset_equals_scikit_learn(reviews, preset, alpha, ngrams, min_count, labels):
    (texts, truths), new = reviews(60, labels), [*reviews(40, labels, seed=1)[0], "unseen words"]
    vectorizer = CountVectorizer(token_pattern=r"\S+", ngram_range=(1, ngrams), binary=preset != "multinomial")
    counts = vectorizer.fit_transform(texts)
    kept = np.flatnonzero(counts.sum(axis=0) >= min_count)
    theirs = (BernoulliNB if preset == "bernoulli" else MultinomialNB)(alpha=alpha).fit(counts[:, kept], truths)

    ours = Model(Recipe(labels, preset, alpha=alpha, ngrams=ngrams, min_count=min_count))
    ours.learn(texts, truths)

    expected = theirs.predict_proba(vectorizer.transform(new)[:, kept])
    assert ours.predict(new).probabilities == pytest.approx(expected, abs=1e-9)


def presence(alpha):
    model = Model(Recipe(preset="presence", alpha=alpha))
    texts = ["fun fun plot", "fun cast", "slow plot", "slow slow", "slow fun"]
    model.learn(texts, ["positive", "positive", "positive", "negative", "negative"])
    return model


def test_presence_on_an_example_worked_by_hand():
    # "fun" is in 2 of 3 positive reviews and 1 of 2 negative ones, "slow" in 1 of 3 and 2 of 2. "new" is unknown.
    positive, negative = 3 / 5 * 2 / 3 * 1 / 3, 2 / 5 * 1 / 2 * 2 / 2
    assert positive / (positive + negative) == pytest.approx(0.4)
    assert presence(0).predict(["fun slow fun new"])[0].probabilities["positive"] == pytest.approx(0.4)

    positive, negative = 3 / 5 * 3 / 5 * 2 / 5, 2 / 5 * 2 / 4 * 3 / 4
    smoothed = presence(1).predict(["fun slow fun new"])[0].probabilities["positive"]
    assert smoothed == pytest.approx(positive / (positive + negative))


def test_without_smoothing_one_word_rules_a_label_out():
    assert presence(0).predict(["slow cast"])[0].probabilities["positive"] == pytest.approx(1)
    assert presence(1).predict(["slow cast"])[0].probabilities["positive"] < 0.6
