import pytest

from sentally.demo.examples import SAMPLE, split_files, split_sample
from sentally.offline.files.labelled import read_labelled
from sentally.offline.files.rows import BadFile, FileOptions
from sentally_model import Model


def split_file(path):
    with read_labelled([path], FileOptions()) as files:
        return split_files(files)


def test_the_samples_are_all_different_mostly_positive_and_in_nine_languages():
    examples = split_sample()
    reviews = examples.stream + examples.held_out
    assert len(reviews) == len(SAMPLE.read_bytes().splitlines())
    assert round(sum(it.label == "positive" for it in reviews) / len(reviews), 2) == 0.85
    assert len(set(Model().predict([it.text for it in reviews]).languages) - {None}) == 9


def test_a_repeated_review_is_never_both_taught_and_held_out(tmp_path):
    rows = [f"{word} number {n},{'positive' if n % 2 else 'negative'}" for n in range(20) for word in ("item", "ITEM ")]
    (tmp_path / "twice.csv").write_text("\n".join(["text,label", *rows]))
    examples = split_file(tmp_path / "twice.csv")
    assert sorted(int(it.text.split()[-1]) for it in examples.stream + examples.held_out) == list(range(20))


def test_too_few_reviews_are_refused(tmp_path):
    (tmp_path / "few.csv").write_text("text,label\nfine,positive\nawful,negative\n")
    with pytest.raises(BadFile, match="at least 10"):
        split_file(tmp_path / "few.csv")
