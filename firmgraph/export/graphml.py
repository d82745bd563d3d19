"""Firms and known links as GraphML, for Gephi. It is written as it is read, so any size fits."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO
from xml.sax.saxutils import escape

from firmgraph.domain.evidence import EVIDENCE_COLUMNS, READ_FROM
from firmgraph.domain.link_details import DETAIL_PREFIX, PRODUCT
from firmgraph.domain.relations import Relation
from firmgraph.graph.store import Row

NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
NODE_KEYS = dict.fromkeys(("label", "industry", "country", "description"), "string")
EDGE_KEYS = dict.fromkeys(("relation", "type", "direction", "start", "end", "currency"), "string")
EDGE_KEYS |= {name: "double" for relation in Relation for name in relation.quantities}
EDGE_KEYS |= dict.fromkeys((READ_FROM, *EVIDENCE_COLUMNS.values()), "string")
EDGE_KEYS[EVIDENCE_COLUMNS["confidence"]] = "double"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NEEDS_CARE = re.compile('[\0-\x1f\ufffe\uffff&<>"]')
# A parser would read these as other white space, or as the end of the attribute.
_IN_TEXT = {"\r": "&#13;"}
_IN_ATTRIBUTE = _IN_TEXT | {"\n": "&#10;", "\t": "&#9;", '"': "&quot;"}


class GraphML:
    """Writes elements as text, since an XML library's object for each link is slow to make."""

    def __init__(self, output: TextIO) -> None:
        self._write = output.write
        self._node_tags = _data_tags(NODE_KEYS)
        self._edge_tags = _data_tags(EDGE_KEYS)

    @contextmanager
    def document(self, columns: Iterable[str]) -> Iterator[None]:
        """Add the firms and then the links inside the block.

        Of the `columns` of the exported tables, those of products and details are added.
        """
        described = (name for name in columns if name == PRODUCT or name.startswith(DETAIL_PREFIX))
        edge_keys = EDGE_KEYS | dict.fromkeys(described, "string")
        self._edge_tags = _data_tags(edge_keys)
        self._write(f"<?xml version='1.0' encoding='utf-8'?>\n<graphml xmlns=\"{NAMESPACE}\">")
        for tag, keys in (("node", NODE_KEYS), ("edge", edge_keys)):
            for name, type_ in keys.items():
                key = _escaped(name)
                self._write(f'<key id="{key}" for="{tag}" attr.name="{key}" attr.type="{type_}"/>')
        self._write('<graph edgedefault="directed">')
        yield
        self._write("</graph></graphml>")

    def add_firm(self, firm: Row) -> None:
        # Gephi shows the attribute that is called label.
        data = _data(self._node_tags, firm | {"label": firm.get("name")})
        self._write(f'<node id="{_escaped(firm["id"])}">{data}</node>\n')

    def add_link(self, source: str, target: str, fields: Row) -> None:
        data = _data(self._edge_tags, fields)
        self._write(
            f'<edge source="{_escaped(source)}" target="{_escaped(target)}">{data}</edge>\n'
        )


def _data_tags(keys: Iterable[str]) -> dict[str, str]:
    return {name: f'<data key="{_escaped(name)}">' for name in keys}


def _data(tags: Mapping[str, str], fields: Row) -> str:
    """A <data> element for each of the fields that has a key, in the order of the keys."""
    text = ""
    for name in filter(fields.__contains__, tags):
        if (value := fields[name]) is not None:
            text += f"{tags[name]}{_escaped(value, _IN_TEXT)}</data>"
    return text


def _escaped(value: Any, entities: dict[str, str] = _IN_ATTRIBUTE) -> str:
    """The value as XML, with the characters that XML forbids replaced."""
    text = str(value)
    return escape(_NOT_IN_XML.sub("\ufffd", text), entities) if _NEEDS_CARE.search(text) else text
