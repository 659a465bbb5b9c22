import csv
import json

import pytest

from sentally.offline.files.rows import BadFile
from support.commands import made_up_reviews, output, sentally, write_rows

TEXT = "Battery lasts for days, but the screen is dim"
PHONE = ["--aspects", "battery=battery,charge", "--aspects", "screen=screen"]


def labels(prediction):
    return {name: each["label"] for name, each in prediction["aspects"].items()}


def test_predict_takes_aspects_from_flags_and_from_the_settings(tmp_path):
    found = output("predict", TEXT + ". Fast delivery.", *PHONE, "--aspects", "shop")
    assert labels(found).items() >= {"battery": "positive", "screen": "negative", "delivery": "positive"}.items()
    assert found["mixed"] is True
    assert found["aspects"]["screen"]["spans"] == [[28, 45]]
    (tmp_path / "s.toml").write_text('[aspects.words]\nlid = ["screen"]\n')
    assert labels(output("predict", TEXT, "-c", tmp_path / "s.toml")) == {"lid": "negative"}
    assert "aspects" not in output("predict", TEXT)


@pytest.mark.parametrize("flag", ["battery", "battery=", "=battery", "shop,garage", ""])
def test_a_flag_that_names_no_aspect_is_refused_with_an_example(flag):
    result = sentally("predict", TEXT, "--aspects", flag)
    assert result.exit_code == 2
    assert "battery=battery,charge" in result.stderr


def test_the_terminal_quotes_each_aspect():
    from sentally.offline.files.rows import Block
    from sentally.offline.report.predictions import ScoredRows
    from sentally_model import Aspects, Model

    block, aspects = Block([1], [None], [TEXT]), Aspects(words={"screen\x1b": ["screen"]})
    lines = ScoredRows.of(block, "line", Model(), 0.6, False, aspects).as_text().split("\n")
    assert lines[1].startswith("  screen\\x1b: negative (")
    assert lines[1].endswith("“the screen is dim”")
    assert lines[2].startswith("  mixed")


def test_a_table_has_a_column_for_every_aspect_in_order(tmp_path):
    path = write_rows(tmp_path / "a.jsonl", [{"text": "The screen is awful"}, {"other": 1}, {"text": "Lovely"}])
    sentally("predict", "-i", path, "-o", tmp_path / "out.csv", *PHONE)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [name for name in rows[0] if "aspects" in name] == ["sentally_aspects_battery", "sentally_aspects_screen"]
    assert [(row["sentally_aspects_screen"], row["sentally_mixed"]) for row in rows] == [
        ("negative", "false"),
        ("", ""),
        ("", "false"),
    ]


def rows_of(*truths):
    return [{"text": TEXT, "aspects": truth} for truth in truths]


@pytest.mark.parametrize(
    ("truths", "precision", "recall"),
    [
        ([{"battery": "positive", "screen": "negative"}], 1, 1),
        ([{"Battery": "POS", "screen": "positive"}], 1 / 2, 1 / 2),
        ([{"battery": "positive"}, {"screen": "negative"}], 2 / 4, 1),  # absent is not mentioned
        ([{"battery": "positive"}, {"screen": "negative", "battery": None}], 2 / 3, 1),  # absent is not judged
        ([{"battery": "positive", "colour": "negative"}], 1, 1),  # the file says nothing of screens
        ([{"battery": "neutral", "screen": "negative"}, None], 1, 1),
    ],
)
def test_evaluate_scores_pairs_in_a_file_without_review_labels(tmp_path, truths, precision, recall):
    report = output("evaluate", write_rows(tmp_path / "a.jsonl", rows_of(*truths)), "--untrained", *PHONE)
    assert (report["aspects"]["precision"], report["aspects"]["recall"]) == pytest.approx((precision, recall))
    assert report["aspects"]["f1"] == pytest.approx(2 * precision * recall / (precision + recall))
    assert "accuracy" not in report


