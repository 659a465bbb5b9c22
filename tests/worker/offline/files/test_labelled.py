import json
import tracemalloc
from collections import Counter

import pytest

from sentally.offline.files import batches, spool
from sentally.offline.files.labelled import read_labelled
from sentally.offline.files.rows import BadFile, FileOptions
from sentally_model import Model

NEG, NEU, POS = "negative", "neutral", "positive"


@pytest.fixture
def labelled(tmp_path):
    """Writes a file with these labels, in which each text is its row's number."""

    def write(values, name="rows.jsonl"):
        rows = ({"id": f"r{at}", "text": str(at), "label": value} for at, value in enumerate(values))
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


def meanings(path, labels=None, **options):
    """Returns the label of each row, or None for one that was skipped."""
    with read_labelled([path], FileOptions(**options), labels) as files:
        found = {text: label for chunk in files.chunks() for text, label in zip(*chunk[1:3], strict=True)}
        return [found.get(str(at)) for at in range(len(files) + files.summaries[0].skipped.total())]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Positive", " NEG ", "pos", "Neutral."], [POS, NEG, POS, NEU]),
        ([0, 1, "1.0", "1e0"], [NEG, POS, POS, POS]),
        ([True, False, "TRUE", "no"], [POS, NEG, POS, NEG]),
        (["Positiv", "négatif", "neutro"], [POS, NEG, NEU]),
        (["★☆☆☆☆", "★★★", "★★★★★", "⭐️⭐️⭐️⭐️"], [NEG, None, POS, POS]),
        (["ONE", "Two", "THREE", "four stars", "FIVE_STARS"], [NEG, NEG, None, POS, POS]),
        (["ONE", "FOUR"], [NEG, POS]),
        (["1 star", "2 stars"], [NEG, NEG]),
        ([-1, 0, "+1"], [NEG, NEU, POS]),
        ([0, 2, 4], [NEG, NEU, POS]),
        ([1, 2, 3, 4, "5.0", "4,5", "1 star"], [NEG, NEG, None, POS, POS, POS, NEG]),
        ([1, 4, 5, 7, 8, 10], [NEG, NEG, None, POS, POS, POS]),
        (["2/10", "5 / 10", "7,5 out of 10", "10.0/10", 4, 8], [NEG, None, POS, POS, NEG, POS]),
        ([0, 1, None, "N/A", "oops"], [NEG, POS, None, None, None]),
        ([POS, NEG, POS, 1], [POS, NEG, POS, None]),
    ],
)
def test_each_usual_scheme_is_understood(labelled, values, expected):
    assert meanings(labelled(values)) == expected


@pytest.mark.parametrize(
    "values", [[1, 2], [1], [0, 1, 2], [1, 2, 3], [0, 1, 2, 3, 4], [0, 1, 5], [1, 5, 7], [0.2, 0.9]]
)
def test_ambiguous_numbers_are_refused(labelled, values):
    with pytest.raises(BadFile, match=r"ambiguous.*--label-map"):
        meanings(labelled(values))


@pytest.mark.parametrize("column", ["stars", "Star Rating", "review.starRating"])
def test_a_column_of_stars_needs_no_top_rating(tmp_path, column):
    (tmp_path / "a.csv").write_text(f"text,{column}\n0,1\n1,2\n2,4\n")
    assert meanings(tmp_path / "a.csv") == [NEG, NEG, POS]


def test_a_label_map_settles_all_or_part_of_a_scheme(labelled):
    assert meanings(labelled([1, "2.0"]), label_map={"1": "neg", "2": "Positive"}) == [NEG, POS]
    assert meanings(labelled([0, 1, 3, 5]), label_map={"0": "skip", "3": "neutral"}) == [None, NEG, NEU, POS]
    with pytest.raises(BadFile, match="the labels 0 are ambiguous"):
        meanings(labelled([0, 1]), label_map={"1": "negative"})
    with pytest.raises(BadFile, match="the labels 0, 1 are ambiguous"):
        meanings(labelled([0, 1, 2, 3, 4]), label_map={"2": "neutral", "3": "positive", "4": "positive"})
    with pytest.raises(BadFile, match="'postive' is not one of"):
        meanings(labelled([1, 2]), label_map={"1": "negative", "2": "postive"})


