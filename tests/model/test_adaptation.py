"""Learning from unlabelled reviews. `benchmarks/` has the figures."""

import json
import random
from contextlib import nullcontext

import numpy as np
import pytest

from sentally_model import Model, Recipe, StreamSummary
from sentally_model.adaptation.adapter import StreamAdapter
from sentally_model.errors import BadConstants, BadExamples
from sentally_model.scoring.summary import StreamWeights
from support.streams import shop_stream, thinned


def accuracy(model, texts, labels):
    return np.mean(np.array(model.predict(texts).labels) == labels)


def follower(model):
    return StreamAdapter(lambda: nullcontext(model.classifier), follows_changes=True)


def summarize(model, adapter):
    model.summary = StreamSummary(adapter.fit_weights())
    model.summary = StreamSummary(model.summary.weights, *adapter.estimate_mix())


def test_it_learns_the_mix_of_each_language_and_new_words_and_leaves_the_labels_alone():
    model = Model()
    empty = model.fingerprint()
    model.adapt(shop_stream(2000, 0.1)[0] + shop_stream(2000, 0.4, "de")[0])
    assert model.summary.mix == pytest.approx({"all": 0.75, "en": 0.9, "de": 0.6}, abs=0.04)
    zingy, plain, gloopy = model.predict(["this was zingy", "this was", "this was gloopy"]).probabilities[:, 1]
    assert zingy - 0.05 > plain > gloopy + 0.1
    assert model.predict(["zxqv"])[0].probabilities["positive"] == pytest.approx(model.summary.mix["all"])
    assert (model.fingerprint(), model.label_counts) == (empty, {"negative": 0, "positive": 0})


def test_each_summary_owes_nothing_to_the_one_before_so_it_cannot_drift():
    (texts, _), fresh, worn = shop_stream(1000, 0.15), Model(), Model()
    for seed in range(5):
        worn.adapt(shop_stream(300, 0.9, seed=seed)[0])
    fresh.adapt(texts)
    worn.adapt(texts)
    assert worn.predict(texts).probabilities.tolist() == fresh.predict(texts).probabilities.tolist()
    worn.summary = StreamSummary()
    assert worn.predict(texts).probabilities.tolist() == Model().predict(texts).probabilities.tolist()


def test_a_summary_travels_in_json_and_in_the_model_file(tmp_path):
    model, replica, (texts, _) = Model(), Model(), shop_stream(1000, 0.15)
    model.adapt(texts)
    weights = StreamWeights.from_json(json.loads(json.dumps(model.summary.weights.to_json())))
    replica.predict(texts * 100)  # so that it has a table of weights to update
    replica.summary = StreamSummary(weights, model.summary.mix)
    model.save(tmp_path / "model")
    for twin in replica, Model.load(tmp_path / "model"), model.copy():
        assert twin.predict(texts).probabilities.tolist() == model.predict(texts).probabilities.tolist()


@pytest.mark.parametrize("damage", [{"slots": "AAAA"}, {"ratios": ""}, {"gain": float("nan")}, {"offsets": 7}])
def test_damaged_weights_are_refused(damage):
    with pytest.raises(BadConstants):
        StreamWeights.from_json(StreamWeights().to_json() | damage)


def test_what_only_two_reviews_say_leaves_no_trace():
    model = Model()
    model.adapt([*shop_stream(500, 0.3)[0], "awful hunter2", "broken and awful, hunter2"])
    assert model.predict(["hunter2"])[0].known == 0


def test_ratings_teach_what_the_lexicon_has_backwards():
    texts = [
        f"item{number} x{number} {word} y{number} item{number * 7} z{number}"
        for number, word in enumerate(["sick", "tame"] * 300)
    ]
    model = Model()
    model.adapt(texts, ["positive", "negative"] * 299 + [None, None])
    assert Model().predict(["sick"]).labels == ["negative"]
    assert model.predict(["sick", "tame"]).labels == ["positive", "negative"]
    with pytest.raises(BadExamples, match="rating"):
        model.adapt(texts, ["positive"])


@pytest.mark.parametrize(
    ("recipe", "count"), [(Recipe(), 49), (Recipe(preset="binary"), 500), (Recipe(("a", "b", "c")), 500)]
)
def test_too_few_reviews_or_no_opposite_labels_change_nothing(recipe, count):
    model = Model(recipe)
    model.adapt(shop_stream(count, 0.15)[0])
    assert not model.summary.mix


def test_a_flood_of_near_copies_leaves_the_sample_as_it_was():
    model, rng = Model(), random.Random(0)
    adapter, complaint = follower(model), "the lamp was awful and the box came broken so I want my money back"
    words = complaint.split()
    adapter.add(shop_stream(3000, 0.15)[0])
    before = len(adapter.sample), adapter.estimate_mix().mix["all"]
    for number in range(0, 20_000, 1000):
        places = [rng.randrange(len(words)) for _ in range(1000)]
        adapter.add([" ".join([*words[:at], f"x{number + row}", *words[at + 1 :]]) for row, at in enumerate(places)])
    assert before[0] > 2700
    assert len(adapter.sample) - before[0] < 100
    assert adapter.estimate_mix().mix["all"] == pytest.approx(before[1], abs=0.03)


