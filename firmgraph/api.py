"""The public Python API. The command line and the explorer are thin layers over it.

Each method imports what it needs, so that a query does not wait for the model libraries.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd

from firmgraph.domain import DEFAULT_K, Kind, Relation, Role, ZeroShot
from firmgraph.errors import InputError
from firmgraph.graph import facts, imports, queries, runs
from firmgraph.graph.named import named_queries
from firmgraph.graph.store import Store
from firmgraph.settings import QUERY_ROWS, QUERY_SECONDS, Workspace

if TYPE_CHECKING:
    from firmgraph.gold.tools import GoldTools
    from firmgraph.ingest.loader import Report, Source
    from firmgraph.worker.state import State

MAX_K = 1_000
MAX_DESCRIPTION_CHARACTERS = 100_000
Choice = TypeVar("Choice", bound=StrEnum)
# None is the default model of the relation.
Model = str | ZeroShot | None


class Graph:
    """One store and its models. Get one from `firmgraph.connect`; threads may share it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._store = Store(workspace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. A private server keeps running."""
        self._store.close()

    def ingest(
        self, *sources: "Source", kind: str | None = None, encoding: str | None = None
    ) -> "Report":
        """Load files, folders or DataFrames. The report has the tables `files` and `rejected`.

        >>> graph.ingest("firms.csv", "supply.csv").rejected
        """
        from firmgraph.ingest.loader import load

        return load(self._store, sources, _choice(Kind, kind) if kind else None, encoding)

    def imports(self) -> pd.DataFrame:
        """The loaded tables, oldest first."""
        columns = ["import", "file", "kind", "state", "rows", "rejected", "loaded"]
        return pd.DataFrame(imports.listing(self._store), columns=columns)

    def undo(self, import_id: str) -> None:
        """Take back one import, and leave what other imports also state."""
        imports.undo(self._store, import_id)

    def train(self, model: str | None = None) -> pd.DataFrame:
        """Train and save one model, or each relation's default one. One row for each relation."""
        from firmgraph.worker import jobs

        return jobs.train(self._state, model)

    def partners(
        self,
        firms: str | Iterable[str] = (),
        role: str = Role.SUPPLIER,
        k: int = DEFAULT_K,
        *,
        describe: str | None = None,
        model: Model = None,
    ) -> pd.DataFrame:
        """The k most probable new partners of each firm, or of a description. Nothing is written.

        >>> graph.partners(["TSMC", "2317"], role="customer", k=5)
        >>> graph.partners(describe="Makes lithium cells for electric buses")
        """
        from firmgraph.worker import partners

        asked = [firms] if isinstance(firms, str) else [str(firm) for firm in firms]
        role, k, describe = _choice(Role, role), _checked_k(k), (describe or "").strip()
        if bool(asked) == bool(describe):
            raise InputError("Give either firms or a description.")
        if len(describe) > MAX_DESCRIPTION_CHARACTERS:
            raise InputError(f"A description is at most {MAX_DESCRIPTION_CHARACTERS:,} characters.")
        chosen = _model(model) or role.relation.default_model
        return partners.find(self._state, chosen, asked, describe, role, k)

    def predict(self, model: Model = None, k: int = DEFAULT_K) -> pd.DataFrame:
        """Write each firm's top k of each role as PREDICTED edges, in place of the model's last."""
        from firmgraph.worker import jobs

        return jobs.predict(self._state, _model(model), _checked_k(k))

    def score(
        self,
        pairs: "Source",
        relation: str | None = None,
        *,
        model: Model = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Judge the rows of a table with `firm_a` and `firm_b`, in their order, and write back.

        >>> graph.score(pd.DataFrame({"firm_a": ["TSMC"], "firm_b": ["Apple"]}))
        >>> graph.score("pairs.csv", model=firmgraph.ZeroShot(language="zh", reasons=True))
        """
        from firmgraph.ingest.pairs import read_pairs
        from firmgraph.worker import jobs

        chosen = _model(model)
        typed = isinstance(chosen, ZeroShot) or chosen == Relation.COLLABORATION.default_model
        relation = _choice(
            Relation, relation or (Relation.COLLABORATION if typed else Relation.SUPPLY)
        )
        snapshot = self._state.snapshot()
        ids = read_pairs(pairs, relation, self._state.directory(snapshot), encoding)
        positions = np.array([snapshot.position[id_] for pair in ids for id_ in pair], np.int64)
        judge = self._state.judge(chosen or relation.default_model, relation, snapshot)
        return jobs.score(self._state, judge, positions.reshape(-1, 2))

    def benchmark(
        self,
        relation: str = Relation.SUPPLY,
        *,
        splits: int | None = None,
        keep_names: bool = False,
        zero_shot: Sequence[ZeroShot] = (),
        limit: int | None = None,
        save: str | os.PathLike[str] | None = None,
    ) -> pd.DataFrame:
        """Measure every model on held-out firms, and store the run. Saved models are untouched.

        >>> graph.benchmark("collaboration", zero_shot=[firmgraph.ZeroShot("json")], limit=200)
        """
        from firmgraph.worker import benchmarks

        relation, folder = _choice(Relation, relation), Path(save) if save else None
        run = benchmarks.run(self._state, relation, splits, keep_names, zero_shot, limit, folder)
        return self.results(run)

    @cached_property
    def gold(self) -> "GoldTools":
        """Mining pairs, ballots and agreement."""
        from firmgraph.gold.tools import GoldTools

        return GoldTools(self)

    def runs(self) -> pd.DataFrame:
        """The published runs, newest first."""
        columns = ["run", "kind", "model", "relation", "finished", "fingerprint", "settings"]
        return pd.DataFrame(runs.published(self._store), columns=columns)

    def results(self, run: str) -> pd.DataFrame:
        """What a benchmark run measured: `model, industry, metric, value, low, high, n`."""
        return pd.DataFrame(runs.measurements(self._store, run))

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
        given = {**(parameters or {}), **named}
        columns, rows = queries.run(self._store, query, given, timeout, max_rows)
        return pd.DataFrame(rows, columns=columns)

    def named_queries(self) -> pd.DataFrame:
        """The queries that `query` knows by name, with what each takes and answers."""
        listed = [(q.name, q.usage, q.summary) for q in named_queries().values()]
        return pd.DataFrame(listed, columns=["query", "parameters", "answers"])

    def search(self, text: str, limit: int = 20) -> pd.DataFrame:
        """Firms by id, name or alias, best first. Empty text gives the best-connected firms."""
        found = facts.search(self._store, text, limit)
        return pd.DataFrame(found, columns=["id", "name", "industry", "country"])

    def firm(self, firm: str) -> dict[str, Any]:
        """Every stored field of one firm, given by id or name."""
        return facts.fields_of(self._store, facts.firm_id(self._store, firm))

    def totals(self) -> dict[str, int]:
        """How many firms, links of each kind and predictions are stored."""
        return facts.totals(self._store)

    def start_server(self) -> None:
        """Start the private Neo4j. Any other method does so too, when it needs to."""
        self._store.private_server()
        self.totals()

    def stop_server(self) -> None:
        """Stop the private Neo4j, for every client that uses it."""
        self.close()
        self._store.private_server().stop()

    def server_status(self) -> dict[str, str | None]:
        """Whether the server is running, and how another client connects. Starts nothing."""
        return self._store.status()

    @cached_property
    def _state(self) -> "State":
        from firmgraph.worker.state import State

        return State(self._store)


def _choice(options: type[Choice], given: str) -> Choice:
    try:
        return options(given)
    except ValueError:
        name = options.__name__.lower()
        raise InputError(f"The {name} is one of {', '.join(options)}, not {given!r}.") from None


def _model(model: Model) -> Model:
    return ZeroShot() if model == ZeroShot.name else model


def _checked_k(k: int) -> int:
    if not 1 <= k <= MAX_K:
        raise InputError(f"k is from 1 to {MAX_K:,}, not {k}.")
    return k
