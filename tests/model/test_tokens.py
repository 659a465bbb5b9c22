import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentally_model import Model, Texts
from sentally_model.text.texts import MAX_TEXT_BYTES
from sentally_model.text.tokens import tokenize


def tokens(text):
    return tokenize(Texts.of([text])).hashes[1:-1].tolist()


@pytest.mark.parametrize(
    ("plain", "variants"),
    [
        ("dont like", ["don't like", "don’t like", "do n't like", "DON'T LIKE", "do n 't like", "don&#39;t like"]),
        ("cant wont", ["can't won't", "ca n't wo n't", "can´t won`t"]),
        ("it s", ["it's", "it 's", "'it’s'"]),
        ("café", ["cafe\u0301", "CAFÉ", "ｃａｆé", "caf&eacute;", "caf&#xE9;", "ca\u00adfé"]),
        ("очень", ["ОЧЕНЬ"]),
        ("strasse iyi", ["Straße İYİ"]),
        ("việt", ["vie\u0302\u0323t", "viê\u0323t"]),
        ("질 좋아요", [unicodedata.normalize("NFD", "질 좋아요")]),
        ("质 量 很 好 .", ["质量很好。"]),
        ("great 👍 👍", ["great👍👍", "great👍🏽👍🏿", "great 👍\ufe0f👍"]),
        ("size 🙁", ["size :(", "size:-(", "size :((("]),
        ("love it ❤", ["love it <3", "love it ❤️"]),
        ("good fun & cheap", ["good<br /><br />fun &amp; cheap", '<p class="a b">good</p>fun & cheap']),
        ("a b c d e", ["a\x85b\u2028c\u00a0d\u200be", "a\ud83db\0c\td\ufffde"]),
        ("< really bad >", ["<really bad>"]),
        ("lasted < 3 days", ["lasted <3 days"]),
        ("http : / / x", ["http://x"]),
    ],
)
def test_variants_of_a_text_have_the_same_tokens(plain, variants):
    assert [tokens(variant) for variant in variants] == [tokens(plain)] * len(variants)


@pytest.mark.parametrize(
    ("text", "count"), [("बहुत अच्छा", 2), ("质量很好", 4), ("1 star 👎", 3), ("...", 3), (" <br> ", 0)]
)
def test_number_of_tokens(text, count):
    assert len(tokens(text)) == count


def test_different_words_have_different_hashes():
    words = ["cafe", "café", "face", "ab", "ba", "aa", "aaaa", "कि", "की", "か", "が", "1", "5", "👍", "👎"]
    assert len({tuple(tokens(word)) for word in words}) == len(words)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text(st.characters(categories=["Lu", "Ll", "Mn", "Zs"], max_codepoint=0x52F, exclude_characters="\u0345")))
def test_normal_form_and_case_do_not_matter(text):
    assert tokens(unicodedata.normalize("NFC", text)) == tokens(unicodedata.normalize("NFD", text).lower())


def test_a_text_is_read_the_same_whatever_bytes_lie_around_it():
    data = "don't <b>é &amp; :-) 👍 n't".encode()
    ranges = [(start, end) for start in range(len(data)) for end in range(start, len(data) + 1)]
    within = tokenize(Texts(data, *zip(*ranges, strict=True)))
    apart = [tokenize(Texts(data[start:end], [0], [end - start])).hashes[:-1] for start, end in ranges]
    assert within.hashes[:-1].tolist() == np.concatenate(apart).tolist()


@pytest.mark.parametrize(
    "text", ["👍" * 50_000, "a" * 500_000, "not " * 100_000, "<a" * 100_000, "&" * 200_000], ids=len
)
def test_a_huge_text_is_cut_and_scored(text):
    whole, head = Model().predict([text, text.encode()[:MAX_TEXT_BYTES].decode()])
    assert (whole.cut, head.cut) == (True, False)
    assert whole.probabilities == head.probabilities


@pytest.mark.parametrize(("starts", "ends"), [([0], [4]), ([-1], [2]), ([2], [1]), ([0, 1], [1])])
def test_ranges_outside_the_buffer_are_refused(starts, ends):
    with pytest.raises(ValueError, match="text"):
        Texts(b"abc", starts, ends)
