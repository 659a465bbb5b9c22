from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentally.labeling.audit_topic import LANGUAGES
from sentally.labeling.lanes import MAX_METADATA_BYTES, Lane, QueueFull, Ticket, short_name

NOW, FAR = 1_800_000_000, 10**10


def held(offset):
    return Ticket(offset, "en", holder=short_name(str(offset)), until=NOW + 600)


@settings(derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([None, "de", "en"]), st.integers(0, 20))))
def test_each_languages_front_is_the_furthest_that_was_handed_out(steps):
    lane = Lane()
    for language, offset in steps:
        lane.advance(language, offset)
        lane = Lane.decode(lane.front, lane.metadata(NOW))
    for wanted in ("de", "en", "fr"):
        assert lane.front_of(wanted) == max((at for language, at in steps if language in (None, wanted)), default=0)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("needed", [1, 2])
def test_a_repeated_step_counts_once_and_an_undo_restores_the_ticket(needed, labelled):
    lane = Lane(1, tickets=[Ticket(0, "en", needed)])
    before = deepcopy(lane)
    for _ in range(2):
        lane.finish(0, "me", labelled=labelled)
    assert sum(ticket.needed for ticket in lane.tickets) == needed - labelled
    for _ in range(2):
        lane.reopen(0, "en", "me", labelled=labelled)
    assert lane == before


def test_old_skips_make_room_for_80_labelers_and_no_held_review_is_forgotten():
    holds = [held(FAR + n) for n in range(80)]
    skips = [Ticket(FAR - 200 + n, "en", passed=[short_name("a")]) for n in range(200)]
    lane = Lane(FAR, dict.fromkeys(LANGUAGES, FAR + 100), holds + skips)
    assert len(lane.metadata(NOW)) <= MAX_METADATA_BYTES
    assert lane.tickets == holds + skips[280 - len(lane.tickets) :]

    with pytest.raises(QueueFull):
        Lane(tickets=[held(n) for n in range(200)]).metadata(NOW)
