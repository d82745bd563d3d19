"""Firms and known links as GraphML, for Gephi. It is written as it is read, so any size fits."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lxml import etree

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


def write_graphml(
    file: Path, firms: Iterable[Row], links: Iterable[Row], columns: Iterable[str] = ()
) -> None:
    """Of the `columns` of the exported tables, those of products and details are added."""
    described = (name for name in columns if name == PRODUCT or name.startswith(DETAIL_PREFIX))
    edge_keys = EDGE_KEYS | dict.fromkeys(described, "string")
    with etree.xmlfile(str(file), encoding="utf-8") as xml:
        xml.write_declaration()
        with xml.element("graphml", xmlns=NAMESPACE):
            for tag, keys in (("node", NODE_KEYS), ("edge", edge_keys)):
                for name, type_ in keys.items():
                    attributes = {"id": name, "for": tag, "attr.name": name, "attr.type": type_}
                    xml.write(etree.Element("key", attributes))
            with xml.element("graph", edgedefault="directed"):
                for firm in firms:
                    # Gephi shows the attribute that is called label.
                    xml.write(
                        _element("node", ["id"], NODE_KEYS, firm | {"label": firm.get("name")})
                    )
                for link in links:
                    xml.write(_element("edge", ["source", "target"], edge_keys, link))


def _element(tag: str, attributes: list[str], data_keys: Mapping[str, str], fields: Row) -> Any:
    """A node or edge, with some fields as XML attributes and others as <data> children."""
    element = etree.Element(tag, {name: _xml_text(fields[name]) for name in attributes})
    for name in data_keys:
        if fields.get(name) is not None:
            etree.SubElement(element, "data", key=name).text = _xml_text(fields[name])
    element.tail = "\n"
    return element


def _xml_text(value: Any) -> str:
    """The value as text, with the characters that XML forbids replaced."""
    return _NOT_IN_XML.sub("\ufffd", str(value))
