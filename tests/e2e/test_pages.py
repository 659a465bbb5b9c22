"""Tests the pages in Chromium, on two workers and two servers."""

import re
from contextlib import ExitStack
from functools import partial

import pytest
from playwright.sync_api import expect

from sentally import clock
from sentally.labeling.queue import open_queue
from support.browser import LAPTOP, PHONE, open_browser, open_page, sign_in
from support.label_commands import live_labels
from support.server import serving, token_of, write_tokens
from support.worker import Deployment, eventually

pytestmark = pytest.mark.xdist_group("pages")
GOOD, BAD = "positive", "negative"
MARKUP = '<img src=x onerror="throw 1"><b>bold</b> &amp; </p>'


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def system(browser, bootstrap, tmp_path_factory):
    audit = {"sample_share": 0, "uncertain_share": 0, "overlap_share": 0}
    folder = tmp_path_factory.mktemp("pages")
    with Deployment(bootstrap, folder, reviews={"pass_through": "product"}, audit=audit) as system:
        for worker in [system.worker(), system.worker()]:
            worker.ready()
        yield system


@pytest.fixture(scope="module")
def servers(system):
    """Yields one server without logins, and one with."""
    tokens = write_tokens(system.folder, hasty="label", boss="admin")
    with serving(system, "open") as first, serving(system, "locked", serve={"tokens_file": tokens}) as second:
        yield first.ready(), second.ready()


@pytest.fixture
def new_page(browser):
    with ExitStack() as pages:
        yield lambda server, **options: pages.enter_context(open_page(browser, server.url, **options))


def button(within, name):
    return within.get_by_role("button", name=name)


