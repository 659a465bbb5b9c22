"""Prints the speed of `sentally serve` in Markdown: /v1/predict beside a peer, and the pages on a large shop.

python -m benchmarks.serving --data CORPORA           everything
python -m benchmarks.serving --data CORPORA predict   one part
"""

import argparse
import os
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path

import orjson
import psutil
from benchmarks import stream_peers
from benchmarks.accuracy import CORPORA
from benchmarks.rows import HEADER, Bench, Row, peak_megabytes
from benchmarks.stream_loads import Load
from fastapi import FastAPI, Request, Response

from sentally import clock
from sentally.broker import LocalBroker, ManagedProcess, free_port

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # their support modules import each other
from support.server import Server
from support.worker import Deployment, eventually, merged

CORPUS = "rt"
CONNECTIONS, SECONDS = 8, 3
REVIEWS, LABELS, LABELERS, PRODUCTS = 1_000_000, 100_000, 20, 5000
PAGE_REQUESTS = 20
PATIENCE_SECONDS = 1800


def peer_app() -> FastAPI:
    """Returns FastAPI around fastText, set up for speed: one batch call, orjson, no validation and no thread."""
    app, predict = FastAPI(), stream_peers._load(stream_peers.FASTTEXT, os.environ["PEER_MODEL"])

    @app.post("/v1/predict")
    async def answer(request: Request) -> Response:
        predictions = [
            {
                "label": "positive" if positive > 0.5 else "negative",
                "confidence": max(positive, 1 - positive),
                "probabilities": {"negative": 1 - positive, "positive": positive},
            }
            for positive in predict(orjson.loads(await request.body())["texts"])
        ]
        return Response(orjson.dumps({"predictions": predictions}), media_type="application/json")

    return app


def predictions(bench: Bench) -> Iterator[Row]:
    examples = bench.corpus("imdb-train")
    with _deployment(bench) as system, _peer(bench, examples) as peer:
        system.feedback(*examples)
        _learn_and_stop(system)
        with _server(system) as server:
            for name, corpus in (("short", CORPUS), ("long", "imdb-test")):
                texts = [row["text"] for row in bench.corpus(corpus)]
                for size in (1, 100):
                    bodies = [orjson.dumps({"texts": texts[at : at + size]}) for at in range(0, 2000, size)]
                    servers = {"ours": (server.process, server.port), "peer": peer}
                    rates = bench.medians({who: partial(_rate, *place, bodies) for who, place in servers.items()})
                    path = f"`/v1/predict`, {size} {name}, by CPU time"
                    yield Row(path, rates["ours"], "requests/s", ("FastAPI + fastText", rates["peer"]))


def pages(bench: Bench) -> Iterator[Row]:
    rows = bench.corpus(CORPUS)
    with _deployment(bench, reviews={"pass_through": "product"}) as system:

        def review(review_id: str, text: str) -> dict[str, str]:
            return {"id": review_id, "text": f"{text} {review_id}", "product": f"P{int(review_id[1:]) % PRODUCTS}"}

        Load(system.topics.review_topics[0], CORPUS, REVIEWS, shape=review).send(
            bench, system.sections["kafka"]["bootstrap_servers"]
        )
        labels = (
            review(f"r{n}", row["text"]) | {"label": row["label"], "labeler": f"l{n % LABELERS}", "audit": n % 10 == 0}
            for n, row in enumerate(islice(cycle(rows), LABELS))
        )
        system.feedback(*labels)
        _learn_and_stop(system)
        began = clock.now()
        with _server(system) as server:
            eventually(partial(_has_read_all, server), PATIENCE_SECONDS)
            yield Row("A new server has all the reviews", (clock.now() - began) / 1000, "s")
            yield from _time_pages(server)
            yield Row("Peak memory", peak_megabytes(server.process.pid), "MB")
            yield Row("State folder", sum(it.stat().st_size for it in server.state_dir.rglob("*")) / 1e6, "MB")


