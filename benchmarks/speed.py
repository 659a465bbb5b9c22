"""Prints the speed table in Markdown, with the peers measured beside Sentally in the same run.

python -m benchmarks.speed --data CORPORA        everything
python -m benchmarks.speed kafka library-learn   the rows whose names start so
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import commands, learning, library, streaming
from benchmarks.accuracy import CORPORA
from benchmarks.rows import HEADER, Bench


def main() -> None:
    rows = streaming.ROWS | library.ROWS | commands.ROWS | learning.ROWS
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", help=", ".join(rows))
    parser.add_argument("--data", type=Path, default=CORPORA, help="the folder of corpora")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of so many runs")
    parser.add_argument("--keep", type=Path, help="a folder that keeps topics and models for the next run")
    arguments = parser.parse_args()
    for start in arguments.rows:
        if not any(name.startswith(start) for name in rows):
            parser.error(f"no row's name starts with {start}")

    with tempfile.TemporaryDirectory(prefix="sentally-speed-") as scratch:
        bench = Bench(arguments.data, (arguments.keep or Path(scratch)).absolute(), arguments.rounds)
        bench.folder.mkdir(parents=True, exist_ok=True)
        print(HEADER)
        for name, measure in rows.items():
            for row in measure(bench) if name.startswith(tuple(arguments.rows) or "") else ():
                print(row, flush=True)


if __name__ == "__main__":
    main()
