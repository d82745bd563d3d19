"""The part of the public API that makes gold. It is reached as `graph.gold`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pandas as pd

from firmgraph.domain import tally
from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES, Stratum
from firmgraph.domain.models import LANGUAGES
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph import facts, votes
from firmgraph.graph.store import Store
from firmgraph.names.language import pick_language

if TYPE_CHECKING:
    from firmgraph.pipeline.state import State

MAX_PER_STRATUM = 3_000
CANDIDATES_PER_FIRM = 10


class GoldTools:
    def __init__(self, store: Store, get_state: Callable[[], "State"]) -> None:
        self._store = store
        # A function, so that voting does not wait for the model libraries.
        self._get_state = get_state

    def extract(self) -> pd.DataFrame:
        """Have the LLM give supply and demand labels to firms that lack them, and store these."""
        from firmgraph.gold.profiles import extract_labels

        state = self._get_state()
        return self._stored(
            extract_labels(state.language_model(), state.snapshot().firms), "labels_by"
        )

    def translate(self) -> pd.DataFrame:
        """Have the LLM put Chinese-only profiles into English. A flagged one is not stored."""
        from firmgraph.gold.profiles import translate

        state = self._get_state()
        return self._stored(
            translate(state.language_model(), state.snapshot().firms), "translated_by"
        )

    def mine(self, per_stratum: int = 750, seed: int = 0) -> pd.DataFrame:
        """Add pairs to vote on, and count them by stratum. Pairs already mined or labelled stay."""
        from firmgraph.gold.mining import mine
        from firmgraph.pipeline.inference import candidate_pairs

        if not 1 <= per_stratum <= MAX_PER_STRATUM or seed < 0:
            raise InputError(
                f"A stratum takes 1 to {MAX_PER_STRATUM:,} pairs, and a seed is from 0 up."
            )
        state = self._get_state()
        ranker = state.scorer(Relation.SUPPLY.default_model, Relation.SUPPLY, state.snapshot())
        taken = [(pair.firm_a, pair.firm_b) for pair in votes.tallies(self._store)]
        taken += [(label["a"], label["b"]) for label in facts.read_labels(self._store)]
        mined = mine(
            ranker, *candidate_pairs(ranker, CANDIDATES_PER_FIRM), taken, per_stratum, seed
        )
        votes.add_mined_pairs(self._store, mined)
        strata = [pair["stratum"] for pair in mined]
        return pd.DataFrame(
            [(s.value, strata.count(s)) for s in Stratum], columns=["stratum", "pairs"]
        )

    def ballot(
        self, voter: str, limit: int = 100, language: str = "en", *, tie_breaks: bool = False
    ) -> pd.DataFrame:
        """Pairs that await this voter, with nothing of their stratum, score or other votes.

        Fill in the four fields and pass the table to `ingest`.
        """
        if not voter.strip() or limit < 1 or language not in LANGUAGES:
            raise InputError("A ballot needs a voter's name, a limit from 1 up, and en or zh.")
        pairs = [p for p in votes.tallies(self._store) if p.id and p.awaits(voter)]
        pairs = [pair for pair in pairs if pair.state == "tie_break" or not tie_breaks]
        ends = {id_ for pair in pairs for id_ in (pair.firm_a, pair.firm_b)}
        firms = {firm.id: firm for firm in facts.read_firms(self._store, ends)}
        pairs = [pair for pair in pairs if {pair.firm_a, pair.firm_b} <= firms.keys()]
        # Pairs that others have begun come first, so that votes turn into gold soon.
        waiting = sorted(pairs, key=lambda pair: not pair.choices)
        blank = ["opportunity", *ATTRIBUTES]
        rows = []
        for pair in waiting[:limit]:
            shown = [
                text
                for firm in (firms[pair.firm_a], firms[pair.firm_b])
                for text in (
                    pick_language(firm.names, language),
                    firm.industry,
                    pick_language(firm.profiles, language),
                )
            ]
            rows.append([pair.id, voter, *[""] * len(blank), *shown])
        about = [f"{field}_{end}" for end in "ab" for field in ("name", "industry", "profile")]
        return pd.DataFrame(rows, columns=["pair", "voter", *blank, *about])

    def agreement(self) -> pd.DataFrame:
        """How far voting has come and how well voters agree: for all pairs, then by stratum."""
        pairs = votes.tallies(self._store)
        groups = {"all": pairs} | {s.value: [p for p in pairs if p.stratum == s] for s in Stratum}
        return pd.DataFrame(
            [{"stratum": name, **tally.agreement(group)} for name, group in groups.items()]
        )

    def _stored(self, table: pd.DataFrame, credit: str) -> pd.DataFrame:
        """As an import, so that it can be undone, and credited to the model."""
        from firmgraph.ingest.loader import load
        from firmgraph.ingest.options import Options

        clean = table[table["flags"] == ""].drop(columns="flags")
        if len(clean):
            credited = clean.assign(**{credit: self._get_state().language_model().name})
            load(self._store, [credited], Options(Kind.FIRMS))
        return table
