from kafka import TopicPartition

from sentally.service.sampler.schedule import WeightsSchedule, has_moved
from sentally.service.sampler.windows import newest, oldest
from sentally_model.scoring.summary import StreamMix, StreamSummary

SIZE = 350_000


def fits_in_a_day(added_at, labels_at=lambda _: 0, published=0):
    schedule, times = WeightsSchedule(0), []
    for now in range(0, 86_400, 5):
        state = {"added": added_at(now), "labels": labels_at(now)}
        if schedule.is_due(now, held=min(state["added"], 30_000), published=published, **state):
            schedule.note_fit(now, size=SIZE, **state)
            times.append(now)
    return times


def test_a_torrent_is_summarised_at_once_and_then_within_the_logs_budget():
    times = fits_in_a_day(lambda now: 100_000 * (now + 1))
    assert times[:3] == [0, 5, 10]
    assert 40e6 < len(times) * SIZE < 60e6


def test_a_quiet_stream_is_summarised_once_and_again_after_many_labels():
    assert fits_in_a_day(lambda _: 1000, lambda now: 500 * (now >= 100)) == [0, 100]


def test_a_much_smaller_sample_leaves_the_published_weights_alone():
    assert fits_in_a_day(lambda now: now // 10, published=10_000)[0] == 50_000


def test_a_mix_is_news_if_a_share_or_tilt_has_moved_or_a_language_is_new():
    published, tilts = StreamSummary(mix={"all": 0.85, "de": 0.7}, tilts={"de": 0.5}), {"de": 0.55}
    mixes = {"all": 0.855}, {"all": 0.87}, {"fr": 0.85}
    assert [has_moved(published, StreamMix(mix, tilts)) for mix in mixes] == [False, True, True]
    assert has_moved(published, StreamMix({"all": 0.85}, {}))


def test_a_window_takes_the_same_share_of_every_partition():
    busy, quiet, empty = (TopicPartition("reviews", number) for number in range(3))
    starts, ends = {busy: 100, quiet: 0, empty: 9}, {busy: 1000, quiet: 100, empty: 5}
    assert newest(starts, ends, 100) == {busy: range(910, 1000), quiet: range(90, 100)}
    assert oldest(starts, ends, 5000) == {busy: range(100, 1000), quiet: range(100)}
