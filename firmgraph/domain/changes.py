"""The words for what happens to a link, and for what becomes of a lead."""

BEGAN, ENDED, MOVED = CHANGES = ("began", "ended", "moved")
# A lead is not new if its link was known, or had begun, when the lead was made.
CAME_TRUE, OPEN, NOT_NEW = OUTCOMES = ("came true", "open", "not new")
TRACK_RECORD_GROUPINGS = ("model", "rank", "probability", "made")
