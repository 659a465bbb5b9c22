import pytest

from sentally.offline.files.rows import BadFile
from sentally.settings import load_settings
from sentally_model.evaluation import tuning
from support.commands import made_up_reviews, sentally, write_rows

ORDER_MATTERS = [{"text": "ding dong", "label": "positive"}, {"text": "dong ding", "label": "negative"}] * 50


@pytest.fixture(autouse=True)
def few_choices(monkeypatch):
    monkeypatch.setattr(tuning, "CHOICES", {"ngrams": (1, 2)})


@pytest.mark.parametrize("with_dev_file", [False, True])
def test_it_finds_what_helps_and_its_output_is_a_settings_file(tmp_path, with_dev_file):
    path = write_rows(tmp_path / "a.jsonl", ORDER_MATTERS)
    result = sentally("tune", path, "--preset", "binary", *["--dev", path] * with_dev_file)
    (tmp_path / "s.toml").write_text(result.stdout)
    recipe = load_settings(tmp_path / "s.toml").model
    assert (recipe.preset, recipe.ngrams) == ("binary", 2)
    assert ("50.00% before tuning, and after it 100.00%" in result.stderr) != with_dev_file
    assert f"{100 if with_dev_file else 90} examples:" in result.stderr


def test_too_few_examples_are_refused(tmp_path):
    with pytest.raises(BadFile, match="too few to tune on"):
        sentally("tune", write_rows(tmp_path / "a.jsonl", made_up_reviews(5)))
