"""The kinds of table that are recognised, and how one is chosen for a file.

To read a new kind of table, declare a `Layout` and add it to `LAYOUTS`. The fields of `Layout` are
described in `layout.py`. Alternative names for a column are written as one string, with spaces.
"""

from dataclasses import replace
from pathlib import PurePath

from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import CollaborationType, Direction
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.ingest.layout import Case, Layout, column_key
from firmgraph.ingest.options import Options

SUPPLY_LINKS = Kind.of(Relation.SUPPLY)
COMPETITOR_LINKS = Kind.of(Relation.COMPETITOR)
COLLABORATION_LINKS = Kind.of(Relation.COLLABORATION)

# For each way of identifying a firm, what its column's name may end in, as in vendor_code.
FIRM_COLUMN_SUFFIXES = {
    "id": "id code no number 编号 代码 编码",
    "name": "name 名称",
    "ticker": "ticker symbol 股票代码 证券代码",
    **{scheme: scheme for scheme in ("cik", "isin", "lei", "cusip", "gvkey")},
}
# What a column may call a firm in each role.
SUPPLIER_WORDS = "supplier vendor seller 供应商 供货商 供方 卖方"
CUSTOMER_WORDS = "customer buyer client purchaser 客户 采购方 需方 买方"
COMPANY_WORDS = "company firm 公司 企业"


def firm_columns(side: str, role_words: str) -> dict[str, str]:
    """The fields of firm `side` ("a" or "b"), with the column names that the role's words form.

    For "vendor", these are vendor itself, vendor_id, vendor_name, vendor_isin and so on.
    """
    columns = {side: role_words}
    for attribute, suffixes in FIRM_COLUMN_SUFFIXES.items():
        names = [word + suffix for word in role_words.split() for suffix in suffixes.split()]
        columns[f"{side}.{attribute}"] = " ".join(names)
    return columns


# Groups of fields that layouts share. Combine them with `|` to make a layout's `columns`.

# When a link began and ended.
PERIOD = {
    "start": "start start_date since valid_from 开始日期 起始日期",
    "end": "end end_date until valid_to 结束日期 终止日期",
}
# What a supply link may have besides its firms.
SUPPLY_FIELDS = PERIOD | {
    "revenue_share": "revenue_share revenue_percent revenue_pct share_of_revenue percent_revenue "
    "percent_of_revenue 营收占比",
    "cost_share": "cost_share cost_percent percent_cost share_of_cost spend_share 采购占比",
    "amount": "amount spend annual_spend total_spend sales 金额 采购额 销售额 采购金额 销售金额",
    "seen": "seen",
    "reported_by": "reported_by",
}
# What a collaboration may have besides its firms and its period.
TYPE_AND_DIRECTION = {"type": "type cooperation_type", "direction": "direction role_direction"}
# A gold label or a vote on a pair.
LABEL = {
    "opportunity": "opportunity has_opportunity",
    "strength": "strength opportunity_score",
    **TYPE_AND_DIRECTION,
}
# Two firms with no roles.
PAIR = firm_columns("a", "firm_a company_a") | firm_columns("b", "firm_b company_b")
# A row of a table of firms. Its one firm is `a`.
FIRM_FIELDS = {
    "a.id": "id firm_id company_id 编号",
    "a.name": "name company_name firm_name organization_name company firm 名称 公司名称 企业名称",
    **{
        f"a.{scheme}": words
        for scheme, words in FIRM_COLUMN_SUFFIXES.items()
        if scheme not in ("id", "name")
    },
    "description": "description business_description short_description profile 简介 公司简介",
    "industry": "industry sic_label industries category_list sector 行业 所属行业 产业",
    "country": "country country_code 国家",
    "aliases": "aliases",
    "identifiers": "identifiers",
    "reports": "reports",
}


def _partner_case(type_: CollaborationType | None, direction: Direction | None = None) -> Case:
    """A type of row that states a collaboration, with its type and direction if they are known."""
    fields = {}
    if type_:
        fields["type"] = type_.value
    if direction:
        fields["direction"] = direction.value
    return Case(COLLABORATION_LINKS, fields=fields)


