"""A benchmark's results as a leaderboard, and what each metric means."""

import pandas as pd

from firmgraph.domain.requests import FOLDS

METRICS = {
    "recall@10": "Share of a firm's hidden links that are in its top ten",
    "recall@10_never_seen": "The same for added links that had never held before",
    "recall@10_resumed": "The same for added links that had ended before",
    "recall@10_within_sector": "The same for links whose firms are both in the held-out sector",
    **{
        f"recall@10_within_sector_{number}": f"The same for links within sector {number}"
        for number in range(1, FOLDS + 1)
    },
    "recall@10_half_known": "The same for the rest of its links, once half of them are known",
    "recall@10_per_firm": "Each firm's own recall, averaged, so that a hub counts as one firm",
    "hits@10_filtered": "Share in the top ten once the firm's other hidden links are taken out",
    "hits@10_filtered_half_known": "The same for the rest of its links, once half are known",
    "mrr_filtered": "Mean of 1 / rank once the firm's other hidden links are taken out",
    "accuracy_inductive": "Balanced pairs of a new firm and a seen firm",
    "f1_inductive": "Balanced pairs of a new firm and a seen firm",
    "auc_inductive": "Balanced pairs of a new firm and a seen firm",
    "accuracy_fully_inductive": "Balanced pairs of two new firms",
    "f1_fully_inductive": "Balanced pairs of two new firms",
    "auc_fully_inductive": "Balanced pairs of two new firms",
    "accuracy_zero_shot": "Balanced pairs, with no competitor link to learn from",
    "f1_zero_shot": "Balanced pairs, with no competitor link to learn from",
    "auc_zero_shot": "Balanced pairs, with no competitor link to learn from",
    "auc_degree_matched": "Links against non-links to equally well-connected firms",
    "auc_same_industry": "Links against non-links to firms of the same industry",
    "direction_accuracy": "How often a link outscores its reverse",
    "precision@10": "Share of the top ten that are known links",
    "mean_probability@10": "What the model expected that share to be",
    "calibration_error@10": "Gap between the two, by probability band; lower is better",
    "industry_accuracy": "How often a new firm's industry is guessed",
}
COLLABORATION_METRICS = {
    "macro_f1": "Mean F1 of yes and of no",
    "mcc": "Correlation of the answers with the gold; 0 is chance",
    "exact_match": "All four fields are right",
    "positive_exact_match": "The same, among real opportunities",
    "type_macro_f1": "Mean F1 of the types, among real opportunities",
    "direction_macro_f1": "Mean F1 of the directions, among real opportunities",
}
# Release 9e8f42f stored filtered figures under these names. Only its results have an "mrr".
_RELEASED_METRICS = {
    "recall@10": "hits@10_filtered",
    "recall@10_half_known": "hits@10_filtered_half_known",
    "mrr": "mrr_filtered",
}


def has_released_names(results: pd.DataFrame) -> bool:
    return "metric" in results and bool(results["metric"].eq("mrr").any())


def with_current_names(results: pd.DataFrame) -> pd.DataFrame:
    """Stored results, with each metric under the name that says what it is."""
    if not has_released_names(results):
        return results
    return results.assign(metric=results["metric"].replace(_RELEASED_METRICS))


def format_with_intervals(results: pd.DataFrame) -> pd.Series:
    """Each result as the text `value (low, high)`."""
    estimates = zip(results["value"], results["low"], results["high"], strict=True)
    cells = [f"{value:.3f} ({low:.3f}, {high:.3f})" for value, low, high in estimates]
    return pd.Series(cells, index=results.index)


def leaderboard(results: pd.DataFrame) -> pd.DataFrame:
    """The results with a row for each metric and a column for each model.

    For collaboration, which has many models, the models are the rows.
    """
    cells = results.assign(cell=format_with_intervals(results))
    measured = set(results["metric"])
    collaboration_metrics = [metric for metric in COLLABORATION_METRICS if metric in measured]
    if collaboration_metrics:
        table = cells.pivot(index="model", columns="metric", values="cell")
        table = table.loc[results["model"].unique(), collaboration_metrics]
        board: pd.DataFrame = table.rename_axis(columns=None).reset_index()
        return board
    table = cells.pivot(index=["industry", "metric"], columns="model", values="cell")
    row_order = [(industry, metric) for industry in ("with", "without") for metric in METRICS]
    table = table.loc[[key for key in row_order if key in table.index], results["model"].unique()]
    return table.rename_axis(columns=None).reset_index()
