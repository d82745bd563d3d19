"""The kinds of table that are recognised. `recognition.py` chooses one for a table.

To read a new kind of table, declare a `Layout` and add it to `LAYOUTS`. The fields of `Layout` are
described in `layout.py`. Alternative names for a column are written as one string, with spaces.
"""

from collections.abc import Mapping
from dataclasses import replace

from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.graph import claims, reviews
from firmgraph.ingest import link_types
from firmgraph.ingest.layout import Case, Layout
from firmgraph.tables.currencies import CURRENCY_COLUMNS

SUPPLY_LINKS = Kind.of(Relation.SUPPLY)
COMPETITOR_LINKS = Kind.of(Relation.COMPETITOR)
COLLABORATION_LINKS = Kind.of(Relation.COLLABORATION)

# For each way of identifying a firm, what its column's name may end in, as in vendor_code.
FIRM_COLUMN_SUFFIXES = {
    "id": "id code no number company_id firm_id node_id 编号 代码 编码",
    "name": "name company_name firm_name node_name conm 名称",
    "ticker": "ticker symbol tic ticker_symbol stock_symbol stock_code 股票代码 证券代码",
    "cik": "cik cik_str cik_number",
    "isin": "isin isin_code",
    **{scheme: scheme for scheme in ("lei", "cusip", "gvkey")},
    "factset": "factset_entity_id factset_id",
}
# What a table may say about a firm under our own names.
FIRM_FACTS = {
    "description": "description business_description short_description profile busdesc 简介 "
    "公司简介",
    "industry": "industry sic_label industries category_list sector gics_sector icb_industry "
    "gics_industry industry_name 行业 所属行业 产业 業種 업종 отрасль",
    "country": "country country_code country_name country_region country_territory iso_country "
    "hq_country headquarters_country country_of_domicile 国家 国家地区 국가 страна",
}
# What a column may call a firm in each role.
SUPPLIER_WORDS = "supplier vendor seller 供应商 供货商 供方 卖方"
CUSTOMER_WORDS = "customer buyer client purchaser 客户 采购方 需方 买方"
COMPANY_WORDS = "company firm 公司 企业"
COMPETITOR_WORDS = "competitor rival 竞争对手"
# The two ends of a link in an edge list.
SOURCE_WORDS = "source from src source_company from_company source_node source_entity head subject"
TARGET_WORDS = "target to dst target_company to_company target_node target_entity tail object"


def firm_columns(side: str, role_words: str) -> dict[str, str]:
    """The fields of firm `side` ("a" or "b"), with the column names that the role's words form.

    For "vendor", these are vendor itself, vendor_id, vendor_name, isin_vendor and so on.
    """
    columns = {side: role_words}
    for attribute, suffixes in FIRM_COLUMN_SUFFIXES.items():
        names = [word + suffix for word in role_words.split() for suffix in suffixes.split()]
        names += [suffixes.split()[0] + word for word in role_words.split()]
        columns[f"{side}.{attribute}"] = " ".join(names)
    return columns


