"""Times `train`, `evaluate` and `predict --input` on IMDB as whole processes, beside a peer's script."""

import compileall
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import orjson
from benchmarks.rows import Bench, Measure, Row
from isal import igzip

import sentally
import sentally_model

SIZES = {"small": 1, "large": 10}  # as multiples of the corpus
MIN_ACCURACY = 0.85


def corpus_file(bench: Bench, name: str, times: int) -> Path:
    """Returns a corpus's path. In a larger file, each review splices two of one label, so that none repeats."""
    if times == 1:
        return bench.data / f"{name}.jsonl.gz"
    path = bench.folder / f"{name}-{times}.jsonl.gz"
    if not path.exists():
        rows = bench.corpus(name)
        texts = {label: [row["text"] for row in rows if row["label"] == label] for label in ("negative", "positive")}
        with igzip.open(path.with_suffix(".draft"), "wb") as out:
            for number, row in enumerate(rows * times):
                text, alike = row["text"], texts[row["label"]]
                other = alike[number * 7919 % (len(alike) - 1)]
                spliced = f"{text[: len(text) // 2].rpartition(' ')[0]} {other[len(other) // 2 :].partition(' ')[2]}"
                out.write(orjson.dumps({**row, "id": f"r{number}", "text": spliced}) + b"\n")
        path.with_suffix(".draft").rename(path)
    return path


def measure(command: str, times: int, bench: Bench) -> Iterator[Row]:
    for package in sentally, sentally_model:  # as installing does, where a clone may have no bytecode
        compileall.compile_dir(package.__path__[0], quiet=1)
    file = corpus_file(bench, "imdb-train" if command == "train" else "imdb-test", times)
    models = {tool: bench.folder / f"commands-{tool}.model" for tool in ("sentally", "peer")}
    if command == "train":
        models = {tool: model.with_suffix(".timed") for tool, model in models.items()}
    for tool, model in models.items():  # this also leaves the compiled loops in their cache
        _run(tool, "train", corpus_file(bench, "imdb-train", 1), model)
        _run(tool, "evaluate", corpus_file(bench, "imdb-test", 1), model)
    seconds = bench.medians({tool: partial(_run, tool, command, file, model) for tool, model in models.items()})
    path = f"`sentally {command}`, whole process, {25_000 * times:,} long reviews"
    yield Row(path, seconds["sentally"], "s", ("a script on Vowpal Wabbit", seconds["peer"]))


def _run(tool: str, command: str, file: Path, model: Path) -> float:
    """Returns the seconds that the command took, once its output has been checked."""
    flag = {"train": [], "evaluate": ["--json"], "predict": ["--input"]}[command]
    ours, peers = ["sentally", command, *flag, file, "--model", model], ["benchmarks.peer_script", command, file, model]
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", *(ours if tool == "sentally" else peers)], capture_output=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise RuntimeError(f"{tool} {command} failed: {done.stderr.decode()}")
    if command == "evaluate" and orjson.loads(done.stdout)["accuracy"] < MIN_ACCURACY:
        raise RuntimeError(f"{tool}'s model is too poor for its time to count")
    if command == "predict" and done.stdout.count(b"\n") not in (25_000 * times for times in SIZES.values()):
        raise RuntimeError(f"{tool} left reviews out")
    return seconds


ROWS: dict[str, Measure] = {
    f"commands-{size}-{command}": partial(measure, command, times)
    for size, times in SIZES.items()
    for command in ("train", "evaluate", "predict")
}
