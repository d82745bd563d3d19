"""The view of the Explore page, and the moves that change it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from firmgraph.domain.relations import Role
from firmgraph.pictures.neighbourhood import Options, is_within
from firmgraph.ui.as_of import AsOf
from firmgraph.ui.view_state import View

MAX_DEPTH = 3


@dataclass(frozen=True)
class ExploreView(View):
    firm: str = ""
    search: str = ""
    depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] = 1
    roles: tuple[Role, ...] = tuple(Role)
    model: str = Options.model
    probability: Annotated[int, Field(ge=0, le=100)] = 0
    industry: str = ""
    country: str = ""
    as_of: AsOf = None
    free: bool = False
    listed: bool = False
    # The id of a role or a box, once for each time that it was expanded or asked for more.
    open: tuple[str, ...] = ()
    # The id of the box whose firm, or else whose link, the panel shows.
    node: str = ""
    link: str = ""

    def options(self) -> Options:
        return Options(
            roles=self.roles,
            depth=self.depth,
            model=self.model,
            min_probability=self.probability / 100,
            industry=self.industry,
            country=self.country,
            as_of=self.as_of,
            steps=self.open,
            read_all=self.listed,
        )

    def recentre(self, firm: str, search: str = "") -> None:
        """Go to another firm with the same filters, and with nothing selected or expanded."""
        self.go(firm=firm, search=search, open=(), node="", link="")

    def select(self, node: str = "", link: str = "") -> None:
        self.go(firm=self.firm, node=node, link=link)

    def expand(self, id_: str) -> None:
        self.go(firm=self.firm, open=(*self.open, id_))

    def collapse(self, id_: str) -> None:
        self.go(open=tuple(step for step in self.open if not is_within(step, id_)))

    def on_pick(self, pick: Mapping[str, Any]) -> None:
        """Handle a click in the picture. One on no firm or link clears the selection."""
        if "centre" in pick:
            self.recentre(pick["centre"])
        elif "more" in pick:
            self.expand(pick["more"])
        elif pick.get("earlier") in self.open:
            index = self.open.index(pick["earlier"])
            self.go(open=self.open[:index] + self.open[index + 1 :])
        elif (chosen := (pick.get("node", ""), pick.get("link", ""))) != (self.node, self.link):
            self.select(*chosen)
