from contextlib import ExitStack

import pytest

from support.worker import Deployment


@pytest.fixture
def deploy(bootstrap, tmp_path_factory):
    """Makes deployments on the shared broker. A worker that logs an internal error fails the test."""
    with ExitStack() as stack:

        def make(**options):
            return stack.enter_context(Deployment(bootstrap, tmp_path_factory.mktemp("deployment"), **options))

        yield make
