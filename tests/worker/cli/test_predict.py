import json
import os
import random
import sys

import pexpect
import pytest

from sentally.labellog.served import ServedModel
from sentally.offline.files import batches
from sentally.service.scorer.scoring import ChunkScorer
from sentally.settings import Settings
from sentally_model import Model
from support.batches import batch, chunks_of
from support.commands import made_up_reviews, sentally, write_rows
from support.schemas import schema


def predictions(*arguments, stdin=None):
    result = sentally("predict", *arguments, stdin=stdin)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_without_a_model_the_lexicon_answers_with_the_workers_keys():
    good, unknown = predictions("Excellent, I love it", "zxqv blorf")
    assert list(good) == ["label", "confidence", "probabilities", "uncertain", "language"]
    assert (good["label"], good["uncertain"], unknown["uncertain"]) == ("positive", False, True)
    assert (
        good["confidence"] == good["probabilities"]["positive"] == pytest.approx(1 - good["probabilities"]["negative"])
    )


def test_adapting_learns_new_words_from_the_whole_input_even_from_a_sorted_pipe():
    rng = random.Random(0)
    verdicts = ["Excellent {} zorbling {} with {} the {}"] * 1700 + ["Awful {} glunking {} with {} the {}"] * 300
    reviews = [verdict.format(*(f"w{rng.randrange(500)}" for _ in range(4))) for verdict in verdicts]
    lines = "\n".join(["zorbling", "glunking", *reviews])
    assert [each["label"] for each in predictions("-i", "-", stdin=lines)[:2]] == [None, None]
    praise, blame, *rest = predictions("-i", "-", "--adapt", stdin=lines)
    assert praise["probabilities"]["positive"] > 0.9 > 0.85 > blame["probabilities"]["positive"]
    assert [each["label"] for each in rest] == ["positive"] * 1700 + ["negative"] * 300


def test_the_threshold_comes_from_the_settings(monkeypatch):
    monkeypatch.setenv("SENTALLY_SCORING__UNCERTAIN_BELOW", "1")
    assert predictions("Excellent, I love it")[0]["uncertain"]


def test_explain_names_the_phrases_for_and_against(tmp_path):
    sentally("train", write_rows(tmp_path / "a.jsonl", made_up_reviews()), "-m", tmp_path / "m")
    (result,) = predictions("-m", tmp_path / "m", "--explain", "zesty, nifty, purring, zonked")
    assert result["label"] == "positive"
    assert {each["phrase"] for each in result["explanation"]["for"]} == {"zesty", "nifty", "purring"}
    assert [(each["phrase"], each["weight"] < 0) for each in result["explanation"]["against"]] == [("zonked", True)]


def test_every_row_gets_one_line_in_order_even_a_bad_one(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 200)
    lines = ['{"id": 7, "text": "great"}', '{"id": "b"}', "{oops", '{"id": 18446744073709551617, "text": "awful"}']
    (tmp_path / "a.jsonl").write_text("\n".join(lines * 5))
    found = [(each.get("id"), each["label"], each.get("error")) for each in predictions("-i", tmp_path / "a.jsonl")]
    assert found == [
        row
        for before in range(0, 20, 4)
        for row in [
            (7, "positive", None),
            ("b", None, f"line {before + 2}: no text"),
            (None, None, f"line {before + 3}: not valid JSON"),
            (18446744073709551617, "negative", None),
        ]
    ]
    assert "20 rows read, 5 not scored: no text" in sentally("predict", "-i", tmp_path / "a.jsonl").stderr


def test_plain_lines_on_standard_input_keep_their_places():
    first, blank, last = predictions("--input", "-", stdin="great, really\n\nawful\n")
    assert (first["label"], blank["uncertain"], last["label"]) == ("positive", True, "negative")


@pytest.mark.parametrize("arguments", [[], ["good", "--input", "-"]])
def test_it_takes_texts_or_a_file(arguments):
    assert sentally("predict", *arguments).exit_code == 2


def test_a_terminal_shows_the_text_but_is_not_steered_by_it():
    arguments = ["-m", "sentally", "predict", "--explain", "great \x1b[2J[bold]film"]
    shown = pexpect.spawn(sys.executable, arguments, env=os.environ | {"TERM": "xterm"}, timeout=120).read().decode()
    assert shown.startswith("positive")
    assert "great \\x1b[2J[bold]film" in shown
    assert "for: great (+" in shown
    assert "\x1b" not in shown


def test_a_file_name_that_is_not_utf_8_comes_back_as_the_id(tmp_path):
    (tmp_path / "pos").mkdir()
    (tmp_path / "pos" / os.fsdecode(b"caf\xe9.txt")).write_text("great")
    assert [each["id"] for each in predictions("-i", tmp_path)] == ["pos/caf\udce9.txt"]


def test_a_line_is_the_workers_prediction_without_its_version(tmp_path):
    reviews = [{"id": 'a "b"', "text": "Great screen, awful battery"}, {"id": 2**64, "title": "Hm", "text": "zxqv"}]
    scoring = ChunkScorer(Settings.model_validate({"scoring": {"explain": True}}), ServedModel(Model()))
    [records] = chunks_of(batch(0, [(None, json.dumps(review).encode()) for review in reviews]))
    sent = scoring.score(records).outputs[0].values.tolist()
    printed = sentally("predict", "--explain", "-i", write_rows(tmp_path / "a.jsonl", reviews)).stdout_bytes
    assert printed.splitlines() == [value.replace(b',"model_version":0', b"") for value in sent]
    assert set(json.loads(sent[0])) == set(schema("prediction").schema["properties"]) - {"aspects", "mixed"}
