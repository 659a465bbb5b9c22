import math
import random
from itertools import compress

import numpy as np
import pytest

from sentally.offline.insights import phrase_index, reviews
from sentally.offline.insights.analysis import Question, analyse
from sentally.offline.insights.fisher import FisherTest
from sentally.offline.insights.periods import DAY
from sentally.offline.insights.reviews import NO_TIME, NoInsights, ReviewBatch
from sentally_model import Aspects, Model
from support.complaints import END, planted, steady


def insights(rows, corrections=None, **question):
    texts, times, products, ids = ([row[key] for row in rows] for key in ("text", "created_at", "product_id", "id"))
    batch = ReviewBatch(texts, times, {"product_id": products}, ids, corrections or {})
    return analyse([batch], Model(), Question(Aspects(["shop"]), **question))


def by_side(columns, name):
    texts, labels = columns(name)
    return [list(compress(texts, [label == side for label in labels])) for side in ("positive", "negative")]


def test_thirty_complaints_about_one_product_come_first_among_forty_thousand(columns):
    (rise,) = insights(steady(40_000, *by_side(columns, "cr"), products=50) + planted(), adapt=True).rising
    assert (set(rise.phrase.split()), rise.group, rise.count, rise.before) == ({"lid", "cracked"}, "p7", 30, 0)
    assert [set(it.text[slice(*it.span)].lower().split()) - {"is"} for it in rise.examples] == [{"lid", "cracked"}] * 3


def test_a_rise_is_found_in_chinese(columns):
    leaks = planted(["空调漏水，地毯都湿了", "房间的空调漏水，没人来修", "位置不错，但是空调一直漏水"])
    found = insights(steady(3000, *by_side(columns, "zh-hotel")) + leaks)
    assert [(rise.phrase, rise.group) for rise in found.rising] == [("空调漏水", "p7")]
    assert not [each for each in found.complaints if {each.phrase[0], each.phrase[-1]} & set("的了是很也都，。")]


@pytest.mark.parametrize(("name", "seed"), [("cr", 1), ("dining-train", 2), ("languages/zh", 3), ("languages/de", 4)])
def test_a_stream_with_no_change_reports_nothing(columns, name, seed):
    found = insights(steady(10_000, *by_side(columns, name), seed=seed))
    assert (found.can_compare, found.rising) == (True, [])


def test_a_flood_of_reviews_of_an_unpopular_product_is_laid_to_that_product():
    unpopular = [row | {"product_id": "bad"} for row in steady(800, seed=1, negative=0.9, days=7)]
    earlier = [row | {"product_id": "bad"} for row in steady(100, seed=2, negative=0.9, end=END - 7 * DAY)]
    rising = insights(steady(4000) + unpopular + earlier).rising
    assert {rise.group for rise in rising} == {"bad"}


def test_a_new_product_is_named_though_it_has_no_past():
    (rise,) = insights(steady(4000) + planted(product="new")).rising
    assert (rise.group, rise.count, rise.reviews_before) == ("new", 30, 0)


def test_a_rise_with_no_phrase_in_common_is_reported_by_the_negative_share():
    words = [f"zork{number}" for number in range(60)]
    rows = steady(4000) + planted(words, count=60)
    (rise,) = insights(rows, dict.fromkeys(range(4000, 4060), "negative")).rising
    assert (rise.kind, rise.group) == ("label", "p7")


