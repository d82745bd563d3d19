"""What a brief asks of a `Graph`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import pandas as pd

from firmgraph.api.changes import ChangeMethods
from firmgraph.api.lookups import LookupMethods
from firmgraph.api.watch import WatchLists
from firmgraph.domain.conditions import Where


class Answers(LookupMethods, ChangeMethods, ABC):
    @property
    @abstractmethod
    def watch(self) -> WatchLists: ...

    @abstractmethod
    def partners(
        self, firms: Iterable[str], role: str, k: int, *, where: Where
    ) -> pd.DataFrame: ...

    @abstractmethod
    def query(self, query: str) -> pd.DataFrame: ...
