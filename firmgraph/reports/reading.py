"""Reports into the graph: each description as an import, each named firm as a link to review."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from firmgraph.domain.firms import Firm
from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.graph import facts, reviews
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Store
from firmgraph.ingest.loader import load_rows
from firmgraph.ingest.reading import files_in
from firmgraph.llm.factory import configured_language_model
from firmgraph.names.directory import Directory
from firmgraph.names.keys import any_names_similar
from firmgraph.names.mentions import NameFinder
from firmgraph.reports import producer
from firmgraph.reports.documents import SUFFIXES, Document, read_document
from firmgraph.reports.summaries import describe_firm
from firmgraph.runtime.progress import progress


def read_reports(
    store: Store, paths: Sequence[Path], firm: str | None, encoding: str | None
) -> pd.DataFrame:
    """Loads each report's description, and queues its links for review. Returns a row for each."""
    files = [file for path in paths for file in files_in(path, SUFFIXES)]
    if firm and len(files) != 1:
        raise InputError("--firm goes with one report.")
    directory = facts.read_directory(store)
    # Every report is read, and its firm found, before the language model starts on any.
    documents = [read_document(file, encoding) for file in progress("Opening", files, unit="file")]
    owners = [_reporting_firm(store, directory, document, firm) for document in documents]
    model = configured_language_model(store.workspace.subfolder("cache"))
    name_finder = NameFinder(list(directory.firms.values()))

    rows = []
    for document, owner in progress("Reading", list(zip(documents, owners, strict=True))):
        file = Path(document.name).name
        description = describe_firm(model, document)
        named_firms = list(producer.named_firms(model, document, name_finder))
        fields = {"id": owner.id, "name": owner.name, "description": description or ""}
        import_id = load_rows(store, Kind.FIRMS, file, [fields])
        link_reviews = [
            _link_review(directory, owner, named, file)
            for named in named_firms
            if not any_names_similar(owner.names, [named.name])
        ]
        reviews.add_reviews(store, link_reviews)
        open_ids = {row["review"] for row in reviews.open_reviews(store)}
        rows.append(
            {
                "file": document.name,
                "firm": owner.id,
                "to_review": len(open_ids & {review.id for review in link_reviews}),
                "import": import_id,
                "description": description,
            }
        )
    return pd.DataFrame(rows)


def _reporting_firm(
    store: Store, directory: Directory, document: Document, given: str | None
) -> Firm:
    """The firm whose report this is: the one given, else on the cover, else in the file's name."""
    if given:
        return directory.firms[facts.resolve(store, directory, given)]
    cover = document.registrant
    for text in filter(None, [cover, Path(document.name).stem]):
        firm = directory.firms.get(_find_unambiguous(directory, text) or "")
        # A file's name counts only if the cover does not contradict it.
        if firm and (text == cover or not cover or any_names_similar(firm.names, [cover])):
            return firm
    if not cover or _is_ambiguous(directory, cover):
        raise InputError(
            f"Neither its cover nor its name says whose {document.name} is; give --firm."
        )
    return Firm(cover, cover)


def _link_review(directory: Directory, owner: Firm, named: producer.NamedFirm, file: str) -> Review:
    """The review that proposes a link between the reporting firm and a firm that it names."""
    other = _find_unambiguous(directory, named.name) or named.name
    first, second = (other, owner.id) if named.role.candidate_first else (owner.id, other)
    return Review(named.role.relation.value, first, second, named.quote, file)


def _find_unambiguous(directory: Directory, text: str) -> str | None:
    try:
        return directory.find(text)
    except ValueError:
        return None


def _is_ambiguous(directory: Directory, text: str) -> bool:
    try:
        directory.find(text)
    except ValueError:
        return True
    return False
