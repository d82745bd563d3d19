"""How much of a question the graph could answer. Every analysis reports it beside its result."""

import pandas as pd

COVERAGE_COLUMNS = ["asked", "matched", "with_profile", "with_known_links"]
# The name of the row that holds whatever the known links do not account for.
UNKNOWN = "unknown"
# The name of the row for a tier's supply that is at firms which a nearer tier has counted.
ALREADY_COUNTED = "already counted"


def describe_coverage(result: pd.DataFrame) -> str:
    asked, matched, profiled, linked = result[COVERAGE_COLUMNS].iloc[0]
    return (
        f"Coverage: {matched:,} of {asked:,} matched, {profiled:,} with a profile, "
        f"{linked:,} with known links of this kind."
    )