def _time_pages(server: Server) -> Iterator[Row]:
    numbers = count(REVIEWS // 2, 997)

    def label_one() -> None:
        place = server.ok("/v1/queue/next", {})["review"]["place"]
        server.ok("/v1/queue/decide", {"place": place, "label": "positive"})

    def find(query: str) -> None:
        assert server.ok(f"/v1/reviews?{query.format(next(numbers))}")["reviews"]

    requests: dict[str, Callable[[], object]] = {
        "Label: take a review and label it": label_one,
        "Find: the newest": partial(find, ""),
        "Find: an id": partial(find, "q=r{}"),
        "Find: two common words": partial(find, "q=the+not"),
        "Find: a word, a product and a label": partial(find, "q=the&field=product&value=P7&label=negative"),
        f"Revoke: a preview of {LABELS // LABELERS:,} labels": partial(
            server.ok, "/v1/revoke/preview", {"labeler": "l1"}
        ),
    }
    for name, request in requests.items():
        yield _timed(name, request)
    for name, path, key in (("Quality", "/v1/quality", "labels"), ("Insights", "/v1/insights", "analysis")):
        began = clock.now()
        yield _timed(f"{name}, while its figures are computed", partial(server.ok, path))
        yield _timed("Find: the newest, meanwhile", partial(find, ""))
        eventually(lambda path=path, key=key: time.sleep(0.5) or server.ok(path)[key], PATIENCE_SECONDS)
        yield Row(f"{name}: the first figures are ready", (clock.now() - began) / 1000, "s")
        yield _timed(name, partial(server.ok, path))


def _timed(name: str, request: Callable[[], object]) -> Row:
    """Gives the time within which nine in ten are answered."""
    times = []
    for _ in range(PAGE_REQUESTS):
        began = time.perf_counter()
        request()
        times.append(1000 * (time.perf_counter() - began))
    return Row(name, statistics.quantiles(times, n=10, method="inclusive")[-1], "ms")


def _rate(server: ManagedProcess, port: int, bodies: list[bytes]) -> float:
    """Returns the requests for each second of the server's CPU time, with one under way on each connection."""
    head = (
        b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    )
    requests, process = cycle([head % len(body) + body for body in bodies]), psutil.Process(server.pid)
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(CONNECTIONS)]
        answers = [stack.enter_context(it.makefile("rb")) for it in sockets]
        used, deadline, answered = sum(process.cpu_times()[:2]), time.monotonic() + SECONDS, 0
        while time.monotonic() < deadline:
            for connection in sockets:
                connection.sendall(next(requests))
            for answer in answers:
                status, *headers = iter(answer.readline, b"\r\n")
                (length,) = (int(it.split()[1]) for it in headers if it.startswith(b"content-length"))
                body = answer.read(length)
                assert b" 200 " in status, body
            answered += CONNECTIONS
        return answered / (sum(process.cpu_times()[:2]) - used)


def _has_read_all(server: Server) -> bool:
    time.sleep(1)
    return not server.ok("/v1/reviews?q=nothing")["reading"]


def _learn_and_stop(system: Deployment) -> None:
    worker = system.worker().ready(PATIENCE_SECONDS)
    system.learned(PATIENCE_SECONDS)
    worker.stop()


@contextmanager
def _deployment(bench: Bench, **sections: dict[str, str]) -> Iterator[Deployment]:
    folder = Path(tempfile.mkdtemp(dir=bench.folder))
    with LocalBroker(folder / "broker") as broker, Deployment(broker.address, folder, **sections) as system:
        yield system


@contextmanager
def _server(system: Deployment) -> Iterator[Server]:
    server = Server(system.folder / "server", merged(system.sections, {"serve": {"requests_per_second": 10**6}}))
    try:
        yield server.start().ready(PATIENCE_SECONDS)
    finally:
        server.kill()


@contextmanager
def _peer(bench: Bench, examples: list[dict[str, str]]) -> Iterator[tuple[ManagedProcess, int]]:
    model, port = bench.folder / "fasttext.model", free_port()
    stream_peers.train(stream_peers.FASTTEXT, model, examples)
    options = f"--factory benchmarks.serving:peer_app --port {port} --no-access-log --no-proxy-headers"
    environment = os.environ | {"PEER_MODEL": str(model), "PYTHONPATH": str(Path(__file__).parents[1])}
    process = ManagedProcess(
        [sys.executable, "-m", "uvicorn", *options.split()], bench.folder / "peer.log", environment
    )
    try:
        eventually(lambda: "Uvicorn running" in process.output())
        yield process, port
    finally:
        process.kill()


def main() -> None:
    parts = {"predict": predictions, "pages": pages}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--data", type=Path, default=CORPORA, help="the folder of corpora")
    parser.add_argument("--rounds", type=int, default=3, help="each rate is the median of so many runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sentally-serving-") as folder:
        print(HEADER)
        for name in [arguments.part] if arguments.part else parts:
            for row in parts[name](Bench(arguments.data, Path(folder), arguments.rounds)):
                print(row, flush=True)


if __name__ == "__main__":
    main()
