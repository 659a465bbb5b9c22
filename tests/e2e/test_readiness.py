"""Tests that readiness follows the work that gets done, although the cluster looks healthy."""

from support.injected_bugs import stalls_soon, worker_with_bugs
from support.worker import eventually


def test_a_replica_that_can_write_nothing_is_not_ready_and_says_why(deploy):
    system = deploy()
    worker = system.worker(worker_with_bugs(stalls_soon)).ready()
    for cause, output, send in (
        ("scorer_stalled", system.topics.predictions, lambda: system.review({"id": 1, "text": "fine"})),
        ("learner_stalled", system.topics.labels, lambda: system.feedback({"text": "fine", "label": "positive"})),
    ):
        system.cluster.configure(output, {"max.message.bytes": "100"})
        eventually(lambda output=output: system.cluster.configs(output)["max.message.bytes"] == "100")
        send()
        eventually(lambda cause=cause: worker.metric("sentally_not_ready", cause=cause), what=cause)
        eventually(lambda: "MessageSizeTooLargeError" in worker.get("/readyz")[1])
        assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
        system.cluster.configure(output, {"max.message.bytes": "1048588"})
        worker.ready()
    assert system.learned()["labels"]["positive"] == len(system.read(system.topics.predictions, 1)) == 1
