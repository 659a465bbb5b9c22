import random
from itertools import islice

import pytest

from sentally.labellog.store import Store
from sentally.labellog.withdrawal import Withdrawal
from support.labels import draft

BY_LABELER = Withdrawal(None, "a", since=10, partitions=3, partition=1, offset=50, strays_before=100)
EARLIER = draft("r", "positive", labeler="a", at=20, partition=1, offset=49)


@pytest.mark.parametrize(
    ("changes", "matches"),
    [
        ({}, True),
        ({"labeler": "b"}, False),
        ({"labeled_at": 9}, False),
        ({"partition": 2}, False),
        ({"sent_at": 999}, True),  # it was queued first, and its producer's clock is ahead
        ({"offset": 51, "sent_at": 101}, False),
        ({"partition": 4, "sent_at": 101}, False),  # it came later, through a partition that was added
        ({"partition": 4, "offset": 9000}, True),  # it came through an earlier, larger feedback topic
    ],
)
def test_a_withdrawal_matches_only_what_came_before_it_through_its_partition(changes, matches):
    assert BY_LABELER.matches(EARLIER._replace(**changes)) == matches


@pytest.mark.parametrize("withdrawal", [BY_LABELER, Withdrawal(None, "b", None), Withdrawal("r7", None, None)])
def test_the_store_yields_each_live_match_once_while_they_are_being_retracted(withdrawal):
    rng, store = random.Random(0), Store(":memory:")
    records = [
        draft(f"r{n}", rng.choice(["positive", "negative", None]), "text", labeler, rng.randrange(8, 13), n % 3, n)
        for n in range(100)
        for labeler in "abc"
    ]
    store.put((record, record.encode()) for record in records)
    matches, found = store.matching(withdrawal), []
    while batch := list(islice(matches, 3)):
        found += batch
        store.put((it, it.encode()) for it in (record._replace(label=None, text=None) for record in batch))
    assert found
    assert sorted(found) == sorted(record for record in records if record.label and withdrawal.matches(record))
