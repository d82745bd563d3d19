"""Where the explorer listens, and who may see it."""

import tomllib
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from browsing import expect
from streamlit import net_util
from streamlit.web.server.server_util import is_url_from_allowed_origins
from support import ROOT, run, serving

from firmgraph.runtime.ports import free_port
from firmgraph.ui.launch import STREAMLIT_SETTINGS, forbid_address_lookups

APP = ("-m", "streamlit", "run", "app.py", "--server.headless=true")


def test_both_ways_of_starting_it_have_the_same_settings():
    sections = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
    (flat,) = pd.json_normalize(sections).to_dict("records")
    assert flat == STREAMLIT_SETTINGS


def test_it_listens_on_loopback_only(demo_url, app_url):
    ports = {urlsplit(url).port for url in (demo_url, app_url)}
    listening = [
        found.laddr
        for child in psutil.Process().children()
        if child.status() != psutil.STATUS_ZOMBIE
        for found in child.net_connections()
        if found.status == psutil.CONN_LISTEN and found.laddr.port in ports
    ]
    assert sorted(listening) == [("127.0.0.1", port) for port in sorted(ports)]


def test_a_foreign_page_is_refused_without_looking_anything_up(monkeypatch):
    for lookup in ("get_internal_ip", "get_external_ip"):
        monkeypatch.setattr(net_util, lookup, lambda: pytest.fail("an address was looked up"))
    forbid_address_lookups()
    assert not is_url_from_allowed_origins("http://other.test")


def test_it_will_not_start_beyond_loopback_without_a_login():
    refused = run("ui", "--host", "0.0.0.0", "--no-browser")
    assert refused.returncode == 1
    assert "needs a login" in refused.stderr


def test_a_stopped_database_gives_a_sentence_and_a_retry(page):
    with serving(*APP, "--server.port", NEO4J_URI=f"bolt://127.0.0.1:{free_port()}") as url:
        page.goto(url)
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        page.goto("about:blank")
