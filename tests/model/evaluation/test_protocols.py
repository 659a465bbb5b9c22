import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentally_model import Model, Recipe
from sentally_model.evaluation import protocols, tuning
from sentally_model.evaluation.examples import folds, split
from sentally_model.evaluation.measures import Measures


def batched(texts, labels, size=37):
    return lambda: [(texts[at : at + size], labels[at : at + size]) for at in range(0, len(texts), size)]


def pairs(examples):
    return [pair for batch in examples() for pair in zip(*batch, strict=True)]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from("abc"), max_size=120), st.integers(2, 7), st.integers(1, 50))
def test_folds_test_each_example_once_never_teach_it_and_keep_the_mix(labels, k, size):
    examples = batched(list(map(str, range(len(labels)))), labels, size)
    parts = [(pairs(taught), pairs(tested)) for taught, tested in folds(examples, k)]
    assert sorted(pair for _, tested in parts for pair in tested) == sorted(pairs(examples))
    for taught, tested in parts:
        assert sorted(taught + tested) == sorted(pairs(examples))
        mix = Counter(label for _, label in tested)
        assert all(abs(mix[label] - count / k) < 1 for label, count in Counter(labels).items())


def test_a_split_keeps_the_shares_of_each_label():
    examples = batched(list(map(str, range(1000))), ["a"] * 900 + ["b"] * 100)
    parts = list(map(pairs, split(examples, [70, 20, 10])))
    assert [Counter(label for _, label in part) for part in parts] == [{"a": 9 * n, "b": n} for n in (70, 20, 10)]
    assert len({pair for part in parts for pair in part}) == 1000


@pytest.mark.parametrize(
    "run",
    [
        lambda examples: protocols.cross_validate(Recipe(), examples, 3).measures.accuracy,
        lambda examples: protocols.hold_out(Recipe(), examples, (50, 0, 50)).measures.accuracy,
        lambda examples: protocols.stream(Model(), examples, 600).measures.accuracy,
        lambda examples: protocols.learning_curve(Model(), examples, 600)[-1].accuracy,
    ],
    ids=["folds", "split", "stream", "curve"],
)
def test_no_protocol_gains_from_labels_that_can_only_be_memorised(run):
    draw = random.Random(0)
    texts = [" ".join("".join(draw.choices("bcdfgklmnp", k=8)) for _ in range(5)) for _ in range(600)]
    examples = batched(texts, draw.choices(["negative", "positive"], k=600))
    assert run(examples) < 0.62
    assert protocols.score(protocols.train(Recipe(), examples), examples).accuracy > 0.95


def test_curves_start_at_chance_and_climb():
    examples = batched(["zonked", "zesty"] * 100, ["negative", "positive"] * 100)
    curve = protocols.learning_curve(Model(), examples, 200)
    assert [point.learned for point in curve] == [0, 10, 20, 50, 100, 160]
    assert (curve[0].accuracy, curve[-1].accuracy) == (0.5, 1)
    windows = protocols.stream(Model(), examples, 200).windows
    assert [point.learned for point in windows] == [50, 100, 150, 200]
    assert windows[0].accuracy < windows[-1].accuracy == 1


def test_tuning_keeps_a_clear_gain_and_not_a_lucky_one():
    def measure(recipe):
        right = 800 + 50 * (recipe.alpha == 0.5) + 30 * (recipe.alpha == 2) + 2 * (recipe.min_count == 2)
        measures = Measures(recipe.labels)
        measures.add([""] * 1000, ["negative"] * right + ["positive"] * (1000 - right), np.tile([0.9, 0.1], (1000, 1)))
        return measures

    start = Recipe(preset="binary")
    trials = list(tuning.tune(start, measure))
    assert len(trials) == tuning.count_trials(start)
    assert [trial.recipe for trial in trials if trial.kept] == [start, Recipe(preset="binary", alpha=0.5)]
