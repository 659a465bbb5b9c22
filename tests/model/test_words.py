import pytest

from sentally_model import Model, Recipe
from sentally_model.errors import UnknownWord


def test_most_informative_words_are_readable_and_no_stop_words():
    model = Model()
    model.learn(["ZINGY<br />kettle", "Чайник kettle"] * 9 + ["didn't boil, kettle"] * 18, ["pos"] * 18 + ["neg"] * 18)
    words = {label: {word.word for word in found} for label, found in model.words().items()}
    assert words == {"positive": {"zingy", "чайник"}, "negative": {"NOT_boil"}}
    assert model.word("NOT_boil") in model.words()["negative"]


@pytest.mark.parametrize("preset", ["default", "multinomial", "binary"])
def test_stop_words_do_not_lead_though_only_one_label_has_them(preset):
    model = Model(Recipe(preset=preset))
    complaints = ["It was not this one, after 2 of them", "The zip was flimsy", "这是我的了，脏"]
    model.learn(complaints * 9 + ["sturdy kettle"] * 90, ["negative"] * 27 + ["positive"] * 90)
    assert {word.word for word in model.words(20)["negative"]} == {"zip", "flimsy", "脏"}


@pytest.mark.parametrize(
    ("preset", "probability", "given_positive", "positive_given"),
    [("default", 2 / 4, 1 / 1, 1 / 2), ("multinomial", 3 / 7, 2 / 3, 2 / 3)],
)
def test_probabilities_of_a_word(preset, probability, given_positive, positive_given):
    model = Model(Recipe(preset=preset), spellings=False)
    model.learn(["fun fun plot", "fun cast", "slow", "plot"], ["positive", "negative", "negative", "negative"])
    word = model.word("FUN")
    found = word.probability, word.given_label["positive"], word.label_given["positive"]
    assert found == pytest.approx((probability, given_positive, positive_given))
    assert model.word("unseen").probability == 0


def test_what_the_model_cannot_tell_is_refused():
    with pytest.raises(UnknownWord, match="3 words"):
        Model().word("one two three")
    with pytest.raises(UnknownWord, match="empty"):
        Model().word(" ")
    with pytest.raises(UnknownWord, match="spellings"):
        Model(spellings=False).words()


def test_explanation_quotes_the_phrases_for_and_against():
    text = "Lovely<br />colour, but it STOPPED  WORKING and isn’t very sturdy"
    (explanation,) = Model().explain([text], top=2)
    assert explanation.label == "negative"
    assert [phrase.text for phrase in explanation.supporting] == ["STOPPED WORKING", "isn’t very sturdy"]
    assert [phrase.text for phrase in explanation.opposing] == ["Lovely"]


@pytest.mark.parametrize("preset", ["default", "binary"])
def test_weights_of_separate_words_add_up_to_the_log_odds(preset):
    model = Model(Recipe(preset=preset, lexicon="builtin"))
    texts = ["superb, sturdy, slow", "", "awful"]
    for explanation, prediction in zip(model.explain(texts), model.predict(texts), strict=True):
        log_odds = sum(phrase.weight for phrase in explanation.supporting + explanation.opposing)
        assert 1 / (1 + 2.718282**-log_odds) == pytest.approx(prediction.confidence, abs=0.001)
