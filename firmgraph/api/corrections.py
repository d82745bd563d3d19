"""The part of the public API that corrects facts.

A correction wins over every file, also one that is loaded later. Each method returns the id of an
import, which `undo` takes back.
"""

from typing import Any

import pandas as pd

from firmgraph.domain.arguments import parse_choice
from firmgraph.domain.currencies import with_currency
from firmgraph.domain.evidence import EVIDENCE, READ_FROM
from firmgraph.domain.kinds import Kind
from firmgraph.domain.link_details import DESCRIPTION, description
from firmgraph.domain.relations import Relation
from firmgraph.graph import facts, links
from firmgraph.graph.store import Store


class CorrectionMethods:
    _store: Store

    def merge(self, keep: str, other: str) -> str:
        """Make two firms one. `keep` has the id and wins each field, and `other` fills the gaps."""
        from firmgraph.ingest import corrections

        return corrections.merge(self._store, keep, other)

    def mentions(self, firm: str) -> pd.DataFrame:
        """Each way in which each file names the firm, which shows what matching has joined."""
        from firmgraph.ingest import corrections

        rows = corrections.list_mentions(self._store, firm)
        return pd.DataFrame(rows, columns=corrections.MENTION_COLUMNS)

    def split(self, firm: str, other: str, file: str | None = None) -> str:
        """Part a wrong match: what the files call `other` becomes a firm of its own.

        `other` is a name, id or identifier from `mentions`. `file` is the name or the import of
        the one file to look in.

        >>> graph.split("Merck & Co", "MERCK", file="holdings.csv")
        """
        from firmgraph.ingest import corrections

        return corrections.split(self._store, firm, other, file)

    def remove(self, firm: str) -> str:
        """Remove a firm with its links. Later rows about it are rejected."""
        from firmgraph.ingest import corrections

        return corrections.remove_firm(self._store, firm)

    def add_firm(self, name: str, /, **fields: Any) -> str:
        """Add a firm. It is an error if the name or id is already some firm's."""
        from firmgraph.ingest import corrections

        return corrections.add_firm(self._store, name, fields)

    def edit(self, firm: str, /, **fields: Any) -> str | None:
        """Change fields of a firm. None clears one. Returns None if nothing would change.

        >>> graph.edit("Alder", name="Alder Paper Mills", country=None, aliases=["APM"])
        """
        from firmgraph.ingest import corrections

        return corrections.edit_firm(self._store, firm, fields)

    def links(self, firm_a: str, firm_b: str, relation: str = Relation.SUPPLY) -> pd.DataFrame:
        """The stored links from one firm to another, ended ones too, with their latest values."""
        parsed = parse_choice("relation", list(Relation), relation)
        a, b = (facts.firm_id(self._store, firm) for firm in (firm_a, firm_b))
        rows = [
            fields
            | {name: description(fields).get(name) for name in DESCRIPTION}
            | {"firm_a": key[0], "firm_b": key[1]}
            | {name: str(fields[name]) for name in ("start", "end") if name in fields}
            for key, fields in links.between(self._store, Kind.of(parsed), a, b)
        ]
        typed = ["type", "direction"] if parsed.spec.typed else []
        values = with_currency(parsed.quantities)
        columns = ["firm_a", "firm_b", *typed, "start", "end", *values, "periods"]
        return pd.DataFrame(rows, columns=[*columns, READ_FROM, *EVIDENCE, *DESCRIPTION])

    def edit_link(
        self, firm_a: str, firm_b: str, relation: str = Relation.SUPPLY, **fields: Any
    ) -> str | None:
        """Add a link, or change its dates, numbers, `product`, `source` or `note`. None clears one.

        Another of its columns is named as in `detail_contract`. `type` and `direction` choose a
        collaboration. Returns None if nothing would change.

        >>> graph.edit_link("Alder", "Birch", end="2024-06", cost_share="12%")
        """
        from firmgraph.ingest import corrections

        parsed = parse_choice("relation", list(Relation), relation)
        return corrections.edit_link(self._store, parsed, firm_a, firm_b, fields)

    def remove_link(
        self,
        firm_a: str,
        firm_b: str,
        relation: str = Relation.SUPPLY,
        *,
        type: str | None = None,
        direction: str | None = None,
    ) -> str:
        """Remove a link that never was. To end one, give `edit_link` its end.

        `type` and `direction` choose among the pair's collaborations. Without them, all go.
        """
        from firmgraph.ingest import corrections

        parsed = parse_choice("relation", list(Relation), relation)
        which = {"type": type, "direction": direction}
        return corrections.remove_link(self._store, parsed, firm_a, firm_b, which)

    def scan_for_duplicates(self) -> int:
        """Add a review for each pair of stored firms that may be one. Returns how many are new."""
        from firmgraph.ingest import corrections

        return corrections.scan_for_duplicates(self._store)
