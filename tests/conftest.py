import gzip
import json
from pathlib import Path

import pytest

from sentally.kafka.admin import open_cluster
from sentally.settings import Kafka
from support.broker import kafka_for_tests

CORPORA = Path(__file__).parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="Run the fault tests at length, and the tests marked long.")
    parser.addoption("--seed", type=int, default=0, help="Picks the fault test's traffic and its order of faults.")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with --long")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.option.long:
        pytest.skip("runs only with --long")


@pytest.fixture(scope="session")
def corpus():
    """Gives the path of a public corpus by its file name, or skips the test."""

    def find(name):
        if not (CORPORA / name).exists():
            pytest.skip(f"the public corpus {name} is not in ../shared/data")
        return CORPORA / name

    return find


@pytest.fixture(scope="session")
def bootstrap(tmp_path_factory):
    """Yields the address of a real broker. Tests share it, so each brings its own topics and groups.

    Under pytest-xdist, each test process that needs a broker starts its own.
    """
    with kafka_for_tests(tmp_path_factory.mktemp("kafka")) as address:
        with open_cluster(Kafka(bootstrap_servers=address)) as cluster:
            cluster.committed_offsets("any")  # waits until a new broker can coordinate groups
        yield address


@pytest.fixture(scope="session")
def columns(corpus):
    """Gives a public corpus's texts and labels by its name."""
    read = {}

    def load(name):
        if name not in read:
            with gzip.open(corpus(f"{name}.jsonl.gz")) as lines:
                rows = list(map(json.loads, lines))
            read[name] = [row["text"] for row in rows], [row["label"] for row in rows]
        return read[name]

    return load
