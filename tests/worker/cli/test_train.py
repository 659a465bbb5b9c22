import gzip
import json

import pytest

from sentally.offline.files import spool
from sentally.offline.files.rows import BadFile
from sentally_model import Model
from support.commands import made_up_reviews, output, sentally, write_rows


@pytest.fixture
def three_labels(tmp_path):
    return write_rows(tmp_path / "three.jsonl", made_up_reviews(20, ["positive", "neutral", "negative"]))


def test_it_learns_the_labels_that_the_file_has_and_says_what_it_read(three_labels, tmp_path):
    result = sentally("train", three_labels, "--model", tmp_path / "m")
    model = Model.load(tmp_path / "m")
    assert model.label_counts == {"negative": 20, "neutral": 20, "positive": 20}
    assert model.predict(["zonked", "beige", "zesty"]).labels == ["negative", "neutral", "positive"]
    assert "60 rows read, 60 used, 0 skipped" in result.stderr


@pytest.mark.parametrize("source", ["flag", "file", "environment"])
def test_labels_that_are_set_stay_fixed_even_if_they_equal_the_default(three_labels, tmp_path, monkeypatch, source):
    (tmp_path / "s.toml").write_text('[model]\nlabels = ["negative", "positive"]\n')
    if source == "environment":
        monkeypatch.setenv("SENTALLY_MODEL__LABELS", '["negative", "positive"]')
    options = {"flag": ["--labels", "negative,positive"], "file": ["--config", tmp_path / "s.toml"]}.get(source, [])
    result = sentally("train", three_labels, "--model", tmp_path / "m", *options)
    assert Model.load(tmp_path / "m").label_counts == {"negative": 20, "positive": 20}
    assert "skipped 20, first at line 21: unknown label 'neutral'" in result.stderr


def test_flags_override_the_settings_file_which_leaves_the_labels_open(three_labels, tmp_path):
    (tmp_path / "s.toml").write_text('[model]\npreset = "binary"\nalpha = 3\n')
    sentally("train", three_labels, "-m", tmp_path / "m", "-c", tmp_path / "s.toml", "--alpha", "0")
    recipe = Model.load(tmp_path / "m").recipe
    assert (recipe.preset, recipe.alpha, len(recipe.labels)) == ("binary", 0, 3)


def test_file_options_apply_to_standard_input(tmp_path):
    table = "Note;Urteil\nzesty café;2\nzonked;1\n".encode("latin-1")
    columns = "--text-column", "note", "--label-column", "urteil"
    options = "--encoding", "latin-1", "--label-map", "1=neg,2=pos", *columns
    sentally("train", "-", "-m", tmp_path / "m", *options, stdin=table)
    assert Model.load(tmp_path / "m").word("café").counts == {"negative": 0, "positive": 1}


def test_keep_order_learns_as_a_worker_is_taught(tmp_path):
    rows = made_up_reviews()
    sentally("train", write_rows(tmp_path / "a.jsonl", rows), "-m", tmp_path / "m", "--keep-order")
    taught = Model()
    taught.teach([row["text"] for row in rows], [row["label"] for row in rows])
    assert Model.load(tmp_path / "m").fingerprint() == taught.fingerprint()


def test_no_input_or_earlier_model_is_lost(three_labels, tmp_path):
    before = three_labels.read_bytes()
    assert sentally("train", three_labels, "-m", three_labels).exit_code == 2
    assert sentally("train", three_labels, "-m", tmp_path / "no" / "m").exit_code == 2
    assert sentally("train", "-m", three_labels, write_rows(tmp_path / "b.jsonl", made_up_reviews())).exit_code == 2
    (tmp_path / "m").write_bytes(before)
    with pytest.raises(BadFile):
        sentally("train", tmp_path / "gone.csv", "-m", tmp_path / "m")
    assert three_labels.read_bytes() == (tmp_path / "m").read_bytes() == before


@pytest.mark.parametrize(("rows", "warned"), [("a,pos\n", True), ("a,pos\nb,neg\n", False)])
def test_it_says_that_one_label_alone_teaches_nothing(tmp_path, rows, warned):
    assert ("One label alone" in sentally("train", "-", "-m", tmp_path / "m", stdin=rows).stderr) == warned


def test_a_file_sorted_by_label_trains_as_well_as_a_shuffled_one(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 300_000)
    monkeypatch.setattr(spool, "CHUNK_BYTES", 100_000)
    rows = list(map(json.loads, gzip.decompress(corpus("sst2-train.jsonl.gz").read_bytes()).splitlines()))
    accuracies = []
    for ordered in (rows, sorted(rows, key=lambda row: row["label"])):
        sentally("train", write_rows(tmp_path / "a.jsonl", ordered), "-m", tmp_path / "m")
        accuracies.append(output("evaluate", corpus("sst2-test.jsonl.gz"), "-m", tmp_path / "m")["accuracy"])
    assert min(accuracies) > 0.81
    assert accuracies[1] == pytest.approx(accuracies[0], abs=0.015)


def test_a_file_of_one_unknown_label_asks_for_the_others(tmp_path):
    with pytest.raises(BadFile, match=r"only the label 'joy'.*--labels"):
        sentally("train", "-", "-m", tmp_path / "m", stdin="text,label\na,joy\nb,joy\n")
