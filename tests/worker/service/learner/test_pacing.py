from collections import deque

import pytest

from sentally.kafka.transactions import TRANSACTION_SECONDS
from sentally.labellog.budget import MAX_BATCH_BYTES
from sentally.service.learner.pacing import WriteLimit

WINDOW_SECONDS = 10


@pytest.mark.parametrize("quota", [30_000, 100_000, 1_000_000])
def test_no_transaction_outlasts_its_timeout_under_a_quota(quota):
    """The broker accepts a write, and then delays the next by as long as its window's excess takes at the quota."""
    limit, window, now, delay, total = WriteLimit(), deque(), 0.0, 0.0, 0
    while now < 600:
        written, seconds = limit.bytes, delay + 0.05
        assert seconds < TRANSACTION_SECONDS
        now, total = now + seconds, total + written
        window.append((now, written))
        while window[0][0] < now - WINDOW_SECONDS:
            window.popleft()
        delay = max(sum(size for _, size in window) / quota - WINDOW_SECONDS, 0)
        limit.observe(seconds, was_full=True)
    assert total > 0.9 * quota * now


def test_only_full_and_quick_transactions_raise_the_limit():
    limit = WriteLimit()
    for _ in range(50):
        limit.observe(0.01, was_full=False)
    assert limit.bytes == WriteLimit().bytes
    for _ in range(50):
        limit.observe(0.01, was_full=True)
    assert limit.bytes == MAX_BATCH_BYTES
