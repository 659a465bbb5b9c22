from html.parser import HTMLParser

import pytest

from support.commands import made_up_reviews, sentally, write_rows

MARKUP = '<img src="x">&amp; $words \x1b[31m'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("protocol", [["--folds", 2], ["--stream"], ["--untrained"]])
def test_the_page_is_self_contained_and_users_text_stays_text(tmp_path, protocol):
    rows = [*made_up_reviews(), {"text": f"zonked grotty awful {MARKUP}", "label": "positive"}]
    rows += [{"text": "beige", "label": "<i>mixed"}] * 10
    path = write_rows(tmp_path / "<u>.jsonl", rows)
    result = sentally("evaluate", path, *protocol, "--report", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert page.tags.count("svg") == 2
    assert not {"script", "link", "img", "i", "u"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert '<img src="x">&amp; $words \\x1b[31m' in page.text
    assert "<i>mixed" in page.text
    assert "\x1b" not in page.text + result.output


def test_a_single_example_still_gives_a_page(tmp_path):
    path = write_rows(tmp_path / "a.jsonl", [{"text": "great", "label": "positive"}])
    sentally("evaluate", path, "--untrained", "--report", tmp_path / "r.html")
    assert "too few examples to draw it" in Page(tmp_path / "r.html").text