def test_fixed_labels_take_what_folds_onto_them(labelled):
    assert meanings(labelled(["pos", "neutral", "mixed"]), [NEG, POS]) == [POS, None, None]
    assert meanings(labelled([1, 3, 5]), [NEG, NEU, POS]) == [NEG, NEU, POS]
    assert meanings(labelled([0, 1]), ["Bad", "Good"]) == ["Bad", "Good"]
    assert meanings(labelled([1, 2.0]), ["1", "2"]) == ["1", "2"]


@pytest.mark.parametrize(
    ("counts", "labels"),
    [
        ({POS: 10, NEG: 10, "postive": 30, "nuetral": 10, "lol": 1, "good": 1}, (NEG, POS)),
        ({POS: 10, NEG: 10, "mixed": 6}, (NEG, POS, "mixed")),
        ({"happy": 20, "unhappy": 10, "hapy": 2}, ("happy", "unhappy")),
        ({"happy": 60, "unhappy": 10}, ("happy", "unhappy")),
        ({"label_1": 60, "label_0": 10}, ("label_0", "label_1")),
        ({"good": 1, "bad": 1}, ("bad", "good")),
        (
            {POS: 900, "very positive": 90, "somewhat positive": 90, "somewhat negative": 9, "very negative": 5},
            ("very negative", "somewhat negative", "somewhat positive", POS, "very positive"),
        ),
        ({NEG: 3}, (NEG, POS)),
    ],
)
def test_labels_come_from_the_file_but_a_typo_is_no_class(labelled, counts, labels):
    with read_labelled([labelled(Counter(counts).elements())], FileOptions()) as files:
        assert files.labels == labels


def test_each_file_has_its_own_scheme_and_summary(labelled):
    paths = [labelled([1, 1, 0], "binary.jsonl"), labelled([1, 3, 4, 5], "stars.jsonl")]
    with read_labelled(paths, FileOptions()) as files:
        assert files.counts == {POS: 4, NEG: 2}
        assert "4 rows read, 3 used, 1 skipped" in files.summaries[1].lines()[0]
        assert files.summaries[1].lines()[1:] == [
            "  1 -> negative: 1",
            "  4, 5 -> positive: 2",
            "  skipped 1, first at line 2: a middle rating, neither negative nor positive",
        ]


def test_a_column_of_free_text_is_refused_as_labels(labelled):
    with pytest.raises(BadFile, match="over 1,000 different values"):
        meanings(labelled([f"note {at}" for at in range(1100)]))


def test_ids_count_only_when_their_column_is_named(labelled):
    for id_column, ids in ((None, [None, None]), ("id", ["r0", "r1"])):
        with read_labelled([labelled([0, 1])], FileOptions(id_column=id_column), seed=None) as files:
            assert next(files.chunks()).ids == ids


@pytest.mark.parametrize("memory", [spool.MEMORY_BYTES, 200_000], ids=["in memory", "spilled"])
def test_a_sorted_file_comes_out_whole_shuffled_and_the_same_each_time(labelled, monkeypatch, memory):
    monkeypatch.setattr(spool, "MEMORY_BYTES", memory)
    monkeypatch.setattr(spool, "CHUNK_BYTES", 50_000)
    path = labelled([NEG] * 3000 + [POS] * 3000)

    def order(seed):
        with read_labelled([path], FileOptions(), seed=seed) as files:
            first, second = ([int(text) for chunk in files.chunks() for text in chunk.texts] for _ in range(2))
        assert first == second
        return first

    shuffled = order(0)
    assert sorted(shuffled) == order(None) == list(range(6000))
    assert shuffled == order(0) != order(1)
    assert all(70 < sum(at < 3000 for at in shuffled[start : start + 200]) < 130 for start in range(0, 6000, 200))


