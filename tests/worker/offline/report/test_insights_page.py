"""Opens the page of `insights --report` in Chromium."""

import pytest

from support.browser import PHONE, open_browser, open_page
from support.commands import sentally, write_rows
from support.complaints import planted, steady

MARKUP = '<img src="x.png"> &amp; </p><script>document.title = "run"</script> $body'


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rows = steady(2000) + planted([f"The lid cracked. {MARKUP}"], product="<i>p")
    file = write_rows(folder / "<u>.jsonl", [row | {"id": f"<s>{row['id']}"} for row in rows])
    sentally("insights", file, "--report", folder / "page.html")
    return folder


def test_the_page_loads_nothing_and_users_text_stays_text(browser, folder):
    with open_page(browser, folder.as_uri()) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (folder / "page.html").as_uri())
        assert requests == [address]
        assert page.title() == "Sentally insights: <u>.jsonl"
        assert page.locator("script, img, i, u, s, [src], [href]").count() == 0
        rise = page.locator(".rise").first
        assert rise.locator(".group").inner_text() == "product_id <i>p"
        assert rise.locator("blockquote p").inner_text() == f"The lid cracked. {MARKUP}"
        assert page.locator(".timeline circle").count() > 1


def test_a_complaint_opens_to_its_examples_and_the_page_fits_a_phone(browser, folder):
    with open_page(browser, folder.as_uri(), viewport=PHONE) as page:
        page.goto((folder / "page.html").as_uri())
        example = page.locator(".complaints mark").first
        assert not example.is_visible()
        page.locator(".complaints summary").first.click()
        assert example.is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