FACTSET = Layout(
    "FactSet Revere",
    SUPPLY_LINKS,
    {
        "case": "rel_type",
        "start": "start",
        "end": "end",
        "revenue_share": "revenue_percent revenue_pct",
        "a.factset": "source_company_id",
        "a.name": "source_name",
        "a.ticker": "source_ticker",
        "a.cusip": "source_cusip",
        "a.isin": "source_isin",
        "b.factset": "target_company_id",
        "b.name": "target_name",
        "b.ticker": "target_ticker",
        "b.cusip": "target_cusip",
        "b.isin": "target_isin",
    },
    needs="case a b",
    shares_in_percent=True,
    repeats_links=True,
    # Firm a is the source. A direction is given only where the code's name implies one.
    cases={
        "CUSTOMER": Case(SUPPLY_LINKS),
        "SUPPLIER": Case(SUPPLY_LINKS, swap_firms=True),
        "COMPETITOR": Case(COMPETITOR_LINKS),
        "PARTNER-DISTRIB": _partner_case(CollaborationType.DISTRIBUTION),
        "PARTNER-MARKTNG": _partner_case(CollaborationType.DISTRIBUTION),
        "PARTNER-MANUFAC": _partner_case(CollaborationType.SUPPLY),
        "PARTNER-LICENIN": _partner_case(CollaborationType.TECHNOLOGY, Direction.B2A),
        "PARTNER-LICENOT": _partner_case(CollaborationType.TECHNOLOGY, Direction.A2B),
        "PARTNER-TECHNGY": _partner_case(CollaborationType.TECHNOLOGY),
        "PARTNER-INTPROD": _partner_case(CollaborationType.RND),
        "PARTNER-RESCOLB": _partner_case(CollaborationType.RND),
        "PARTNER-JVENTUR": _partner_case(CollaborationType.CAPITAL),
        "PARTNER-EINVEST": _partner_case(CollaborationType.CAPITAL),
        "PARTNER-INVESTO": _partner_case(CollaborationType.CAPITAL),
        "PARTNER": _partner_case(None),
    },
)
COMPUSTAT = Layout(
    "Compustat segments",
    SUPPLY_LINKS,
    {
        "a.gvkey": "gvkey",
        "a.name": "conm",
        "a.ticker": "tic",
        "a.cik": "cik",
        "b.gvkey": "cgvkey",
        "b.name": "cnms",
        "seen": "srcdate",
        "amount": "salecs",
        "ctype": "ctype",
    },
    needs="a.gvkey b.name seen",
    row_filters={"ctype": ("COMPANY", "the customer is not a company")},
    reported_by="supplier",
)
_CSMAR_COLUMNS = {
    "a.ticker": "symbol",
    "a.name": "short_name",
    "seen": "end_date",
    "b.name": "institution_name",
    "b.ticker": "business_symbol",
    "b.csmar": "business_institution_id",
    "statement": "state_type_code",
    "rank": "rank",
}
CSMAR_CUSTOMERS = Layout(
    "CSMAR customers",
    SUPPLY_LINKS,
    _CSMAR_COLUMNS | {"amount": "sales_amount", "revenue_share": "proportion_of_total_value"},
    needs="a.ticker b.name seen amount",
    row_filters={
        "statement": ("1", "it is not from the consolidated statement"),
        # Anything but 6, the rank of the total of the top five.
        "rank": ("[^6]|..+|", "it is the total row"),
    },
    reported_by="supplier",
    shares_in_percent=True,
    ticker_digits=6,
    caption_rows=2,
)
CSMAR_SUPPLIERS = replace(
    CSMAR_CUSTOMERS,
    name="CSMAR suppliers",
    columns=_CSMAR_COLUMNS
    | {"amount": "purchase_amount", "cost_share": "proportion_of_total_value"},
    swap_firms=True,
    reported_by="customer",
)
SUPPLY = Layout(
    "links",
    SUPPLY_LINKS,
    firm_columns("a", SUPPLIER_WORDS) | firm_columns("b", CUSTOMER_WORDS) | SUPPLY_FIELDS,
    needs="a b",
)
COMPETITORS = Layout(
    "pairs", COMPETITOR_LINKS, PAIR | PERIOD, needs="a b", kind_hint="compet|rival|竞争|競爭"
)
FIRMS = Layout("firms", Kind.FIRMS, FIRM_FIELDS, needs="a.id")
# Votes that refer to a mined pair by its id, and so name no firms.
BALLOT = Layout(
    "ballot", Kind.VOTES, {"pair": "pair", "voter": "voter"} | LABEL, needs="pair voter"
)
# Each row holds both firms' profiles in place of their ids.
PROFILE_PAIRS = Layout(
    "FirmCORe",
    Kind.ANNOTATIONS,
    {"a": "object_a_profile", "b": "object_b_profile", "annotation_id": "annotation_id"}
    | {"source_id": "source_annotation_id"}
    | LABEL,
    needs="a b",
)


def _export_layout(kind: Kind, needs: str, optional: str = "") -> Layout:
    """The layout of a table that only `export` writes. Each column has its field's name."""
    columns = {name: name for name in f"{needs} {optional}".split()}
    return Layout("export", kind, columns, needs)


