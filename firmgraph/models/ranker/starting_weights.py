"""The weights with which the ranker begins, before it has seen any link of the user's.

`make weights` learns those in `starting_weights.json` from the sample.
"""

import json
from functools import cache
from importlib.resources import files

from firmgraph.domain.relations import Relation

FILE = "starting_weights.json"
# The sample has no sizes, regions or dates, so these are set by hand.
SET_BY_HAND = {"same region": 0.3, "periods": 1.0, "ended lately": 1.0}
SIZE_WEIGHT = {Relation.SUPPLY: 0.6, Relation.COMPETITOR: 0.2, Relation.COLLABORATION: 0.3}


@cache
def starting_weights(relation: Relation) -> dict[str, float]:
    """The log-odds that one unit of each feature adds."""
    learned = json.loads(files(__package__).joinpath(FILE).read_text(encoding="utf-8"))
    sizes = dict.fromkeys(("a: size", "b: size"), SIZE_WEIGHT[relation])
    return {**learned[relation], **SET_BY_HAND, **sizes}
