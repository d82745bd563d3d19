"""The explorer in a real browser. Memory is its server's."""

import os
import secrets
import shutil
import time
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import sync_playwright
from timing import Timing, launch, seconds_of, watched

from firmgraph.runtime.ports import free_port, is_listening
from firmgraph.ui.frame import PAGES

TOKEN = secrets.token_hex(16)
CLICKS = 20
LONGEST_MS = 120_000
# Notes each run of the page's script as it ends, however short it is.
COUNT_RUNS = """() => {
  window.runs = 0
  const app = document.querySelector('[data-test-script-state]')
  new MutationObserver(() => window.runs += app.dataset.testScriptState === 'notRunning')
    .observe(app, {attributeFilter: ['data-test-script-state']})
}"""


@contextmanager
def serving(*command):
    """The server's process and address, once it answers."""
    port = free_port()
    os.environ["FIRMGRAPH_TOKEN"] = TOKEN
    server = launch(*command, "--no-browser", "--port", port)
    try:
        while not is_listening(port):
            assert server.poll() is None, f"{command} failed"
            time.sleep(0.05)
        yield server, f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def measure(hub, names, with_models):
    with (
        serving("ui", "--no-worker") as (server, url),
        sync_playwright() as playwright,
        watched(server) as memory,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(LONGEST_MS)
        for work, seconds in _moves(page, f"{url}/?firm={hub}&token={TOKEN}", names, with_models):
            yield work, Timing.of(seconds, max(memory))


def _moves(page, address, names, with_models):
    def first_picture():
        page.goto(address)
        page.locator(".canvas canvas").wait_for()

    def drawn(action):
        page.wait_for_timeout(300)
        before = page.evaluate("window.runs")
        start = time.perf_counter()
        action()
        page.wait_for_function("before => window.runs > before", arg=before)
        assert not page.get_by_test_id("stException").count()
        return time.perf_counter() - start

    def entered(label):
        box = page.get_by_role("textbox", name=label, exact=True)
        for name in names:
            box.fill(name)
            yield drawn(partial(box.press, "Enter"))

    yield "first picture", [seconds_of(first_picture)]
    yield "neighbourhood", [_recentre(page, turn) for turn in range(CLICKS + 2)][2:]
    page.evaluate(COUNT_RUNS)
    yield "search", list(entered("Find a firm"))
    for name, (title, *_) in list(PAGES.items())[1:]:
        link = page.get_by_role("link", name=title, exact=True).first
        yield f"open {title}", [drawn(link.click)]
        if name == "exposure" or (name == "partners" and with_models):
            first, *later = entered("Firm")
            yield from ((f"{name}, the first time", [first]), (name, later))


def _recentre(page, turn):
    """From pressing Recentre until the new firm's picture is there."""
    canvas = page.locator(".canvas")
    canvas.locator("canvas").wait_for()
    nodes = canvas.evaluate("e => e.network.body.data.nodes.get()")
    known = [node for node in nodes if node.get("kind") == "known"]
    # Customers are shown best connected first, so this keeps coming back to hubs.
    side = "customer" if turn % 2 else "supplier"
    node = next((node for node in known if node["id"].startswith(side)), known[0])
    place = "(e, id) => e.network.canvasToDOM(e.network.getPosition(id))"
    canvas.click(position=canvas.evaluate(place, node["id"]))
    page.get_by_role("button", name="Recentre").hover()
    start = time.perf_counter()
    page.mouse.down()
    page.mouse.up()
    name = node["title"].partition("\n")[0].partition(" · ")[0]
    page.wait_for_function(
        "([e, label]) => e.getAttribute('aria-label') === label",
        arg=[canvas.element_handle(), f"The neighbourhood of {name}"],
    )
    seconds = time.perf_counter() - start
    page.wait_for_timeout(400)
    return seconds
