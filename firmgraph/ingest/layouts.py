"""The tables that are recognised, most particular first."""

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

ASPECTS = {
    "id": "id code no number 编号 代码 编码",
    "name": "name 名称",
    "ticker": "ticker symbol 股票代码 证券代码",
    **{scheme: scheme for scheme in ("cik", "isin", "lei", "cusip", "gvkey")},
}
SUPPLIER = "supplier vendor seller 供应商 供货商 供方 卖方"
CUSTOMER = "customer buyer client purchaser 客户 采购方 需方 买方"
COMPANY = "company firm 公司 企业"


def firm(end: str, words: str) -> dict[str, str]:
    """The columns of one side of a link, such as vendor, vendor_name and vendor_isin."""
    columns = {
        f"{end}.{aspect}": " ".join(word + e for word in words.split() for e in endings.split())
        for aspect, endings in ASPECTS.items()
    }
    return {end: words} | columns


PERIOD = {
    "start": "start start_date since valid_from 开始日期 起始日期",
    "end": "end end_date until valid_to 结束日期 终止日期",
}
TRADE = PERIOD | {
    "revenue_share": "revenue_share revenue_percent revenue_pct share_of_revenue percent_revenue "
    "percent_of_revenue 营收占比",
    "cost_share": "cost_share cost_percent percent_cost share_of_cost spend_share 采购占比",
    "amount": "amount spend annual_spend total_spend sales 金额 采购额 销售额 采购金额 销售金额",
    "seen": "seen",
    "reported_by": "reported_by",
}
TYPED = {"type": "type cooperation_type", "direction": "direction role_direction"}
LABEL = {
    "opportunity": "opportunity has_opportunity",
    "strength": "strength opportunity_score",
    **TYPED,
}
PAIR = firm("a", "firm_a company_a") | firm("b", "firm_b company_b")
ABOUT_A_FIRM = {
    "a.id": "id firm_id company_id 编号",
    "a.name": "name company_name firm_name organization_name company firm 名称 公司名称 企业名称",
    **{f"a.{scheme}": words for scheme, words in ASPECTS.items() if scheme not in ("id", "name")},
    "description": "description business_description short_description profile 简介 公司简介",
    "industry": "industry sic_label industries category_list sector 行业 所属行业 产业",
    "country": "country country_code 国家",
    "aliases": "aliases",
    "identifiers": "identifiers",
    "reports": "reports",
}


def _partner(type_: CollaborationType | None, direction: Direction | None = None) -> Case:
    fields = {"type": type_, "direction": direction}
    return Case(COLLABORATION_LINKS, fields={name: v.value for name, v in fields.items() if v})


