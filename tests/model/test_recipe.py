import subprocess
import sys

import pytest

from sentally_model import Recipe, fold_label
from sentally_model.errors import BadRecipe


@pytest.mark.parametrize(
    "settings",
    [
        {"labels": ("one",)},
        {"labels": "positive"},
        {"labels": ("pos", "Positive")},
        {"labels": ("a", " ")},
        {"polarity": {"neutral": 0}},
        {"polarity": {"positive": 2}},
        {"preset": "gaussian"},
        {"alpha": -1},
        {"alpha": float("nan")},
        {"ngrams": 4},
        {"negation": "on"},
        {"negation_window": 0},
        {"min_count": 0},
    ],
    ids=str,
)
def test_bad_setting_is_refused_by_name(settings):
    with pytest.raises(BadRecipe, match=next(iter(settings)).rstrip("s")):
        Recipe(**settings)


def test_fingerprint_follows_what_decides_scores_and_nothing_else():
    changes = [
        {"alpha": 2},
        {"ngrams": 2},
        {"preset": "binary"},
        {"lexicon": "off"},
        {"labels": ("positive", "negative")},
    ]
    assert len({Recipe(**change).fingerprint() for change in [{}, *changes]}) == len(changes) + 1
    assert Recipe(alpha=1, ngrams=3, polarity={"positive": 1}).fingerprint() == Recipe().fingerprint()


def test_fingerprint_follows_a_lexicons_contents_not_its_path(tmp_path):
    for name, contents in {"a": "good\t2\n", "b": "good\t2\r\n", "c": "good\t3\n"}.items():
        (tmp_path / name).write_bytes(contents.encode())
    a, b, c = (Recipe(lexicon=str(tmp_path / name)).fingerprint() for name in "abc")
    assert a == b != c
    with pytest.raises(BadRecipe, match="No such file"):
        Recipe(lexicon=str(tmp_path / "missing")).fingerprint()


def test_labels_fold_to_the_models_own_spelling():
    assert [fold_label(raw, ["POS", "Neg"]) for raw in ("positive", " neg", "neutral", "")] == [
        "POS",
        "Neg",
        None,
        None,
    ]


def test_settings_can_be_read_without_numpy():
    code = "import sys, sentally_model as m; m.Recipe().fingerprint(); sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
