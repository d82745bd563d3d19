"""Which profiles are fit to be shown to a voter."""

import re

from wcwidth import width

from firmgraph.domain.firms import Firm

# In terminal columns, of which a Chinese character fills two.
MIN_PROFILE_WIDTH = 60
_PATTERNS_BY_CAUSE = {
    "contact details": re.compile(
        r"[\w.+-]@[\w-]+\.\w"
        r"|(?<![\d.])1[3-9]\d{9}(?!\d)"
        r"|\+\d[\d ()-]{8,}\d"
        r"|(?<![\d-])(\(\d{2,4}\) ?|0\d{1,3}-|\d{3}-)\d{3,4}[- ]?\d{4}(?![\d-])"
        r"|(\b(tel|phone|fax|mobile|wechat|whatsapp|qq)|电话|電話|手机|微信)[号號]?\s*[:：]\s*[+(a-z\d]",
        re.IGNORECASE,
    ),
    "a label in its text": re.compile(
        r"\b(A2B|B2A|[AB]_to_[AB]|has_opportunity|opportunity_score|cooperation_type"
        r"|role_direction|action_plan|match(ing)? score|recommended partner)\b"
        r"|匹配(分数|得分|理由)|推荐(合作|理由)",
        re.IGNORECASE,
    ),
}


def exclusion_cause(firm: Firm) -> str | None:
    """Why the firm's profile should not be shown to a voter, or None if it may be."""
    longest_profile = max(firm.profiles, key=len, default="")
    if width(" ".join(longest_profile.split())) < MIN_PROFILE_WIDTH:
        return "a sparse profile"
    text = "\n".join(firm.profiles)
    return next(
        (cause for cause, pattern in _PATTERNS_BY_CAUSE.items() if pattern.search(text)), None
    )
