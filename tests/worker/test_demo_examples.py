import pytest

from sentally.demo.examples import SAMPLE, split
from sentally.offline.files.labelled import read_labelled
from sentally.offline.files.rows import BadFile, FileOptions


def split_file(path):
    with read_labelled([path], FileOptions()) as files:
        return split(files)


def test_the_samples_are_all_different_and_all_used():
    examples = split_file(SAMPLE)
    assert len(examples.to_teach) + len(examples.held_out) == len(SAMPLE.read_bytes().splitlines())


def test_a_repeated_review_is_never_both_taught_and_held_out(tmp_path):
    rows = [f"{word} number {n},{'positive' if n % 2 else 'negative'}" for n in range(20) for word in ("item", "ITEM ")]
    (tmp_path / "twice.csv").write_text("\n".join(["text,label", *rows]))
    examples = split_file(tmp_path / "twice.csv")
    assert sorted(int(text.split()[-1]) for text, _ in examples.to_teach + examples.held_out) == list(range(20))


def test_too_few_reviews_are_refused(tmp_path):
    (tmp_path / "few.csv").write_text("text,label\nfine,positive\nawful,negative\n")
    with pytest.raises(BadFile, match="at least 10"):
        split_file(tmp_path / "few.csv")
