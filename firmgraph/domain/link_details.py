"""What a link keeps of its rows besides dates and numbers: products, and the other columns.

Both are sorted lists of text. A detail reads `note: second source`, so a user's column can have any
name, even that of one of our own properties.
"""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

PRODUCTS = "products"
DETAILS = "details"
DESCRIPTION = (PRODUCTS, DETAILS)
# The column of products in an export, and their name in a correction.
PRODUCT = "product"
# In those two places, it starts the name of any other column, as in `detail_source`.
DETAIL_PREFIX = "detail_"
# The details that a correction may name without the prefix.
USUAL_DETAILS = ("source", "note")
# The column in which an export names a link's files. It also marks a table as exported.
SOURCE_FILES = "source_files"


def product_key(product: str) -> str:
    """Equal for products that differ only in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", product).casefold().split())


def distinct_products(products: Iterable[str]) -> list[str]:
    """Each product once, in a spelling and an order that do not depend on the order given."""
    spellings = {product_key(product): product for product in sorted(products, reverse=True)}
    return [spellings[key] for key in sorted(spellings)]


def detail(column: str, text: str) -> str:
    return f"{column}: {text}"


def details_by_column(details: Iterable[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for entry in details:
        column, _, text = entry.partition(": ")
        columns.setdefault(column, []).append(text)
    return columns


def description(*sources: Mapping[str, Any]) -> dict[str, list[str]]:
    """All the products and details of these rows, claims or edges. An empty list is left out."""
    found = {
        PRODUCTS: distinct_products(text for s in sources for text in _texts(s.get(PRODUCTS))),
        DETAILS: sorted({text for s in sources for text in _texts(s.get(DETAILS))}),
    }
    return {name: texts for name, texts in found.items() if texts}


def is_described(fields: Mapping[str, Any]) -> bool:
    return PRODUCTS in fields or DETAILS in fields


def _texts(value: Any) -> list[str]:
    """A property of that name that a user has set in Cypher may be of any type."""
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
