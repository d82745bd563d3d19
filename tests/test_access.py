"""Who gets in: by the token, as a guest of the demo, or by a login."""

import re
import stat
from urllib.parse import urlsplit

import pytest
import requests
from browsing import control, expect, press, upload
from openid_provider import CLIENT_ID, CLIENT_SECRET, OpenIDProvider
from proxy import ReverseProxy
from starlette.applications import Starlette
from starlette.testclient import TestClient
from streamlit import config
from streamlit.testing.v1 import AppTest
from support import TOKEN, serving, table
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from firmgraph import InputError, settings
from firmgraph.graph.additions import read_additions
from firmgraph.ui import guests, launch, login
from firmgraph.ui.access_token import TokenPolicy

GUARDED = [("GET", "/media/any.csv"), ("PUT", "/_stcore/upload_file/a/b"), ("GET", "/exposure")]


@pytest.fixture
def stranger(browser):
    """A browser that has never had the token."""
    with browser.new_context(storage_state={}) as context:
        yield context.new_page()


def opens_websocket(url, **headers):
    address = f"ws://{urlsplit(url).netloc}/_stcore/stream"
    try:
        with connect(address, additional_headers=headers, proxy=None):
            return True
    except InvalidStatus:
        return False


def assert_all_is_refused(url, **headers):
    for method, path in GUARDED:
        assert requests.request(method, url + path, headers=headers).status_code == 403
    assert not opens_websocket(url, **headers)


def test_nothing_is_served_without_the_token(app_url):
    assert_all_is_refused(app_url)
    assert_all_is_refused(app_url, Cookie=f"firmgraph-token={TOKEN[:-1]}")
    cookie = f"firmgraph-token={TOKEN}"
    assert opens_websocket(app_url, Cookie=cookie, Origin=app_url)
    # A page on another port of this computer gets the browser's cookies sent along.
    assert_all_is_refused(app_url, Cookie=cookie, Origin="http://127.0.0.1:1")
    assert requests.get(f"{app_url}/_stcore/health").ok
    moved = requests.get(f"{app_url}//other.test/?token={TOKEN}", allow_redirects=False)
    assert moved.headers["Location"] == "/other.test/"


def test_the_token_moves_to_a_cookie_and_the_view_stays(stranger, graph, app_url):
    stranger.goto(f"{app_url}/cypher?mode=editor&token=過期")
    expect(stranger.get_by_role("alert")).to_contain_text("That token is wrong")
    named = stranger.get_by_text(re.compile(r"^explorer/\d+\.html$")).inner_text()
    assert f"{app_url}/?token={TOKEN}" in (graph.workspace.folder / named).read_text()
    stranger.get_by_label("Token").fill(TOKEN)
    stranger.get_by_role("button", name="Open").click()
    expect(control(stranger, "button", "Run")).to_be_visible()
    assert stranger.url == f"{app_url}/cypher?mode=editor"
    (cookie,) = [c for c in stranger.context.cookies() if c["value"] == TOKEN]
    assert cookie["httpOnly"]
    assert cookie["expires"] > 0


def test_the_browser_is_opened_on_a_private_file_and_each_start_has_a_new_token(
    monkeypatch, capsys
):
    monkeypatch.delenv("FIRMGRAPH_TOKEN")
    opened, get_option = [], config.get_option
    monkeypatch.setattr(launch.cli_util, "open_browser", opened.append)
    monkeypatch.setattr(
        "streamlit.get_option", lambda name: name != "server.headless" and get_option(name)
    )
    policy = TokenPolicy()
    with TestClient(Starlette(lifespan=launch._app_arguments(policy, "opened")["lifespan"])):
        (file,) = settings.Workspace.choose("opened").subfolder("explorer").iterdir()
        assert opened == [file.as_uri()]
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert capsys.readouterr().out.split()[-1] in file.read_text()
        assert f"/?token={policy.token}" in file.read_text()
    assert not file.exists()
    assert TokenPolicy().token != policy.token
    monkeypatch.setenv("FIRMGRAPH_TOKEN", "short")
    with pytest.raises(InputError, match="16 to 200"):
        TokenPolicy()


def test_the_demo_is_open_only_while_it_holds_the_sample(browser, stranger, demo, demo_url, write):
    sample = set(demo.imports()["import"])
    (before,) = demo._store.read("MATCH (s:FirmgraphSchema) RETURN properties(s) AS schema")
    with browser.new_context(storage_state={}) as context:
        loader = context.new_page()
        stranger.goto(f"{demo_url}/jobs")
        loader.goto(f"{demo_url}/data")
        expect(control(stranger, "link", "Cypher")).to_be_visible()
        try:
            upload(loader, write("own.csv", "id,name\nown,Quxley Secret Works\n"))
            press(loader, "button", "Load")
            expect(loader.locator(".st-key-status")).to_contain_text("Loaded")
            press(loader, "tab", "Imports")
            expect(loader.get_by_text("own.csv").first).to_be_visible()
            # The page that was already open is cut off too, when it next polls the jobs.
            expect(stranger.get_by_role("heading")).to_contain_text("needs its token")
            assert_all_is_refused(demo_url)
            assert loader.request.get(demo_url).ok
            # Having loaded a file gives no right to what others load.
            demo.ingest(table("id,name", "later,Zorbin Later Works"))
            assert loader.request.get(demo_url).status == 403
        finally:
            for import_id in set(demo.imports()["import"]) - sample:
                demo.undo(import_id)
            demo._store.write("MATCH (s:FirmgraphSchema) SET s = $schema", **before)
    assert opens_websocket(demo_url)


