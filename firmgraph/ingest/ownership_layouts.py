"""The tables of who owns whom.

A table of firms or holdings may have a column `parent` or `owner` too. So `recognition.py` uses
these layouts only for a table that no other can read, or if `--kind` asks for them.
"""

from dataclasses import replace

from firmgraph.ingest import link_types
from firmgraph.ingest.layout import Layout
from firmgraph.ingest.layouts import (
    COMPANY_WORDS,
    ENDS,
    FIRM_FIELDS,
    PERIOD,
    UNTYPED_EDGES,
    combined,
    firm_columns,
)

OWNERSHIP_LINKS = link_types.A_OWNS_B.kind
SHARE_FIELD = "share"

# An ultimate parent is none of these, since it may own the firm through others.
_OWNER_WORDS = (
    "owner parent parent_company direct_parent immediate_parent holding_company shareholder "
    "stockholder holder investor 母公司 股东 控股股东 投资方 持股方"
)
_SUBSIDIARY_WORDS = (
    "subsidiary subsidiary_company child child_company investee investee_company owned_company "
    "子公司 被投资方 被投资单位 被投资企业 被投资公司 参股公司"
)
# `shares` is left out, because it counts them.
SHARE = {
    SHARE_FIELD: "share ownership ownership_share ownership_percent ownership_percentage "
    "ownership_pct ownership_interest percent_ownership percent_owned percentage_owned pct_owned "
    "percent_held pct_held share_percent share_pct stake stake_percent stake_pct shareholding "
    "equity_interest percent percentage pct 持股比例 直接持股比例 股权比例 出资比例 投资比例"
}
# A register of shareholders repeats each link for every date on which it was drawn up.
_FIELDS = PERIOD | SHARE | {"year": "year fiscal_year as_of as_of_date 年份 年度 报告期 截止日期"}
_HINT = f"^{SHARE_FIELD}$|owner|parent|subsidiar|sharehold|股[东東权權]|[母子]公司"


def _row_firm(side: str) -> dict[str, str]:
    """The columns of the firm that a row is about. A bare `id` may only number the rows."""
    plain = {
        f"{side}.{field[2:]}": names
        for field, names in FIRM_FIELDS.items()
        if field.startswith("a.") and field != "a.id"
    }
    return combined(firm_columns(side, f"{COMPANY_WORDS} entity"), plain)


_BY_ROLES = Layout(
    "links",
    OWNERSHIP_LINKS,
    firm_columns("a", _OWNER_WORDS) | firm_columns("b", _SUBSIDIARY_WORDS) | _FIELDS,
    needs="a b",
    repeats_links=True,
)
_OWNERS_OF_FIRMS = replace(
    _BY_ROLES, columns=firm_columns("a", _OWNER_WORDS) | _row_firm("b") | _FIELDS, kind_hint=_HINT
)
# The layouts that a table of firms can fit as well.
WITH_ROLES = (
    _BY_ROLES,
    # Where a parent is given by its id, the row's `id` is its firm's.
    replace(
        _OWNERS_OF_FIRMS,
        columns=combined(_OWNERS_OF_FIRMS.columns, {"b.id": "id"}),
        needs="a.id b.id",
    ),
    _OWNERS_OF_FIRMS,
    replace(
        _OWNERS_OF_FIRMS, columns=_row_firm("a") | firm_columns("b", _SUBSIDIARY_WORDS) | _FIELDS
    ),
)
OWNERSHIP_LAYOUTS = (
    *WITH_ROLES,
    # In a list of pairs, a share may as well be of revenue.
    replace(
        UNTYPED_EDGES,
        kind=OWNERSHIP_LINKS,
        columns=ENDS | _FIELDS,
        kind_hint="owner|sharehold|股[东東权權]",
        repeats_links=True,
    ),
)
