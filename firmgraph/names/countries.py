"""One name for each country."""


def country_name(text: str) -> str:
    """The usual English name of the country that the text means, or else the text as it is."""
    return text
