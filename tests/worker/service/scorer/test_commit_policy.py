import pytest

from sentally.service.scorer.delivery import CommitPolicy

CHUNK = 100_000


def commit_times(policy, bytes_per_second, commits):
    """Returns how long each commit waits, behind a broker that takes only so much."""
    times = []
    for _ in range(commits):
        sent = CHUNK
        while not policy.is_due_after(CHUNK):
            sent += CHUNK
        times.append(sent / bytes_per_second)
        policy.committed(times[-1])
    return times


def test_behind_a_throttled_broker_every_commit_comes_well_within_a_transaction():
    times = commit_times(CommitPolicy(seconds=60), 250_000, commits=10)
    assert max(times) < 5
    assert times[-1] <= 2


def test_a_fast_broker_is_soon_given_large_rounds():
    assert commit_times(CommitPolicy(seconds=60), 100_000_000, commits=8)[-1] == pytest.approx(0.67, abs=0.01)