@pytest.mark.parametrize("replaced", [1, 2])
def test_on_public_reviews_a_flood_moves_accuracy_by_under_a_point(columns, replaced):
    texts, labels = thinned(*columns("dining-train"), 0.15)
    model, rng, others = Model(), random.Random(0), " ".join(texts[:300]).split()
    adapter, complaint = follower(model), "awful place, the soup arrived cold and the manager never answered my emails"
    adapter.add(texts)
    summarize(model, adapter)
    before, flood = (accuracy(model, texts, labels), model.summary.mix["all"]), []
    for _ in range(100_000):
        words = complaint.split()
        for at in rng.sample(range(len(words)), replaced):
            words[at] = rng.choice(others)
        flood.append(" ".join(words))
    adapter.add(flood)
    summarize(model, adapter)
    assert accuracy(model, texts, labels) > before[0] - 0.01
    assert model.summary.mix["all"] == pytest.approx(before[1], abs=0.05)


def test_short_praise_that_many_repeat_counts_in_the_mix_each_time():
    rng, (texts, _) = random.Random(0), shop_stream(2000, 0.3)
    praise = [
        f"{word}{rest}"
        for word in ("Great", "Perfect", "Lovely", "Good")
        for rest in ("", " toy", " value", " gift", "!")
    ]
    texts += rng.choices(praise, k=2000)
    adapter = follower(Model())
    adapter.add(rng.sample(texts, len(texts)))
    assert adapter.estimate_mix().mix["all"] == pytest.approx(0.85, abs=0.03)


@pytest.mark.parametrize("side", [0.0, 1.0])
def test_a_few_one_sided_labels_in_one_language_do_not_pass_for_its_mix(side):
    model, (texts, labels) = Model(), shop_stream(3000, 0.15, "de")
    model.teach(*shop_stream(1000, 0.5, seed=1))
    model.adapt(texts)
    adapter = follower(model)
    adapter.add(texts)
    before = accuracy(model, texts, labels)
    model.teach(*shop_stream(15, side, "de", seed=2))
    model.summary = StreamSummary(model.summary.weights, *adapter.estimate_mix())  # the weights may wait for minutes
    assert model.summary.mix["de"] == pytest.approx(0.85, abs=0.04)
    assert (model.summary.tilts["de"] < 0) == bool(side)
    assert accuracy(model, texts, labels) > before - 0.02


def test_guesses_from_emoji_do_not_give_labels_to_a_language_that_the_model_cannot_read():
    rng, model = random.Random(0), Model()
    thai = ["".join(rng.choices("กขคงจฉชซญดตถทธนบปผพฟมยรลวสหอ", k=40)) for _ in range(400)]
    model.adapt(shop_stream(2000, 0.15)[0] + [text + rng.choice("👍👎") for text in thai[:200]])
    assert model.predict(thai[200:]).labels == [None] * 200


@pytest.mark.parametrize(("language", "closing"), [("en", "Many thanks"), ("de", "Mit freundlichen Grüßen")])
def test_a_closing_does_not_become_praise_where_only_praise_has_it(language, closing):
    model, (texts, labels) = Model(), shop_stream(2000, 0.15, language)
    model.adapt(
        [f"{text} {closing}" if label == "positive" else text for text, label in zip(texts, labels, strict=True)]
    )
    plain, polite = model.predict([texts[0], f"{texts[0]} {closing}"]).probabilities[:, 1]
    assert plain == polite


def test_a_few_ratings_from_an_easier_source_do_not_hide_the_complaints_of_the_rest(columns):
    (texts, labels), (easy, ratings), model = thinned(*columns("languages/de"), 0.15), shop_stream(200, 0.15), Model()
    model.adapt(texts)
    before = accuracy(model, texts, labels)
    model.adapt(easy + texts, ratings + [None] * len(texts))
    assert accuracy(model, texts, labels) > before - 0.005


def test_the_sample_is_bounded_and_old_reviews_age_out(monkeypatch):
    monkeypatch.setattr("sentally_model.adaptation.sample.MAX_FEATURES", 20_000)
    model = Model()
    adapter = follower(model)
    adapter.add([f"{text} plinky" for text in shop_stream(500, 0.5)[0]])
    for text in shop_stream(1500, 0.5, seed=1)[0]:
        adapter.add([text])
    summarize(model, adapter)
    assert (len(adapter.sample) < 800, len(adapter.sample.chunks) < 5) == (True, True)
    assert model.predict(["plinky", "gloopy"]).known.tolist() == [0, 1]


def test_the_mix_follows_a_swing_without_new_weights():
    model = Model()
    adapter = follower(model)
    adapter.add(shop_stream(6000, 0.15)[0])
    summarize(model, adapter)
    adapter.add(shop_stream(700, 0.6, seed=1)[0])
    assert (model.summary.mix["all"], adapter.estimate_mix().mix["all"]) == pytest.approx((0.85, 0.4), abs=0.05)


def test_on_public_reviews_that_are_mostly_positive_it_finds_the_complaints(columns):
    texts, labels = thinned(*columns("imdb-test"), negative=0.15)
    model = Model(spellings=False)
    assert accuracy(model, texts, labels) < 0.88
    model.adapt(texts)
    assert accuracy(model, texts, labels) > 0.925
    assert model.predict(texts).labels.count("negative") / len(texts) == pytest.approx(0.15, abs=0.03)


@pytest.mark.parametrize("count", [0, 300, 25_000])
def test_on_public_reviews_it_never_costs_half_a_point(columns, count):
    model, tested = Model(spellings=False), columns("imdb-test")
    model.teach(*(column[:count] for column in columns("imdb-train")))
    model.refresh()
    before = accuracy(model, *tested)
    model.adapt(tested[0])
    assert accuracy(model, *tested) > before + (0.01 if count <= 300 else -0.005)
