import numpy as np
import pytest
from sklearn import metrics

from sentally_model.evaluation.measures import MISTAKES_KEPT, Measures

LABELS = ["a", "b", "c"]


@pytest.mark.parametrize("seed", range(3))
def test_measures_gathered_in_batches_equal_scikit_learns(seed):
    draw = np.random.default_rng(seed)
    probabilities, truth = draw.dirichlet([1, 1, 0.5], 500), draw.choice(LABELS, 500, p=[0.5, 0.3, 0.2])
    predicted, measures = np.array(LABELS)[probabilities.argmax(axis=1)], Measures(LABELS)
    for rows in np.array_split(np.arange(500), 7):
        measures.add(list(map(str, rows)), truth[rows].tolist(), probabilities[rows])

    assert measures.accuracy == metrics.accuracy_score(truth, predicted)
    assert (measures.confusion == metrics.confusion_matrix(truth, predicted)).all()
    assert measures.macro_f1 == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert measures.log_loss == pytest.approx(metrics.log_loss(truth, probabilities))
    ours = [list(vars(each).values()) for each in measures.per_label.values()]
    assert np.allclose(ours, np.transpose(metrics.precision_recall_fscore_support(truth, predicted)))
    assert (measures.majority_label, measures.majority_baseline) == ("a", np.mean(truth == "a"))
    worst = np.sort(probabilities.max(axis=1)[predicted != truth])[::-1][:MISTAKES_KEPT]
    assert [each.confidence for each in measures.mistakes] == worst.tolist()


def test_calibration_error_worked_by_hand():
    measures = Measures(["a", "b"])
    measures.add(["t"] * 4, ["a", "b", "b", "b"], np.array([[1, 0], [0.92, 0.08], [0.35, 0.65], [0.31, 0.69]]))
    assert [(each.low, each.examples, each.accuracy) for each in measures.calibration] == [(0.6, 2, 1), (0.9, 2, 0.5)]
    assert measures.ece == pytest.approx(((1 - 0.67) + (0.96 - 0.5)) / 2)


def test_a_label_that_never_occurs_gives_zeros_and_leaves_the_mean_alone():
    measures = Measures(LABELS)
    measures.add(["t"], ["a"], np.array([[1.0, 0, 0]]))
    assert (measures.per_label["c"].f1, measures.macro_f1, measures.log_loss) == (0, 1, 0)
