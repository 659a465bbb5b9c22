from contextlib import closing

import pytest

from support.stock_clients import Traffic


@pytest.fixture(scope="module")
def traffic(bootstrap):
    with closing(Traffic(bootstrap)) as traffic:
        yield traffic
