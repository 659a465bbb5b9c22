import pytest

from sentally_model import Aspects, Model, Recipe
from sentally_model.aspects.definitions import BUILT_IN
from sentally_model.errors import BadRecipe
from sentally_model.text.languages import UNDETERMINED, language_files

PHONE = Aspects(words={"battery": ["battery", "charge", "Akku", "电池"], "screen": ["screen", "touch panel", "屏幕"]})


@pytest.fixture(scope="module")
def model():
    return Model(spellings=False)


def labels(model, text, aspects=PHONE):
    return {name: each.label for name, each in model.predict([text], aspects)[0].aspects.items()}


def quotes(model, text):
    found = model.predict(["an éarlier screen", text], PHONE)[1].aspects
    return {name: [text[start:end] for start, end in each.spans] for name, each in found.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Battery lasts for days, but the screen is dim", {"battery": "positive", "screen": "negative"}),
        ("great battery life and terrible touch panel", {"battery": "positive", "screen": "negative"}),
        ("Screen and batteries are excellent", {"battery": "positive", "screen": "positive"}),
        ("Lovely phone. Then I tried charging. It was awful.", {"battery": "negative"}),
        ("Schönes Handy, aber die Akkus sind schwach", {"battery": "negative"}),
        ("电池很耐用，但是屏幕太差", {"battery": "positive", "screen": "negative"}),
        ("Lovely colour", {}),
        ("", {}),
    ],
)
def test_each_mentioned_aspect_gets_the_label_of_its_own_clauses(model, text, expected):
    assert labels(model, text) == expected


def test_spans_are_offsets_in_characters(model):
    text = "Très chic 👍\nBattery and screen are great , but the screen cracked after 1.5 days"
    assert quotes(model, text) == {
        "battery": ["Battery and screen are great"],
        "screen": ["screen are great", "the screen cracked after 1.5 days"],
    }


def test_mixed_takes_clear_praise_and_a_clear_complaint(model):
    texts = ["Lovely colour, but the strap broke", "Great screen, great battery", "Awful", "It is blue"]
    assert [each.mixed for each in model.predict(texts, PHONE)] == [True, False, False, False]


@pytest.mark.parametrize("recipe", [Recipe(), Recipe(("negative", "neutral", "positive")), Recipe(preset="binary")])
def test_aspects_change_no_prediction_and_depend_on_no_batch(recipe, reviews, monkeypatch):
    model, (texts, truths), aspects = Model(recipe), reviews(200, recipe.labels), Aspects(words={"lid": ["lid", "box"]})
    model.learn(texts, truths)
    together = model.predict(texts, aspects)
    assert together.probabilities.tolist() == model.predict(texts).probabilities.tolist()
    assert [bool(each.aspects) for each in together] == [bool({"lid", "box"} & set(text.split())) for text in texts]
    monkeypatch.setattr("sentally_model.text.texts.BLOCK_BYTES", 300)
    assert list(model.predict(texts, aspects)) == list(together)


def test_feedback_on_whole_reviews_improves_aspects():
    model, text = Model(), "The battery is zingy, but the screen is gloopy"
    model.teach(["so zingy", "so gloopy"] * 5, ["positive", "negative"] * 5)
    assert labels(model, text) == {"battery": "positive", "screen": "negative"} != labels(Model(), text)


def test_a_built_in_set_works_in_every_language_and_takes_more_words(model):
    for language in set(language_files()) - {UNDETERMINED}:
        for name in BUILT_IN:
            assert min(map(len, Aspects([name]).forms(language).values())) >= 8, (language, name)
    dining = Aspects(["dining"], {"food": ["zorblat"]})
    expected = {"food": "positive", "service": "negative"}
    assert labels(model, "Le repas était délicieux mais le serveur impoli", dining) == expected
    assert labels(model, "Wonderful zorblats, rude waiters", dining) == expected


@pytest.mark.parametrize(
    "settings",
    [{"builtin": ["garage"]}, {"words": {"lid": "lid"}}, {"words": {"lid": []}}, {"words": {"lid": [" "]}}],
    ids=str,
)
def test_bad_aspects_are_refused(settings):
    with pytest.raises(BadRecipe, match="aspect"):
        Aspects(**settings)
