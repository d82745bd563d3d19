"""The jobs, as checked values that can be run at once or stored for a worker."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import PurePath
from typing import Any, ClassVar, get_args

from firmgraph.domain.arguments import DEFAULT_K, checked_k, parse_choice
from firmgraph.domain.models import RERANKER, TRAINED_MODELS, GraphLLM, Model, ZeroShot, model_name
from firmgraph.domain.relations import Relation, Role
from firmgraph.errors import InputError

FOLDS = 10
DEFAULT_SECTORS = 3
HOLD_OUTS = ("firms", "sectors")
INDUSTRY_VARIANTS = ("with", "without")
INDUSTRY_PASSES = ("both", *INDUSTRY_VARIANTS)
# The states of a job that has not ended.
OPEN_STATES = ("queued", "running")
# Each public source, with the options of a fetch that it takes.
SOURCE_OPTIONS = {
    "listed": ("everything", "countries", "industries"),
    "sec": ("firms", "industries", "follow", "accept_above", "identity", "llm"),
    "gleif": ("firms",),
}
# The confidence from which a fetch adds a link that it has read, without asking.
ACCEPT_ABOVE = 0.9
MAX_FOLLOW = 5


@dataclass(frozen=True)
class Fetch:
    kind: ClassVar[str] = "fetch"
    source: str
    firms: Sequence[str] = ()
    everything: bool = False
    countries: Sequence[str] = ()
    industries: Sequence[str] = ()
    follow: int = 0
    accept_above: float = ACCEPT_ABOVE
    identity: str | None = None
    llm: bool = False

    def __post_init__(self) -> None:
        parse_choice("source", list(SOURCE_OPTIONS), self.source)
        words = {"everything": "all", "countries": "country", "industries": "industry"}
        for option in fields(self)[1:]:
            value = getattr(self, option.name)
            is_given = value not in (option.default, [])
            if is_given and option.name not in SOURCE_OPTIONS[self.source]:
                word = words.get(option.name, option.name.replace("_", " "))
                raise InputError(f"The source {self.source} does not take “{word}”.")
        if self.everything and (self.countries or self.industries):
            raise InputError("Add either all listed firms, or those of countries and industries.")
        if self.source == "sec" and len(self.industries) > 1:
            raise InputError("The source sec takes one industry at a time.")
        if not 0 <= self.follow <= MAX_FOLLOW:
            raise InputError(f"The steps to follow are from 0 to {MAX_FOLLOW}, not {self.follow}.")
        if not 0 <= self.accept_above <= 1:
            raise InputError(f"A confidence is from 0 to 1, not {self.accept_above}.")

    @property
    def model(self) -> str:
        """What the list of jobs shows in place of a model."""
        return self.source

    @property
    def adds_firms(self) -> bool:
        """Whether it has anything to look for in a graph with no firms."""
        return bool(self.firms or self.everything or self.countries or self.industries)


@dataclass(frozen=True)
class Train:
    kind: ClassVar[str] = "train"
    model: str | GraphLLM | None
    decisions: bool = False

    def __post_init__(self) -> None:
        if model_name(self.model) == ZeroShot.name:
            raise InputError(f"{ZeroShot.name} needs no training.")


@dataclass(frozen=True)
class Predict:
    kind: ClassVar[str] = "predict"
    model: Model
    k: int = DEFAULT_K
    # The conditions that every candidate meets.
    where: Sequence[str] = ()

    def __post_init__(self) -> None:
        checked_k(self.k)


@dataclass(frozen=True)
class Score:
    kind: ClassVar[str] = "score"
    model: Model
    relation: Relation
    # Ids, so that the file may be gone by the time a worker starts.
    pairs: list[Any]

    def __post_init__(self) -> None:
        if self.model == RERANKER:
            raise InputError(f"{RERANKER} orders whole lists, so cannot score given pairs.")


@dataclass(frozen=True)
class SecondOpinion:
    kind: ClassVar[str] = "opinion"
    model: str | ZeroShot
    role: Role
    # The ids of each lead's firm and candidate, in the first model's order.
    leads: list[Any]
    # Set where the leads are for a firm that is not in the graph.
    description: str = ""
    # The conditions that the leads were found under.
    where: Sequence[str] = ()

    @property
    def relation(self) -> Relation:
        return self.role.relation


@dataclass(frozen=True)
class Benchmark:
    kind: ClassVar[str] = "benchmark"
    relation: Relation
    splits: int
    keep_names: bool = False
    zero_shot: tuple[ZeroShot, ...] = ()
    graph_llm: GraphLLM | None = None
    ablations: bool = False
    limit: int | None = None
    save: str | None = None
    # The trained models to measure beside the rules. None is all of them.
    models: tuple[str, ...] | None = None
    industry: str = "both"
    # ISO dates: the last day that the models see, and the last on which a measured link begins.
    until: str | None = None
    through: str | None = None
    links: int | None = None
    hold_out: str = "firms"
    # Absolute paths: files of someone else's scores, and a folder for the splits that they need.
    predictions: tuple[str, ...] = ()
    export_split: str | None = None

    def __post_init__(self) -> None:
        typed = self.relation is Relation.COLLABORATION
        if not 1 <= self.splits <= FOLDS:
            raise InputError(f"The number of splits is from 1 to {FOLDS}, not {self.splits}.")
        if self.limit is not None and self.limit < 1:
            raise InputError(f"The limit is at least 1, not {self.limit}.")
        if self.save and not typed:
            raise InputError("--save is for `benchmark collaboration`.")
        if self.graph_llm and typed:
            raise InputError(f"{GraphLLM.name} judges supply and competitor pairs only.")
        if self.ablations and not self.graph_llm:
            raise InputError(f"--ablations is for --model {GraphLLM.name}.")
        if self.is_zero_shot_transfer and self.splits > 1:
            raise InputError(f"{GraphLLM.name} has all competitors held out, so has no --splits.")
        self._check_split()
        self._check_entrants()

    def _check_split(self) -> None:
        parse_choice("hold-out", HOLD_OUTS, self.hold_out)
        parse_choice("industry", INDUSTRY_PASSES, self.industry)
        special = "--until, --links and --hold-out"
        if self.relation is Relation.COLLABORATION and (
            self.is_special_split or self.industry != "both"
        ):
            raise InputError(f"--industry, {special} are for supply and competitor links.")
        if self.is_zero_shot_transfer and self.is_special_split:
            raise InputError(f"{GraphLLM.name} has all competitors held out, so not {special}.")
        if self.links is not None and self.links < 0:
            raise InputError(f"The number of links is at least 0, not {self.links}.")
        if self.hold_out == "sectors" and self.splits < 2:
            raise InputError("With --hold-out sectors, --splits is their number: at least 2.")
        if self.through and not self.until:
            raise InputError("--through is for --until.")
        if self.until and (self.through or "") <= self.until:
            raise InputError(f"--through has to be after --until, which is {self.until}.")
        if self.until and (self.splits > 1 or self.links is not None):
            raise InputError("--until splits by date, so has no --splits, --links or --hold-out.")

    def _check_entrants(self) -> None:
        if self.relation is Relation.COLLABORATION and (
            self.models is not None or self.predictions or self.export_split
        ):
            raise InputError(
                "A choice of models, --predictions and --export-split are for supply and "
                "competitor links."
            )
        for name in self.models or ():
            parse_choice("model", [*benchmarked_models(self.relation), RERANKER], name)
        if self.until and self.model:
            raise InputError(f"--until does not measure {model_name(self.model)}.")
        if self.predictions and self.export_split:
            raise InputError("--export-split measures nothing; give --predictions in a later run.")
        names = [PurePath(file).name for file in self.predictions]
        if len(set(names) - {*TRAINED_MODELS}) < len(names):
            raise InputError("Each file of predictions needs a name of its own on the leaderboard.")

    @property
    def is_special_split(self) -> bool:
        """Whether the models lack anything but the links of some random firms."""
        return bool(self.until) or self.links is not None or self.hold_out != "firms"

    @property
    def model(self) -> ZeroShot | GraphLLM | str | None:
        """The language model that is benchmarked, or the first of them, if any."""
        return self.graph_llm or next(iter(self.zero_shot), RERANKER if self.reranks else None)

    @property
    def reranks(self) -> bool:
        return RERANKER in (self.models or ())

    @property
    def is_zero_shot_transfer(self) -> bool:
        """Whether every link of the relation is held out, so that no model is trained on any."""
        return self.relation is Relation.COMPETITOR and self.graph_llm is not None


def benchmarked_models(relation: Relation) -> list[str]:
    """The trained models that a benchmark of this relation's links measures by default."""
    return [
        name
        for name, spec in TRAINED_MODELS.items()
        if spec.benchmarked and relation in spec.relations
    ]


Request = Fetch | Train | Predict | Score | SecondOpinion | Benchmark
# A queued job is stored with these class names and their fields, so they are part of the schema.
_CLASSES = {cls.__name__: cls for cls in (*get_args(Request), ZeroShot, GraphLLM)}


def to_json(request: Request) -> str:
    return json.dumps(request, default=lambda value: {"class": type(value).__name__, **vars(value)})


def from_json(text: str) -> Request:
    def decode_object(values: dict[str, Any]) -> Any:
        if "relation" in values:
            values["relation"] = Relation(values["relation"])
        if "role" in values:
            values["role"] = Role(values["role"])
        return _CLASSES[values.pop("class")](**values)

    request: Request = json.loads(text, object_hook=decode_object)
    return request
