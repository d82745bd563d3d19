"""A link's products and other columns, worded for a page."""

from collections.abc import Mapping
from typing import Any

from firmgraph.domain.link_details import DETAILS, PRODUCTS, description, details_by_column

VALUES_SHOWN = 10


def describe_link_details(link: Mapping[Any, Any]) -> list[str]:
    """Lines such as "Product: brakes", for a row of `links` or of a named query.

    They hold the user's text, so show them with `st.text`.
    """
    found = description(link)
    products = found.get(PRODUCTS, [])
    columns = [("products" if len(products) > 1 else "product", products)] if products else []
    columns += details_by_column(found.get(DETAILS, ())).items()
    return [
        f"{column.replace('_', ' ').capitalize()}: {_joined(texts)}" for column, texts in columns
    ]


def _joined(texts: list[str]) -> str:
    more = len(texts) - VALUES_SHOWN
    return "; ".join(texts[:VALUES_SHOWN]) + (f"; and {more:,} more" if more > 0 else "")
