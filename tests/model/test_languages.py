"""The built-in languages, and ways of writing that the tokenizer and the lexicons have to see through."""

import pytest

from sentally_model import Model
from sentally_model.text.languages import language_files, read_language
from sentally_model.text.negation import ROLES_BY_KEY
from sentally_model.text.vocabulary import MAX_LANGUAGES

PRAISE_AND_BLAME = {
    "de": ("Sehr gut, die Lieferung war schnell", "Die Farbe gefällt mir nicht"),
    "fr": ("Rien à redire, je suis ravie", "Je n'aime pas du tout la couleur"),
    "es": ("Llegó rápido y funciona muy bien", "No me gustó la tela"),
    "pt": ("Chegou no prazo e ficou ótimo", "Nao gostei do tecido"),
    "nl": ("Snel geleverd en het werkt prima", "De oplader werkt niet"),
    "ru": ("Претензий нет, всё отлично", "Чехол мне не понравился"),
    "zh": ("质量不错，很满意", "屏幕不太清晰"),
    "ja": ("とても使いやすくて満足です", "音質はあまり良くない"),
    "en": ("Arrived early and fits well", "The zip does not close"),
}


@pytest.fixture(scope="module")
def model():
    return Model(spellings=False)


@pytest.mark.parametrize("language", PRAISE_AND_BLAME)
def test_language_is_identified_and_scored_without_labels(model, language):
    predictions = model.predict(PRAISE_AND_BLAME[language])
    assert (predictions.labels, predictions.languages) == (["positive", "negative"], [language] * 2)


def test_a_word_means_what_it_does_in_the_texts_own_language(model):
    texts = ["Die Tasche war in dem Karton", "O pacote está no carro", "Es ist fast Montag", "It is fast"]
    assert model.predict(texts).labels == [None, None, None, "positive"]


def test_one_word_that_several_languages_have_is_read_in_one_that_rates_it(model):
    predictions = model.predict(["最高", "Excelente", "Great"])
    assert (predictions.labels, predictions.languages) == (["positive"] * 3, [None, None, "en"])


def test_other_languages_get_neither_a_language_nor_a_label(model):
    predictions = model.predict(["Il pacco è arrivato ieri, tutto fine", "Bardzo dobry produkt", "สินค้าดีมาก", "12345"])
    assert predictions.languages == predictions.labels == [None] * 4


def test_other_languages_are_learned_from_labels():
    model = Model()
    model.learn(["สินค้าดีมาก", "แย่ที่สุด", "ottimo prodotto", "pessimo prodotto"], ["positive", "negative"] * 2)
    assert model.predict(["ดีมาก", "แย่", "davvero ottimo"]).labels == ["positive", "negative", "positive"]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("this lamp is gooooood", "this lamp is good"),
        ("noooot GREEEAAAT", "not great"),
        ("das ist priiiiima", "das ist prima"),
        ("оооочень плохо", "очень плохо"),
        ("the bluuuuzon is fine", "the bluzon is fine"),
        ("new lamp #NotImpressed", "new lamp not impressed"),
        ("new lamp #terribleservice", "new lamp terrible service"),
        ("new lamp #wasteoftime #never_again", "new lamp waste of time never again"),
        ("No problems\nLovely lamp", "No problems. Lovely lamp"),
        ("No problems\r\n\r\nLovely lamp\n", "No problems. Lovely lamp"),
        ("<p>No problems</p>Lovely<br/>lamp", "No problems. Lovely. lamp"),
    ],
)
def test_a_way_of_writing_has_the_features_of_the_plain_text(model, written, plain):
    (block,) = model.classifier.featurizer.blocks([written, plain])
    assert block.features.of(slice(0, 1)).slots.tolist() == block.features.of(slice(1, 2)).slots.tolist()


@pytest.mark.parametrize(
    ("one", "other"), [("AAA cells", "a cells"), ("1000 hours", "10 hours"), ("#1 pick", "1 pick")]
)
def test_what_only_looks_stretched_or_tagged_stays_as_it_is(model, one, other):
    (block,) = model.classifier.featurizer.blocks([one, other])
    assert block.features.of(slice(0, 1)).slots.tolist() != block.features.of(slice(1, 2)).slots.tolist()


@pytest.mark.parametrize(
    ("praise", "blame"),
    [
        ("I can't admire this shop enough", "I can't admire this shop"),
        ("We couldn't be more pleased", "We couldn't be more frustrated"),
        ("The staff couldn't have been friendlier", "The staff couldn't have been ruder"),
        ("It never fails to impress", "It never fails to annoy"),
        ("Not once in ten years of daily use has it failed", "Not once in ten long years was it any good"),
        ("The owner kindly gave us a lift", "Kindly send a refund. Many thanks and best regards"),
    ],
)
def test_negation_and_courtesy_are_read_as_they_are_meant(model, praise, blame):
    assert model.predict([praise, blame]).labels == ["positive", "negative"]


def test_every_line_of_every_language_file_can_be_read():
    assert len(language_files()) < MAX_LANGUAGES
    for code in language_files():
        for key, entries in read_language(code).lines:
            assert (
                key in (*ROLES_BY_KEY, "function", "common", "conjunction", "courtesy")
                or key[0] == "@"
                or abs(float(key)) <= 4
            )
            assert not any(set("{|}") & set(form) for form in read_language(code).forms(entries)), (code, key)


@pytest.mark.parametrize("language", sorted(PRAISE_AND_BLAME))
def test_public_sentences_are_identified_and_scored(columns, language):
    texts, labels = columns(f"languages/{language}")
    model = Model(spellings=False)
    model.adapt(texts)
    predictions = model.predict(texts)
    assert predictions.languages.count(language) > 0.95 * len(texts)
    assert sum(map(str.__eq__, labels, map(str, predictions.labels))) > 0.86 * len(texts)
