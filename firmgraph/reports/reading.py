"""Reports into the graph: each description as an import, each named firm as a link to review."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.domain.firms import Firm
from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.graph import facts, reviews
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Store
from firmgraph.ingest.loader import files_in, load_rows
from firmgraph.llm.factory import configured_language_model
from firmgraph.names.directory import Directory
from firmgraph.names.keys import any_names_similar
from firmgraph.names.mentions import NameFinder
from firmgraph.reports import producer
from firmgraph.reports.documents import SUFFIXES, Document, read_document
from firmgraph.runtime.progress import progress


def read_reports(
    store: Store, paths: Sequence[Path], firm: str | None, encoding: str | None
) -> pd.DataFrame:
    files = [file for path in paths for file in files_in(path, SUFFIXES)]
    if firm and len(files) != 1:
        raise InputError("--firm goes with one report.")
    directory = facts.read_directory(store)
    # Every report is read and placed before the language model starts on any.
    documents = [read_document(file, encoding) for file in progress("Opening", files, unit="file")]
    owners = [_owner(store, directory, document, firm) for document in documents]
    model = configured_language_model(store.workspace.subfolder("cache"))
    known, rows = NameFinder(list(directory.firms.values())), []
    for document, owner in progress("Reading", list(zip(documents, owners, strict=True))):
        file, description = Path(document.name).name, producer.description(model, document)
        named = list(producer.named_firms(model, document, known))
        stated = {"id": owner.id, "name": owner.name, "description": description}
        import_id = load_rows(store, Kind.FIRMS, file, [stated])
        others = [n for n in named if not any_names_similar(owner.names, [n.name])]
        reviews.add_reviews(
            store, questions := [_question(directory, owner, n, file) for n in others]
        )
        waiting = {row["review"] for row in reviews.open_reviews(store)}
        asked = len(waiting & {question.id for question in questions})
        row: dict[str, Any] = {"file": document.name, "firm": owner.id, "to_review": asked}
        rows.append(row | {"import": import_id, "description": description})
    return pd.DataFrame(rows)


def _owner(store: Store, directory: Directory, document: Document, given: str | None) -> Firm:
    """As given, else as on the cover, else as the file is named."""
    if given:
        return directory.firms[facts.resolve(store, directory, given)]
    cover = document.registrant
    for text in filter(None, [cover, Path(document.name).stem]):
        found = directory.firms.get(_found(directory, text) or "")
        if found and (text == cover or not cover or any_names_similar(found.names, [cover])):
            return found
    if not cover or _is_ambiguous(directory, cover):
        raise InputError(
            f"Neither its cover nor its name says whose {document.name} is; give --firm."
        )
    return Firm(cover, cover)


def _question(directory: Directory, owner: Firm, named: producer.Named, file: str) -> Review:
    ends = [owner.id, _found(directory, named.name) or named.name]
    first, second = ends[::-1] if named.role.candidate_first else ends
    return Review(named.role.relation.value, first, second, named.quote, file)


def _found(directory: Directory, text: str) -> str | None:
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
