"""Runs a fetch: asks the source, loads what it has found as one import, and says what changed."""

from dataclasses import replace

import pandas as pd

from firmgraph.domain.findings import Findings, FoundLink, Lookup, Status
from firmgraph.domain.requests import Fetch
from firmgraph.errors import InputError
from firmgraph.graph import facts, jobs
from firmgraph.graph.store import Store
from firmgraph.ingest.fetched import LoadedFindings, load_findings
from firmgraph.ingest.link_reviews import queue_links, withdraw_links, without_rejected
from firmgraph.names.directory import Directory
from firmgraph.runtime.progress import log, uncancellable

COLUMNS = [*Lookup._fields, "import"]


def fetch(store: Store, request: Fetch) -> pd.DataFrame:
    """Returns a row for each firm that was looked up."""
    findings = _find(store, facts.read_directory(store), request)
    # A cancelled job loads nothing. One that has begun to load is not stopped halfway.
    store.transact(jobs.refuse_cancelling)
    with uncancellable():
        loaded, waiting = _load(store, findings, request.accept_above)
    summary = _summary(findings, loaded, waiting)
    log.info("%s", summary)
    ids = {firm.id: id_ for firm, id_ in loaded.ids.items() if firm.id}
    by_name = {firm.name: id_ for firm, id_ in loaded.ids.items()}
    rows = [
        lookup._asdict()
        | {"firm": ids.get(lookup.firm, lookup.firm) or by_name.get(lookup.found_as, "")}
        | {"status": lookup.status.value, "import": loaded.import_id}
        for lookup in findings.lookups
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _find(store: Store, directory: Directory, request: Fetch) -> Findings:
    if not (directory.firms or request.adds_firms):
        raise InputError("The graph has no firms to look up; load a list of names first.")
    # Each source is imported only if it is used, because `sec` needs large libraries.
    if request.source == "listed":
        from firmgraph.sources import listed

        return listed.find(
            directory,
            everything=request.everything,
            countries=request.countries,
            industries=request.industries,
        )
    cache = store.workspace.subfolder("cache")
    if request.source == "gleif":
        from firmgraph.sources import gleif

        ids = [facts.resolve(directory, firm) for firm in request.firms]
        return gleif.find(directory, cache, ids or None)
    from firmgraph.reports.readers import report_reader
    from firmgraph.sources import sec

    reader = report_reader(directory, cache, request.llm)
    return sec.find(
        directory,
        firms=request.firms,
        industry=next(iter(request.industries), None),
        follow=request.follow,
        follow_confidence=request.accept_above,
        identity=request.identity,
        cache=cache / sec.SOURCE,
        reader=reader.links,
        describe=reader.describe,
    )


def _load(store: Store, findings: Findings, accept_above: float) -> tuple[LoadedFindings, int]:
    """Loads the findings but for doubtful links, which become reviews, and counts those."""
    sure: list[FoundLink] = []
    doubtful: list[FoundLink] = []
    for link in without_rejected(store, findings.links):
        is_sure = "confidence" not in link.fields or link.fields["confidence"] >= accept_above
        (sure if is_sure else doubtful).append(link)
    loaded = load_findings(store, replace(findings, links=sure), f"fetch {findings.source}")
    withdraw_links(store, sure, loaded.ids)
    waiting = queue_links(store, findings.source, doubtful, loaded.ids, loaded.import_id)
    return loaded, len(waiting)


def _summary(findings: Findings, loaded: LoadedFindings, waiting: int) -> str:
    found = sum(lookup.status is Status.FOUND for lookup in findings.lookups)
    counts = {
        "Firms filled in": loaded.firms_filled,
        "Firms added": loaded.firms_added,
        "Links added": loaded.links_added,
        "Links updated": loaded.links_updated,
        "Questions to review": loaded.to_review + waiting,
    }
    parts = [f"Found {found:,} of {len(findings.lookups):,}."] if findings.lookups else []
    parts += [f"{label}: {count:,}." for label, count in counts.items() if count]
    if loaded.has_changed:
        return " ".join([*parts, f"The import is {loaded.import_id}."])
    return " ".join([*parts, "No firm or link has changed."])
