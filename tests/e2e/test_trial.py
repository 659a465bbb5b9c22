"""A trial of another model setting runs beside production, as the manual describes."""

import tomllib
from pathlib import Path

from sentally.settings import Settings, Topics
from support.worker import Deployment

TRIAL = tomllib.loads((Path(__file__).parents[2] / "config/trial.toml").read_text())


def test_the_example_shares_nothing_with_production_but_the_reviews():
    trial, production = Settings.model_validate(TRIAL), Settings.model_validate({})
    shared = [role for role in Topics.model_fields if getattr(trial.topics, role) == getattr(production.topics, role)]
    assert shared == ["reviews"]
    assert trial.kafka.group != production.kafka.group
    assert trial.state.dir != production.state.dir


def test_a_trial_gets_the_same_reviews_and_labels_and_leaves_production_alone(bootstrap, tmp_path):
    with Deployment(bootstrap, tmp_path) as production:
        production.worker().ready()
        production.feedback({"text": "It zonked", "label": "negative"}, {"text": "It purrs", "label": "positive"})
        before = production.learned()
        production.cli("labels", "export", tmp_path / "labels.jsonl")
        (tmp_path / "trial").mkdir()
        shared = {"reviews": production.topics.reviews}
        with Deployment(bootstrap, tmp_path / "trial", create=False, model=TRIAL["model"], topics=shared) as trial:
            trial.cli("topics", "--create")
            trial.worker().ready()
            trial.cli("labels", "restore", tmp_path / "labels.jsonl")
            tried = trial.learned()
            production.review({"id": "r1", "text": "zonked"})
            for deployment in production, trial:
                assert [it["label"] for it in deployment.read(deployment.topics.predictions, 1)] == ["negative"]
            assert tried["labels"] == before["labels"]
            assert (
                production.learned()["model_fingerprint"] == before["model_fingerprint"] != tried["model_fingerprint"]
            )
