"""The four jobs, as checked values that can be run at once or stored for a worker."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from firmgraph.domain.arguments import DEFAULT_K, checked_k
from firmgraph.domain.models import GraphLLM, Model, ZeroShot, model_name
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError

FOLDS = 10
# The states of a job that has not ended.
OPEN_STATES = ("queued", "running")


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

    def __post_init__(self) -> None:
        checked_k(self.k)


@dataclass(frozen=True)
class Score:
    kind: ClassVar[str] = "score"
    model: Model
    relation: Relation
    # Ids, so that the file may be gone by the time a worker starts.
    pairs: list[Any]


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

    @property
    def model(self) -> ZeroShot | GraphLLM | None:
        """The language model that is benchmarked, or the first of them, if any."""
        return self.graph_llm or next(iter(self.zero_shot), None)

    @property
    def is_zero_shot_transfer(self) -> bool:
        """Whether every link of the relation is held out, so that no model is trained on any."""
        return self.relation is Relation.COMPETITOR and self.graph_llm is not None


Request = Train | Predict | Score | Benchmark
# A queued job is stored with these class names and their fields, so they are part of the schema.
_CLASSES = {cls.__name__: cls for cls in (Train, Predict, Score, Benchmark, ZeroShot, GraphLLM)}


def to_json(request: Request) -> str:
    return json.dumps(request, default=lambda value: {"class": type(value).__name__, **vars(value)})


def from_json(text: str) -> Request:
    def decode_object(fields: dict[str, Any]) -> Any:
        if "relation" in fields:
            fields["relation"] = Relation(fields["relation"])
        return _CLASSES[fields.pop("class")](**fields)

    request: Request = json.loads(text, object_hook=decode_object)
    return request
