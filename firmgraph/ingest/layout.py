"""`Layout` declares one kind of table: how to recognise it, and which column holds which field.

The layouts themselves are in `layouts.py`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from firmgraph.domain.currencies import AMOUNT
from firmgraph.domain.evidence import EVIDENCE_COLUMNS
from firmgraph.domain.kinds import Kind
from firmgraph.domain.link_details import PRODUCTS
from firmgraph.domain.spellings import word_key
from firmgraph.names.identifiers import SCHEMES
from firmgraph.names.language import to_simplified
from firmgraph.tables.currencies import without_unit

# What a column of a link's products may be called, best first.
PRODUCT_COLUMNS = (
    "product products product_name product_service products_services product_or_service goods "
    "goods_services item items item_name commodity commodities commodity_name material materials "
    "material_name raw_material part parts part_name component components service services "
    "product_category product_group product_type product_line material_group commodity_group "
    "item_category spend_category purchase_category category product_description "
    "item_description material_description part_description "
    "产品 产品名称 商品 商品名称 物料 物料名称 原材料 材料 零件 零部件 品名 品类 产品类别 "
    "采购内容 销售内容 采购产品 销售产品 供应产品 製品 品目 제품 품목"
)
# What may follow `a.` in a field that tells which firm is meant. "" stands for `a` itself, and
# `other_name` is read where `name` is empty. Any other attribute is a fact about the firm.
NAMING_ATTRIBUTES = ("", "id", "name", "other_name", *SCHEMES)


class Case(NamedTuple):
    """What one type of row states, in a table that mixes several types. See `Layout.cases`."""

    kind: Kind
    # Whether the link runs from firm b to firm a.
    swap_firms: bool = False
    # Fields that every row of this type has, such as a collaboration's type.
    fields: Mapping[str, Any] = {}
    # Why rows of this type are rejected, if they are. It may name the type's {column}.
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class Layout:
    """One kind of table. A "field" is our name for a value, and a "column" is the file's.

    For example, a table of supply links that has two firms' names and perhaps a date:

        Layout(
            "Acme ERP",
            Kind.of(Relation.SUPPLY),
            {"a.name": "sold_by", "b.name": "sold_to ship_to", "start": "first_order"},
            needs="a b",
        )
    """

    # Shown in the `layout` column of an import's report.
    name: str
    # What each row becomes: a firm, a link of some relation, a label and so on.
    kind: Kind
    # From each field to the names that its column may have, separated by spaces, best first.
    # Names are compared by `column_key`. A link's two firms are `a` and `b`, and a supply link
    # runs from supplier `a` to customer `b`. The field `a` is a cell that holds either an id or a
    # name, while `a.id`, `a.name`, `a.ticker` and so on say which. `a.country` and the like are
    # facts about that firm.
    columns: Mapping[str, str]
    # The fields that must have a column, separated by spaces. Any `a.…` field that names the firm
    # will do for `a`, and likewise for `b`.
    needs: str
    # For a layout whose needed columns do not show its kind: a regular expression that must be
    # found in the file's name, or in the name of a field that has a column. It is not checked if
    # the user gives `--kind`.
    kind_hint: str = ""
    # From a field to (regular expression, cause). A row whose cell does not match in full is
    # rejected with that cause. These fields are not stored.
    row_filters: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # The row filters, separated by spaces, whose rejected rows are no part of a firm's report.
    # Any other rejected row still shows that the firm reported on that date.
    report_filters: str = ""
    # For a table that mixes types of row: from the code in the field `case` to what the row
    # states, in place of `kind` and `swap_firms`. Write the codes in upper case with hyphens. A
    # code such as PARTNER-* stands for all others that start so.
    cases: Mapping[str, Case] = field(default_factory=dict)
    # Whether the link runs from firm b to firm a.
    swap_firms: bool = False
    # "supplier" or "customer", if each row comes from a report by firm a in that role. The field
    # `seen` is then the report's date.
    reported_by: str = ""
    # Whether shares are percentages even without a percent sign, so that 12.5 means 12.5%.
    shares_in_percent: bool = False
    # Tickers are padded with leading zeros to this length, since spreadsheets drop them.
    ticker_digits: int = 0
    # How many rows of captions or units may follow the header. They are skipped, up to the first
    # row that has a digit.
    caption_rows: int = 0
    # Whether rows about one link and period repeat it. Otherwise their amounts and shares add up.
    repeats_links: bool = False
    # For "a" and "b", the words that start the firm's other columns, as in source_country. They
    # are the names of the column `a` or `b` unless given here.
    prefixes: Mapping[str, str] = field(default_factory=dict)
    # Whether a column that no field takes describes firm a, as in a list of suppliers.
    describes_a: bool = False
    # Whether the two firms are named by columns of the same form. `source` beside `source_name`
    # and `target_name` is then no firm, but perhaps a citation.
    same_form: bool = False
    # Whether each row is a security, so that cash, derivatives and funds may be among the firms.
    lists_securities: bool = False
    # A sentence for the report on how the table was read.
    note: str = ""

    def column_indices(self, header: list[str]) -> dict[str, int]:
        """The index of the column of each field that has one. No column serves two fields."""
        index_by_key: dict[str, int] = {}
        for index, column in enumerate(header):
            index_by_key.setdefault(column_key(column), index)
        # "Revenue %" is a share and "Revenue" is not, so a column also goes by its spelled-out %.
        for index, column in enumerate(header):
            index_by_key.setdefault(column_key(column.replace("%", "percent")), index)

        indices: dict[str, int] = {}
        for field_name, keys in self._column_keys.items():
            known = _amount_keys(header) if field_name == AMOUNT else index_by_key
            for key in keys:
                if key in known and known[key] not in indices.values():
                    indices[field_name] = known[key]
                    break
        if self.same_form:
            forms = ("", ".id", ".name")
            shared = [form for form in forms if {f"a{form}", f"b{form}"} <= indices.keys()]
            by_scheme = any({f"a.{name}", f"b.{name}"} <= indices.keys() for name in SCHEMES)
            if shared or by_scheme:
                odd = {side + form for side in "ab" for form in forms if form not in shared}
                indices = {name: index for name, index in indices.items() if name not in odd}
        return indices

    def fits(self, header: list[str]) -> bool:
        """Whether the header has a column for every field in `needs`."""
        fields = set(self.column_indices(header))
        # `a.name` counts as `a` too.
        fields |= {name[0] for name in fields if name[1:2] == "." and name[2:] in NAMING_ATTRIBUTES}
        return fields >= set(self.needs.split())

    def matches_kind_hint(self, header: list[str], file_name: str) -> bool:
        """Whether the file's name or one of its fields matches `kind_hint`, if there is one."""
        if not self.kind_hint:
            return True
        names = [*self.column_indices(header), file_name]
        return any(re.search(self.kind_hint, name, re.IGNORECASE) for name in names)

    @cached_property
    def _column_keys(self) -> dict[str, list[str]]:
        # Any table of links may have products, and the evidence that `export` writes.
        of_links = {**EVIDENCE_COLUMNS, PRODUCTS: PRODUCT_COLUMNS} if self.kind.relation else {}
        columns = {**self.columns, **of_links}
        return {name: list(map(column_key, names.split())) for name, names in columns.items()}


def _amount_keys(header: list[str]) -> dict[str, int]:
    """The columns that may hold an amount, by key. "Spend (EUR m)" may, and "Spend %" may not."""
    index_by_key: dict[str, int] = {}
    for title_of in (str, without_unit):
        for index, column in enumerate(header):
            if "%" not in column and "％" not in column:
                index_by_key.setdefault(column_key(title_of(column)), index)
    return index_by_key


@lru_cache(maxsize=20_000)
def column_key(column: str) -> str:
    """The form in which column names are compared.

    It is equal for "Supplier Name", "supplier_name" and "SupplierName", and for both Chinese
    scripts. A trailing unit in brackets, such as "(USD)", is ignored.
    """
    bare = re.sub(r"(?<=\w)\s*[(（\[](%|[$€£¥]|[A-Z]{3}|[万萬]?元)[)）\]]$", "", column[:200])
    return to_simplified(word_key(bare)).replace("_", "")
