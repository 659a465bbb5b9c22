import numpy as np
import pytest

from sentally_model import Model
from sentally_model.errors import BadExamples


def sample(count, slope, bias):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, count)
    is_positive = rng.random(count) < 1 / (1 + np.exp(-slope * scores - bias))
    return np.column_stack([np.zeros(count), scores]), np.where(is_positive, "positive", "negative").tolist()


def test_many_labels_decide_the_curve():
    model = Model()
    model.calibrate(*sample(20_000, slope=2.0, bias=1.0))
    slope, (negative, positive) = model.constants.curve
    assert (slope, positive - negative) == pytest.approx((2.0, 1.0), abs=0.1)


def test_few_labels_move_the_curve_little():
    model = Model()
    shipped = model.constants.curve.slope
    model.calibrate(*sample(5, slope=-3.0, bias=3.0))
    assert 0.4 * shipped < model.constants.curve.slope < shipped


def test_fit_outlives_teaching_until_it_is_withdrawn(reviews):
    model = Model()
    unfitted = model.constants.fitted
    model.calibrate(*sample(500, slope=0.3, bias=0.0))
    fitted = model.constants.fitted
    model.teach(*reviews(100))
    model.refresh()
    assert model.constants.fitted == fitted != unfitted
    model.calibrate([], [])
    assert model.constants.fitted == unfitted


def test_scores_that_are_not_finite_are_refused():
    with pytest.raises(BadExamples):
        Model().calibrate([[0.0, float("nan")]], ["positive"])
