"""A split as files, for someone else's model to train on and rank. They hold no answer."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from firmgraph.domain.relations import Relation, Role
from firmgraph.errors import InputError
from firmgraph.evaluation.plan import Plan
from firmgraph.models.core.periods import NO_END, NO_START, day_of
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.runtime.arrays import Indices
from firmgraph.tables.frames import missing_as_none
from firmgraph.tables.writers import write_csv


@dataclass(frozen=True, eq=False)
class SplitFiles:
    seen: Snapshot
    firms_to_rank: Indices
    roles: tuple[Role, ...]
    keep_names: bool

    @classmethod
    def of_plan(cls, plan: Plan, keep_names: bool) -> list["SplitFiles"]:
        firms = plan.variants[plan.main_variant]
        return [
            cls(
                replace(evaluation.split.seen, firms=firms),
                evaluation.firms_to_rank,
                evaluation.split.relation.roles,
                keep_names,
            )
            for evaluation in plan.evaluations
        ]

    @cached_property
    def id(self) -> str:
        """A hash of all that the files hold. The prefix keeps it from being read as a number."""
        content = f"{self.seen.fingerprint} {' '.join(self.roles)} {self.firms_to_rank.tolist()}"
        return f"split-{hashlib.sha256(content.encode()).hexdigest()[:12]}"

    @cached_property
    def firm_ids(self) -> list[str]:
        """What the files call each firm. A true id often gives the name away."""
        return [firm.id if self.keep_names else firm.name for firm in self.seen.firms]

    def tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        yield "firms", self._firms()
        for relation in self.seen.links:
            yield relation.spec.table, self._links(relation)
        firms = sorted(self.firm_ids[i] for i in self.firms_to_rank)
        queries = list(product([self.id], firms, map(str, self.roles)))
        yield "queries", pd.DataFrame(queries, columns=["split", "firm", "role"])

    def _firms(self) -> pd.DataFrame:
        rows = [
            {
                "id": id_,
                "name": firm.name,
                "aliases": "|".join(firm.aliases),
                "industry": firm.industry,
                "country": firm.country,
                "region": firm.region,
                "supplies": "|".join(firm.supplies),
                "demands": "|".join(firm.demands),
                **dict(firm.sizes),
                **{
                    f"description_{number}" if number > 1 else "description": profile
                    for number, profile in enumerate(firm.profiles, 1)
                },
            }
            for id_, firm in zip(self.firm_ids, self.seen.firms, strict=True)
        ]
        return pd.DataFrame(rows).sort_values("id")

    def _links(self, relation: Relation) -> pd.DataFrame:
        """A row for each period of a dated link, and one for each undated link."""
        periods = self.seen.periods.get(relation)
        dated = np.column_stack(periods).tolist() if periods else []
        dated_pairs = {(a, b) for a, b, _, _ in dated}
        undated = [
            [a, b, NO_START, NO_END]
            for a, b in self.seen.links[relation].tolist()
            if (a, b) not in dated_pairs
        ]
        rows = [
            (self.firm_ids[a], self.firm_ids[b], _date(start), _date(end))
            for a, b, start, end in dated + undated
        ]
        return pd.DataFrame(sorted(rows), columns=[*relation.end_columns, "start", "end"])


def write_splits(splits: list[SplitFiles], folder: Path) -> pd.DataFrame:
    """Write the splits to a new or empty folder, and list the files. Several get a folder each."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder; an export overwrites nothing.")
    written = []
    for split in splits:
        own_folder = folder / split.id if len(splits) > 1 else folder
        own_folder.mkdir(parents=True, exist_ok=True)
        for name, table in split.tables():
            file = own_folder / f"{name}.csv"
            write_csv(file, list(table.columns), missing_as_none(table).to_numpy().tolist())
            written.append({"split": split.id, "file": str(file), "rows": len(table)})
    return pd.DataFrame(written)


def _date(day: int) -> str:
    return "" if day in (NO_START, NO_END) else day_of(day).isoformat()
