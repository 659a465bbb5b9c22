"""Checks the shapes in which stores, APIs and labeling tools export reviews."""

import json
from pathlib import Path

import pytest

from sentally.offline.files import batches, envelopes
from sentally.offline.files.labelled import read_labelled
from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import BadFile, FileOptions
from sentally.offline.files.source import read_lines
from support.commands import output

NEG, NEU, POS = "negative", "neutral", "positive"
REVIEWS = [("Lovely", 5), ("Broke", 1), ("Fine", 4)]
EXPECTED = [("Lovely", POS), ("Broke", NEG), ("Fine", POS)]
WORDS = {1: "ONE", 4: "FOUR", 5: "FIVE"}
FLAT = [{"text": text, "rating": stars} for text, stars in REVIEWS]


@pytest.fixture
def save(tmp_path):
    def write(*values, name="a.json", indent=None):
        (tmp_path / name).write_text("\n".join(json.dumps(value, indent=indent) for value in values))
        return tmp_path / name

    return write


def read(path, labels=None, **options):
    """Returns the examples, and the skipped rows by reason."""
    with read_labelled([path], FileOptions(**options), labels, seed=None) as files:
        pairs = [pair for texts, labels in files.examples() for pair in zip(texts, labels, strict=True)]
        return pairs, dict(files.summaries[0].skipped)


def rows(path, **options):
    return list(read_rows(path, FileOptions(**options)).rows)


RECORDS = {
    "under attributes": lambda text, stars: {"id": "r", "attributes": {"rating": stars, "body": text}},
    "beside a reply": lambda text, stars: {"starRating": WORDS[stars], "comment": text, "reply": {"text": "Thanks"}},
    "in a list with a reply": lambda text, stars: {
        "comments": [{"userComment": {"text": text, "starRating": stars}}, {"developerComment": {"text": "Thanks"}}]
    },
    "wrapped in label": lambda text, stars: {
        "author": {"name": {"label": "A"}},
        "im:version": {"label": "2"},
        "im:rating": {"label": str(stars)},
        "content": {"label": text, "attributes": {"type": "text"}},
    },
    "with a translation": lambda text, stars: {"originalText": {"text": "x"}, "text": {"text": text}, "rating": stars},
    "with typed values": lambda text, stars: {"body": {"S": text}, "stars": {"$numberInt": str(stars)}},
    "with a rating object": lambda text, stars: {"reviewBody": text, "reviewRating": {"ratingValue": stars}},
    "beside its product": lambda text, stars: {
        "product": {"title": "Kettle", "rating": 3, "id": 9},
        "node": {"body": text, "score": stars},
    },
    "beside a count of comments": lambda text, stars: {"comments": 2, "data": {"body": text, "stars": stars}},
    "beside a prediction": lambda text, stars: {"text": text, "prediction": {"label": NEG}, "meta": {"stars": stars}},
    "shallowest first": lambda text, stars: {"message": text, "score": stars, "parent": {"text": "x", "label": NEG}},
}


@pytest.mark.parametrize("shape", RECORDS)
def test_usual_names_are_found_at_any_depth(save, shape):
    records = [RECORDS[shape](*review) for review in REVIEWS]
    for path in (save(records), save({"items": records}, name="b.json"), save(*records, name="lines")):
        assert read(path) == (EXPECTED, {})
        assert [row.text for row in rows(path)] == [text for text, _ in REVIEWS]


def test_a_title_and_an_id_belong_to_the_text(save):
    record = {"author": {"id": 1}, "node": {"id": 2, "product": {"title": "Mug"}, "post": {"title": "A", "body": "b"}}}
    assert rows(save([record]))[0][1:3] == (2, "A\nb")


def test_the_dotted_headers_of_a_flattened_export_are_found_too(tmp_path):
    (tmp_path / "a.csv").write_text("product.title,reviews.rating,reviews.text,reviews.title\nMug,5,b,A\n")
    assert read(tmp_path / "a.csv") == ([("A\nb", POS)], {})


def test_two_equally_good_keys_are_refused_until_one_is_named(save):
    path = save([{"en": {"text": "good"}, "de": {"text": "gut"}, "notes": [{"of": "a"}, {"of": "b"}, {"of": "c"}]}])
    with pytest.raises(BadFile, match=r"both 'en.text' and 'de.text'. Give --text-column"):
        rows(path)
    assert [rows(path, text_column=name)[0].text for name in ("de.text", "notes[-1].of")] == ["gut", "c"]


