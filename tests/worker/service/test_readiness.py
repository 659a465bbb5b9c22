from sentally.service.readiness import STALL_SECONDS, ProgressWatch

LATER = STALL_SECONDS + 1


def verdicts(*steps):
    watch = ProgressWatch()
    return [watch.is_stalled({"p": done}, {"p": end}, LATER * step) for step, (done, end) in enumerate(steps)]


def test_a_reader_with_nothing_to_read_is_not_stalled_by_a_first_record():
    assert verdicts((5, 5), (5, 5), (5, 6)) == [False, False, False]


def test_a_reader_that_falls_behind_is_not_stalled_while_it_moves():
    assert verdicts((1, 10), (2, 100), (3, 1000)) == [False, False, False]


def test_a_reader_is_stalled_from_when_records_have_waited_until_it_moves():
    assert verdicts((1, 10), (1, 10), (1, 20), (2, 20)) == [False, True, True, False]
