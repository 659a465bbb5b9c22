"""What holds for every preset, with two labels and with more."""

import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sentally_model import Constants, Model, Recipe, Texts
from sentally_model.errors import BadConstants, BadExamples, NotLearned

RECIPES = {
    "default": Recipe(),
    "three labels": Recipe(("negative", "neutral", "positive"), min_count=2, stop_words="builtin"),
    "multinomial": Recipe(preset="multinomial", ngrams=2),
    "binary": Recipe(preset="binary", alpha=0, lexicon="builtin"),
    "bernoulli": Recipe(("negative", "neutral", "positive"), "bernoulli", min_count=3),
    "presence": Recipe(preset="presence", negation="punctuation"),
}


@pytest.fixture(params=RECIPES)
def recipe(request):
    return RECIPES[request.param]


@pytest.fixture
def examples(recipe, reviews):
    return reviews(300, recipe.labels)


@pytest.fixture
def model(recipe, examples):
    model = Model(recipe)
    model.learn(*examples)
    return model


def answers(model, texts):
    return model.predict(texts).probabilities.tolist()


def test_it_learns(model, reviews):
    texts, labels = reviews(300, model.recipe.labels, seed=1)
    assert np.mean(np.array(model.predict(texts).labels) == labels) > 0.8


def test_reading_changes_nothing_and_a_batch_equals_one_by_one(model, examples):
    texts, before = [*examples[0][:30], "", "half an emoji \ud83d"], (model.fingerprint(), model.constants)
    model.explain(texts)
    assert answers(model, texts) == [answers(model, [text])[0] for text in texts] == answers(model, Texts.of(texts))
    assert (model.fingerprint(), model.constants) == before


def test_nothing_depends_on_how_a_batch_is_cut(recipe, examples, monkeypatch):
    texts, labels = [*examples[0], *[""] * 1200, "ᚠᚢ the ᚦ"], [*examples[1], *recipe.labels[:1] * 1201]

    def outcome():
        model = Model(recipe)
        model.learn(texts, labels)
        return model.fingerprint(), answers(model, texts), model.explain(texts), model.words()

    whole = outcome()
    monkeypatch.setattr("sentally_model.text.texts.BLOCK_BYTES", 700)
    monkeypatch.setattr("sentally_model.text.features._BUFFER_BYTES", 100)
    assert outcome() == whole


def test_saved_and_copied_models_predict_and_unlearn_alike(model, examples, tmp_path):
    model.save(tmp_path / "model")
    expected, empty = answers(model, examples[0]), Model(model.recipe).fingerprint()
    for twin in Model.load(tmp_path / "model"), model.copy():
        assert (twin.recipe, twin.words(), answers(twin, examples[0])) == (model.recipe, model.words(), expected)
        twin.unlearn(*examples)
        assert twin.fingerprint() == empty
    assert answers(model, examples[0]) == expected


def test_unlearn_restores_counts_and_predictions(model, examples):
    before = model.fingerprint(), model.label_counts, answers(model, examples[0])
    again = examples[0][:40] * 2, examples[1][:40] + examples[1][40:80]
    model.learn(*again)
    assert model.fingerprint() != before[0]
    model.unlearn(*again)
    assert (model.fingerprint(), model.label_counts, answers(model, examples[0])) == before


def test_what_was_not_learned_cannot_be_taken_back(model, examples):
    before = model.fingerprint(), answers(model, examples[0])
    texts, labels = [examples[0][0], "never seen"], examples[1][:2]
    with pytest.raises(NotLearned):
        model.unlearn(texts, labels)
    with pytest.raises(NotLearned):
        model.remove(texts, labels, [False, False])
    assert (model.fingerprint(), answers(model, examples[0])) == before


def test_replica_agrees_whatever_the_order_of_its_changes(recipe, examples, reviews):
    teacher, replica = Model(recipe), Model(recipe, spellings=False)
    rows = list(zip(*examples, teacher.teach(*examples).missed, strict=True))
    random.Random(0).shuffle(rows)
    detour = *reviews(50, recipe.labels, seed=2), [True] * 50
    replica.constants = Constants.from_json(json.loads(json.dumps(teacher.constants.to_json())))
    replica.add(*detour)
    replica.add(*zip(*rows, strict=True))
    replica.remove(*detour)
    assert (replica.fingerprint(), replica.constants) == (teacher.fingerprint(), teacher.constants)
    assert answers(replica, examples[0]) == answers(teacher, examples[0])


def test_teaching_in_a_batch_equals_predicting_and_teaching_one_by_one(recipe, examples):
    texts, labels = examples[0][:80], examples[1][:80]
    together, apart = Model(recipe), Model(recipe)
    lessons = together.teach(texts, labels)
    for text, label, probabilities in zip(texts, labels, lessons.probabilities, strict=True):
        assert answers(apart, [text])[0] == pytest.approx(probabilities)
        apart.teach([text], [label])
    assert (apart.fingerprint(), apart.constants) == (together.fingerprint(), together.constants)


def test_learning_one_text_takes_the_same_steps_as_the_general_path(recipe, examples):
    quick, general = Model(recipe), Model(recipe)
    for text, label in zip([*examples[0][:60], "ᚠᚢ ᚦ", "long " * 5000], examples[1], strict=False):
        quick.learn([text], [label])
        general.learn(Texts.of([text]), [label])
    assert pickle.dumps(quick) == pickle.dumps(general)


def test_empty_batches_are_fine(recipe):
    model = Model(recipe)
    model.learn([], [])
    model.add([], [], [])
    assert (len(model.teach([], [])), model.predict([]).labels, model.explain([])) == (0, [], [])
    assert answers(model, ["zxqv"])[0] == pytest.approx([1 / len(recipe.labels)] * len(recipe.labels))


@pytest.mark.parametrize("labels", [("negative", "positive"), ("negative", "neutral", "positive")])
def test_table_of_weights_stays_equal_to_the_formulas(labels, reviews):
    model, (texts, truths) = Model(labels=labels), reviews(400, labels)
    model.teach(texts[:200], truths[:200])
    changes = [lambda: model.add(texts[200:], truths[200:], [True] * 200), model.refresh]
    changes.append(lambda: model.remove(texts[300:], truths[300:], [True] * 100))
    for change in changes:
        model.predict(texts * 200)
        assert model.classifier.preset._table is not None
        change()
        assert answers(model, [*texts, "superb"]) == answers(model.copy(), [*texts, "superb"])


def test_threads_get_the_answers_of_one(reviews):
    model, (texts, labels) = Model(), reviews(400)
    model.learn(texts, labels)
    expected = answers(model.copy(), texts) * 20
    with ThreadPoolExecutor(4) as threads:
        assert all(got == expected for got in threads.map(answers, [model] * 16, [texts * 20] * 16))


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        (["good", "bad"], ["positive", "postive"], "postive"),
        (["good", "bad"], ["positive", 0], "not one of"),
        (["good", "bad"], ["positive"], "one label"),
        (["good"] * 2000 + [None], ["positive"] * 2001, "string"),
        ("ok", ["positive", "positive"], "list of texts"),
    ],
)
def test_bad_examples_are_refused_before_any_is_learned(texts, labels, cause):
    model = Model()
    with pytest.raises(BadExamples, match=cause):
        model.teach(texts, labels)
    assert model.label_counts == {"negative": 0, "positive": 0}


def test_constants_of_another_kind_of_model_are_refused():
    with pytest.raises(BadConstants):
        Model().constants = Model(RECIPES["three labels"]).constants
    with pytest.raises(BadConstants):
        Constants.from_json(Model().constants.to_json() | {"fitted": [float("inf"), 0, 0]})
