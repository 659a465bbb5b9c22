"""Tests what can be checked of the image without building it."""

import re
import sys

from support.programs import DEPLOY, output_of
from support.server import Server
from support.streams import shop_stream
from support.worker import SENTALLY, Deployment, eventually

TRACE_CACHE = ("env", "NUMBA_DEBUG_CACHE=1", "PYTHONUNBUFFERED=1")
SHOP = {"builtin": "shop"}
A_LOOP = "from sentally_model.compiled import kernel\n@kernel\ndef one():\n    return 1\none()"
READ_ONLY = (
    "import tempfile; tempfile.TemporaryFile = lambda **_: open('/')"  # how numba tries it; modes do not stop root
)


def loops_in(trace):
    """numba keeps a file for each loop and set of argument types."""
    return set(re.findall(r"data (?:loaded from|saved to) '(.*?\.nbc)'", trace))


def loops_of_a_server(deployment):
    deployment.review(*({"text": f"Sadly the lid leaks, {number}"} for number in range(30)))
    deployment.feedback(*({"text": text, "label": "negative"} for text in shop_stream(30, 0.5)[0]))
    deployment.learned()
    server = Server(deployment.folder / "server", deployment.sections, (*TRACE_CACHE, *SENTALLY)).start()
    try:
        server.ready()
        eventually(lambda: not server.ok("/v1/reviews?label=negative")["reading"])
        for texts in (["Not bad"], ["Not bad", "très bon"]):
            server.ok("/v1/predict", {"texts": texts})
        server.ok("/v1/queue/next", {})
        for path in ("/v1/insights", "/v1/quality"):
            eventually(lambda path=path: server.ok(path)["up_to_date"])
    finally:
        server.kill()
    return loops_in(server.log())


def test_the_warm_up_covers_every_loop_that_a_worker_or_a_server_runs(bootstrap, tmp_path):
    warmed = loops_in(output_of(*TRACE_CACHE, sys.executable, "warm_up.py"))
    with Deployment(
        bootstrap, tmp_path, scoring={"explain": True}, audit={"sample_share": 1}, aspects=SHOP
    ) as deployment:
        worker = deployment.worker((*TRACE_CACHE, *SENTALLY)).ready()
        deployment.review({"id": 1, "text": "très bon", "title": "Good 👍"}, {"text": "bad\n" * 50_000}, b"not JSON")
        deployment.review(*({"text": text} for text in shop_stream(500, 0.2)[0]), {"text": "Slow delivery"})
        eventually(lambda: worker.status()["positive_share"])
        for label in ("positive", "negative", None):
            deployment.feedback({"id": 1, "label": label, "audit": True}, {"text": "dull", "label": "negative"})
            deployment.learned()
        deployment.read(deployment.topics.predictions, 2)
        worker.stop()
        worker.start().ready()  # from its checkpoint
        used = loops_in(worker.log()) | loops_of_a_server(deployment)
    assert used
    assert used <= warmed


def test_the_images_locator_reads_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "loops.py").write_text(A_LOOP)
    variables = re.findall(r"NUMBA_\w+=\S+", (DEPLOY / "Dockerfile").read_text())
    python = [*TRACE_CACHE, *variables, f"PYTHONPATH={DEPLOY}:{tmp_path}", sys.executable, "-c"]
    assert "data saved" in output_of(*python, "import loops")
    assert "data loaded" in output_of(*python, f"{READ_ONLY}; import loops")
