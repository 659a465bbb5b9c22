"""The library with pandas, pickles and scikit-learn."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sentally_model import Model
from sentally_model.errors import BadExamples
from sentally_model.sklearn import SentimentClassifier


@pytest.fixture
def frame(reviews):
    texts, labels = reviews(300)
    return pd.DataFrame({"text": texts, "label": labels}, index=range(900, 600, -1))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_clone_predicts_alike_and_is_its_own(frame, clone):
    model = Model()
    model.learn(frame.text, frame.label)
    before = model.predict(frame.text).probabilities.tolist()
    twin = clone(model)
    assert twin.predict(frame.text).probabilities.tolist() == before
    twin.unlearn(frame.text, frame.label)
    assert (twin.fingerprint(), model.predict(frame.text).probabilities.tolist()) == (Model().fingerprint(), before)


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", "category"])
def test_one_column_is_scored_row_by_row_with_missing_texts(dtype):
    frame = pd.DataFrame({"text": ["superb", None, "awful"]}, dtype=dtype)
    for texts in frame, frame.text, frame.to_numpy(), iter(frame.text):
        assert Model().predict(texts).labels == ["positive", None, "negative"]


@pytest.mark.parametrize(("texts", "cause"), [({"text": ["good"]}, "mapping"), ([7], "int"), ([["good"]], "list")])
def test_what_is_not_a_column_of_texts_is_refused(frame, texts, cause):
    with pytest.raises(BadExamples, match=cause):
        Model().predict(texts)
    with pytest.raises(BadExamples, match="one column"):
        Model().predict(frame)


@pytest.mark.parametrize("classes", [(0, 1), (1, 0), (False, True), ("sad", "glad"), (1.0, 5.0)], ids=str)
def test_classifier_takes_any_classes_and_finds_their_polarity(frame, classes):
    y = frame.label.map(dict(zip(("negative", "positive"), classes, strict=True)))
    classifier = SentimentClassifier().fit(frame[["text"]], y)
    assert classifier.predict(["dreadful", "superb"]).tolist() == list(classes)
    assert classifier.predict_proba(["superb"]).argmax() == sorted(classes).index(classes[1])


def test_classifier_learns_in_parts_and_starts_over_with_fit(frame):
    classifier = SentimentClassifier().partial_fit(["zingy"], ["b"], classes=["a", "b"]).partial_fit(["gloopy"], ["a"])
    assert classifier.predict(["gloopy", "zingy"]).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="classes"):
        classifier.partial_fit(["wonky"], ["c"])
    assert sum(classifier.fit(frame.text, frame.label).model_.label_counts.values()) == len(frame)


def test_classifier_works_in_pipelines_and_searches(frame):
    pipeline = make_pipeline(ColumnTransformer([("text", "passthrough", ["text"])]), SentimentClassifier())
    assert cross_val_score(pipeline, frame, frame.label, cv=2, scoring="roc_auc").min() > 0.9
    search = GridSearchCV(SentimentClassifier(lexicon="off"), {"min_count": [10_000, 1]}, cv=2, n_jobs=2)
    assert search.fit(frame.text, frame.label).best_params_ == {"min_count": 1}
    assert np.mean(search.predict(frame.text) == frame.label) > 0.8


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
    ],
)
def test_classifier_passes_the_checks_that_need_no_numbers_as_input(check):
    assert getattr(estimator_checks, check)("SentimentClassifier", SentimentClassifier()) is None


def test_the_classifier_says_when_labels_are_missing():
    with pytest.raises(BadExamples, match="labels are missing"):
        SentimentClassifier().fit(["good", "bad", "so-so"], pd.Series(["positive", "negative", None]))
