from contextlib import closing

import pytest

from support.traffic import Traffic


@pytest.fixture(scope="module")
def traffic(bootstrap):
    with closing(Traffic(bootstrap)) as traffic:
        yield traffic
