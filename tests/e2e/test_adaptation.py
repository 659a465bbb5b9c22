"""Real workers adapt to a stream that nobody labels."""

import gzip
import json

import numpy as np
import pytest

from sentally.admin.local_replica import read_log
from support.streams import shop_stream, thinned
from support.worker import Deployment, eventually


def send(deployment, name, texts, **columns):
    """Sends reviews and returns their predictions, in the same order."""
    topic = deployment.cluster.describe(deployment.topics.predictions)
    starts = topic and deployment.cluster.end_offsets(topic)
    rows = enumerate(zip(texts, *columns.values(), strict=True))
    deployment.review(*({"id": f"{name}{at}", **dict(zip(["text", *columns], row, strict=True))} for at, row in rows))
    if not deployment.workers:
        deployment.worker().ready()
    deployment.drained(deployment.settings.kafka.group, deployment.topics.reviews)
    answers = (json.loads(record.value) for record in deployment.records(deployment.topics.predictions, starts))
    by_id = {answer["id"]: answer for answer in answers}
    return [by_id[f"{name}{at}"] for at in range(len(texts))]


def labels_of(predictions):
    return np.array([prediction["label"] for prediction in predictions])


def await_mix(worker, **shares):
    def is_near():
        mix = worker.status()["positive_share"]
        return all(abs(mix.get(language, 9) - share) < 0.05 for language, share in shares.items())

    eventually(is_near, what=f"the mix is {shares}")


def test_replicas_learn_the_mix_and_new_words_alike_and_follow_a_swing(bootstrap, tmp_path):
    with Deployment(bootstrap, tmp_path) as deployment:
        first = deployment.worker().ready()
        before, english, german = first.status(), shop_stream(3000, 0.1)[0], shop_stream(1500, 0.3, "de")[0]
        assert send(deployment, "probe", ["this gloopy"])[0]["label"] is None
        send(deployment, "a", [text for pair in zip(english[::2], english[1::2], german, strict=True) for text in pair])
        await_mix(first, en=0.9, de=0.7)
        assert first.metric("sentally_stream_positive_share", language="de") == pytest.approx(0.7, abs=0.06)
        assert first.metric("sentally_language_predictions_total", language="de") > 1300
        assert first.metric("sentally_no_evidence_predictions_total") > 0

        second = deployment.worker().ready()
        send(deployment, "b", shop_stream(5000, 0.6, seed=1)[0])
        await_mix(second, en=0.4)
        texts, _ = shop_stream(1000, 0.6, seed=2)
        assert np.mean(labels_of(send(deployment, "c", texts)) == "negative") == pytest.approx(0.6, abs=0.05)

        def agrees_with_a_fresh_replay():
            probes = send(deployment, "probe", ["this gloopy"] * 20)  # they reach both replicas
            with read_log(deployment.settings) as replayed:
                if any(probe["model_version"] != replayed.version for probe in probes):
                    return False
                (expected,) = replayed.model.predict(["this gloopy"])
            assert [probe["confidence"] for probe in probes] == [pytest.approx(expected.confidence, abs=1e-6)] * 20
            return expected.label

        assert eventually(agrees_with_a_fresh_replay) == "negative"
        status = deployment.learned()
        assert (status["model_fingerprint"], status["labels"]) == (before["model_fingerprint"], before["labels"])
        assert not any(b"gloopy" in record.value for record in deployment.records(deployment.topics.labels))


def test_ratings_teach_only_after_their_own_prediction_and_give_live_accuracy(bootstrap, tmp_path):
    texts, labels = shop_stream(3000, 0.3)
    backwards = [1 if label == "positive" else 5 for label in labels]
    with Deployment(bootstrap, tmp_path, reviews={"rating": "stars"}) as deployment:
        predicted = labels_of(send(deployment, "a", texts, stars=backwards))  # they wait before the first start
        assert np.mean(predicted == labels) > 0.9
        (worker,) = deployment.workers
        eventually(lambda: worker.metric("sentally_verdicts_total", source="rating") == 3000)
        wrong = worker.metric("sentally_verdicts_total", source="rating", label="negative", predicted="positive")
        assert wrong == np.sum((predicted == "positive") & (np.array(labels) == "positive"))
        texts, labels = shop_stream(200, 0.3, seed=1)
        eventually(lambda: np.mean(labels_of(send(deployment, "b", texts)) == labels) < 0.2, what="ratings have taught")


def test_with_adapting_off_the_log_gets_no_summary(bootstrap, tmp_path):
    with Deployment(bootstrap, tmp_path, model={"adapt": False}) as deployment:
        send(deployment, "a", shop_stream(500, 0.1)[0])  # a first start would wait for their summary
        assert {record.key for record in deployment.records(deployment.topics.labels)} <= {b"constants"}


@pytest.mark.parametrize(("name", "accuracy", "f1"), [("electronics", 0.925, 0.76), ("imdb-test", 0.925, 0.75)])
def test_public_reviews_that_are_mostly_positive_are_scored_well(bootstrap, tmp_path, corpus, name, accuracy, f1):
    with gzip.open(corpus(f"{name}.jsonl.gz")) as lines:
        rows = list(map(json.loads, lines))
    rows, labels = thinned(rows, [row["label"] for row in rows], 0.15)
    with Deployment(bootstrap, tmp_path) as deployment:
        answers = send(deployment, "a", [row["text"] for row in rows], title=[row.get("title") for row in rows])
    predicted, is_negative = labels_of(answers), np.array(labels) == "negative"
    called_negative = predicted == "negative"
    assert np.mean(predicted == labels) >= accuracy
    assert 2 * np.sum(called_negative & is_negative) / (called_negative.sum() + is_negative.sum()) >= f1
    assert called_negative.mean() == pytest.approx(0.15, abs=0.04)
