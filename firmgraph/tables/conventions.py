"""The options that say how a table writes its dates, shares and amounts."""

CONVENTION_CHOICES = {
    "dates": ("dmy", "mdy"),
    "shares": ("percent", "fraction"),
    "decimal": ("point", "comma"),
}
