"""The two ways to read a report: with small models, or with the configured language model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from firmgraph.llm.factory import configured_language_model
from firmgraph.models.text.roles import role_probabilities
from firmgraph.names.directory import Directory
from firmgraph.reports import llm_roles
from firmgraph.reports.documents import Document
from firmgraph.reports.named_firms import LinkReader
from firmgraph.reports.profiles import profile
from firmgraph.reports.summaries import describe_firm


class ReportReader(NamedTuple):
    """`describe` gives None where a report must not replace a profile."""

    describe: Callable[[Document], str | None]
    links: LinkReader


def report_reader(directory: Directory, cache_folder: Path, llm: bool) -> ReportReader:
    firms = list(directory.firms.values())
    if not llm:
        judge = partial(role_probabilities, cache_folder=cache_folder)
        return ReportReader(profile, LinkReader(firms, judge))
    model = configured_language_model(cache_folder)
    links = LinkReader(firms, partial(llm_roles.role_probabilities, model))
    return ReportReader(partial(describe_firm, model), links)
