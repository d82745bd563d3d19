"""The words with which a table of mixed links says what each row is."""

import re
from functools import lru_cache

from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import CollaborationType, Direction
from firmgraph.domain.relations import Relation
from firmgraph.domain.spellings import word_key
from firmgraph.ingest.layout import Case
from firmgraph.names.language import to_simplified

A_SUPPLIES_B = Case(Kind.of(Relation.SUPPLY))
B_SUPPLIES_A = Case(Kind.of(Relation.SUPPLY), swap_firms=True)
A_OWNS_B = Case(Kind.of(Relation.OWNERSHIP))
B_OWNS_A = Case(Kind.of(Relation.OWNERSHIP), swap_firms=True)
_COMPETES = Case(Kind.of(Relation.COMPETITOR))


@lru_cache(maxsize=1_000)
def type_code(text: str) -> str:
    """A type as `Layout.cases` has it: SUPPLIER-OF for "is a supplier of" and for supplierOf."""
    words = word_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", text[:200]))
    return to_simplified(re.sub("^is_(an?_)?", "", words)).upper().replace("_", "-")


def _cases(case: Case, words: str) -> dict[str, Case]:
    return dict.fromkeys(map(type_code, words.split()), case)


def _partner(type_: CollaborationType | None, direction: Direction | None = None) -> Case:
    """A type of row that states a collaboration, with its type and direction if they are known."""
    fields = {}
    if type_:
        fields["type"] = type_.value
    if direction:
        fields["direction"] = direction.value
    return Case(Kind.of(Relation.COLLABORATION), fields=fields)


# Words that read as "a … b", or that hold either way round.
PLAIN_TYPES = (
    _cases(
        A_SUPPLIES_B,
        "supply supplies supplies_to supply_to supplier_of supplier_to supplier_for vendor_of "
        "vendor_to sells sells_to provides provides_to ships_to manufactures_for has_customer "
        "has_client has_buyer supplier_customer supplier_to_customer 供应 供货",
    )
    | _cases(
        B_SUPPLIES_A,
        "customer_of client_of buyer_of buys buys_from purchases_from sources_from procures_from "
        "supplied_by has_supplier has_vendor 采购",
    )
    | _cases(
        A_OWNS_B,
        "owns ownership owner_of parent_of parent_company_of shareholder_of has_subsidiary "
        "has_stake_in holds_stake_in parent_subsidiary 持股 控股 参股",
    )
    | _cases(B_OWNS_A, "owned_by subsidiary_of child_of has_parent has_owner has_shareholder")
    | _cases(
        _COMPETES,
        "competitor competitors competitor_of competes competes_with compete_with competition "
        "has_competitor rival rival_of 竞争 竞争对手",
    )
    | _cases(
        _partner(None),
        "partner partners partner_of partner_with partners_with partnered_with partnership "
        "has_partner strategic_partner strategic_partnership alliance strategic_alliance "
        "collaboration collaborator collaborates collaborates_with cooperation 合作 合作伙伴",
    )
    | _cases(_partner(CollaborationType.CAPITAL), "joint_venture joint_venture_with jv 合资")
    | _cases(_partner(CollaborationType.CAPITAL, Direction.A2B), "invests_in invested_in")
    | _cases(_partner(CollaborationType.TECHNOLOGY), "technology_partner technology_partnership")
    | _cases(_partner(CollaborationType.TECHNOLOGY, Direction.A2B), "licenses_to")
    | _cases(_partner(CollaborationType.TECHNOLOGY, Direction.B2A), "licenses_from")
    | _cases(_partner(CollaborationType.RND), "research_partner research_partnership")
    | _cases(_partner(CollaborationType.DISTRIBUTION), "distributor distribution_partner")
)
# A role alone does not say which firm has it, and files differ on that.
SUPPLIER_ROLES = "supplier suppliers vendor seller upstream 供应商 上游"
CUSTOMER_ROLES = "customer customers client buyer downstream 客户 下游"
_OWNER_ROLES = "owner parent parent_company shareholder 母公司 股东"
_SUBSIDIARY_ROLES = "subsidiary subsidiaries child investee 子公司"


def with_roles(supplier: Case, customer: Case) -> dict[str, Case]:
    """The plain types, and what a row of the type "supplier" or "customer" states."""
    return PLAIN_TYPES | _cases(supplier, SUPPLIER_ROLES) | _cases(customer, CUSTOMER_ROLES)


def _ownership_roles(owner: Case, subsidiary: Case) -> dict[str, Case]:
    return _cases(owner, _OWNER_ROLES) | _cases(subsidiary, _SUBSIDIARY_ROLES)


ROLE_OF_A = with_roles(A_SUPPLIES_B, B_SUPPLIES_A) | _ownership_roles(A_OWNS_B, B_OWNS_A)
ROLE_OF_B = with_roles(B_SUPPLIES_A, A_SUPPLIES_B) | _ownership_roles(B_OWNS_A, A_OWNS_B)
_UNCLEAR = A_SUPPLIES_B._replace(
    refusal="does not say which firm has that role; give --map source_role={column} if the "
    "first has, or --map target_role={column} if the second has"
)
ROLE_UNCLEAR = with_roles(_UNCLEAR, _UNCLEAR) | _ownership_roles(_UNCLEAR, _UNCLEAR)
OWNERSHIP_TYPES = {code for code, case in ROLE_OF_A.items() if case.kind is A_OWNS_B.kind}

# Firm a is the source. A direction is given only where the code's name implies one.
FACTSET_TYPES = ROLE_OF_B | {
    "CUST": A_SUPPLIES_B,
    "SUPP": B_SUPPLIES_A,
    "COMP": _COMPETES,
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
    "PARTNER-*": _partner(None),
}
