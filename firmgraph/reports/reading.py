"""Reports into the graph: each description as an import, each named firm as a link to review."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from firmgraph.domain.findings import FoundFirm
from firmgraph.domain.firms import Firm
from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.graph import facts
from firmgraph.graph.store import Row, Store
from firmgraph.ingest.link_reviews import queue_links
from firmgraph.ingest.loader import load_rows
from firmgraph.names.directory import Directory
from firmgraph.names.keys import any_names_similar
from firmgraph.reports.documents import SUFFIXES, Document, read_document
from firmgraph.reports.found_links import found_links
from firmgraph.reports.profiles import best_effort_profile
from firmgraph.reports.readers import ReportReader, report_reader
from firmgraph.runtime.progress import log, progress

SOURCE = "report"
NAMES_SHOWN = 10


def read_reports(
    store: Store, paths: Sequence[Path], firm: str | None, encoding: str | None, llm: bool
) -> pd.DataFrame:
    """Loads each report's description, and queues its links for review. Returns a row for each."""
    files = [file for path in paths for file in _reports_in(path)]
    if firm and len(files) != 1:
        raise InputError("--firm goes with one report.")
    directory = facts.read_directory(store)
    # Every report is opened, and its firm found, before anything is written.
    documents = [read_document(file, encoding) for file in progress("Opening", files, unit="file")]
    owners = [_reporting_firm(store, directory, document, firm) for document in documents]
    reader = report_reader(directory, store.workspace.subfolder("cache"), llm)
    # The oldest go first, so that a firm is left with its latest description.
    order = sorted(range(len(files)), key=lambda i: str(documents[i].date or ""))
    described = {owner.id for owner in owners if owner.profiles}
    rows = {}
    for i in progress("Reading", order, unit="report"):
        rows[i] = _read(
            store, directory, reader, documents[i], owners[i], owners[i].id in described
        )
        if rows[i]["description"]:
            described.add(owners[i].id)
    return pd.DataFrame([rows[i] for i in range(len(files))])


def _read(
    store: Store,
    directory: Directory,
    reader: ReportReader,
    document: Document,
    owner: Firm,
    has_profile: bool,
) -> Row:
    file = Path(document.name).name
    description = _description(reader, document, has_profile)
    own_names = [*owner.names, *filter(None, [document.registrant])]
    named_firms = reader.links.read(document.paragraphs, own_names)
    import_id = None
    if description or owner.id not in directory.firms:
        fields = {"id": owner.id, "name": owner.name, "description": description or ""}
        import_id = load_rows(store, Kind.FIRMS, file, [fields])
    links = found_links(document, FoundFirm(owner.name, id=owner.id), named_firms, directory)
    waiting = queue_links(store, SOURCE, links, {}, import_id)
    return {
        "file": document.name,
        "firm": owner.id,
        "to_review": len(waiting),
        "import": import_id,
        "description": description,
    }


def _description(reader: ReportReader, document: Document, has_profile: bool) -> str | None:
    """The firm's new description. Without a business section, a report only fills a gap."""
    if document.business_section or not (has_profile or document.form):
        description = reader.describe(document) or best_effort_profile(document)
        if description:
            return description
    cause = "is an amendment" if document.is_amendment else "has no business section that is found"
    log.warning("%s %s, so it does not change its firm's description.", document.name, cause)
    return None


def _reporting_firm(
    store: Store, directory: Directory, document: Document, given: str | None
) -> Firm:
    """The firm whose report this is: the one given, else on the cover, else in the file's name."""
    if given:
        return directory.firms[facts.resolve(directory, given)]
    cover = document.registrant
    ambiguous = set()
    for text in filter(None, [cover, Path(document.name).stem]):
        try:
            firm = directory.firms.get(directory.find(text) or "")
        except ValueError:
            ambiguous.add(text)
            continue
        # A file's name counts only if the cover does not contradict it.
        if firm and (text == cover or not cover or any_names_similar(firm.names, [cover])):
            return firm
    if not cover or cover in ambiguous:
        raise InputError(
            f"Neither its cover nor its name says whose {document.name} is; give --firm."
        )
    return Firm(cover, cover)


def _reports_in(path: Path) -> list[Path]:
    """The file itself, or a folder's files that may be reports."""
    if not path.is_dir():
        return [path]
    files = sorted(f for f in path.iterdir() if f.is_file() and f.name[0] not in ".~")
    if not (readable := [file for file in files if file.suffix.lower() in SUFFIXES]):
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    if skipped := [file.name for file in files if file not in readable]:
        log.info("%s: of another format, so not loaded: %s", path, ", ".join(skipped[:NAMES_SHOWN]))
    return readable
