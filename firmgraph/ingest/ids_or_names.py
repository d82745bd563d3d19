"""Whether a column such as `vendor` holds ids, which decides what a cell like "HP" may mean.

"HP" is one firm's id and another's name. Among ids it is the id, and among names it is asked about.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from firmgraph.domain.mentions import Member, Source
from firmgraph.ingest.clusters import disambiguated_id

ID_OR_NAME = "{text} is the id of one firm and the name of another."
# A ticker or a vendor's number, which a column of ids may have though no table of firms does.
_CODE = re.compile(r"[A-Z]{1,5}([.:/-][A-Z]{1,4})?|\S*\d\S*|\w+:\S+")


def among_names(texts: Sequence[Member], is_id: Callable[[str], bool]) -> set[Member]:
    """The cells that are some firm's id, and whose column is not shown to hold ids throughout."""
    columns: defaultdict[tuple[Source, str], list[Member]] = defaultdict(list)
    for member in texts:
        for column in member.mention.columns:
            columns[member.source, column].append(member)
    found: set[Member] = set()
    among_ids: set[Member] = set()
    for (source, column), cells in columns.items():
        # One cell says nothing of its column, so the table's other column has to.
        others = cells if len(cells) > 1 else columns.get((source, "b" if column == "a" else "a"))
        words = (member.mention.text for member in others or ())
        if not others or not all(is_id(text) or _CODE.fullmatch(text) for text in words):
            found.update(member for member in cells if is_id(member.mention.text))
        elif any(len(member.mention.columns) > 1 for member in cells):
            among_ids.update(cells)
    # A cell that stands among ids in one column is the same firm in the other.
    return found - among_ids


def set_apart_id(text: str) -> str:
    """The id of the firm that stands for such a cell until its review is answered."""
    return disambiguated_id(text, text)
