"""What registers and funds append to a firm's name: SEC's tags and the class of a share."""

import re

# The forms after which a lone letter or a cut word can only describe the security.
_FORM = (
    r"\b(?:inc|corp|corporation|incorporated|co|company|ltd|limited|plc|lp|llc|ag|se|sa|nv|ab|asa"
    r"|trust|holdings?|bancorp)\b\.?"
)
_SEC_TAG = re.compile(
    rf"""(?x)
    \s*[/\\]\s*(?P<state>[a-z]{{2}})\s*[/\\]?$  # /DE/, /MN, \PA\
    | \s*[/\\]\s*(?:new|old|del|can|adr)\s*[/\\]?$
    | \s*[/\\]\s*[a-z]+\s*[/\\]$
    | (?P<form>{_FORM})\s*[/\\]\s*(?:[a-z]{{3,}})?$
    """
)
_CLASS = r"(?:(?:class|cl\.?)\ [a-z]|series\ [a-ck])"
_SHARE_CLASS = re.compile(
    rf"""(?x)
    [\s,(-]+(?:
        {_CLASS}(?:\ sh(?:are)?s)?(?:\)|$|(?=[\s,]))
        | (?:new\ )?
          (?:common|ordinary|capital|preferred|registered|(?:subordinate\ |non-?\ ?)?voting)
          \ (?:stock|shares?|shs|units)\b(?:$|\)|\W+(?:par|no\ par|each|rep|of|class|new)\b.*)
        | american\ deposit[ao]ry\ .* | shares\ of\ beneficial\ interest.*
        | (?:(?:un)?sp(?:on(?:s(?:ored)?)?|n)?\.?[\ -])?[ag]dr(?:\)|$|\ (?:rep|each).*|(?=\ ))
        | (?:ord|shs|pfd|pref|non-?\ ?voting)\)?$
    )
    | \s-\s(?:units?|warrants?|rights?|ads)$
    | \s*\((?:reit|new|de|delaware)\)(?=$|,|\ inc)
    | (?<=trust)\ reit\b
    """
)
_AFTER_FORM = re.compile(
    rf"""(?x)
    ({_FORM})[\s,-]+(?:[a-c]|cl|cla|clas|class|series|com|common|new|reg|ads|reit)$
    | (\ [a-z]{{4,}})\ ?-\ ?a$  # Not Chick-fil-A or Coenzyme-A.
    """
)
# Most names have none of these, which is much quicker to find out.
_MAY_HAVE_CLASS = re.compile(
    r"[-(]|cl|series|stock|sh[as]|units|deposit|[ag]dr|reit|ord|pfd|pref|vot"
)
_LAST_WORDS = (" a", " b", " c", " com", " common", " new", " reg", " ads")


def names_a_security(name: str) -> bool:
    """Whether the name has a share class, and so its firm may well have other tickers too."""
    text = name.casefold().replace("/", " ").strip()
    return bool(_SHARE_CLASS.search(text) or _AFTER_FORM.search(text))


def without_security(text: str) -> tuple[str, str]:
    """A case-folded name less its tags and share class, and the state in its tag, if any."""
    state = ""
    if "/" in text or "\\" in text:
        while (tag := _SEC_TAG.search(text, 1)) is not None:
            state = tag["state"] or state
            text = text[: tag.start()] + (tag["form"] or "")
    if not (_MAY_HAVE_CLASS.search(text) or text.endswith(_LAST_WORDS)):
        return text, state
    # Once for each of "Class A" and "Common Stock", in either order.
    while (shorter := _SHARE_CLASS.sub("", text)) != text:
        text = shorter
    return _AFTER_FORM.sub(r"\1\2", text), state
