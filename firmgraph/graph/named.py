"""The named queries. Each file's opening comment says what it answers and what it takes:

// :param firm <firm>  a firm, by id or name
// :param tiers = 2    a default in JSON, which also fixes the type
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from firmgraph.errors import QueryError
from firmgraph.graph.store import CYPHER

_PARAMETER = re.compile(r"^// :param (\w+) (?:<firm>|= (\S+))", re.MULTILINE)


@dataclass(frozen=True)
class NamedQuery:
    name: str
    text: str

    @property
    def summary(self) -> str:
        return self.text.partition("\n")[0].removeprefix("// ")

    @property
    def defaults(self) -> dict[str, Any]:
        """None marks a firm, which must be given."""
        return {name: json.loads(value or "null") for name, value in _PARAMETER.findall(self.text)}

    @property
    def usage(self) -> str:
        return " ".join(
            f"{name}=FIRM" if default is None else f"[{name}={json.dumps(default)}]"
            for name, default in self.defaults.items()
        )

    def bind(self, given: Mapping[str, Any], firm_id: Callable[[str], str]) -> dict[str, Any]:
        bound = self.defaults
        required = {name for name, default in bound.items() if default is None}
        if not required <= set(given) <= set(bound):
            raise QueryError(f"The query {self.name} takes {self.usage}.")
        for name, value in given.items():
            if name in required:
                bound[name] = firm_id(str(value))
                continue
            try:
                bound[name] = type(bound[name])(value)
            except (TypeError, ValueError):
                raise QueryError(f"{name} is a number like {bound[name]}, not {value!r}.") from None
        return bound


@cache
def named_queries() -> dict[str, NamedQuery]:
    files = sorted((CYPHER / "queries").glob("*.cypher"))
    return {file.stem: NamedQuery(file.stem, file.read_text("utf-8")) for file in files}
