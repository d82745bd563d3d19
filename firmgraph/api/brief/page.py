"""A brief's sections as HTML. The template escapes all text."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from firmgraph.analysis.exposure_display import PART_COLOURS, TierChart
from firmgraph.domain.wording import display_name, format_probability
from firmgraph.errors import InputError
from firmgraph.pictures.offline import CONTENT_SECURITY_POLICY, as_html_fragment
from firmgraph.pictures.picture import Picture
from firmgraph.tables.frames import missing_as_none

MAX_ROWS = 40
# How every brief starts, so that one can be told from a file that must not be overwritten.
START = '<!doctype html><html lang="en"><!-- firmgraph brief --><meta charset="utf-8">'


@dataclass
class Section:
    title: str
    # Sentences on what it covers and leaves out, and those that a reader must not miss.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    picture: Picture | None = None
    charts: list[TierChart] = field(default_factory=list)
    table: pd.DataFrame = field(default_factory=pd.DataFrame)


def render(title: str, subtitle: str, facts: dict[str, str], sections: list[Section]) -> str:
    return START + _template().render(
        title=title,
        subtitle=subtitle,
        facts=facts,
        sections=sections,
        policy=CONTENT_SECURITY_POLICY,
        colours=PART_COLOURS,
        max_rows=MAX_ROWS,
    )


def check_replaceable(path: Path) -> None:
    """Only an earlier brief is overwritten."""
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(START)) not in (START.encode(), b""):
                raise InputError(f"{path} exists and is no brief, so it is not overwritten.")


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"drawn": as_html_fragment, "cells": _cells}
    return environment.get_template("page.html")


def _cells(table: pd.DataFrame) -> list[list[str]]:
    """The header and the first rows as text, without the columns that are empty there."""
    shown = missing_as_none(table.head(MAX_ROWS).replace("", None).dropna(axis=1, how="all"))
    rows = [list(map(_cell, shown.columns, row)) for row in shown.to_numpy().tolist()]
    return [[display_name(name) for name in shown.columns], *rows]


def _cell(column: str, value: Any) -> str:
    if value is None:
        return ""
    return format_probability(value) if column == "probability" else str(value)
