"""What a symbol in Yahoo Finance's spelling, such as `2330.TW`, says of where it is listed."""

import re

# Exchanges on which nearly every share is at home, or has its main listing.
_MAIN_MARKETS = {
    "AS": "NL", "AT": "GR", "AX": "AU", "BK": "TH", "BO": "IN", "BR": "BE", "CA": "EG",
    "CM": "LK", "CN": "CA", "CO": "DK", "CR": "VE", "HE": "FI", "HK": "HK", "IC": "IS", "IR": "IE",
    "IS": "TR", "JK": "ID", "JO": "ZA", "KL": "MY", "KQ": "KR", "KS": "KR", "L": "GB", "LS": "PT",
    "MC": "ES", "ME": "RU", "NS": "IN", "NZ": "NZ", "OL": "NO", "PA": "FR", "QA": "QA", "RG": "LV",
    "S": "JP", "SI": "SG", "SR": "SA", "SS": "CN", "ST": "SE", "SZ": "CN", "T": "JP", "TA": "IL",
    "TL": "EE", "TO": "CA", "TW": "TW", "TWO": "TW", "V": "CA", "VS": "LT", "": "US",
}  # fmt: skip
# Exchanges that trade many foreign shares too. Germany's regional ones are no firm's home.
_MIXED_MARKETS = {
    "BA": "AR", "BD": "HU", "DE": "DE", "F": "DE", "MI": "IT", "MX": "MX", "PR": "CZ", "SA": "BR",
    "SN": "CL", "SW": "CH", "VI": "AT",
}  # fmt: skip
# Their firms are often based elsewhere.
OFFSHORE_MARKETS = ("US", "HK", "GB", "SG")
# A listing there is no proof of where its firm is based.
INTERNATIONAL_MARKETS = (*OFFSHORE_MARKETS, "NL", "BE", "FR")
_SECOND_CHOICES = ("BO", "F", "CN")
_US_EXCHANGES = ("NYQ", "NYS", "NMS", "NGM", "NCM", "NAS", "ASE", "PCX", "BTS", "")
_OVER_THE_COUNTER = ("PNK", "OBB", "OEM", "OID", "OQB", "OQX")
# London's lines for shares that are listed abroad.
_LONDON_FOREIGN = re.compile(r"0\w{3}\.L")
# Preferred shares, warrants, rights, units and the boards for blocks or for foreigners.
_SIDE_LINE = re.compile(r"[\^@]|-(P[A-Z]?|W[A-Z]?|R[A-Z]?|U|F|BL|TO\d.*|BTA.*)(\.|$)")
# China's B shares, and Hong Kong's counters in renminbi, have numbers of their own.
_SECOND_NUMBER = re.compile(r"900\d{3}\.SS|20\d{4}\.SZ|8\d{4}\.HK")


def suffix(symbol: str) -> str:
    """The exchange's part of a symbol. A US symbol has none, though it may have a share class."""
    ending = symbol.rpartition(".")[2] if "." in symbol else ""
    return "" if ending in ("A", "B", "C") else ending


def market_country(symbol: str) -> str:
    """The code of the country whose firms have their home on the symbol's exchange, if any."""
    if _LONDON_FOREIGN.fullmatch(symbol):
        return ""
    return _MAIN_MARKETS.get(suffix(symbol)) or _MIXED_MARKETS.get(suffix(symbol), "")


def main_market(symbol: str, exchange: str) -> str:
    """The same, but only where a listing is likely to be its firm's main one."""
    is_main = suffix(symbol) in _MAIN_MARKETS if suffix(symbol) else exchange in _US_EXCHANGES
    return market_country(symbol) if is_main else ""


def is_side_line(symbol: str) -> bool:
    return bool(_SIDE_LINE.search(symbol))


def issuer_number(symbol: str) -> str:
    """The part of a numeric symbol that stands for the firm. Empty for any other symbol."""
    number = symbol.partition(".")[0]
    if not number.isdigit() or _SECOND_NUMBER.fullmatch(symbol):
        return ""
    # In Korea, the last digit is the class of share.
    return number[:-1] if market_country(symbol) == "KR" else number.lstrip("0")


def preference(symbol: str, exchange: str) -> tuple[bool, int, str]:
    """Sorts a firm's symbols in one country, with that of its ordinary share first."""
    is_second = suffix(symbol) in _SECOND_CHOICES or exchange in _OVER_THE_COUNTER
    return is_second, len(symbol), symbol
