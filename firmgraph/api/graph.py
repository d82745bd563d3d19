"""The public Python API. The command line and the explorer are thin layers over it.

Each method imports what it needs, so that a query does not wait for the model libraries.
"""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from firmgraph.api import decisions
from firmgraph.api.changes import ChangeMethods
from firmgraph.api.corrections import CorrectionMethods
from firmgraph.api.job_methods import JobMethods
from firmgraph.api.lookups import LookupMethods
from firmgraph.api.networks import NetworkMethods
from firmgraph.api.queue import Queue
from firmgraph.api.rivals import rivals
from firmgraph.api.watch import WatchLists, with_marks
from firmgraph.domain.arguments import DEFAULT_K, checked_description, checked_k, parse_choice
from firmgraph.domain.conditions import Where
from firmgraph.domain.kinds import Kind
from firmgraph.domain.models import Model, checked_model
from firmgraph.domain.relations import PREDICTED_ROLES, Role
from firmgraph.domain.requests import Fetch, Request
from firmgraph.errors import InputError
from firmgraph.graph import imports, queries, reviews
from firmgraph.graph.named_queries import NamedQuery, find_named_query, named_queries
from firmgraph.graph.selection import select_firms
from firmgraph.graph.store import Store
from firmgraph.runtime.cluster import checked_address, using_ray
from firmgraph.settings import QUERY_ROWS, QUERY_SECONDS, Workspace

if TYPE_CHECKING:
    from firmgraph.api.gold import GoldTools
    from firmgraph.ingest.reading import Source
    from firmgraph.ingest.report import Report
    from firmgraph.pipeline.state import State


def _migrate(store: Store) -> None:
    from firmgraph.graph.migration import migrate

    migrate(store)


