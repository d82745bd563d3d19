"""What a field's name says of its values: whether they can be numbers."""

import re

from firmgraph.domain.firms import LANGUAGE_SUFFIX, REGION_FIELDS
from firmgraph.domain.sizes import SIZE_FIELD

_TEXT_FIELD = re.compile(
    f"(name|description)({LANGUAGE_SUFFIX})?|id|industry|country|supplies|demands|"
    + "|".join(REGION_FIELDS)
)
# A name with one of these words is that of a code, as in sic_2_digit or zip5.
_SCHEME = (
    "id|code|zip|postal|postcode|plz|tel|phone|fax|sich?|naicsh?|nace|gics|icb|isic|unspsc|duns|ein"
    "|siren|siret|sedol|permno|permco|cik|gvkey|cusip|isin|lei|ticker|symbol|iban|ean|gtin|fips"
    "|gsector|ggroup|gind|gsubind"
)
# These make it one only at its end: vat is a code, and vat_rate is not.
_LAST_WORD = "vat|account|key|ref|reference|mobile|version|sector|industry|box|cost_cent(er|re)"
# Headers such as VendorID and PostalCode have lost the break between their words.
_ENDING = (
    "(?<!pa)(?<!b)(?<!liqu)id|code|number|no|nr|nummer|phone|zip|date|postleitzahl|telefon"
    "|[码碼号號]|电话|電話|传真|傳真|邮编|日期|コード"
)
_CODE_FIELD = re.compile(rf"(^|_)({_SCHEME})s?\d*(_|$)|((^|_)({_LAST_WORD})|{_ENDING})_?\d*$")


def is_text_field(field: str) -> bool:
    """Whether it is one of firmgraph's own fields that hold text."""
    return bool(_TEXT_FIELD.fullmatch(field))


def is_code_field(field: str) -> bool:
    """Whether the name is that of a code, such as a postcode, whose digits count nothing."""
    return bool(_CODE_FIELD.search(field)) and not SIZE_FIELD.fullmatch(field)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
