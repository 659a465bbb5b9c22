"""Drives Chromium through Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.programs import program
from support.worker import TIMEOUT_SECONDS

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 720}
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def open_browser():
    (name,) = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which(name), args=OFFLINE) as browser,
    ):
        yield browser


@contextmanager
def open_page(browser, url, **options):
    """Yields a page with storage of its own. A script's error, or a request to anywhere else, fails the test."""
    faults = []
    with browser.new_context(base_url=url, **{"viewport": LAPTOP} | options) as context:
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(f"{url}/") or faults.append(request.url))
        yield page
    assert faults == []


def sign_in(page, name_or_token, path="/"):
    page.goto(path)
    page.locator(".sign-in input").fill(name_or_token)
    page.keyboard.press("Enter")
    expect(page.locator(".account bdi")).to_be_visible()
