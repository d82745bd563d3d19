"""A picture on a page, where it reports clicks."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import streamlit as st

from firmgraph.pictures import offline
from firmgraph.pictures.picture import Picture

_COMPONENT_SCRIPT = """
export default ({ data, parentElement, setTriggerValue }) => {
  draw(parentElement.querySelector(".canvas"), data, (picked) => setTriggerValue("pick", picked));
};"""


def show(
    picture: Picture,
    key: str,
    on_pick: Callable[[Mapping[str, Any]], None] = lambda _: None,
    selected: str = "",
) -> None:
    """Draw the picture on the page. `on_pick` gets the `pick` of a clicked node or edge.

    The node and the edge whose `pick` has `selected` as its `node` or `link` are highlighted.
    """
    # Streamlit wants a component registered by each server that shows it.
    component = st.components.v2.component("canvas", **_component_sources())
    component(
        key=key,
        data=picture.data() | {"selected": selected},
        on_pick_change=lambda: on_pick(st.session_state[key].pick),
    )


@cache
def _component_sources() -> dict[str, Any]:
    sources = offline.sources()
    script = "\n".join([sources["library"], sources["script"], _COMPONENT_SCRIPT])
    return {"html": sources["html"], "css": sources["css"], "js": script}
