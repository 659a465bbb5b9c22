import pytest

from support.commands import WORDS, made_up_reviews, output, sentally, write_rows


def test_the_most_informative_words_are_readable(tmp_path):
    sentally("train", write_rows(tmp_path / "a.jsonl", made_up_reviews()), "-m", tmp_path / "m")
    found = output("words", "-m", tmp_path / "m", "--top", 3)
    assert {label: {each["word"] for each in words} for label, words in found.items()} == {
        label: set(WORDS[label]) for label in ("negative", "positive")
    }
    assert "zonked" in sentally("words", "-m", tmp_path / "m").stdout


def test_a_words_probabilities_are_those_worked_by_hand(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\ngood,pos\ngood fun,pos\nfine,pos\ngood grief,neg\nbad,neg\n")
    sentally("train", tmp_path / "a.csv", "-m", tmp_path / "m")
    (good,) = output("words", "-m", tmp_path / "m", "Good")
    assert good["p_word"] == pytest.approx(3 / 5)
    assert good["p_word_given_label"] == pytest.approx({"negative": 1 / 2, "positive": 2 / 3})
    assert good["p_label_given_word"] == pytest.approx({"negative": 1 / 3, "positive": 2 / 3})

    shown = sentally("words", "-m", tmp_path / "m", "good", "zxqv").stdout
    assert ["negative", "1", "0.5", "0.3333"] in [line.split() for line in shown.splitlines()]
    assert "zxqv: in no example" in shown
