from contextlib import ExitStack

import pytest

from sentally.broker import LocalBroker
from support.broker import TEST_PROPERTIES
from support.worker import Deployment


@pytest.fixture
def deploy(bootstrap, tmp_path_factory):
    """Makes deployments on the shared broker. A worker that logs an internal error fails the test."""
    with ExitStack() as stack:

        def make(**options):
            return stack.enter_context(Deployment(bootstrap, tmp_path_factory.mktemp("deployment"), **options))

        yield make


@pytest.fixture
def own_broker(tmp_path_factory):
    """Yields a broker that the test may freeze, kill and start again."""
    with LocalBroker(tmp_path_factory.mktemp("own-kafka"), properties=TEST_PROPERTIES) as broker:
        yield broker
        broker.kill()
