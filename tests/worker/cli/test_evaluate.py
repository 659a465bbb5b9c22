import pytest

from sentally.offline.files.rows import BadFile
from support.commands import made_up_reviews, output, sentally, write_rows


@pytest.fixture
def reviews(tmp_path):
    return write_rows(tmp_path / "reviews.jsonl", made_up_reviews(100))


def test_a_model_is_measured_against_the_files_labels(reviews, tmp_path):
    sentally("train", reviews, "-m", tmp_path / "m")
    (tmp_path / "test.csv").write_text("text,stars\nzonked,1\ngrotty,2\nzesty,1\nnifty,5\nbeige,3\n")
    report = output("evaluate", tmp_path / "test.csv", "-m", tmp_path / "m")
    assert (report["examples"], report["accuracy"], report["majority_baseline"]) == (4, 0.75, 0.75)
    assert report["confusion"]["negative"] == {"negative": 2, "positive": 1}
    assert report["labels"]["positive"] == {"precision": 0.5, "recall": 1, "f1": pytest.approx(2 / 3), "examples": 1}
    assert sum(report["files"][0]["skipped"].values()) == 1

    shown = [
        line.split() for line in sentally("evaluate", tmp_path / "test.csv", "-m", tmp_path / "m").stdout.split("\n")
    ]
    assert ["positive", "50.0%", "100.0%", "66.7%", "1"] in shown
    assert ["negative", "2", "1"] in shown


@pytest.mark.parametrize(
    ("options", "tested", "extra"),
    [(["--folds", 4], 200, "fold_accuracies"), (["--split", "70/20/10"], 20, "dev"), (["--stream"], 200, "windows")],
)
def test_each_protocol_learns_a_sorted_file(reviews, options, tested, extra):
    report = output("evaluate", reviews, *options)
    assert report["examples"] == tested
    assert report["majority_baseline"] == 0.5
    assert report["accuracy"] > 0.9
    assert report[extra]


def test_untrained_is_the_lexicon_alone(tmp_path):
    rows = [{"text": "excellent", "label": 1}, {"text": "awful", "label": 0}, {"text": "terrible", "label": 1}]
    assert output("evaluate", write_rows(tmp_path / "a.jsonl", rows), "--untrained")["accuracy"] == 2 / 3


def test_the_seed_alone_decides_the_result_and_a_report_does_not_change_it(reviews, tmp_path):
    first = output("evaluate", reviews, "--split", "50/50")
    assert output("evaluate", reviews, "--split", "50/50", "--report", tmp_path / "r.html") == first
    assert output("evaluate", reviews, "--split", "50/50", "--seed", 1)["log_loss"] != first["log_loss"]
    assert "Learning curve" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "choose one of"),
        (["--folds", 5, "--model", "m"], "choose one of"),
        (["--split", "80/30"], "add up to 100"),
        (["--folds", 5, "--keep-order"], "only applies to --stream"),
        (["--stream", "--fair-sample"], "only applies to --folds"),
        (["--model", "m", "--alpha", 2], "has its own settings"),
        (["--folds", 5, "--label-map", "1"], "1=negative"),
    ],
)
def test_options_that_would_be_ignored_or_make_no_sense_are_refused(reviews, options, message):
    result = sentally("evaluate", reviews, *options)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("options", [["--folds", 5], ["--split", "90/10"]])
def test_too_few_examples_are_refused(tmp_path, options):
    with pytest.raises(BadFile, match="2 examples"):
        sentally("evaluate", write_rows(tmp_path / "a.jsonl", made_up_reviews(1)), *options)


def test_a_fair_sample_of_mostly_praise_makes_models_that_expect_praise(tmp_path):
    rows = [{"text": f"item {at % 7}", "stars": 5 if at % 20 else 1} for at in range(2000)]
    path = write_rows(tmp_path / "a.jsonl", rows)
    assert "95% of the examples are positive" in sentally("train", path, "-m", tmp_path / "fair").stderr
    assert "95% of" not in sentally("train", path, "-m", tmp_path / "even", "--no-fair-sample").stderr
    assert output("evaluate", path, "-m", tmp_path / "even")["log_loss"] > 0.5
    for options in (["-m", tmp_path / "fair"], ["--folds", 2], ["--split", "50/50", "--fair-sample"]):
        report = output("evaluate", path, *options)
        assert report["accuracy"] == pytest.approx(0.95)
        assert report["log_loss"] < 0.3
