"""The options that say how a table writes its dates, shares and amounts."""

CONVENTION_CHOICES = {
    "dates": ("dmy", "mdy"),
    "shares": ("percent", "fraction"),
    "decimal": ("point", "comma"),
}
# In a file of rejected rows, the column that says where each is from, and how its table wrote them.
READ_AS = "rejected_read_as"
