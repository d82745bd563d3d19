"""One tier of a result of `exposure`, as a chart of stacked bars."""

from math import ceil
from typing import Any

import altair as alt
import pandas as pd

from firmgraph.api import PART_COLOURS, TierChart

BAR_HEIGHT = 20
# For the title and the axis.
FRAME_HEIGHT = 120
# No more fit under a chart that has half of a laptop's page.
LEGEND_COLUMNS = 2
READ_PART = "rests on a filing"
COLOURS = PART_COLOURS | {READ_PART: "#b83280"}


def bar_chart(chart: TierChart) -> Any:
    """Names on the left, figures on the right, and a line under the part that a filing carries."""
    parts = pd.DataFrame(
        [
            (bar.label, part, order, share)
            for bar in chart.bars
            for order, (part, share) in enumerate(bar.parts.items())
        ],
        columns=["name", "part", "order", "share"],
    )
    read = pd.DataFrame(
        {"name": bar.label, "part": READ_PART, "share": bar.read_share} for bar in chart.bars
    ).query("share > 0")
    # Numbered, since an axis would merge two equal texts.
    figures = [f"{number}|{bar.figures}" for number, bar in enumerate(chart.bars)]

    used = [part for part in COLOURS if part in {*parts["part"], *read["part"]}]
    plain_axis: Any = {"labelOverlap": False, "labelFlush": False, "labelPadding": 6, "grid": False}
    channels = (
        alt.X("share:Q", title=None, axis=alt.Axis(format="%", tickCount=3)),
        alt.Y(
            "name:N",
            title=None,
            scale=alt.Scale(domain=[bar.label for bar in chart.bars]),
            axis=alt.Axis(labelLimit=150, **plain_axis),
        ),
        alt.Color(
            "part:N",
            title=None,
            scale=alt.Scale(domain=used, range=[COLOURS[part] for part in used]),
            legend=alt.Legend(orient="bottom", columns=LEGEND_COLUMNS),
        ),
    )
    tooltip = ["name:N", "part:N", alt.Tooltip("share:Q", format=".1%")]
    bars = alt.Chart(parts).mark_bar().encode(*channels, order="order:Q", tooltip=tooltip)
    lines = alt.Chart(read).mark_bar(size=3, yOffset=8).encode(*channels, tooltip=tooltip)
    right_axis = alt.Axis(
        orient="right", labelExpr="split(datum.value, '|')[1]", labelLimit=240, **plain_axis
    )
    beside = (
        alt.Chart(pd.DataFrame({"figures": figures}))
        .mark_point(opacity=0, aria=False)
        .encode(alt.Y("figures:N", title=None, scale=alt.Scale(domain=figures), axis=right_axis))
    )
    # The note is part of the chart, so that a saved picture has it too.
    title = alt.Title(f"Tier {chart.tier}", subtitle=chart.note or " ", subtitleColor="#767676")
    return (
        alt.layer(bars + lines if len(read) else bars, beside, title=title)
        .resolve_scale(y="independent")
        .properties(
            height=FRAME_HEIGHT + BAR_HEIGHT * (len(chart.bars) + ceil(len(used) / LEGEND_COLUMNS))
        )
    )
