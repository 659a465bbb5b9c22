"""The manual's worked example is what the model computes."""

import math
import re
from pathlib import Path

import pytest

from sentally_model import Model

PAGE = (Path(__file__).parents[2] / "docs/model.md").read_text().partition("### A worked example")[2].split("###")[0]


def test_the_table_and_the_result_follow_from_the_text():
    predicted = Model().predict([re.search(r'reads "(.*?)"', PAGE)[1]])
    rows = [list(map(float, row.split("|")[2:-1])) for row in re.findall(r"^\| `.*", PAGE, re.MULTILINE)]
    ratios = [ratio * emphasis for _, ratio, _, emphasis in rows]
    terms = sum(term * emphasis for _, _, term, emphasis in rows)
    by_hand = (sum(ratios) / math.hypot(*ratios, 5) + terms / math.sqrt(39)) * (75 / 39) ** (3 / 8)
    score, probability = map(float, re.findall(r"= (-?0\.\d\d)\.?$", PAGE, re.MULTILINE))
    assert predicted.scores[0, 1] == pytest.approx(by_hand, abs=0.005) == score
    assert predicted.probabilities[0, 1] == pytest.approx(probability, abs=0.005)
