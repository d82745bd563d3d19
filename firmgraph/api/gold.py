"""The part of the public API that makes gold labels. It is reached as `graph.gold`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from firmgraph.domain import tally
from firmgraph.domain.firms import Firm
from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES, FIELDS, Stratum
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
        labels = extract_labels(state.language_model(), state.snapshot().firms)
        self._store_unflagged(labels, model_column="labels_by")
        return labels

    def translate(self) -> pd.DataFrame:
        """Have the LLM put Chinese-only profiles into English. A flagged one is not stored."""
        from firmgraph.gold.profiles import translate

        state = self._get_state()
        translations = translate(state.language_model(), state.snapshot().firms)
        self._store_unflagged(translations, model_column="translated_by")
        return translations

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
        existing_pairs = [(pair.firm_a, pair.firm_b) for pair in votes.tallies(self._store)]
        existing_pairs += [(label["a"], label["b"]) for label in facts.read_labels(self._store)]
        pairs, scores, _ = candidate_pairs(ranker, CANDIDATES_PER_FIRM)
        mined = mine(ranker, pairs, scores, existing_pairs, per_stratum, seed)
        votes.add_mined_pairs(self._store, mined)
        strata = [pair["stratum"] for pair in mined]
        return pd.DataFrame(
            [(stratum.value, strata.count(stratum)) for stratum in Stratum],
            columns=["stratum", "pairs"],
        )

    def ballot(
        self,
        voter: str,
        limit: int = 100,
        language: str = "en",
        *,
        tie_breaks: bool = False,
        pair: str | None = None,
    ) -> pd.DataFrame:
        """The pairs that await this voter, without their stratum, score or other votes.

        Fill in the four fields and pass the table to `ingest`. With `pair`, it has only the pair of
        that id, whatever its state, with the voter's own vote if they have one.
        """
        mined = self._mined_pairs(voter, limit, language)
        if pair is not None:
            return self._ballot([each for each in mined if each.id == pair], voter, limit, language)
        pairs = [each for each in mined if each.awaits(voter)]
        if tie_breaks:
            pairs = [each for each in pairs if each.state == "tie_break"]
        # Pairs that others have voted on come first, so that votes turn into gold soon.
        pairs.sort(key=lambda each: not each.choices)
        return self._ballot(pairs, voter, limit, language)

    def votes(self, voter: str, limit: int | None = None, language: str = "en") -> pd.DataFrame:
        """A voter's own votes on mined pairs as a filled ballot, the latest first.

        To correct a vote, change its fields and pass the table to `ingest`.
        """
        voted = [p for p in self._mined_pairs(voter, limit, language) if p.choice_of(voter)]
        voted.sort(key=lambda pair: -pair.place_of(voter))
        return self._ballot(voted, voter, limit, language)

    def agreement(self) -> pd.DataFrame:
        """How far voting has come and how well voters agree: for all pairs, then by stratum."""
        pairs = votes.tallies(self._store)
        groups = {"all": pairs}
        for stratum in Stratum:
            groups[stratum.value] = [pair for pair in pairs if pair.stratum == stratum]
        return pd.DataFrame(
            [{"stratum": name, **tally.agreement(group)} for name, group in groups.items()]
        )

    def _mined_pairs(self, voter: str, limit: int | None, language: str) -> list[tally.Tally]:
        """The tallies of the mined pairs, once a ballot's arguments have been checked."""
        if not voter.strip() or (limit is not None and limit < 1) or language not in LANGUAGES:
            raise InputError("A ballot needs a voter's name, a limit from 1 up, and en or zh.")
        return [pair for pair in votes.tallies(self._store) if pair.id]

    def _ballot(
        self, pairs: Sequence[tally.Tally], voter: str, limit: int | None, language: str
    ) -> pd.DataFrame:
        firm_ids = {id_ for pair in pairs for id_ in (pair.firm_a, pair.firm_b)}
        firms = {firm.id: firm for firm in facts.read_firms(self._store, firm_ids)}
        pairs = [pair for pair in pairs if pair.firm_a in firms and pair.firm_b in firms]
        firm_columns = [
            f"{field}_{end}" for end in "ab" for field in ("name", "industry", "profile")
        ]
        rows = []
        for pair in pairs[:limit]:
            own_vote = pair.choice_of(voter) or [""] * len(FIELDS)
            cells_a = _ballot_cells(firms[pair.firm_a], language)
            cells_b = _ballot_cells(firms[pair.firm_b], language)
            rows.append([pair.id, voter, *own_vote, *cells_a, *cells_b])
        columns = ["pair", "voter", "opportunity", *ATTRIBUTES, *firm_columns]
        return pd.DataFrame(rows, columns=columns)

    def _store_unflagged(self, table: pd.DataFrame, model_column: str) -> None:
        """Load the firm rows that have no flags, with the LLM's name in `model_column`.

        They are loaded as an import, so that they can be undone.
        """
        from firmgraph.ingest.loader import load
        from firmgraph.ingest.options import Options

        unflagged = table[table["flags"] == ""].drop(columns="flags")
        if len(unflagged):
            credited = unflagged.assign(**{model_column: self._get_state().language_model().name})
            load(self._store, [credited], Options(Kind.FIRMS))


def _ballot_cells(firm: Firm, language: str) -> tuple[str, str, str]:
    """A firm's name, industry and profile, in the given language where it has them."""
    name = pick_language(firm.names, language)
    profile = pick_language(firm.profiles, language)
    return name, firm.industry, profile