def test_a_guest_stays_in_after_answering_a_watch_match(graph, monkeypatch):
    def page(graph):
        from firmgraph.ui.screens import watch_matches

        watch_matches.show(graph, "Matched", graph.watch.matches())

    sample = graph.ingest(table("id,name", "ore,Olkha Metals")).files["import"].tolist()
    monkeypatch.setattr(guests.DemoPolicy, "current", None)
    policy = guests.DemoPolicy(lambda: read_additions(graph._store, sample))
    monkeypatch.setattr(guests, "own_change", lambda: policy.change_by("guest"))
    with guests.own_change():
        graph.watch.add("Arms", table("name", "Olkha Metals"))
    AppTest.from_function(page, args=[graph], default_timeout=60).run().button[0].click().run()
    assert graph.watch.matches()["status"].tolist() == ["dismissed"]
    assert policy._admits_guest("guest")
    assert not policy._admits_guest("stranger")


def test_decisions_and_typed_text_count_as_more_than_the_sample(graph):
    sample = graph.ingest(table("id,name", "a,Alder", "b,Birch")).files["import"].tolist()
    leads = table("firm,candidate,role", "a,b,supplier")
    graph.queue.predict()
    graph.queue.second_opinion(leads, "graph-llm")
    assert not read_additions(graph._store, sample)
    seen = frozenset()
    for change in (
        lambda: graph.decide_candidate("a", "b", "supplier", accept=True),
        lambda: graph.decide_candidate("a", "b", "supplier", accept=True, note="In talks"),
        lambda: graph.queue.second_opinion(leads, "graph-llm", describe="Our next product"),
        lambda: graph.queue.fetch("gleif", firms=["Alder"]),
        lambda: graph._store.write("CREATE (:Firm {id: 'made in Cypher'})"),
    ):
        change()
        now = read_additions(graph._store, sample)
        assert now - seen
        seen = now


def test_only_listed_verified_accounts_are_let_in():
    users = ["@corp.test", "Guest@other.test", "sub:Ab1"]
    for email in ("a@corp.test", "guest@other.test"):
        for claims in ({"email_verified": True}, {"email_verified": "true"}, {"xms_edov": True}):
            assert login.is_allowed({"email": email, **claims}, users)
        for claims in ({}, {"email_verified": False, "xms_edov": True}, {"xms_edov": False}):
            assert not login.is_allowed({"email": email, **claims}, users)
    for email in ("a@evilcorp.test", "corp.test", "a@corp.test@evil.test", "b@other.test", None):
        assert not login.is_allowed({"email": email, "email_verified": True}, users)
    assert login.is_allowed({"sub": "Ab1"}, users)
    assert not login.is_allowed({"sub": "ab1", "email": "sub:Ab1", "email_verified": True}, users)


def test_a_login_behind_a_proxy(stranger, graph, write):
    graph.ingest(table("id,name", "a,Alder"))
    accounts = {
        "ann": {"email": "ann@corp.test", "email_verified": True},
        "eve": {"email": "eve@corp.test"},
    }
    with OpenIDProvider(accounts) as provider, ReverseProxy() as proxy:
        # Chromium takes such a name for this computer, and Streamlit for a foreign one.
        public = f"http://graph.localhost:{proxy.server_address[1]}"
        metadata = f"{provider.url}/.well-known/openid-configuration"
        secrets = write(
            "secrets.toml",
            f'[auth]\nredirect_uri = "{public}/oauth2callback"\ncookie_secret = "{"s" * 32}"\n'
            f'client_id = "{CLIENT_ID}"\nclient_secret = "{CLIENT_SECRET}"\n'
            f'server_metadata_url = "{metadata}"\n'
            '[firmgraph]\nusers = ["@corp.test"]\n',
        )
        command = ("-m", "firmgraph", "ui", "--no-browser", "--no-worker", "--port")
        with serving(*command, STREAMLIT_SECRETS_FILES=str(secrets)) as url:
            proxy.upstream = urlsplit(url).port
            # With a login, the token opens nothing.
            assert_all_is_refused(url, Cookie=f"firmgraph-token={TOKEN}")

            def log_in(account):
                stranger.goto(public)
                stranger.get_by_role("link", name="Log in").click()
                stranger.get_by_role("link", name=account, exact=True).click()

            def status_of(address):
                return stranger.evaluate("address => fetch(address).then(r => r.status)", address)

            log_in("eve")
            expect(stranger.locator("body")).to_contain_text("has not confirmed the e-mail")
            expect(stranger.locator("code")).to_have_text("sub:eve")
            assert status_of("/media/any.csv") == 403
            stranger.context.clear_cookies()

            log_in("ann")
            expect(stranger.get_by_text("Alder").first).to_be_attached()
            proxy.host = "explorer-upstream:8501"
            stranger.goto(f"{public}/cypher?mode=editor&cypher=MATCH (f:Firm) RETURN f.name")
            press(stranger, "button", "Run")
            with stranger.expect_download() as started:
                control(stranger, "button", "CSV").click()
            assert "Alder" in started.value.path().read_text()
            link = started.value.url
            assert status_of(link) == 200
            assert requests.get(url + urlsplit(link).path).status_code == 403
            press(stranger, "link", "Data")
            upload(stranger, write("more.csv", "id,name\nb,Birch\n"))
            expect(control(stranger, "button", "Load")).to_be_enabled()

            stranger.goto(f"{public}/auth/logout")
            stranger.goto(link)
            expect(stranger.get_by_role("link", name="Log in")).to_be_visible()