def combined(*groups: Mapping[str, str]) -> dict[str, str]:
    """The groups' fields, each with all the column names that they give it, in their order."""
    columns: dict[str, str] = {}
    for group in groups:
        for field, names in group.items():
            columns[field] = f"{columns.get(field, '')} {names}".strip()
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
    "percent_of_revenue sales_share sales_percent percent_sales percent_of_sales sales_pct "
    "营收占比 销售额占比 销售占比",
    "cost_share": "cost_share cost_percent percent_cost share_of_cost spend_share "
    "share_of_spend spend_percent percent_spend percent_of_spend spend_pct 采购占比 采购额占比",
    "amount": "amount spend annual_spend total_spend sales 金额 采购额 销售额 采购金额 销售金额",
    "currency": CURRENCY_COLUMNS,
    "seen": "seen",
    "reported_by": "reported_by",
    "year": "year fiscal_year 年份 年度",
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
    "a.name": "name company_name firm_name organization_name company firm legal_name entity_name "
    "entity_proper_name conm conml 名称 公司名称 企业名称 会社名 회사명 기업명 "
    "название наименование",
    **{
        f"a.{scheme}": words
        for scheme, words in FIRM_COLUMN_SUFFIXES.items()
        if scheme not in ("id", "name")
    },
    **FIRM_FACTS,
    "aliases": "aliases",
    "identifiers": "identifiers",
    "reports": "reports",
}
# The two firms of a supply link, by their roles.
ROLES = firm_columns("a", SUPPLIER_WORDS) | firm_columns("b", CUSTOMER_WORDS)
# The two firms of an edge list.
ENDS = combined(
    firm_columns("a", f"{SOURCE_WORDS} company_1 firm_1 entity_1"),
    firm_columns("b", f"{TARGET_WORDS} company_2 firm_2 entity_2"),
    {"a.id": "company_id_1", "b.id": "company_id_2"},
)
# What an edge list may call the column that says what each row is, best first.
TYPE_COLUMNS = (
    "relationship_type relation_type rel_type edge_type link_type relationship relation predicate "
    "type label 关系类型 关系"
)