def test_shares_are_counted_by_time_aspect_and_group():
    kinds = [("The delivery was awful", "a", 0), ("Great delivery", "a", 1), ("Great price", "b", 9), ("qqq", "b", 9)]
    rows = [
        {"id": "", "text": text, "product_id": product, "created_at": END - days * DAY}
        for text, product, days in kinds * 50
    ]
    found = insights(rows)
    assert (found.reviews, found.share.reviews, found.share.negative) == (200, 150, 50)
    assert (found.period.recent.value, found.period.before.value) == (0.5, 0)
    assert [(point.share.reviews, point.share.negative) for point in found.timeline] == [(50, 0), (100, 50)]
    assert [(row.name, row.share.value) for row in found.aspects] == [("delivery", 0.5), ("price", 0)]
    assert [(row.name, row.share.value) for row in found.breakdowns[0].rows] == [("a", 0.5), ("b", 0)]
    assert found.breakdowns[0].rows[0].share.interval == pytest.approx((0.404, 0.596), abs=0.001)
    assert [(each.phrase, each.count) for each in found.complaints] == [("delivery awful", 50)]


def test_a_review_that_comes_again_counts_once_and_a_correction_outranks_the_model():
    first, edit = ({"id": "a", "text": it, "product_id": "", "created_at": END + len(it)} for it in ("bad", "great"))
    found = insights([edit, first, edit])
    assert (found.reviews, found.repeats, found.share.negative) == (1, 2, 0)
    assert insights([edit], {0: "negative"}).share.negative == 1


def test_the_result_does_not_depend_on_order_or_on_how_the_work_is_divided(monkeypatch):
    def outline(found):
        rising = [(rise.group, rise.count, pytest.approx(rise.p_value)) for rise in found.rising]
        return rising, found.timeline, [each.count for each in found.complaints]

    rows = steady(3000) + planted()
    whole = insights(rows)
    monkeypatch.setattr(phrase_index, "_PLACES_AT_ONCE", 100)
    monkeypatch.setattr(reviews, "_BLOCK_BYTES", 10_000)
    assert outline(insights(random.Random(0).sample(rows, len(rows)))) == outline(whole)


def test_without_times_or_reviews_there_is_no_comparison():
    found = insights([row | {"created_at": NO_TIME} for row in steady(500)])
    assert (found.period, found.timeline, found.rising, found.without_time) == (None, [], [], 500)
    assert found.complaints
    assert analyse([], Model(), Question()).reviews == 0


def test_a_field_that_no_review_has_is_refused():
    with pytest.raises(NoInsights, match="product_id"):
        insights([row | {"product_id": ""} for row in steady(10)], needed_fields=["product_id"])


def test_the_chance_is_never_below_that_of_fishers_exact_test():
    rng = random.Random(0)
    for _ in range(300):
        recent, having = rng.randint(1, 199), rng.randint(1, 199)
        count = rng.randint(max(0, recent + having - 200), min(recent, having))
        ways = sum(math.comb(recent, it) * math.comb(200 - recent, having - it) for it in range(count, having + 1))
        exact = ways / math.comb(200, having)
        bound = math.exp(FisherTest(200).log_p(*np.array([count, having, recent, 200])))
        assert exact * 0.999999 <= bound <= (1.2 * exact if exact < 0.001 else 1)


def test_a_fault_of_every_product_does_not_hide_that_of_one():
    lost = ["The courier lost my parcel, tracking never updated and support ignored my emails."]
    outage = steady(4000, blame=lost, negative=1, seed=5, days=5, products=50)
    rising = insights(steady(20_000, products=50) + planted() + outage).rising
    assert [(rise.kind, rise.group, rise.count) for rise in rising] == [("phrase", None, 4000), ("phrase", "p7", 30)]


def test_phrases_of_the_same_reviews_are_one_complaint_though_those_reviews_have_others_too():
    late, dented, emails = "The parcel arrived late.", "The box was damaged.", "They never answered my emails."
    texts = [late] * 30 + [dented] * 30 + [f"{late} {emails}", f"{dented} {emails}", emails] * 10
    found = insights(planted(texts, count=len(texts)))
    assert [each.count for each in found.complaints] == [40, 40, 30]


def test_reviews_without_times_cannot_be_chosen_by_time():
    with pytest.raises(NoInsights, match="has a time"):
        insights([row | {"created_at": NO_TIME} for row in steady(10)], since=END)
