import random
from collections import Counter
from contextlib import closing

import pytest

from sentally.labellog.records import digest_of
from sentally.web.recent.reader import RecentReviews, Search
from sentally.web.recent.writer import NewReview, RecentWriter

NOON = 1_700_000_000_000


def review(name, text="fine", second=0, offset=0, key=None, label="positive", language="en", **fields):
    return NewReview(name, NOON + 1000 * second, 1, offset, key, digest_of(text), label, language, fields, text)


@pytest.fixture
def writer(tmp_path):
    with closing(RecentWriter(tmp_path / "reviews.db", "settings")) as writer:
        assert writer.source("topic", 0) == (1, 0)
        yield writer


@pytest.fixture
def recent(tmp_path):
    return RecentReviews(tmp_path / "reviews.db")


@pytest.fixture
def find(writer, recent):
    def find(*words, **filters):
        writer.commit()
        return [it.id for it in recent.newest(Search(*words, **filters), 10_000)]

    return find


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ({"words": "KETTLE leaks"}, ["en"]),
        ({"words": "tres"}, ["fr"]),
        ({"words": "电池"}, ["zh"]),
        ({"words": "池电"}, []),
        ({"words": "ЧАЙНИК"}, ["ru"]),
        ({"words": "kettle OR tres"}, []),
        ({"words": "doesn't \"kettle* -leaks \0 (:"}, ["en"]),
        ({"words": "👍 ???"}, []),
        ({"words": "kettle", "language": "fr"}, ["fr"]),
        ({"field": "product", "value": "k 1"}, ["en"]),
        ({"field": "product", "value": "7"}, ["fr"]),
        ({"field": "tags", "value": "7"}, ["zh"]),
    ],
)
def test_words_in_any_script_and_fields_are_found_and_nothing_is_an_operator(writer, find, search, expected):
    writer.add(
        [
            review("en", "The kettle leaks and doesn't boil", product="K 1"),
            review("fr", "Très bon kettle", language="fr", product=7),
            review("zh", "这个电池很好", language="zh", tags=["gift", 7]),
            review("ru", "Хороший чайник", language="ru"),
        ]
    )
    assert find(**search) == expected


def test_any_history_leaves_the_newest_version_of_the_newest_reviews_in_every_index(writer, recent, find):
    rng, expected = random.Random(0), {}
    seconds = iter(rng.sample(range(100_000), 1200))
    for _ in range(40):
        words = [rng.choice(["red", "green", "蓝色"]) for _ in range(30)]
        batch = [review(f"r{rng.randrange(200)}", word, next(seconds), label=word) for word in words]
        writer.add(batch)
        writer.trim(max_reviews=100, max_bytes=10**9)
        newest = {it.id: it for it in sorted([*expected.values(), *batch], key=lambda it: it.time)}
        expected = {it.id: it for it in sorted(newest.values(), key=lambda it: -it.time)[:100]}
        assert find() == list(expected)
        for word in set(words):
            assert find(word) == [it.id for it in expected.values() if it.text == word]
    assert recent.count() == 100
    assert {name: sum(row) for name, row in recent.mix().counts.items()} == Counter(
        it.label for it in expected.values()
    )


def test_the_file_stays_near_its_limit(writer, find, tmp_path):
    rng = random.Random(0)
    for batch in range(100):
        texts = (" ".join(f"w{rng.randrange(5000)}" for _ in range(200)) for _ in range(100))
        writer.add([review(f"{batch}-{n}", text, batch) for n, text in enumerate(texts)])
        writer.trim(max_reviews=10**6, max_bytes=4_000_000)
        writer.commit()
    assert len(find()) > 1000
    writer.close()
    assert (tmp_path / "reviews.db").stat().st_size < 2 * 4_000_000  # merging the index copies it


def test_it_follows_retention_truncation_and_tombstones(writer, find):
    writer.add([review(f"r{n}", second=n, offset=n, key=b"odd" if n % 2 else None) for n in range(8)])
    writer.keep_only({1: range(2, 7)})
    writer.remove_key(1, b"odd", before=4)
    assert find("fine") == ["r6", "r5", "r4", "r2"]
    writer.keep_only({writer.source("recreated", 0)[0]: range(100)})
    assert find() == []


def test_no_word_of_an_erased_review_stays_in_any_file(writer, find, tmp_path):
    writer.add([review("by id", "an earlier zorblyquux"), review("by text", "a quuxzorbly", secret="xyzzyplugh")])
    writer.commit()
    writer.add([review("by id", "a later zorblyfrob", 1), *(review(f"r{n}") for n in range(500))])
    writer.erase({"by id", digest_of("a quuxzorbly")})
    writer.commit()

    def on_disk():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir())

    assert b"orbly" in on_disk()
    assert writer.needs_scrub
    writer.scrub()
    assert not writer.needs_scrub
    assert b"orbly" not in on_disk()
    assert b"xyzzy" not in on_disk()
    assert len(find("fine")) == 500


@pytest.mark.parametrize(
    ("settings", "damage", "position"), [("settings", b"", 5), ("other", b"", 0), ("settings", b"?", 0)]
)
def test_it_resumes_unless_the_settings_differ_or_the_file_is_damaged(writer, tmp_path, settings, damage, position):
    writer.move(1, 5)
    writer.commit()
    writer.close()
    with (tmp_path / "reviews.db").open("r+b") as file:
        file.write(damage)
    with closing(RecentWriter(tmp_path / "reviews.db", settings)) as again:
        assert again.source("topic", 0) == (1, position)
