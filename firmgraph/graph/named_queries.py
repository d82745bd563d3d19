"""The named queries. Each file's opening comment says what it answers and what it takes:

// :param firm <firm>  a firm, by id or name
// :param tiers = 2    a default in JSON, which also fixes the type
// :param role = "all" <all|supplier>  the only values that are taken
// :param as_of = "today" <date>  the query gets it as 2024-03-31
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from firmgraph.domain.days import today
from firmgraph.errors import QueryError
from firmgraph.graph.store import CYPHER

_PARAMETER = re.compile(r"^// :param (\w+) (?:<firm>|= (\S+))", re.MULTILINE)
_CHOICES = re.compile(r"^// :param (\w+) = \S+ <([\w|]+)>", re.MULTILINE)


@dataclass(frozen=True)
class NamedQuery:
    name: str
    text: str

    @property
    def summary(self) -> str:
        return self.text.partition("\n")[0].removeprefix("// ")

    @property
    def defaults(self) -> dict[str, Any]:
        """Each parameter's default. None marks a firm, which must be given."""
        return {name: json.loads(value or "null") for name, value in _PARAMETER.findall(self.text)}

    @property
    def usage(self) -> str:
        return " ".join(
            f"{name}=FIRM" if default is None else f"[{name}={json.dumps(default)}]"
            for name, default in self.defaults.items()
        )

    @property
    def choices(self) -> dict[str, list[str]]:
        """The allowed values of each parameter that lists them."""
        declared = dict(_CHOICES.findall(self.text))
        return {name: values.split("|") for name, values in declared.items() if values != "date"}

    def bind(self, given: Mapping[str, Any], firm_id: Callable[[str], str]) -> dict[str, Any]:
        """All parameters: the given ones, checked and converted, and defaults for the rest."""
        bound = self.defaults
        required = {name for name, default in bound.items() if default is None}
        if not required <= set(given) <= set(bound):
            raise QueryError(f"The query {self.name} takes {self.usage}.")
        for name, value in given.items():
            text = str(value)
            bound[name] = firm_id(text) if name in required else self.parse_value(name, text)
        if "as_of" in bound:
            bound["as_of"] = parse_as_of(bound["as_of"])
        return bound

    def parse_value(self, name: str, text: str) -> str | float:
        """The value of a parameter that is not a firm, checked and of its default's type."""
        default = self.defaults[name]
        if isinstance(default, str):
            choices = self.choices.get(name)
            if choices and text not in choices:
                raise QueryError(f"{name} is one of {', '.join(choices)}, not {text!r}.")
            return text
        with suppress(ValueError):
            number: float = type(default)(text)
            if 0 <= number < 2**31:
                return number
        raise QueryError(f"{name} is a number like {default}, from 0 up, not {text!r}.")


def parse_as_of(text: str) -> str:
    """The ISO date for a date or "today". A year or a month alone means its last day."""
    if text == "today":
        return today().isoformat()
    from firmgraph.tables.cells import Conventions

    with suppress(ValueError):
        if day := Conventions(tuple).last_day(text):
            return day
    raise QueryError(f"as_of is a date such as 2024-03-31, not {text!r}.")


@cache
def named_queries() -> dict[str, NamedQuery]:
    files = sorted((CYPHER / "queries").glob("*.cypher"))
    return {file.stem: NamedQuery(file.stem, file.read_text("utf-8")) for file in files}


def find_named_query(name: str) -> NamedQuery:
    if query := named_queries().get(name.strip().replace("-", "_")):
        return query
    names = ", ".join(named_queries())
    raise QueryError(f"There is no query {name!r}; the named queries are {names}.")
