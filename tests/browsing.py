"""A real browser, and the moves that a person makes in the explorer."""

import re
import shutil
from functools import partial
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from support import TOKEN

from firmgraph.ui.access_token import COOKIE

expect.set_options(timeout=30_000)

# The headless shell draws a page with a third less work.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# A page shows that it is running only once the server has said so, which a busy one is slow to do.
WATCH_FOR_ANSWERS = """
const send = WebSocket.prototype.send, RERUN_SCRIPT = 0x5a;
WebSocket.prototype.send = function (message) {
  if (message[0] === RERUN_SCRIPT) {
    window.isUnanswered = true;
    const answered = () => setTimeout(() => (window.isUnanswered = false), 100);
    for (const event of ["message", "close"]) this.addEventListener(event, answered, {once: true});
  }
  send.call(this, message);
};
"""


@pytest.fixture(scope="module")
def browser():
    """Its pages have the token, unless they are opened with `storage_state={}`."""
    installed = next(filter(None, map(shutil.which, BROWSERS)), None)
    with sync_playwright() as playwright:
        if not installed:
            pytest.skip("needs Chromium or Chrome on PATH")
        launched = playwright.chromium.launch(
            executable_path=installed, args=["--disable-gpu", "--disable-software-rasterizer"]
        )
        state = {"cookies": [{"name": COOKIE, "value": TOKEN, "domain": "127.0.0.1", "path": "/"}]}
        options = {"storage_state": state, "reduced_motion": "reduce"}
        launched.new_page = partial(launched.new_page, **options)
        launched.new_context = partial(launched.new_context, **options)
        yield launched


@pytest.fixture
def page(browser):
    """A page on which any request to another host, or console error, fails the test."""
    opened, faults = browser.new_page(viewport={"width": 1400, "height": 1300}), []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def note_error(said):
        # Opened at a page's address, Streamlit first looks for its server under that page's path.
        is_probe = re.search("/_stcore/(health|host-config)$", said.location["url"])
        if said.type == "error" and not is_probe:
            faults.append(said.text)

    opened.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), refuse)
    opened.add_init_script(WATCH_FOR_ANSWERS)
    opened.on("pageerror", lambda error: faults.append(error.message))
    opened.on("console", note_error)
    yield opened
    expect(opened.get_by_test_id("stException")).to_have_count(0)
    opened.close()
    assert faults == []


def settle(page):
    """Until the page has been drawn anew."""
    page.wait_for_timeout(200)
    page.wait_for_function("!window.isUnanswered")
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
    expect(page.locator("[data-stale=true]")).to_have_count(0)


def visit(page, url, title):
    page.goto(url)
    press(page, "link", title)


def control(page, role, name):
    # A button's name may have its icon's beside it.
    words = re.compile(rf"(^| ){name}( |$)") if role == "button" else name
    return page.get_by_role(role, name=words, exact=True).first


def press(page, role, name):
    control(page, role, name).click()
    settle(page)


def enter(page, label, text):
    box = page.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    box.press("Control+Enter" if "\n" in text else "Enter")
    settle(page)


def choose(page, label, option, index=0):
    page.get_by_role("combobox", name=label).nth(index).click()
    press(page, "option", option)


def upload(page, file):
    page.locator("input[type=file]").set_input_files(file)
    settle(page)


def download(page, name):
    settle(page)
    with page.expect_download() as started:
        control(page, "button", name).click()
    return started.value.path()


def picture(page, label):
    found = page.get_by_role("img", name=label, exact=True)
    expect(found.locator("canvas")).to_be_visible()
    return found


def drawn(picture, part):
    return picture.evaluate(f"element => element.network.body.data.{part}.get()")


def position(picture, node):
    return picture.evaluate("(e, id) => e.network.canvasToDOM(e.network.getPosition(id))", node)


def click_edge(picture, edge):
    along = "(e, id) => e.network.canvasToDOM(e.network.body.edges[id].edgeType.getPoint(0.7))"
    picture.click(position=picture.evaluate(along, edge))