class Graph(
    JobMethods[pd.DataFrame], LookupMethods, CorrectionMethods, ChangeMethods, NetworkMethods
):
    """One store and its models. Get one from `firmgraph.connect`; threads may share it."""

    def __init__(self, workspace: Workspace, ray: str | None = None) -> None:
        self.workspace = workspace
        self._ray = checked_address(ray)
        self._store = Store(workspace, _migrate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. A private server keeps running."""
        self._store.close()

    def ingest(
        self,
        *sources: "Source",
        kind: str | None = None,
        dry_run: bool = False,
        rejected: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> "Report":
        """Load files, folders or DataFrames. The report has the tables `files` and `rejected`.

        The options are `encoding`, `columns`, `suppliers_of`, `customers_of`, `dates`, `shares`
        and `decimal`. `tables` gives a file or a sheet, by its name, options of its own.
        `replaces` names an earlier import, whose links end if the new table lacks them. That is
        `as_of` a date, by default today, and the report's table `ended` lists them.

        >>> graph.ingest("firms.csv", "revere.xlsx").rejected
        >>> graph.ingest("q2.csv", replaces="q1.csv", as_of="2025-06-30").ended
        >>> graph.ingest("spend.csv", suppliers_of="Acme", columns={"name": "Lieferant"})
        """
        from firmgraph.ingest.loader import load
        from firmgraph.ingest.options import Options

        parsed_kind = parse_choice("kind", list(Kind), kind) if kind else None
        ingest_options = Options(parsed_kind, **options)
        rejected_folder = Path(rejected) if rejected else None
        return load(self._store, sources, ingest_options, dry_run, rejected_folder)

    def preview(self, file: str | os.PathLike[str], encoding: str | None = None) -> pd.DataFrame:
        """The first rows of a file, whether or not `ingest` would recognise its columns."""
        from firmgraph.tables.preview import preview

        return preview(Path(file), encoding)

    def previews(
        self, file: str | os.PathLike[str], encoding: str | None = None
    ) -> dict[str, pd.DataFrame]:
        """The first rows of each sheet or zipped file, by its name in `ingest`'s `tables`."""
        from firmgraph.tables.preview import previews

        return previews(Path(file), encoding)

    def export(self, folder: str | os.PathLike[str], form: str = "csv") -> pd.DataFrame:
        """Write everything into an empty folder, in files that `ingest` reads back."""
        from firmgraph.export.folder import export

        self.watch.refresh()
        return export(self._store, Path(folder), form)

    def read_reports(
        self,
        *paths: str | os.PathLike[str],
        firm: str | None = None,
        encoding: str | None = None,
        llm: bool = False,
    ) -> pd.DataFrame:
        """Describe firms from their annual reports, and offer the links these name for review.

        With `llm`, the configured language model summarises them and judges the firms' roles.

        >>> graph.read_reports("acme-10k.pdf", firm="Acme")
        """
        from firmgraph.reports.reading import read_reports

        return read_reports(self._store, list(map(Path, paths)), firm, encoding, llm)

    def reviews(self, above: float | None = None) -> pd.DataFrame:
        """The links and name matches that wait for an answer, with the evidence, the surest first.

        With `above`, it lists only the links that have at least this confidence.
        """
        waiting = reviews.open_reviews(self._store, above)
        return pd.DataFrame(waiting, columns=reviews.REVIEW_COLUMNS)

    def accept_links(self, above: float, note: str = "") -> int:
        """Accept every link that waits with at least this confidence. Returns how many.

        They become one import, and stay marked as read from a filing.

        >>> graph.accept_links(above=0.9)
        """
        ids = self.reviews(above)["review"].tolist()
        return len(ids) - len(self.decide(*ids, accept=True, note=note))

    def decide(self, *review: str, accept: bool, note: str = "") -> list[str]:
        """Accept or reject reviews. An accepted link becomes known, and none is asked twice.

        Of several matches, the `rivals` are not accepted. They go on waiting, and are returned,
        as are those of several links that cannot be loaded.
        """
        return decisions.decide(self._store, review, accept, note)

    def rivals(self, *review: str) -> list[str]:
        """Those of the reviews that together would merge two firms that none of them asks about."""
        return rivals(self._store, review)

    def decide_candidate(
        self,
        firm: str,
        candidate: str,
        role: str,
        *,
        accept: bool | None,
        note: str = "",
        author: str = "",
    ) -> None:
        """Accept or reject a predicted partner. The decision outlives every later scoring.

        `accept=None` clears it.
        """
        decisions.decide_candidate(
            self._store,
            firm,
            candidate,
            parse_choice("role", PREDICTED_ROLES, role),
            accept,
            note,
            author,
        )

    def decisions(self, firm: str | None = None) -> pd.DataFrame:
        """Every acceptance and rejection, or those about one firm, newest first."""
        return decisions.list_decisions(self._store, firm)

    def clear_decisions(self, *review: str) -> int:
        """Forget decisions, given by their `review`, and return how many.

        A candidate is undecided again. A review waits again, without its merge or link.

        >>> graph.clear_decisions(*graph.decisions("TSMC")["review"])
        """
        return decisions.clear(self._store, review)

    def imports(self) -> pd.DataFrame:
        """The loaded tables and the corrections, oldest first, with their first reports."""
        table = pd.DataFrame(imports.list_imports(self._store), columns=imports.COLUMNS)
        counts = ["rows", "rejected", "added", "updated", "unchanged", "new_firms", "to_review"]
        return table.astype(dict.fromkeys([*counts, "ended"], "Int64"))

    def undo(self, import_id: str) -> str:
        """Take back a table or a correction, leaving what would be there without it.

        Returns the name of what was taken back.
        """
        from firmgraph.ingest.undoing import undo

        return undo(self._store, import_id)

    def partners(
        self,
        firms: str | Iterable[str] | None = None,
        role: str = Role.SUPPLIER,
        k: int = DEFAULT_K,
        *,
        describe: str | None = None,
        model: Model = None,
        second_opinion: Model = None,
        where: Where = None,
        skip_unknown: bool = False,
    ) -> pd.DataFrame:
        """The k most probable new partners of each firm, or of a description. Nothing is written.

        Candidates meet the conditions in `where`, on which `attrs["notes"]` reports. With
        `skip_unknown`, a name that means no one firm is left to `attrs["unmatched"]`.

        >>> graph.partners(["TSMC", "2317"], role="customer", k=5, where="country!=China")
        >>> graph.partners(describe="Makes lithium cells for electric buses")
        """
        from firmgraph.pipeline import partners

        firms = () if firms is None else firms
        firm_list = [firms] if isinstance(firms, str) else [str(firm) for firm in firms]
        role = parse_choice("role", PREDICTED_ROLES, role)
        k = checked_k(k)
        describe = checked_description(describe)
        if bool(firm_list) == bool(describe):
            raise InputError("Give either firms or a description.")
        first_model = checked_model(model)
        ids, unmatched = partners.find_firms(self._state, firm_list)
        partners.report_unmatched(unmatched, len(ids), skip_unknown)
        selection = select_firms(self._store, where)
        selection.log_notes()
        with using_ray(self._ray):
            table = partners.find(self._state, first_model, ids, describe, role, k, selection.ids)
            if second_model := checked_model(second_opinion):
                table = partners.with_second_opinion(
                    self._state, second_model, table, describe, role, selection.ids
                )
        table = with_marks(self._store, decisions.with_decisions(self._store, table, role))
        table.attrs = {"notes": list(selection.notes), "firms": ids, "unmatched": unmatched}
        return table

    def industries(self) -> pd.DataFrame:
        """The graph-language model's industry for each firm that has none. Nothing is written."""
        from firmgraph.pipeline import tasks

        with using_ray(self._ray):
            return tasks.predict_industries(self._state)

    @cached_property
    def queue(self) -> Queue:
        """The job queue, whose `train`, `predict`, `score` and `benchmark` run on a worker."""
        return Queue(self._store, self._run)

    @cached_property
    def gold(self) -> "GoldTools":
        """The tools that make gold labels: pair mining, ballots and voter agreement."""
        from firmgraph.api.gold import GoldTools

        return GoldTools(self._store, lambda: self._state)

    @cached_property
    def watch(self) -> WatchLists:
        """The watch lists, such as sanctions lists, and the checks against them."""
        return WatchLists(self._store)

    def query(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        timeout: float = QUERY_SECONDS,
        max_rows: int = QUERY_ROWS,
        **named: Any,
    ) -> pd.DataFrame:
        """Run a named query or read-only Cypher. Parameters may be a mapping or keywords.

        >>> graph.query("tier_suppliers", firm="Apple", tiers=3)
        >>> graph.query("MATCH (f:Firm {country: $country}) RETURN f.name", country="Japan")
        """
        all_parameters = {**(parameters or {}), **named}
        if "WatchMatch" in query:
            self.watch.refresh()
        columns, rows = queries.run(self._store, query, all_parameters, timeout, max_rows)
        table = pd.DataFrame(rows, columns=columns)
        return with_marks(self._store, table) if query == "candidate_partners" else table

    def named_queries(self) -> pd.DataFrame:
        """The queries that `query` knows by name, with their parameters and summaries."""
        rows = [(query.name, query.usage, query.summary) for query in named_queries().values()]
        return pd.DataFrame(rows, columns=["query", "parameters", "answers"])

    def named_query(self, name: str) -> NamedQuery:
        """One named query, with its `text`, `summary`, parameter `defaults` and `choices`."""
        return find_named_query(name)

    def start_server(self) -> None:
        """Start the private Neo4j. Any other method does so too, when it needs to."""
        # The first call refuses a server that is not private, and the query starts one that is.
        self._store.private_server()
        self.totals()

    def stop_server(self) -> None:
        """Stop the private Neo4j, for every client that uses it."""
        self.close()
        self._store.private_server().stop()

    def server_status(self) -> dict[str, str | None]:
        """Whether the server is running, and how another client connects. Starts nothing."""
        return self._store.status()

    def _run(self, request: Request) -> pd.DataFrame:
        if isinstance(request, Fetch):
            from firmgraph.pipeline.fetching import fetch

            return fetch(self._store, request)
        from firmgraph.pipeline import tasks

        with using_ray(self._ray):
            return tasks.run_request(self._state, request)

    @cached_property
    def _state(self) -> "State":
        from firmgraph.pipeline.state import State

        return State(self._store)
