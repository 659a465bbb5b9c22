import pytest

from sentally_model import Model, Recipe
from sentally_model.errors import BadRecipe


def positivity(text, **settings):
    return Model(Recipe(**settings)).predict([text])[0].probabilities["positive"]


@pytest.mark.parametrize("text", ["No complaints.", "Not cheap, but great.", "great👍👍", "easy to use", "not 👍"])
def test_lexicon_alone_finds_praise(text):
    assert positivity(text) > 0.6


@pytest.mark.parametrize(
    "text", ["DON'T LOVE it", "1 star 👎", "none in my size :(", "it stopped working", "not easy to use"]
)
def test_lexicon_alone_finds_blame(text):
    assert positivity(text) < 0.4


@pytest.mark.parametrize(
    ("praise", "blame"),
    [
        ("I like it", "I don't really like it"),
        ("Could not be happier", "Couldn't be worse"),
        ("It could not have been better", "It could have been better"),
        ("Couldn't be better", "It may not be better than the old one"),
    ],
)
def test_idioms_outweigh_their_words(praise, blame):
    assert positivity(praise) > 0.55 > 0.45 > positivity(blame)


def test_what_follows_but_weighs_more():
    assert positivity("awful but amazing") > 0.5 > positivity("amazing but awful")


def test_words_and_known_words_are_counted(reviews):
    model = Model()
    model.learn(*reviews(300))
    predictions = model.predict(["zxqv blorf", "...", "", "zxqv kettle"])
    assert (predictions.words.tolist(), predictions.known.tolist()) == ([2, 0, 0, 2], [0, 0, 0, 1])
    assert predictions.probabilities.sum(axis=1) == pytest.approx(1)


def test_negation_reaches_as_far_as_the_setting_says():
    far = "not for my own old car great"
    assert positivity("not superb", negation="off") > 0.5 > positivity("not superb")
    assert positivity(far) > 0.5 > positivity(far, negation_window=6)
    assert positivity(far, negation="punctuation") < 0.5 < positivity("not mine, great", negation="punctuation")


def test_polarity_ties_the_lexicon_to_labels_of_any_name():
    texts = ["superb", "awful"]
    assert Model(Recipe(("keep", "return"), polarity={"keep": 1})).predict(texts).labels == ["keep", "return"]
    assert Model(labels=["positive", "neutral", "NEG"]).predict(texts).labels == ["positive", "NEG"]
    assert Model(labels=["billing", "delivery"]).predict(texts).confidence.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("preset", ["default", "binary"])
def test_own_lexicon_replaces_the_built_in_one(tmp_path, preset):
    path = tmp_path / "lexicon.tsv"
    path.write_text("\ufeff# ours\r\nZingy\t3\t0.5\r\n\r\ngloopy,-2\r\n很好 3\r\n", encoding="utf-8")
    settings = {"preset": preset, "lexicon": str(path), "ngrams": 2}
    assert min(positivity("zingy", **settings), positivity("质量很好", **settings)) > 0.7
    assert positivity("gloopy", **settings) < 0.3
    assert positivity("great", **settings) == positivity("很", **settings) == 0.5


@pytest.mark.parametrize("line", ["zingy", "zingy\tlots", "zingy\t9", "zingy\tnan"])
def test_bad_line_of_a_lexicon_is_named(tmp_path, line):
    path = tmp_path / "lexicon.tsv"
    path.write_text(f"good\t2\n{line}\n")
    with pytest.raises(BadRecipe, match="line 2"):
        Model(Recipe(lexicon=str(path)))


def test_stop_words_are_left_out_before_pairs_are_formed():
    model = Model(Recipe(preset="binary", ngrams=2, stop_words="builtin"))
    model.learn(["the lid of the kettle"], ["negative"])
    assert model.word("lid kettle").counts["negative"] == 1
    assert model.predict(["the of"])[0].words == 0
    assert {word.word for word in model.words()["negative"]} <= {"lid", "kettle"}