# The first layout that fits a table is used, so specific layouts come before general ones.
LAYOUTS = (
    FACTSET,
    COMPUSTAT,
    CSMAR_CUSTOMERS,
    CSMAR_SUPPLIERS,
    SUPPLY,
    BALLOT,
    PROFILE_PAIRS,
    _export_layout(Kind.DECISIONS, "kind firm_a firm_b accepted", optional="note author decided"),
    _export_layout(Kind.REVIEWS, "kind firm_a firm_b evidence", optional="file"),
    _export_layout(Kind.MINED, "id firm_a firm_b stratum percentile"),
    Layout(
        "pairs", Kind.VOTES, PAIR | LABEL | {"voter": "voter"}, needs="a b", kind_hint="^voter$"
    ),
    Layout(
        "pairs",
        Kind.ANNOTATIONS,
        PAIR | LABEL | {name: name for name in ("note", "stratum", "annotation_id")},
        needs="a b",
        kind_hint="^opportunity$",
    ),
    COMPETITORS,
    Layout(
        "pairs",
        COLLABORATION_LINKS,
        PAIR | PERIOD | TYPE_AND_DIRECTION,
        needs="a b",
        kind_hint="^direction$|collab|partner|合作",
    ),
    replace(
        SUPPLY,
        columns=firm_columns("a", SUPPLIER_WORDS)
        | firm_columns("b", COMPANY_WORDS)
        | SUPPLY_FIELDS,
    ),
    replace(
        SUPPLY,
        columns=firm_columns("a", COMPANY_WORDS)
        | firm_columns("b", CUSTOMER_WORDS)
        | SUPPLY_FIELDS,
    ),
    Layout(
        "links",
        COMPETITOR_LINKS,
        firm_columns("a", COMPANY_WORDS) | firm_columns("b", "competitor rival 竞争对手") | PERIOD,
        needs="a b",
    ),
    Layout(
        "Crunchbase",
        Kind.FIRMS,
        FIRM_FIELDS | {"a.crunchbase": "uuid"},
        needs="a.crunchbase a.name",
    ),
    Layout("InterCorpRel", Kind.FIRMS, FIRM_FIELDS | {"year": "year"}, needs="year a.name a.cik"),
    FIRMS,
    # Firms with no id column. Without `--kind`, they need some field besides the name.
    replace(FIRMS, needs="a", kind_hint=r"^(description|industry|country|a\.(?!name)\w+)$"),
)
# Ends the message for a table that no layout fits.
EXPECTED_COLUMNS = (
    "id and name, supplier and customer, or firm_a and firm_b. Name others with --map, or load a "
    "list of names with --suppliers-of or --customers-of"
)


def list_layout(options: Options) -> Layout:
    """The layout of a list of one firm's suppliers or customers.

    Each row names firm a. Firm b is the one given in `--suppliers-of` or `--customers-of`.
    """
    role = SUPPLIER_WORDS if options.suppliers_of else CUSTOMER_WORDS
    words = f"{role} {COMPANY_WORDS}"
    plurals = " ".join(f"{word}s" for word in words.split())
    columns = {"a": f"{words} {plurals} companies"}
    for field, names in firm_columns("a", words).items():
        if field != "a":
            # Both "name" and "vendor_name" will do.
            columns[field] = f"{FIRM_FIELDS[field]} {names}"
    return Layout(
        "list",
        SUPPLY_LINKS,
        columns | SUPPLY_FIELDS,
        needs="a",
        swap_firms=not options.suppliers_of,
    )


def fitting_layouts(header: list[str], options: Options) -> list[Layout]:
    """The layouts that the options allow and that fit the header, best first."""
    if options.list_owner:
        allowed = [list_layout(options)]
    else:
        allowed = [layout for layout in LAYOUTS if options.kind in (None, layout.kind)]
    return [layout for layout in allowed if layout.fits(header)]


def apply_column_map(header: list[str], options: Options) -> list[str]:
    """The header with the columns that `--map` names renamed.

    A column that already has one of the new names gets the prefix "original", so as not to clash.
    """
    new_names = {column_key(column): name for name, column in options.columns.items()}
    keys = list(map(column_key, header))
    taken = {column_key(name) for key, name in new_names.items() if key in keys}
    renamed = []
    for key, column in zip(keys, header, strict=True):
        if key in new_names:
            renamed.append(new_names[key])
        elif key in taken:
            renamed.append(f"original {column}")
        else:
            renamed.append(column)
    return renamed


def is_header(cells: list[str], options: Options) -> bool:
    """Whether a row is the header of a table that some layout can read."""
    header = apply_column_map(cells, options)
    # Pairs count even if their kind is unclear, since `choose_layout` has a message for that.
    return any(
        options.kind or "b" in layout.columns or layout.matches_kind_hint(header, file_name="")
        for layout in fitting_layouts(header, options)
    )


def choose_layout(header: list[str], file: str, options: Options) -> Layout:
    """The first layout that fits the header, and whose kind the user or its hint confirms."""
    file_name = PurePath(file).name
    fitting = fitting_layouts(header, options)
    firm_layouts = [layout for layout in fitting if layout.kind is Kind.FIRMS]
    other_layouts = [layout for layout in fitting if layout.kind is not Kind.FIRMS]
    if FIRMS in fitting and PurePath(file_name).stem == Kind.FIRMS:
        # A table of firms may have any other columns, and an exported one always has this name.
        candidates = firm_layouts
    else:
        # A table of links may well have an id column too, so firms come last.
        candidates = other_layouts or firm_layouts
    for layout in candidates:
        if options.kind or layout.matches_kind_hint(header, file_name):
            return layout
    raise InputError(
        f"{file} lists pairs, but neither its name nor its columns say of what; "
        "give --kind competitors or --kind collaborations."
    )
