from types import SimpleNamespace

import pytest

from sentally import clock
from sentally.labellog.replica import Replica
from sentally.labellog.store import Store
from sentally.service.learner.compaction import SegmentRoller, milliseconds_until_compacted
from sentally_model import Model
from support.labels import consumer_record, draft

HOUR = 3_600_000
CONFIGS = {"cleanup.policy": "compact", "segment.ms": str(7 * 24 * HOUR), "max.compaction.lag.ms": str(12 * HOUR)}


@pytest.mark.parametrize(("last_label", "appends"), [(None, [3, 6, 9, 12, 15]), ("positive", [])])
def test_records_follow_a_replaced_text_until_its_segment_is_surely_closed(monkeypatch, last_label, appends):
    store, start, hours = Store(":memory:"), 1_700_000_000_000, []

    def append(record, hour):
        """Each record is applied by a replica of its own, as if the worker kept restarting."""
        replica.apply([consumer_record(record.encode(), timestamp=start + hour * HOUR)], 0)
        return Replica(store, replica.model)

    replica = Replica(store, Model(spellings=False))
    for label in ("positive", last_label):
        replica = append(draft("r", label), 0)
    for hour in range(1, 72):
        monkeypatch.setattr(clock, "now", lambda hour=hour: start + hour * HOUR)
        if SegmentRoller(SimpleNamespace(configs=lambda _: CONFIGS), "labels", replica).due:
            replica = append(draft("another", None), hour)
            hours.append(hour)
    assert hours == appends
    assert max(hours, default=0) * HOUR <= milliseconds_until_compacted(CONFIGS) < 24 * HOUR
