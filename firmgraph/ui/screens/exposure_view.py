"""What the Exposure page shows, as its address has it."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from firmgraph.domain.arguments import MAX_K, MAX_TIERS
from firmgraph.ui.as_of import AsOf
from firmgraph.ui.portfolio_picker import PortfolioView

TABS = {
    "dependence": "Dependence",
    "shared": "Shared suppliers",
    "failure": "If it fails",
    "substitutes": "Substitutes",
    "path": "Path",
}


@dataclass(frozen=True)
class ExposureView(PortfolioView):
    tab: Literal["dependence", "shared", "failure", "substitutes", "path"] = "dependence"
    tiers: Annotated[int, Field(ge=1, le=MAX_TIERS)] = 2
    by: str = "firm"
    as_of: AsOf = None
    predicted: bool = False
    product: str = ""
    # How many substitutes.
    k: Annotated[int, Field(ge=1, le=MAX_K)] = 20
    # The conditions that they meet.
    where: tuple[str, ...] = ()
    # The other end of the path, and the text that found it.
    to: str = ""
    to_search: str = ""

    @property
    def day(self) -> str:
        return str(self.as_of or "today")

    @property
    def link_options(self) -> dict[str, Any]:
        """The arguments of `exposure` and `alternatives` that say which links count."""
        return {"predicted": self.predicted, "as_of": self.day, "product": self.product or None}