FACTSET = Layout(
    "FactSet Revere",
    SUPPLY_LINKS,
    {
        "case": "rel_type",
        "start": "start start_date",
        "end": "end end_date",
        "revenue_share": "revenue_percent revenue_pct",
        "a.factset": "source_company_id source_factset_entity_id",
        "a.name": "source_name",
        "a.ticker": "source_ticker",
        "a.cusip": "source_cusip",
        "a.isin": "source_isin",
        "b.factset": "target_company_id target_factset_entity_id",
        "b.name": "target_name",
        "b.ticker": "target_ticker",
        "b.cusip": "target_cusip",
        "b.isin": "target_isin",
    },
    needs="case a b",
    shares_in_percent=True,
    repeats_links=True,
    cases=link_types.FACTSET_TYPES,
    prefixes={"a": "source", "b": "target"},
)
# Either firm may have disclosed a link, or both, so it can have several rows.
FACTSET_FEED = Layout(
    "FactSet feed",
    SUPPLY_LINKS,
    ROLES | SUPPLY_FIELDS,
    needs="a.factset b.factset",
    shares_in_percent=True,
    repeats_links=True,
)
COMPUSTAT = Layout(
    "Compustat segments",
    SUPPLY_LINKS,
    {
        "a.gvkey": "gvkey sgvkey",
        "a.name": "conm sconm",
        "a.ticker": "tic stic",
        "a.cusip": "cusip scusip",
        "a.cik": "cik",
        "a.country": "loc fic country",
        "a.industry": "industry",
        "a.sic": "sic",
        "a.naics": "naics",
        "b.gvkey": "cgvkey",
        # The name of the firm that WRDS has linked, and else the name as it was reported.
        "b.name": "cconm cnms",
        "b.other_name": "cnms",
        "b.ticker": "ctic",
        "b.cusip": "ccusip",
        "seen": "srcdate datadate fyear year",
        "amount": "salecs",
        "ctype": "ctype",
    },
    needs="a b",
    row_filters={"ctype": ("COMPANY", "the customer is not a company")},
    reported_by="supplier",
)
# The same data after someone has renamed the firms' columns.
COMPUSTAT_RENAMED = replace(
    COMPUSTAT,
    columns=combined(COMPUSTAT.columns, ROLES, SUPPLY_FIELDS) | {"seen": "srcdate"},
    needs="a b seen",
)
_CSMAR_COLUMNS = {
    "a.ticker": "symbol",
    "a.name": "short_name",
    "a.industry": "industry_name",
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
    report_filters="statement",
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
SUPPLY = Layout("links", SUPPLY_LINKS, ROLES | SUPPLY_FIELDS, needs="a b")
EDGES = Layout(
    "edge list",
    SUPPLY_LINKS,
    ENDS | SUPPLY_FIELDS | {"case": TYPE_COLUMNS},
    needs="case a b",
    cases=link_types.ROLE_UNCLEAR,
    same_form=True,
)
# Pairs that only the user or the file's name can tell the kind of.
UNTYPED_EDGES = Layout(
    "edge list", SUPPLY_LINKS, ENDS | SUPPLY_FIELDS, needs="a b", kind_hint="(?!)", same_form=True
)
COMPETITORS = Layout(
    "pairs", COMPETITOR_LINKS, PAIR | PERIOD, needs="a b", kind_hint="compet|rival|竞争|競爭"
)
FIRMS = Layout("firms", Kind.FIRMS, FIRM_FIELDS, needs="a.id")
_HAS_IDENTIFIER = r"^a\.(?!name|id)\w+$"
# An index's members or an exchange's tickers. A column such as `title` is a firm's name only here.
SECURITIES = Layout(
    "firms",
    Kind.FIRMS,
    combined(
        FIRM_FIELDS,
        {
            "a.name": "security security_name issuer issuer_name name_of_issuer holding_name "
            "holding constituent constituent_name stock_name name_of_company name_of_securities "
            "title 证券简称 股票简称 证券名称 股票名称 A股简称 公司简称 銘柄名 종목명",
            "a.ticker": "holding_ticker issuer_ticker act_symbol asx_code nzx_code tidm epic "
            "trading_symbol security_code ts_code A股代码 股票代号 证券代号 公司代号 銘柄コード "
            "証券コード 종목코드 단축코드",
            "a.isin": "isin_number",
            "industry": "gics_industry_group 33業種区分 产业别",
            "asset_class": "asset_class security_type instrument_type asset_type 市場・商品区分",
            "etf": "etf",
            "test_issue": "test_issue",
        },
    ),
    needs="a",
    kind_hint=_HAS_IDENTIFIER,
    row_filters={
        "etf": ("(?!y$|yes$|true$).*", "it is a fund, and no firm"),
        "test_issue": ("(?!y$).*", "it is an exchange's test, and no firm"),
    },
    lists_securities=True,
)
# A bare "code" is a ticker only beside a column that says that the rows are securities.
CODED_SECURITIES = replace(
    SECURITIES,
    columns={
        **SECURITIES.columns,
        "a.name": "security_name stock_name 证券简称 股票简称 证券名称 股票名称 公司简称 "
        "銘柄名 종목명",
        "a.ticker": "code 代码 代号 公司代码 コード 코드",
    },
    needs="a.name a.ticker",
)
HOLDINGS = replace(
    SECURITIES,
    name="holdings",
    columns=combined(
        SECURITIES.columns,
        {
            "country": "location",
            "weight": "weight weighting portfolio_weight index_weight percent_weight "
            "percent_of_net_assets percent_of_fund percent_of_funds percent_of_assets "
            "percent_of_portfolio 权重",
        },
    ),
    needs="a weight",
    kind_hint=f"{_HAS_IDENTIFIER}|^(industry|country)$",
)
_BY_YEAR = "Where a firm has rows for several years, each field has its latest value."
COMPUSTAT_FIRMS = Layout(
    "Compustat firms",
    Kind.FIRMS,
    combined(FIRM_FIELDS, {"country": "loc fic", "year": "fyear fyearq datadate"}),
    needs="a year",
    kind_hint=_HAS_IDENTIFIER,
    note=_BY_YEAR,
)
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
# The table that accepting reviews of links makes. It may have links of every relation.
ACCEPTED_REVIEWS = Layout(
    "reviews",
    SUPPLY_LINKS,
    firm_columns("a", "first")
    | firm_columns("b", "second")
    | {"case": "review_kind", claims.REVIEW: "accepted_review"}
    | {name: name for name in reviews.SHARES},
    needs=f"case {claims.REVIEW} a b",
    cases={link_types.type_code(relation): Case(Kind.of(relation)) for relation in Relation},
)


def _export_layout(kind: Kind, needs: str, optional: str = "") -> Layout:
    """The layout of a table that only `export` writes. Each column has its field's name."""
    columns = {name: name for name in f"{needs} {optional}".split()}
    return Layout("export", kind, columns, needs)


# The first layout that fits a table is used, so specific layouts come before general ones.
LAYOUTS = (
    ACCEPTED_REVIEWS,
    FACTSET,
    FACTSET_FEED,
    COMPUSTAT_RENAMED,
    COMPUSTAT,
    CSMAR_CUSTOMERS,
    CSMAR_SUPPLIERS,
    SUPPLY,
    BALLOT,
    PROFILE_PAIRS,
    _export_layout(Kind.DECISIONS, "kind firm_a firm_b accepted", optional="note author decided"),
    _export_layout(
        Kind.REVIEWS,
        "kind firm_a firm_b evidence",
        optional=" ".join(["file", *reviews.LINK_FIELDS]),
    ),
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
        firm_columns("a", COMPANY_WORDS) | firm_columns("b", COMPETITOR_WORDS) | PERIOD,
        needs="a b",
    ),
    replace(EDGES, columns={**EDGES.columns, "case": "source_role"}, cases=link_types.ROLE_OF_A),
    replace(EDGES, columns={**EDGES.columns, "case": "target_role"}, cases=link_types.ROLE_OF_B),
    EDGES,
    # The type says what the related firm is to the first.
    replace(
        EDGES,
        columns=combined(
            firm_columns("a", COMPANY_WORDS),
            {"a.ticker": "ticker symbol"},
            firm_columns("b", "related_company related_firm related counterparty"),
            SUPPLY_FIELDS,
            {"case": TYPE_COLUMNS},
        ),
        cases=link_types.ROLE_OF_B,
        same_form=False,
    ),
    UNTYPED_EDGES,
    replace(
        UNTYPED_EDGES, kind=COMPETITOR_LINKS, columns=ENDS | PERIOD, kind_hint=COMPETITORS.kind_hint
    ),
    replace(
        UNTYPED_EDGES,
        kind=COLLABORATION_LINKS,
        columns=ENDS | PERIOD | TYPE_AND_DIRECTION,
        kind_hint="collab|partner|合作",
    ),
    Layout(
        "Crunchbase",
        Kind.FIRMS,
        FIRM_FIELDS | {"a.crunchbase": "uuid"},
        needs="a.crunchbase a.name",
    ),
    Layout(
        "InterCorpRel",
        Kind.FIRMS,
        FIRM_FIELDS | {"year": "year"},
        needs="year a.name a.cik",
        note=_BY_YEAR,
    ),
    FIRMS,
    COMPUSTAT_FIRMS,
    replace(
        COMPUSTAT_FIRMS, columns={**COMPUSTAT_FIRMS.columns, "year": "year"}, needs="a.gvkey year"
    ),
    replace(FIRMS, columns=combined(FIRM_FIELDS, {"country": "loc fic"}), needs="a.gvkey"),
    HOLDINGS,
    replace(SECURITIES, needs="a.ticker"),
    CODED_SECURITIES,
    SECURITIES,
    # Firms with no id column. Without `--kind`, they need some field besides the name.
    replace(FIRMS, needs="a", kind_hint="^(description|industry|country)$"),
)


def list_layouts(of_suppliers: bool) -> list[Layout]:
    """The layouts of a list of one firm's suppliers or customers, best first.

    Each row names firm a. Firm b is the one given in `--suppliers-of` or `--customers-of`.
    """
    role = SUPPLIER_WORDS if of_suppliers else CUSTOMER_WORDS
    layouts = []
    # A brand lists its suppliers as factories.
    for words in (f"{role} {COMPANY_WORDS}", "factory facility manufacturer 工厂"):
        plurals = " ".join(f"{word}s" for word in words.split())
        columns = {"a": f"{words} {plurals} companies"}
        for field, names in firm_columns("a", words).items():
            if field != "a":
                # Both "name" and "vendor_name" will do.
                columns[field] = f"{FIRM_FIELDS[field]} {names}"
        layouts.append(
            Layout(
                "list",
                SUPPLY_LINKS,
                columns | SUPPLY_FIELDS,
                needs="a",
                swap_firms=not of_suppliers,
                describes_a=True,
            )
        )
    return layouts
