"""The weights with which the ranker begins, before it has seen any link of the user's.

`make weights` learns those in `starting_weights.json` from the sample.
"""

import json
from functools import cache
from importlib.resources import files

from firmgraph.domain.relations import Relation

FILE = "starting_weights.json"
SIMILARITIES = ["embedding", "tfidf", "same activity", "same industry", "same country"]
NEAREST = ["b is among a's nearest", "a is among b's nearest"]
MENTIONS = ["a names b", "b names a"]
# The sample's profiles name too few firms to learn these from.
_NAMED_IN_ROLE = {
    Relation.SUPPLY: {"a names b as customer": 4.0, "b names a as supplier": 4.0},
    Relation.COMPETITOR: {"a names b as competitor": 4.0, "b names a as competitor": 4.0},
    Relation.COLLABORATION: {"a names b as partner": 2.0, "b names a as partner": 2.0},
}
PRIOR = ["prior: a sells to b", "prior: b sells to a"]
# The sample's long profiles never show that short ones with the same words are those of rivals.
_LOOK_ALIKES = {"same wording": -4.0, "prior: b sells to a": -0.3}
# The features with a starting weight that need no link.
FROM_PROFILES = {
    *SIMILARITIES,
    *NEAREST,
    *MENTIONS,
    *(name for names in _NAMED_IN_ROLE.values() for name in names),
    *PRIOR,
    *_LOOK_ALIKES,
    "same region",
    "a: size",
    "b: size",
}

# The sample has no sizes, regions or dates, and its profiles leave paths nothing to add. So these
# are chosen, not learned, for the graphs that have them and lack profiles.
_PATHS = {"paths: firms near a link to b": 0.2, "paths: a links to firms near b": 0.2}
_EVERY_RELATION = {"same region": 0.3, "periods": 1.0, "ended lately": 1.0, **_PATHS}
_SHARED_TRADE = {"customers in common": 0.8, "suppliers in common": 0.5}
CHOSEN = {
    Relation.SUPPLY: {"a: size": 0.6, "b: size": 0.6, **_LOOK_ALIKES},
    Relation.COMPETITOR: {"a: size": 0.3, "b: size": 0.3, **_SHARED_TRADE},
    Relation.COLLABORATION: {"a: size": 0.3, "b: size": 0.3, **_SHARED_TRADE},
}


@cache
def starting_weights(relation: Relation) -> dict[str, float]:
    """The log-odds that one unit of each feature adds."""
    learned = json.loads(files(__package__).joinpath(FILE).read_text(encoding="utf-8"))
    return _EVERY_RELATION | CHOSEN[relation] | _NAMED_IN_ROLE[relation] | learned[relation]
