import numpy as np
import pytest

from sentally_model import Model, Recipe, Texts
from sentally_model.explain.complaints import PhraseFinder, complaint_thresholds

NEGATIVE, POSITIVE = -1, 1


def complaints(text, side=NEGATIVE, model=None):
    """Returns the key of each phrase that the text complains in, by its wording."""
    finder, texts = PhraseFinder(model or Model()), Texts.of([text])
    thresholds = complaint_thresholds(np.array([side]), np.array([False]))
    (found,) = finder.find(texts, thresholds)
    return {finder.places(key, texts, thresholds)[0].wording: key for key in found.keys[found.is_in_complaint].tolist()}


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("The lid was CRACKED after 2 of them!", {"lid", "cracked", "lid cracked"}),
        ("Der Deckel ist sehr undicht", {"deckel", "undicht", "deckel undicht"}),
        ("房间的空调漏水了", {"房间", "空调", "漏水", "房间空调", "空调漏水", "房间空调漏水"}),
    ],
)
def test_phrases_are_whole_words_and_no_stop_words(text, phrases):
    assert set(complaints(text)) == phrases


@pytest.mark.parametrize(
    ("one", "other"),
    [("the lid is cracked", "a cracked lid"), ("poor quality", "the quality is poor"), ("does not fit", "doesn't fit")],
)
def test_two_wordings_of_a_complaint_have_a_phrase_in_common(one, other):
    first, second = complaints(one), complaints(other)
    assert first[max(first, key=len)] == second[max(second, key=len)]


def test_a_negated_word_of_praise_keeps_its_negator():
    assert set(complaints("It is never comfortable")) == {"never comfortable"}


def test_praise_is_no_complaint_and_a_happy_review_may_have_one():
    assert "excellent" not in complaints("Excellent colour, but the zip is broken")
    assert set(complaints("Excellent, I love it. We went on Monday. The zip is awful", POSITIVE)) == {
        "zip",
        "awful",
        "zip awful",
    }


def test_a_model_without_word_lists_finds_the_same_phrases():
    text = "The lid was cracked"
    assert complaints(text, model=Model(Recipe(preset="multinomial"))) == complaints(text)


@pytest.mark.parametrize("text", ["", "!!!", "the", "not", "123"])
def test_a_text_without_content_has_no_phrase(text):
    assert complaints(text) == {}