FACTSET = Layout(
    "FactSet Revere",
    SUPPLY_LINKS,
    {
        "case": "rel_type",
        "start": "start",
        "end": "end",
        "revenue_share": "revenue_percent revenue_pct",
        **{
            f"{end}.{aspect}": f"{side}_{'company_id' if aspect == 'factset' else aspect}"
            for end, side in (("a", "source"), ("b", "target"))
            for aspect in ("factset", "name", "ticker", "cusip", "isin")
        },
    },
    needs="case a b",
    percentages=True,
    # Firm a is the source. A direction is given only where the code's name settles it.
    cases={
        "CUSTOMER": Case(SUPPLY_LINKS),
        "SUPPLIER": Case(SUPPLY_LINKS, turned=True),
        "COMPETITOR": Case(COMPETITOR_LINKS),
        "PARTNER-DISTRIB": _partner(CollaborationType.DISTRIBUTION),
        "PARTNER-MARKTNG": _partner(CollaborationType.DISTRIBUTION),
        "PARTNER-MANUFAC": _partner(CollaborationType.SUPPLY),
        "PARTNER-LICENIN": _partner(CollaborationType.TECHNOLOGY, Direction.B2A),
        "PARTNER-LICENOT": _partner(CollaborationType.TECHNOLOGY, Direction.A2B),
        "PARTNER-TECHNGY": _partner(CollaborationType.TECHNOLOGY),
        "PARTNER-INTPROD": _partner(CollaborationType.RND),
        "PARTNER-RESCOLB": _partner(CollaborationType.RND),
        "PARTNER-JVENTUR": _partner(CollaborationType.CAPITAL),
        "PARTNER-EINVEST": _partner(CollaborationType.CAPITAL),
        "PARTNER-INVESTO": _partner(CollaborationType.CAPITAL),
        "PARTNER": _partner(None),
    },
)
COMPUSTAT = Layout(
    "Compustat segments",
    SUPPLY_LINKS,
    {
        **{"a.gvkey": "gvkey", "a.name": "conm", "a.ticker": "tic", "a.cik": "cik"},
        **{"b.gvkey": "cgvkey", "b.name": "cnms", "seen": "srcdate", "amount": "salecs"},
        "ctype": "ctype",
    },
    needs="a.gvkey b.name seen",
    only={"ctype": ("COMPANY", "the customer is not a company")},
    reporter="supplier",
)
_CSMAR = {
    **{"a.ticker": "symbol", "a.name": "short_name", "seen": "end_date"},
    **{"b.name": "institution_name", "b.ticker": "business_symbol"},
    **{"b.csmar": "business_institution_id", "statement": "state_type_code", "rank": "rank"},
}
CSMAR_CUSTOMERS = Layout(
    "CSMAR customers",
    SUPPLY_LINKS,
    _CSMAR | {"amount": "sales_amount", "revenue_share": "proportion_of_total_value"},
    needs="a.ticker b.name seen amount",
    only={
        "statement": ("1", "it is not from the consolidated statement"),
        "rank": ("[^6]|..+|", "it is the total row"),
    },
    reporter="supplier",
    percentages=True,
    ticker_digits=6,
    label_rows=2,
)
CSMAR_SUPPLIERS = replace(
    CSMAR_CUSTOMERS,
    name="CSMAR suppliers",
    columns=_CSMAR | {"amount": "purchase_amount", "cost_share": "proportion_of_total_value"},
    turned=True,
    reporter="customer",
)
SUPPLY = Layout("links", SUPPLY_LINKS, firm("a", SUPPLIER) | firm("b", CUSTOMER) | TRADE, "a b")
COMPETITORS = Layout(
    "pairs", COMPETITOR_LINKS, PAIR | PERIOD, "a b", told_by="compet|rival|竞争|競爭"
)
FIRMS = Layout("firms", Kind.FIRMS, ABOUT_A_FIRM, "a.id")
BALLOT = Layout("ballot", Kind.VOTES, {"pair": "pair", "voter": "voter"} | LABEL, "pair voter")
# Each row holds both firms' profiles in place of their ids.
PROFILE_PAIRS = Layout(
    "FirmCORe",
    Kind.ANNOTATIONS,
    {"a": "object_a_profile", "b": "object_b_profile", "annotation_id": "annotation_id"}
    | {"source_id": "source_annotation_id"}
    | LABEL,
    "a b",
)
PORTFOLIO = Layout(
    "portfolio",
    SUPPLY_LINKS,
    {"a": "firm company holding security 公司 企业"}
    | {field: names for field, names in ABOUT_A_FIRM.items() if field.startswith("a.")}
    | {"weight": "weight market_value value amount spend 权重 市值"},
    "a",
)


def _own(kind: Kind, needs: str, others: str) -> Layout:
    """A table that only `export` writes."""
    columns = {name: name for name in f"{needs} {others}".split()}
    return Layout("export", kind, columns, needs)


