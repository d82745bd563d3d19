"""The docs name everything that a user can set or call, and their links lead somewhere."""

import re

import click
import pytest
from support import ROOT

from firmgraph.api import Graph
from firmgraph.api.queue import Queue
from firmgraph.cli.main import firmgraph
from firmgraph.graph.named_queries import named_queries
from firmgraph.ingest.layouts import CUSTOMER_WORDS, SUPPLIER_WORDS, SUPPLY_FIELDS

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/**/*.md"))


def undocumented(names, page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert names
    return [name for name in names if not re.search(f"`{re.escape(name)}[` (]", text)]


def test_every_setting_is_documented():
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("firmgraph/**/*.py"))
    assert (
        undocumented(
            set(re.findall(r'"((?:FIRMGRAPH|NEO4J)_[A-Z_]+)"', source))
            - {"NEO4J_HOME", "NEO4J_CONF"},
            "server.md",
        )
        == []
    )


def test_every_command_and_option_is_documented():
    commands = firmgraph.commands
    options = {
        p.opts[0] for c in commands.values() for p in c.params if isinstance(p, click.Option)
    }
    assert undocumented([*commands, *options], "commands.md") == []
    for group, page in (("gold", "gold.md"), ("watch", "watch-lists.md")):
        inner = commands[group].commands
        text = (ROOT / "docs" / page).read_text("utf-8")
        names = [
            *(f"{group} {name}" for name in inner),
            *(p.opts[0] for c in inner.values() for p in c.params),
        ]
        assert [name for name in names if name not in text and name not in options] == []


def test_every_method_query_and_column_is_documented():
    assert undocumented([name for name in dir(Graph) if name[0] != "_"], "python.md") == []
    assert undocumented([f"queue.{n}" for n in vars(Queue) if n[0] != "_"], "python.md") == []
    queries = named_queries()
    parameters = {name for query in queries.values() for name in query.defaults}
    assert undocumented([*queries, *parameters], "graph.md") == []
    assert (
        undocumented([*f"{SUPPLIER_WORDS} {CUSTOMER_WORDS}".split(), *SUPPLY_FIELDS], "files.md")
        == []
    )


def anchors(page):
    """The fragments that GitHub gives to a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each local link's file and fragment."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    return [((page.parent / path).resolve() if path else page, part) for path, part in found]


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file, part) for file, part in links(page) if part and part not in anchors(file)] == []


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES} <= {file for file, _ in links(README)}
