"""The registry of models, and the options of the two language models.

It names each model's class without importing it, so that listing or queueing a model is quick.
"""

from dataclasses import dataclass
from typing import ClassVar

from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS, PREDICTED_RELATIONS, Relation
from firmgraph.errors import InputError

MODES = ("auto", "probabilities", "json")
LANGUAGES = ("en", "zh")
MAX_STEPS = 100_000
# The fewest known links, and the fewest collaborations, that are worth training on.
MIN_LINKS = 50
MIN_COLLABORATIONS = 20
# What a ranker's answers rest on.
LINKS_AND_TEXT, LINKS_ONLY = "links and text", "links only"
PRIOR_AND_TEXT, PRIOR_AND_LINKS = "prior and text", "prior and links"
# How the `basis` of a second stage begins where it has earned no weight.
RANKER_ALONE = "ranker alone"
# How the `basis` of partners begins where the supply ranker stands in for the typed model.
SUPPLY_LEADS = "supply leads"
RERANKER = "reranker"
# The candidates in one of its requests, and the most lists on which a relation's weight is fitted.
LIST_SIZE = 30
FITTING_LISTS = 120


@dataclass(frozen=True)
class ZeroShot:
    """How the LLM is asked. Pass one as `model`; the name "zero-shot" stands for the defaults."""

    name: ClassVar[str] = "zero-shot"

    mode: str = "auto"
    language: str = "en"
    reasons: bool = False

    def __post_init__(self) -> None:
        for given, options in ((self.mode, MODES), (self.language, LANGUAGES)):
            if given not in options:
                raise InputError(f"{given!r} is not one of {', '.join(options)}.")


@dataclass(frozen=True)
class GraphLLM:
    """How the graph-language model is trained. What is not given is chosen for this computer."""

    name: ClassVar[str] = "graph-llm"

    backbone: str | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.steps is not None and not 1 <= self.steps <= MAX_STEPS:
            raise InputError(f"The number of steps is from 1 to {MAX_STEPS:,}, not {self.steps}.")


@dataclass(frozen=True)
class ModelSpec:
    """A model that is trained and saved."""

    # Its `Scorer` class, as `module:Class` below `firmgraph.models`.
    scorer: str
    relations: tuple[Relation, ...] = LINK_PREDICTION_RELATIONS
    min_links: int = MIN_LINKS
    # Set for a model that learns from one relation's links, whichever relation it is to judge.
    learns_from: Relation | None = None
    # Whether `benchmark supply` and `benchmark competitor` measure it without being asked to.
    benchmarked: bool = True


TRAINED_MODELS = {
    "ranker": ModelSpec("ranker.model:Ranker", min_links=0),
    "sage": ModelSpec("gnn.model:Sage"),
    "gat": ModelSpec("gnn.model:Gat"),
    "typed": ModelSpec(
        "typed.model:Typed",
        relations=(Relation.COLLABORATION,),
        min_links=MIN_COLLABORATIONS,
        benchmarked=False,
    ),
    GraphLLM.name: ModelSpec(
        "graph_llm.model:GraphLanguageModel", learns_from=Relation.SUPPLY, benchmarked=False
    ),
    RERANKER: ModelSpec(
        "reranker.model:Reranker", relations=PREDICTED_RELATIONS, min_links=0, benchmarked=False
    ),
}
MODEL_NAMES = (*TRAINED_MODELS, ZeroShot.name)

# A model to apply. None is the default model of the relation.
Model = str | ZeroShot | None


def model_name(model: Model | GraphLLM) -> str | None:
    return model if model is None or isinstance(model, str) else model.name


def checked_model(model: Model | GraphLLM) -> Model:
    """The model to apply: its name, or the options of the zero-shot model.

    The options of the graph-language model are dropped, because they are saved with it.
    """
    if isinstance(model, ZeroShot):
        return model
    name = model_name(model)
    if name is not None and name not in MODEL_NAMES:
        raise InputError(f"There is no model {name!r}; the models are {', '.join(MODEL_NAMES)}.")
    return ZeroShot() if name == ZeroShot.name else name