LAYOUTS = (
    FACTSET,
    COMPUSTAT,
    CSMAR_CUSTOMERS,
    CSMAR_SUPPLIERS,
    SUPPLY,
    BALLOT,
    PROFILE_PAIRS,
    _own(Kind.DECISIONS, "kind firm_a firm_b accepted", "note author decided"),
    _own(Kind.REVIEWS, "kind firm_a firm_b evidence", "file"),
    _own(Kind.MINED, "id firm_a firm_b stratum percentile", ""),
    Layout("pairs", Kind.VOTES, PAIR | LABEL | {"voter": "voter"}, "a b", "^voter$"),
    Layout(
        "pairs",
        Kind.ANNOTATIONS,
        PAIR | LABEL | {name: name for name in ("note", "stratum", "annotation_id")},
        "a b",
        "^opportunity$",
    ),
    COMPETITORS,
    Layout(
        "pairs",
        COLLABORATION_LINKS,
        PAIR | PERIOD | TYPED,
        "a b",
        "^direction$|collab|partner|合作",
    ),
    replace(SUPPLY, columns=firm("a", SUPPLIER) | firm("b", COMPANY) | TRADE),
    replace(SUPPLY, columns=firm("a", COMPANY) | firm("b", CUSTOMER) | TRADE),
    Layout(
        "links",
        COMPETITOR_LINKS,
        firm("a", COMPANY) | firm("b", "competitor rival 竞争对手") | PERIOD,
        "a b",
    ),
    Layout(
        "Crunchbase", Kind.FIRMS, ABOUT_A_FIRM | {"a.crunchbase": "uuid"}, "a.crunchbase a.name"
    ),
    Layout("InterCorpRel", Kind.FIRMS, ABOUT_A_FIRM | {"year": "year"}, "year a.name a.cik"),
    FIRMS,
    replace(FIRMS, needs="a", told_by=r"^(description|industry|country|a\.(?!name)\w+)$"),
)
EXPECTED = (
    "id and name, supplier and customer, or firm_a and firm_b. Name others with --map, or load a "
    "list of names with --suppliers-of or --customers-of"
)


def list_layout(options: Options) -> Layout:
    """Names, all linked to one firm."""
    words = f"{SUPPLIER if options.suppliers_of else CUSTOMER} {COMPANY}"
    own = {
        name: f"{ABOUT_A_FIRM[name]} {names}"
        for name, names in firm("a", words).items()
        if name != "a"
    }
    plural = " ".join(f"{word}s" for word in words.split())
    columns = {"a": f"{words} {plural} companies"} | own | TRADE
    return Layout("list", SUPPLY_LINKS, columns, "a", turned=not options.suppliers_of, adds_up=True)


def candidates(options: Options) -> list[Layout]:
    if options.list_owner:
        return [list_layout(options)]
    return [layout for layout in LAYOUTS if options.kind in (None, layout.kind)]


def mapped(header: list[str], options: Options) -> list[str]:
    """The header with our names in place of those that the user mapped."""
    ours = {column_key(column): name for name, column in options.columns.items()}
    keys = list(map(column_key, header))
    taken = {column_key(name) for key, name in ours.items() if key in keys}
    return [
        ours.get(key, f"original {column}" if key in taken else column)
        for key, column in zip(keys, header, strict=True)
    ]


def is_header(cells: list[str], options: Options) -> bool:
    header = mapped(cells, options)
    fitting = [layout for layout in candidates(options) if layout.fits(header)]
    # Pairs of no clear kind get a message of their own.
    return any(options.kind or "b" in f.columns or f.is_told(header, "") for f in fitting)


def layout_of(header: list[str], file: str, options: Options) -> Layout:
    name = PurePath(file).name
    fitting = [layout for layout in candidates(options) if layout.fits(header)]
    # A table of firms may have any other columns, and an exported one is always called so.
    if FIRMS in fitting and PurePath(name).stem == Kind.FIRMS:
        fitting = [layout for layout in fitting if layout.kind is Kind.FIRMS]
    # A table of links may well have an id column too.
    for layout in [layout for layout in fitting if layout.kind is not Kind.FIRMS] or fitting:
        if options.kind or layout.is_told(header, name):
            return layout
    raise InputError(
        f"{file} lists pairs, but neither its name nor its columns say of what; "
        "give --kind competitors or --kind collaborations."
    )
