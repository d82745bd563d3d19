"""Messages that name a command or an option, reworded to name a control of the explorer."""

import re

# Both lists are of (pattern, replacement), and are applied in order.
# For the tables under Load files, each of which has settings.
_WITH_SETTINGS = [
    (r"with --encoding", "under “Encoding”"),
    (r"--as-of", "“As of”"),
    (r"--replaces", "“Replaces”"),
    (r"give --decimal point or comma", "choose the mark under “Decimal”"),
    (r"give --shares fraction or percent", "choose which under “Shares”"),
    (r"give --dates dmy or mdy", "choose which under “Dates”"),
    (
        r"give --map source_role=(.*?) if the first has, or --map target_role=.*? if the second",
        r"set “Holds” to “Links of several types”, and choose \1 under “Source role” if the first "
        "has, or under “Target role” if the second",
    ),
    (
        r"Name others with --map, or load a list of names with --suppliers-of or --customers-of",
        "Say what it is under “Holds”, and then choose its columns",
    ),
    (r"and --map ticker=(.*?) if those", r"and choose \1 under “Ticker” if those"),
    (r"with --suppliers-of or --customers-of", "by choosing that under “Holds”"),
    (r"Name others with --map", "Choose others under “Name” and “Amount”"),
    (
        r"Name it with --map, or give --kind firms if each row is a firm",
        "If each row is a firm, set “Holds” to “Firms”, and choose the column under “Name”",
    ),
    # The column was chosen from the first rows, so it is their header that was not recognised.
    (r"that --map names", "in the row that is taken as its header; choose its other columns too"),
    (r"give (?=--kind)", "set “Holds” to "),
    (r"--kind (\w+)", lambda match: f"“{match[1].capitalize()}”"),
    (r"Give either --suppliers-of or --customers-of", "Choose one kind of list under “Holds”"),
]
_ANYWHERE = [
    # A portfolio, a report or a file of pairs has no settings, so the file itself has to change.
    (r"name its encoding with --encoding", "save it as UTF-8"),
    (r"give --decimal point or comma", "write it without a mark for thousands"),
    (r"give --shares fraction or percent", "write it with a percent sign"),
    (r"give --dates dmy or mdy", "write it as YYYY-MM-DD"),
    (r"with --name-column", "under “Column of names”"),
    (r"give --replace to renew it", "load it again to replace it"),
    (r"Raise --paths", "Raise “Paths”"),
    (r"with `firmgraph watch add`", "on the Watch lists page"),
    (r"`firmgraph watch matches` lists them", "Matches, on the Watch lists page, lists them"),
    (r"with --weight-column", "under “Weights”"),
    (r"--firm goes with one report", "“Whose it is” goes with one report"),
    (r"give --firm", "upload it alone, and choose the firm under “Whose it is”"),
    (r"add a LIMIT or raise --max-rows", "add a LIMIT"),
    (r"narrow it or raise --timeout", "narrow it"),
    (r"use --mode json", "choose another model"),
    (r"`firmgraph imports` lists them", "Imports, on the Data page, lists them"),
    (r"`firmgraph review` lists them", "Review, on the Data page, lists them"),
    (r"`firmgraph decisions` lists them", "Past answers, on the Data page, lists them"),
    (r"end the condition with `or missing`", "add the condition with “Keep firms that lack it”"),
    (r" To go on with the other firms, give --skip-unknown\.", ""),
    (r"answer `firmgraph review` first", "first answer the question about them under Review"),
    (r"; `firmgraph doctor` says what to do", ""),
    (
        r"start one with `firmgraph worker`",
        "start one, or restart the explorer with its own",
    ),
    (r"`firmgraph runs` lists them", "the Benchmarks page lists them"),
    (r"`firmgraph jobs` lists them", "the Jobs page lists them"),
    (r"with `firmgraph ingest`", "on the Data page"),
    (r"`firmgraph train --model (\S+)`", r"Train on the Jobs page, with the model \1"),
    (r"`firmgraph predict --model (\S+)`", r"Predict on the Jobs page, with the model \1,"),
    (r"`firmgraph predict`", "Predict on the Jobs page"),
    (r"`firmgraph train`", "Train on the Jobs page"),
]


def for_a_past_load(message: str) -> str:
    """A message about a table whose upload, and so whose settings, have left the page."""
    reworded = in_page_terms(message, has_settings=True)
    advice = " Its settings appear when you upload it again under Load files."
    return reworded + advice * (reworded != message)


def in_page_terms(message: str, has_settings: bool = False) -> str:
    """The message for a user of the browser. `has_settings` if it is about a table to load."""
    if "--" in message or "`" in message:
        for pattern, replacement in [*(_WITH_SETTINGS if has_settings else ()), *_ANYWHERE]:
            message = re.sub(pattern, replacement, message)
    return message