def test_what_is_not_judged_is_reported_in_text_and_on_the_page(tmp_path):
    rows = rows_of({"battery": "neutral", "screen": "negative", "<b>colour": "negative"}, ["battery"])
    path = write_rows(tmp_path / "a.jsonl", rows)
    shown = sentally("evaluate", path, "--untrained", *PHONE, "--report", tmp_path / "r.html").stdout
    assert ["screen", "100.0%", "100.0%", "100.0%", "1"] in [line.split() for line in shown.split("\n")]
    for part in ("Aspect F1", "lacks their label: 1 (neutral)", "no JSON object: 1"):
        assert part in shown
        assert part in (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;colour" in (tmp_path / "r.html").read_text()


def test_a_pipe_and_a_table_with_json_in_a_cell_are_read_too(tmp_path):
    (row,) = rows_of({"battery": "positive", "screen": "positive"})
    piped = sentally("evaluate", "-", "--untrained", "--json", *PHONE, stdin=json.dumps(row) + "\n")
    with (tmp_path / "a.csv").open("w") as file:
        csv.writer(file).writerows([["text", "aspects"], [TEXT, json.dumps(row["aspects"])]])
    assert output("evaluate", tmp_path / "a.csv", "--untrained", *PHONE)["aspects"]["f1"] == 0.5
    assert json.loads(piped.stdout)["aspects"]["f1"] == 0.5


def test_neutral_reviews_do_not_make_neutral_aspects_unless_the_file_has_some(tmp_path):
    rows = [{"text": "The screen is fine", "label": "neutral", "aspects": {"screen": "positive"}}] * 20
    rows += made_up_reviews(20)
    path = write_rows(tmp_path / "a.jsonl", rows)
    sentally("train", path, "-m", tmp_path / "m")
    assert labels(output("predict", rows[0]["text"], "-m", tmp_path / "m", *PHONE)) == {"screen": "neutral"}
    assert output("evaluate", path, "-m", tmp_path / "m", *PHONE)["aspects"]["recall"] == 1
    write_rows(path, [*rows, rows[0] | {"aspects": {"screen": "neutral"}}])
    assert output("evaluate", path, "-m", tmp_path / "m", *PHONE)["aspects"]["recall"] == pytest.approx(1 / 21)


@pytest.mark.parametrize(
    ("protocol", "tested"), [(["--folds", 4], 400), (["--split", "75/25"], 100), (["--stream"], 400)]
)
def test_protocols_that_learn_score_the_aspects_of_the_rows_that_they_test(tmp_path, protocol, tested):
    rows = [
        row | {"text": f"{row['text']} number{at}", "aspects": {"item": row["label"]}}
        for at, row in enumerate(made_up_reviews(200))
    ]
    path = write_rows(tmp_path / "a.jsonl", rows)
    report = output("evaluate", path, *protocol, "--aspects", "item=item")
    assert report["aspects"]["reviews"] == report["examples"] == tested
    assert (
        report["aspects"]["f1"]
        > 0.9
        > output("evaluate", path, "--untrained", "--aspects", "item=item")["aspects"]["f1"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--untrained"], r"have aspects \(battery\).*--aspects"),
        (["--untrained", "--aspects", "dining"], "none of the aspects food.*have battery"),
        (["--folds", 2, *PHONE], "no review labels"),
    ],
)
def test_what_cannot_be_scored_is_refused(tmp_path, options, message):
    with pytest.raises(BadFile, match=message):
        sentally("evaluate", write_rows(tmp_path / "a.jsonl", rows_of({"battery": "positive"})), *options)


def test_aspects_in_the_settings_do_not_stand_in_the_way_of_a_file_without_any(tmp_path):
    (tmp_path / "s.toml").write_text('[aspects]\nbuiltin = ["shop"]\n')
    path = write_rows(tmp_path / "a.jsonl", made_up_reviews(5))
    assert "aspects" not in output("evaluate", path, "--untrained", "-c", tmp_path / "s.toml")


def test_the_built_in_dining_set_reaches_its_documented_f1(corpus):
    assert (
        output("evaluate", corpus("dining-dev.jsonl.gz"), "--untrained", "--aspects", "dining")["aspects"]["f1"] > 0.84
    )
