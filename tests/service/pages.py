"""The review page in Chromium, for tests."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.browsers import CHROMIUM_OPTIONS
from tests.service.servers import KEY
from tests.tools import tool


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=CHROMIUM_OPTIONS)


@pytest.fixture
def page(browser, service):
    """Any script error, alert, breach of the page's policy or request to another host fails the test."""
    page, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.set_default_timeout(90_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: dialog.type == "confirm" or faults.append(dialog))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def sign_in(page, service, job_id="", key=KEY):
    page.goto(f"{service.url}/#{job_id}")
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()
