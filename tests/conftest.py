from pathlib import Path

import pytest

CORPORA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def corpus():
    """Gives the path of a public corpus by its file name, or skips the test."""

    def find(name):
        if not (CORPORA / name).exists():
            pytest.skip(f"the public corpus {name} is not in ../shared/data")
        return CORPORA / name

    return find