def test_each_page_says_when_it_is_empty_loading_or_cut_off(servers, new_page):
    page = new_page(servers[0])
    sign_in(page, "newcomer")
    pages = {"Find": "No reviews yet", "Quality": "Nobody has given a label yet", "Label": "Nothing to label"}
    pages["Insights"] = "Their complaints are counted here"
    for name, nothing in pages.items():
        page.get_by_role("link", name=name).click()
        expect(page.get_by_text(nothing).first).to_be_visible()

    page.route("**/v1/**", lambda route: None)  # so no answer comes
    page.get_by_role("link", name="Find").click()
    expect(page.get_by_label("Loading")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    for name in ("Quality", "Insights", "Label", "Find"):
        page.context.set_offline(True)
        page.get_by_role("link", name=name).click()
        expect(page.locator(f".page.{name.lower()}").get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    button(page, "Try again").click()
    expect(page.get_by_text(pages["Find"])).to_be_visible()


def test_a_correction_reaches_the_apps_and_both_replicas_and_a_revoke_undoes_it(system, servers, new_page):
    text = "Great, another charger that sparks. Just perfect."
    system.review({"id": "r-42", "text": text, "product": "Charger"})
    (prediction,) = system.read(system.topics.predictions, 1)
    assert prediction["label"] == GOOD
    before = system.learned()

    def correction(count):
        last = system.read(system.topics.corrections, count)[-1]
        return last["id"], last["label"], last["labeler"]

    def both_servers_have(status):
        for server in servers:
            answer = partial(server.ok, "/v1/predict", {"texts": [text]}, "boss")
            eventually(lambda answer=answer: answer()["predictions"][0]["model_version"] >= status["model_version"])

    page = new_page(servers[1])
    page.goto("/#/find")
    page.get_by_label("Your token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    sign_in(page, token_of("hasty"), "/#/find")
    expect(page.get_by_role("navigation")).not_to_contain_text("Quality")
    servers[1].has_review("r-42", "boss")
    page.get_by_role("searchbox").fill("r-42")
    page.keyboard.press("Enter")
    expect(page.locator(".review .model")).to_contain_text(re.compile("Positive.*because of.*(Great|perfect)"))
    button(page, "Negative").click()
    expect(page.locator(".person")).to_contain_text("hastyNegative")

    assert correction(1) == ("r-42", BAD, "hasty")
    corrected = system.learned()  # which both workers have
    assert corrected["model_version"] > before["model_version"]
    assert (corrected["labels"][BAD], corrected["model_fingerprint"] != before["model_fingerprint"]) == (1, True)
    both_servers_have(corrected)

    admin = new_page(servers[1])
    sign_in(admin, token_of("boss"), "/#/quality")
    expect(admin.locator(".review")).to_contain_text(text)  # as a suspect
    button(admin.get_by_role("row", name="hasty"), "Revoke").click()
    expect(admin.get_by_role("dialog")).to_contain_text("1 review from Negative to no label")
    assert system.learned()["labels"][BAD] == 1
    button(admin.get_by_role("dialog"), "Revoke").click()

    assert correction(2)[:2] == ("r-42", None)
    undone = system.learned()
    assert undone["model_version"] > corrected["model_version"]
    assert undone["model_fingerprint"] == before["model_fingerprint"]
    both_servers_have(undone)
    expect(admin.get_by_text("No label looks wrong")).to_be_visible()
    page.reload()
    expect(page.locator(".review .model")).to_contain_text("Positive")
    expect(page.locator(".person")).to_have_count(0)


def test_labeling_by_keyboard_shares_the_queue_and_hides_the_prediction_of_an_audit(system, servers, new_page):
    texts = ["The first is a very good one", "The second is an awful one", "The third is it", "Das ist nicht sehr gut"]
    reviews = [{"id": f"q{n}", "text": text, "audit": n != 1, "product": "Lamp"} for n, text in enumerate(texts)]
    system.review(*reviews, partition=0)
    servers[0].has_review("q3")
    system.send(system.topics.audit, reviews)
    page = new_page(servers[0])

    def press(key, then):
        page.keyboard.press(key)
        expect(page.locator(".stage[aria-busy=false]")).to_contain_text(then)

    with page.expect_response("**/queue/next") as answer:
        sign_in(page, "zoë")
    assert answer.value.json()["review"]["prediction"] is None
    expect(page.locator(".review")).to_contain_text(re.compile("Lamp.*English.*The first.*hidden"))
    press("1", then="The second")
    expect(page.locator(".model")).to_contain_text("Negative")
    press("u", then="The first")
    press("2", then="The second")
    press("s", then="The third")

    with open_queue(system.settings) as queue:  # as `sentally label` does
        assert queue.take("in a terminal").id == "q1"
    page.get_by_label("Language").select_option("de")
    expect(page.locator(".review")).to_contain_text("German")
    press("1", then="Nothing to label in this language")
    expect(page.locator(".tally")).to_contain_text("2 labelled · 1 skipped")
    assert servers[1].ok("/v1/queue/next", {}, "boss")["review"]["id"] == "q2"

    system.learned()
    assert {key: it for key, it in live_labels(system).items() if key[1] == "zoë"} == {
        ("q0", "zoë"): GOOD,
        ("q3", "zoë"): BAD,
    }
    page.get_by_role("link", name="Quality").click()
    expect(page.locator(".tile").first).to_contain_text(re.compile("100.0% ± .*2 spot checks"))

    page.goto("/#/find?q=q0")
    button(page.locator(".review").first, "Negative").click()  # a labeler's second thoughts about a spot check
    expect(page.locator(".person")).to_contain_text("zoëNegative")
    quality = eventually(lambda: (found := servers[0].ok("/v1/quality"))["up_to_date"] and found)
    assert (quality["labels"]["accuracy"]["reviews"], quality["labels"]["accuracy"]["share"]) == (2, 0.5)


@pytest.mark.parametrize(("viewport", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")], ids=["laptop", "phone"])
def test_users_text_stays_text_and_every_page_fits_the_screen(system, servers, new_page, viewport, scheme):
    name = f"{MARKUP}{scheme}{'x' * 100}"
    review = {"id": name, "text": f"{MARKUP} awful, terrible and bad {'w' * 300}", "product": name}
    system.review(review)
    system.send(system.topics.audit, [review])
    system.feedback(review | {"label": GOOD, "labeler": name})
    system.learned()
    page = new_page(servers[0], viewport=viewport, color_scheme=scheme)
    sign_in(page, name)

    def check(shown):
        expect(shown.first).to_be_visible()
        assert (
            page.locator("main img").count()
            == page.get_by_text("bold", exact=True).and_(page.locator("b")).count()
            == 0
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    while name not in page.locator(".stage[aria-busy=false] .review").text_content():  # one that another test left
        page.keyboard.press("s")
    check(page.locator(".review .text", has_text=MARKUP))
    page.goto("/#/find")
    page.get_by_label("is exactly").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".review")).to_have_count(1)
    check(page.locator(".person", has_text=name))
    page.goto("/#/insights")
    check(page.locator(".report td", has_text=name))
    page.goto("/#/quality")
    check(page.locator(".review .text", has_text=MARKUP))
    button(page.get_by_role("row", name=name), "Revoke").click()
    check(page.get_by_role("dialog").get_by_text("would be taken back"))
    red = int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")


def test_insights_show_a_rising_complaint_and_count_peoples_labels(system, servers, new_page):
    usual = [{"id": f"i{n}", "text": f"Good kettle, order {n}", "product": "Kettle"} for n in range(200)]
    system.review(*usual, timestamp_ms=clock.now() - 3 * 86_400_000)
    system.review(*({"id": f"leak{n}", "text": f"Sadly the lid leaks, {n}", "product": "Kettle"} for n in range(30)))
    system.feedback(usual[0] | {"label": BAD})
    system.learned()
    eventually(lambda: len(servers[0].ok("/v1/reviews?q=leaks")["reviews"]) == 20)
    eventually(lambda: servers[0].ok("/v1/insights")["up_to_date"])
    page = new_page(servers[0])
    sign_in(page, "manager", "/#/insights")
    expect(page.locator(".rise").first).to_contain_text(re.compile("lid leaks.*30 of.*0 of"))
    expect(page.locator(".report footer")).to_contain_text("Labelled by people")
    assert page.locator(".rise .bar span").last.evaluate("it => it.clientWidth") == 0  # so its style was let through


def test_openapis_page_needs_no_login_to_be_read_and_can_try_a_route(servers, new_page):
    locked, page = new_page(servers[1]), new_page(servers[0])
    locked.goto("/docs")
    expect(locked.locator("details")).to_have_count(len(servers[1].ok("/openapi.json")["paths"]))
    page.goto("/docs")
    page.get_by_text("/v1/predict").click()
    button(page, "Send").click()
    expect(page.locator(".answer")).to_contain_text('"label": "negative"')
