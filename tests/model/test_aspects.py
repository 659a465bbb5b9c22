import random

import pytest

from sentally_model import Aspects, Model, Recipe, StreamSummary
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


@pytest.mark.parametrize(
    ("text", "battery", "screen"),
    [
        ("Der Akku hält tagelang, aber der Bildschirm ist zu dunkel", "Akku", "Bildschirm"),
        ("La batterie tient des jours, mais l'écran est trop sombre", "batterie", "écran"),
        ("La batería dura días, pero la pantalla es muy oscura", "batería", "pantalla"),
        ("A bateria dura dias, mas a tela é muito escura", "bateria", "tela"),
        ("De batterij gaat dagen mee, maar het scherm is te donker", "batterij", "scherm"),
        ("Батарея держит несколько дней, но экран тусклый", "батарея", "экран"),
        ("电池能用好几天，但是屏幕太暗", "电池", "屏幕"),
        ("バッテリーは何日も持ちますが、画面が暗いです", "バッテリー", "画面"),
    ],
)
def test_a_contrast_parts_two_aspects_in_every_language(model, text, battery, screen):
    aspects = Aspects(words={"battery": [battery], "screen": [screen]})
    assert labels(model, text, aspects) == {"battery": "positive", "screen": "negative"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wonderful phone, but the battery…", {"battery": "negative"}),
        ("Wonderful phone despite the battery", {"battery": "negative"}),
        ("Battery and screen are awful but the colour is lovely", {"battery": "negative", "screen": "negative"}),
    ],
)
def test_an_aspect_without_an_opinion_takes_its_neighbours_or_the_opposite_of_a_contrast(model, text, expected):
    assert labels(model, text) == expected


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("batteries", "the battery is bad"),
        ("delivery", "it was delivered late"),
        ("fit", "the fitting is bad"),
        ("noise", "it is noisy"),
        ("shelf", "the shelves are bad"),
        ("shower", "the showers are bad"),
        ("Knopf", "die Knöpfe sind schlecht"),
        ("Bildschirm", "die Qualität des Bildschirms ist schlecht"),
        ("écran", "les ecrans sont mauvais"),
        ("canal", "les canaux sont mauvais"),
        ("altavoz", "los altavoces son malos"),
        ("botón", "los botones son malos"),
        ("servicio al cliente", "los servicios al cliente son malos"),
        ("botão", "os botões são ruins"),
        ("embalagem", "as embalagens são ruins"),
        ("doos", "de dozen zijn slecht"),
        ("knop", "de knoppen zijn slecht"),
        ("батарея", "с батареей всё плохо"),
        ("звонок", "звонка не слышно, это плохо"),
        ("еда", "еду не принесли"),
        ("高い", "値段が高かったです"),
        ("电池", "電池太差了"),
    ],
)
def test_inflected_forms_match(model, word, text):
    assert list(labels(model, text, Aspects(words={"it": [word]}))) == ["it"]


@pytest.mark.parametrize(
    ("word", "other"),
    [("hat", "hated"), ("note", "not"), ("car", "cares"), ("shower", "show"), ("party", "part"), ("wine", "win")],
)
def test_another_word_with_the_same_stem_does_not_match(model, word, other):
    aspects = Aspects(words={"it": [word]})
    assert [list(labels(model, f"it is the {each}", aspects)) for each in (word, other)] == [["it"], []]


def test_adaptation_teaches_aspects_new_words_but_not_its_class_mix():
    rng, model = random.Random(0), Model()
    nouns = [f"thing{number}" for number in range(50)]
    praise, blame = (
        [
            " ".join(rng.sample([rng.choice(known), "and", "the", "was", new, *rng.sample(nouns, 3)], 8))
            for _ in range(count)
        ]
        for known, new, count in ((["great", "lovely"], "zingy", 850), (["awful", "flimsy"], "gloopy", 150))
    )
    model.adapt(praise + blame)
    text = "The battery is zingy. The screen is gloopy."
    assert labels(model, text) == {"battery": "positive", "screen": "negative"} != labels(Model(), text)

    def under(share):
        model.summary = StreamSummary(model.summary.weights, {"all": share})
        return model.predict(["The screen is a bit heavy"], PHONE)[0]

    assert (under(0.15).label, under(0.95).label) == ("negative", "positive")
    assert under(0.15).aspects == under(0.95).aspects


def test_spans_are_offsets_in_characters(model):
    text = "Très chic 👍\nBattery and screen are great , but the screen cracked after 1.5 days"
    assert quotes(model, text) == {
        "battery": ["Battery and screen are great"],
        "screen": ["screen are great", "the screen cracked after 1.5 days"],
    }


def test_mixed_takes_clear_praise_and_a_clear_complaint(model):
    texts = ["Lovely colour, but the strap broke", "Great screen, great battery", "Awful", "It is blue"]
    assert [each.mixed for each in model.predict(texts, PHONE)] == [True, False, False, False]
    assert model.predict(["Battery is fine. The screen is awful, useless, horrible junk"], PHONE)[0].mixed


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


@pytest.mark.parametrize(
    ("text", "battery", "screen"),
    [
        ("电池很耐用 屏幕太差", "电池很耐用", "屏幕太差"),
        ("电池很耐用\u3000屏幕太差", "电池很耐用\u3000", "屏幕太差"),
        ("电池 很 耐用，屏幕 太 差", "电池 很 耐用", "屏幕 太 差"),
        ("Love the battery 😍😍 hate the screen", "Love the battery 😍😍", "hate the screen"),
        ("battery👍screen👎", "battery👍", "screen👎"),
    ],
)
def test_an_emoji_or_a_space_in_chinese_stands_for_a_comma(model, text, battery, screen):
    assert labels(model, text) == {"battery": "positive", "screen": "negative"}
    assert quotes(model, text) == {"battery": [battery], "screen": [screen]}


def test_a_price_that_is_high_is_a_complaint(model):
    texts = ["The price is high.", "Prices are a bit high", "Der Preis ist hoch.", "El precio es alto."]
    texts += ["Le prix est élevé.", "O preço é alto.", "De prijs is hoog."]
    assert [labels(model, text, Aspects(["shop"])) for text in texts] == [{"price": "negative"}] * len(texts)