ENVELOPES = {
    "links after": [{"data": FLAT, "links": {"self": "x"}, "meta": {"total": 3}}],
    "a message before": [{"code": 200, "message": "OK", "tags": ["a"], "errors": [], "reviews": FLAT}],
    "deep": [{"data": {"product": {"title": "Mug", "reviews": {"nodes": FLAT, "more": False}}}}],
    "other arrays": [{"links": [{"href": "x"}], "reviews": FLAT, "included": [{"id": 1}, {"id": 2}]}],
    "pages": [{"links": [{"href": "x"}], "data": FLAT[:2]}, {"links": [], "data": FLAT[2:]}, {"data": []}],
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", ENVELOPES)
def test_an_envelopes_array_of_reviews_is_the_rows(save, shape, indent):
    path = save(*ENVELOPES[shape], indent=indent)
    assert read(path) == (EXPECTED, {})
    assert [(row.number, row.text) for row in rows(path)] == [(1, "Lovely"), (2, "Broke"), (3, "Fine")]


def test_a_long_envelope_is_read_though_its_labels_start_late(save, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 500)
    monkeypatch.setattr(envelopes, "BATCH_CHARACTERS", 500)
    path = save({"meta": {"total": 303}, "data": [{"text": "hm"}] * 300 + FLAT}, indent=1)
    assert read(path) == (EXPECTED, {"no label": 300})


def test_reviews_with_comments_of_their_own_are_not_envelopes(save):
    records = [record | {"comments": [{"text": "Me too", "rating": 1}] * 2} for record in FLAT]
    assert read(save(*records)) == read(save(*records, indent=1)) == (EXPECTED, {})


def test_an_envelope_that_is_empty_unclear_or_cut_off_says_so(save):
    assert rows(save({"data": [], "meta": {"total": 0}})) == []
    with pytest.raises(BadFile, match="both 'train' and 'test' could hold the reviews"):
        read(save({"train": FLAT, "test": FLAT}))
    with pytest.raises(BadFile, match=r"no text column\. Found: 'opinion'"):
        read(save({"links": [{"href": "x"}], "data": [{"opinion": "good"}] * 2}))
    path = save({"data": FLAT, "meta": {"total": 3}})
    path.write_text(path.read_text()[:-4])
    with pytest.raises(BadFile, match="cut off"):
        read(path)


def annotation(day, cancelled=False, **answers):
    result = [{"from_name": name, "value": {"choices": [choice]}} for name, choice in answers.items()]
    return {"result": result, "was_cancelled": cancelled, "updated_at": f"2026-03-{day:02}T10:00:00Z"}


@pytest.mark.parametrize("question", ["sentiment", "mood"])
def test_a_tasks_label_is_its_newest_annotation_that_stands(save, question):
    def said(day, label, cancelled=False):
        return annotation(day, cancelled, topic="Price", **{question: label})

    histories = {
        "newest first": [said(2, "Positive"), said(1, "Negative")],
        "same time": [said(1, "Positive"), said(1, "Negative")],
        "cancelled later": [said(1, "Negative"), said(2, "Positive", cancelled=True), annotation(3)],
        "only cancelled": [said(1, "Positive", cancelled=True)],
        "only predicted": [],
    }
    guess = [said(9, "Positive")]
    tasks = [
        {"data": {"text": text, "label": POS}, "annotations": history, "predictions": guess, "drafts": guess}
        for text, history in histories.items()
    ]
    expected = [("newest first", POS), ("same time", NEG), ("cancelled later", NEG)]
    assert read(save(tasks)) == read(save(tasks), label_column=question) == (expected, {"no label": 2})
    assert read(save(tasks), label_column="topic")[0] == [(text, "price") for text, _ in expected]
    with pytest.raises(BadFile, match="no label column"):
        read(save(tasks[-2:]))


def test_a_question_may_be_spelled_in_several_ways(save):
    tasks = [{"text": name, "annotations": [annotation(1, **{name: POS})]} for name in ("mood", " Mood.", "ｍｏｏｄ")]
    assert read(save(tasks))[1] == {}


def test_annotated_spans_are_not_the_texts_label(save):
    spans = [{"start": 0, "end": 3, "label": NEG}]
    assert read(save([{"text": "a", "label": POS, "annotations": spans}]))[0] == [("a", POS)]
    with pytest.raises(BadFile, match="no label column"):
        read(save([{"text": "a", "annotations": spans}]))


def judged(*pairs):
    return [{"text": str(at), "label": label, "answer": answer} for at, (label, answer) in enumerate(pairs)]


def test_a_rejected_label_is_the_other_of_two(save, tmp_path):
    records = judged(("POS", "accept"), ("POS", "reject"), ("NEG", " Rejected."), ("NEG", "ignore"))
    (tmp_path / "a.csv").write_text("text,label,answer\n" + "".join(",".join(r.values()) + "\n" for r in records))
    expected = [("0", POS), ("1", NEG), ("2", POS)], {"the labeler's answer is 'ignore'": 1}
    assert read(save(*records)) == read(tmp_path / "a.csv") == expected
    assert read(save(*records[:2]))[0] == [("0", POS), ("1", NEG)]
    assert read(save(*[{"text": "a", "label": POS}] * 1500, records[1]))[0][-1] == ("1", NEG)


@pytest.mark.parametrize(("third", "labels"), [(NEU, None), (NEU, [NEG, POS]), (NEG, [NEG, NEU, POS])])
def test_a_rejected_label_is_skipped_if_there_is_a_third(save, third, labels):
    pairs, skipped = read(save(*judged((POS, "accept"), (POS, "reject"), (third, "accept"))), labels)
    assert "1" not in dict(pairs)
    assert skipped["a rejected label, which leaves the right one open"] == 1


def test_an_answer_also_judges_a_label_that_is_given_by_id(save):
    path = save(*[{"id": answer, "label": POS, "answer": answer} for answer in ("accept", "reject", "ignore")])
    with read_labelled([path], FileOptions(id_column="id"), seed=None, text_optional=True) as files:
        assert next(files.chunks())[:3] == (["accept", "reject"], ["", ""], [POS, NEG])


def test_an_answer_does_not_judge_a_rating(save):
    assert read(save(*[record | {"answer": "reject"} for record in FLAT])) == (EXPECTED, {})


def test_a_ticked_option_is_the_label(save):
    options = [{"id": 0, "text": "Positive"}, {"id": 1, "text": "Negative"}]
    ticks = [([0], "accept"), (["NEGATIVE"], "accept"), ([1], "reject"), ([], "accept")]
    records = [
        {"text": str(at), "options": options, "score": 0.5, "accept": ticked, "answer": answer}
        for at, (ticked, answer) in enumerate(ticks)
    ]
    assert read(save(*records)) == ([("0", POS), ("1", NEG)], {"the labeler's answer is 'reject'": 1, "no label": 1})


@pytest.mark.parametrize("retractions", [1, 20_000])
def test_our_own_export_has_no_skipped_rows(save, retractions):
    replaced = {"id": "a", "not_counted": {"text": "Old", "label": NEG}, "decided": {"predicted": NEG}}
    retracted = {"id": "b", "not_counted": {"text": None, "label": None}, "decided": {}}
    live = {"id": "a", "text": "New", "label": POS, "decided": {"predicted": NEG}}
    path = save(replaced, *[retracted] * retractions, live, {"sentally_export": 1, "records": 3}, name="a.jsonl")
    assert read(path) == ([("New", POS)], {})


def test_evaluate_skips_nothing_of_the_released_export():
    (export,) = (Path(__file__).parents[3] / "released").glob("0.1.0/*export*")
    assert "not_counted" in "".join(read_lines(export, "utf-8"))
    assert [file["skipped"] for file in output("evaluate", "--untrained", export)["files"]] == [{}]


def test_further_fields_and_the_time_come_as_the_file_has_them(save, tmp_path):
    aspects = {"battery": NEG, "screen": None}
    records = [
        {"data": {"body": "a", "productId": 2**70, "createdAt": 17}, "aspects": aspects},
        {"data": {"body": "b"}},
    ]
    wanted = {"timed": True, "fields": ["product_id"], "optional_fields": ["aspects", "shop"]}
    opened = read_rows(save(*records), FileOptions(), **wanted)
    assert (opened.columns["time"], opened.fields) == ("data.createdAt", ["product_id", "aspects"])
    assert [(row.time, row.fields) for row in opened.rows] == [
        (17, {"product_id": 2**70, "aspects": aspects, "shop": None}),
        (None, {"product_id": None, "aspects": None, "shop": None}),
    ]
    (tmp_path / "a.csv").write_text("Reply Date,Review Submit Date and Time,Product ID,Text\nx,2026-03-01,007,a\n")
    (row,) = read_rows(tmp_path / "a.csv", FileOptions(), **wanted).rows
    assert (row.time, row.fields["product_id"]) == ("2026-03-01", "007")
    assert next(read_rows(tmp_path / "a.csv", FileOptions(time_column="reply date"), timed=True).rows).time == "x"
    with pytest.raises(BadFile, match=r"no column 'shop'\. Found: 'Reply Date'"):
        read_rows(tmp_path / "a.csv", FileOptions(), fields=["shop"])
    assert "time" not in read_rows(tmp_path / "a.csv", FileOptions()).layout
