import gzip
import json
import random

import pytest

from sentally.admin.stats import count_labels
from sentally.admin.timeline import DAY, MAX_STEPS
from sentally.cli.label_reports import print_stats
from sentally_model import Recipe
from support.commands import made_up_reviews
from support.labels import draft

GOOD, BAD = "positive", "negative"
OTHER = {GOOD: BAD, BAD: GOOD}


def stats_of(labels, **options):
    reviews = {}
    for label in labels:
        reviews.setdefault(label.id, {})[label.labeler] = label
    return count_labels(reviews.values(), **options)


def agreement(stats, labeler):
    return stats.labelers[labeler].confirmed / stats.labelers[labeler].judged


@pytest.fixture(scope="module")
def imdb(corpus):
    with gzip.open(corpus("imdb-train.jsonl.gz")) as lines:
        return random.Random(0).sample(list(map(json.loads, lines)), 25_000)


def test_with_a_tenth_of_imdb_flipped_the_top_suspects_are_flipped_ones(imdb):
    labels = (draft(str(n), it["label"] if n % 10 else OTHER[it["label"]], it["text"]) for n, it in enumerate(imdb))
    suspects = stats_of(labels, max_suspects=len(imdb) // 20).suspects
    assert len(suspects) == 1250
    assert sum(int(it.id) % 10 == 0 for it in suspects) >= 0.8 * 1250


@pytest.mark.parametrize("reversed_labels", [300, 3000])
def test_a_labeler_who_reverses_labels_stands_out_and_taints_no_honest_one(imdb, reversed_labels):
    honest = [draft(f"h{n}", it["label"], it["text"], "honest") for n, it in enumerate(imdb[:300])]
    wrong = [draft(f"w{n}", OTHER[it["label"]], it["text"], "wrong") for n, it in enumerate(imdb[-reversed_labels:])]
    stats = stats_of(honest + wrong)
    assert agreement(stats, "wrong") < 0.25 < 0.75 < agreement(stats, "honest")


def test_a_labelers_own_labels_do_not_vouch_for_them(capsys):
    rows = list(enumerate(made_up_reviews()))
    honest = [draft(f"h{n}", it["label"], it["text"], f"honest {n % 2}") for n, it in rows]
    stats = stats_of(honest + [draft(f"w{n}", OTHER[it["label"]], it["text"], "wrong") for n, it in rows[::5]])
    assert agreement(stats, "wrong") < 0.2 < 0.8 < agreement(stats, "honest 0")
    assert sum(it.labeler == "wrong" for it in stats.suspects[:20]) >= 16

    print_stats(stats)
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith(" wrong"))
    assert line.split()[-1] == f"{agreement(stats, 'wrong'):.0%}"

    alone = stats_of(draft(f"a{n}", (GOOD, BAD)[n % 2], f"{('zorb', 'quax')[n % 2]} {n}", "alone") for n in range(100))
    assert alone.labelers["alone"].judged == 0


def test_only_an_unconfirmed_label_that_counts_is_a_suspect():
    text = "awful, terrible and broken"
    labels = [draft("lone", GOOD, text), draft("outranked", GOOD, text), draft("outranked", BAD, text, "b", at=1)]
    labels += [draft("confirmed", GOOD, text), draft("confirmed", GOOD, text, "b")]
    assert [it.id for it in stats_of(labels).suspects] == ["lone"]


def test_live_accuracy_counts_each_audited_review_once_and_no_evidence_as_wrong():
    labels = [draft(str(n), GOOD, audit=True, predicted=GOOD if n < 80 else (BAD, "")[n % 2]) for n in range(100)]
    labels += [draft("0", GOOD, labeler="b", audit=True, predicted=GOOD), draft("other", GOOD, predicted=BAD)]
    accuracy = stats_of(labels).accuracy
    assert (accuracy.reviews, accuracy.share, round(accuracy.margin, 3)) == (100, 0.8, 0.078)


def test_the_timeline_ends_with_the_newest_label_and_is_bounded():
    timeline = stats_of(draft(str(day), GOOD, at=day * DAY) for day in range(100)).timeline
    assert (timeline.start, timeline.counts) == ((100 - MAX_STEPS) * DAY, {GOOD: [1] * MAX_STEPS})


@pytest.mark.parametrize("recipe", [None, Recipe(), Recipe(preset="bernoulli")])
@pytest.mark.parametrize("labels", [[], [None], [GOOD], ["late"], ["late", "lost", GOOD]])
def test_any_few_labels_can_be_counted(labels, recipe):
    stats = stats_of((draft(str(n), label) for n, label in enumerate(labels)), recipe=recipe)
    assert stats.labels.total() == len(list(filter(None, labels)))
