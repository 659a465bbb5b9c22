"""Prints the accuracy table in Markdown, with the peers beside Sentally on the same examples in the same order.

python -m benchmarks.accuracy --data CORPORA                   everything
python -m benchmarks.accuracy --keep a.json --tools Sentally   one column again; the others come from a.json
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from benchmarks.accuracy_cases import CASES, Case, Pairs, mixed
from benchmarks.peers import PEERS, Peer

from sentally.offline.files.labelled import in_order
from sentally_model.evaluation.examples import folds
from sentally_model.evaluation.measures import Measures

CORPORA = Path(__file__).parents[2] / "shared" / "data"
CALIBRATION_ROWS = ("imdb", "feedback", "rt")

Result = dict[str, float] | None


def measure_sentally(case: Case, data: Path) -> Result:
    """Runs the commands as a user would, with the default settings."""
    if case.folds:
        return _evaluate(data / case.train, "--folds", case.folds)
    taught = case.pick(mixed(data / case.train))
    if not taught:
        return _evaluate(data / case.test, "--untrained")
    with tempfile.TemporaryDirectory() as folder:
        file, model = Path(folder) / "taught.jsonl", Path(folder) / "model"
        rows = _own_mistakes(taught) if case.corrections_only else taught
        file.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
        run_sentally("train", file, "--model", model, *["--keep-order"] * case.as_feedback)
        return _evaluate(data / case.test, "--model", model)


def _own_mistakes(pairs: Pairs) -> Iterator[tuple[str, str]]:
    from sentally_model import Model

    model = Model()
    for text, label in pairs:
        if model.predict([text]).labels[0] != label:
            model.teach([text], [label])
            yield text, label


def _evaluate(*arguments: object) -> Result:
    report = json.loads(run_sentally("evaluate", *arguments, "--json"))
    return {"accuracy": report["accuracy"], "ece": report["ece"]}


def run_sentally(*arguments: object) -> str:
    done = subprocess.run([sys.executable, "-m", "sentally", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def measure_peer(make: type[Peer], case: Case, data: Path) -> Result:
    """None if the peer cannot take part: it has to learn one example at a time, or to answer without any."""
    if case.key == "feedback":  # for a peer, the same as the first row
        return None
    everything = mixed(data / case.train)
    labels = in_order({label for _, label in everything})
    measures = Measures(labels)
    for taught, tested in _parts(case, data):
        peer = make(labels)
        if peer.learns and (not taught or (case.corrections_only and not peer.online)):
            return None
        if peer.learns and case.corrections_only:
            _teach_mistakes(peer, taught)
        elif peer.learns:
            peer.learn(*_columns(taught))
        texts, truth = _columns(tested)
        measures.add(texts, truth, peer.predict(texts))
    return {"accuracy": measures.accuracy, "ece": measures.ece}


def _parts(case: Case, data: Path) -> Iterator[tuple[Pairs, Pairs]]:
    pairs = mixed(data / case.train)
    if not case.folds:
        yield case.pick(pairs), mixed(data / case.test)
    for parts in folds(lambda: [_columns(pairs)], case.folds):
        taught, tested = ([pair for batch in part() for pair in zip(*batch, strict=True)] for part in parts)
        yield taught, tested


def _teach_mistakes(peer: Peer, pairs: Pairs) -> None:
    for text, label in pairs:
        if peer.labels[int(np.argmax(peer.predict([text])))] != label:
            peer.learn([text], [label])


def _columns(pairs: Pairs) -> tuple[list[str], list[str]]:
    return [text for text, _ in pairs], [label for _, label in pairs]


TOOLS: dict[str, Callable[[Case, Path], Result]] = {"Sentally": measure_sentally}
TOOLS |= {peer.name: partial(measure_peer, peer) for peer in PEERS}


def table(results: dict[str, dict[str, Result]]) -> str:
    """Accuracy in percent and then calibration error, with each row's best in bold."""
    tools = [tool for tool in TOOLS if tool in results]
    cells = {case.key: [results[tool].get(case.key) for tool in tools] for case in CASES}
    rows = [["Case", *tools], ["---", *["--:"] * len(tools)]]
    rows += [[case.title, *_marked(cells[case.key], "accuracy", max, 100, 1)] for case in CASES]
    rows += [
        [f"Calibration error: {case.title}", *_marked(cells[case.key], "ece", min, 1, 3)]
        for case in CASES
        if case.key in CALIBRATION_ROWS
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _marked(results: Sequence[Result], key: str, pick: Callable[..., float], scale: int, digits: int) -> list[str]:
    values = [result and round(result[key] * scale, digits) for result in results]
    best = pick((value for value in values if value is not None), default=None)
    shown = ["–" if value is None else f"{value:.{digits}f}" for value in values]
    return [f"**{text}**" if value == best is not None else text for value, text in zip(values, shown, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=CORPORA, help="the folder of corpora")
    parser.add_argument("--tools", nargs="*", choices=list(TOOLS), default=list(TOOLS))
    parser.add_argument("--cases", nargs="*", choices=[case.key for case in CASES])
    parser.add_argument("--keep", type=Path, help="a file that keeps results from one run to the next")
    arguments = parser.parse_args()
    results = json.loads(arguments.keep.read_text()) if arguments.keep and arguments.keep.exists() else {}
    for tool in arguments.tools:
        for case in (case for case in CASES if case.key in (arguments.cases or [case.key])):
            result = results.setdefault(tool, {})[case.key] = TOOLS[tool](case, arguments.data)
            print(f"{tool}, {case.title}: {result}", file=sys.stderr)
            if arguments.keep:
                arguments.keep.write_text(json.dumps(results, indent=1))
    print(table(results))


if __name__ == "__main__":
    main()
