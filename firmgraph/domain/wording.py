"""Counts in sentences."""


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """The number with the words that agree with it: "1 row", "1,200 rows", "1 link is"."""
    return f"{count:,} {singular if count == 1 else plural or f'{singular}s'}"
