from contextlib import closing

import pytest

from support.stock_clients import StockClients


@pytest.fixture(scope="module")
def stock(bootstrap):
    with closing(StockClients(bootstrap)) as stock:
        yield stock