@pytest.mark.parametrize(("words", "rows"), [(200, 2000), (20_000, 100)], ids=["usual rows", "huge rows"])
@pytest.mark.parametrize("form", ["jsonl", "json", "envelope", "csv"])
def test_memory_does_not_follow_the_row_count(tmp_path, monkeypatch, form, words, rows):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 100_000)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1_000_000)
    monkeypatch.setattr(spool, "CHUNK_BYTES", 100_000)
    record = json.dumps({"text": "word " * words, "label": POS})
    opening, row, closing = {
        "jsonl": ("", f"{record}\n", ""),
        "json": ("[", f"{record},\n", "]"),
        "envelope": ('{"data": [\n', f"{record},\n", '], "meta": {}}'),
        "csv": ("text,label\n", f"{'word ' * words},pos\n", ""),
    }[form]

    def peak(rows):
        path = tmp_path / f"big.{form}"
        path.write_text(opening + row * rows + closing)
        tracemalloc.start()
        try:
            with read_labelled([path], FileOptions()) as files:
                assert sum(len(chunk.texts) for chunk in files.chunks()) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4 * rows) < 1.5 * peak(rows)


def test_a_few_huge_rows_after_many_small_ones_do_not_make_one_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "CHUNK_BYTES", 50_000)
    (tmp_path / "a.csv").write_text("text,label\n" + "a,pos\n" * 5000 + f"{'b' * 30_000},neg\n" * 20)
    with read_labelled([tmp_path / "a.csv"], FileOptions(), seed=None) as files:
        assert max(sum(map(len, chunk.texts)) for chunk in files.chunks()) < 100_000


def test_the_model_gets_only_as_much_of_a_text_as_it_reads(tmp_path):
    text = "é good " * 100_000
    (tmp_path / "a.csv").write_text(f"text,label\n{text},pos\n", encoding="utf-8")
    with read_labelled([tmp_path / "a.csv"], FileOptions()) as files:
        (cut,), _ = next(files.examples())
    assert len(cut) < len(text) / 6
    model = Model()
    assert model.predict([cut])[0] == model.predict([text])[0]


def test_the_order_does_not_depend_on_how_the_file_was_cut_into_batches(labelled, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 50_000)
    monkeypatch.setattr(spool, "CHUNK_BYTES", 10_000)
    path, orders = labelled([NEG, POS, None] * 400), []
    for characters in (1, 7000, 1_000_000):
        monkeypatch.setattr(batches, "BATCH_CHARACTERS", characters)
        with read_labelled([path], FileOptions()) as files:
            orders.append((list(files.chunks()), files.summaries))
    assert orders[0] == orders[1] == orders[2]


def test_the_summary_names_the_id_column_only_if_its_ids_are_kept(labelled):
    for id_column in (None, "id"):
        with read_labelled([labelled([0, 1])], FileOptions(id_column=id_column)) as files:
            assert ("id from 'id'" in files.summaries[0].layout) == bool(id_column)


BY_ID = {
    "no-text.csv": ("id,label\nr1,pos\nr2,neg\n,neg\n", "id"),
    "product-title.csv": ("id,title,label\nr1,Kettle,pos\nr2,Mug,neg\n,Mug,neg\n", "id"),
    "blank-texts.csv": ("id,label,text\nr1,pos, \nr2,neg\n,neg,\n", "id"),
    "no-header.tsv": ("r1\tpos\nr2\tneg\n\tneg\n", "1"),
    "numbered.csv": ("review,label\nr1,pos\nr2,neg\n,neg\n", "1"),
    "no-text.jsonl": (
        '{"id": "r1", "label": "pos"}\n{"id": "r2", "label": "neg", "text": null}\n{"label": "neg"}',
        "id",
    ),
}


@pytest.mark.parametrize("name", BY_ID)
def test_where_the_text_is_optional_an_id_stands_for_it(tmp_path, name):
    contents, id_column = BY_ID[name]
    (tmp_path / name).write_text(contents)
    with read_labelled([tmp_path / name], FileOptions(id_column=id_column), seed=None, text_optional=True) as files:
        assert next(files.chunks())[:3] == (["r1", "r2"], ["", ""], [POS, NEG])
        assert files.summaries[0].skipped == {"no text and no id": 1}


def test_the_text_is_optional_only_beside_a_named_id_column(tmp_path):
    (tmp_path / "a.csv").write_text("id,label\nr1,pos\n")
    with pytest.raises(BadFile, match="no text column"):
        read_labelled([tmp_path / "a.csv"], FileOptions(), text_optional=True)
    with pytest.raises(BadFile, match="no text column"):
        read_labelled([tmp_path / "a.csv"], FileOptions(id_column="id"))
