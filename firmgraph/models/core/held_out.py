"""Calibrating a trained model on links that were hidden from it."""

from dataclasses import replace

import numpy as np

from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.masking import Examples, MaskingRound
from firmgraph.models.core.scorer import FittedModel, Scorer
from firmgraph.models.linalg.matrices import blocks
from firmgraph.models.text.similarity import SimilarityIndex


def calibrate_on_hidden_links(
    model: type[Scorer],
    fitted: FittedModel,
    maskings: list[MaskingRound],
    similarity: SimilarityIndex,
) -> FittedModel:
    """The fitted model, calibrated on its scores for the examples of these masking rounds."""
    rng = np.random.default_rng(0)
    parts, scores = [], []
    for masking in maskings:
        scorer = model(fitted, masking.seen, similarity)
        for firms in blocks(masking.query_firms, len(masking.seen)):
            for role in fitted.relation.roles:
                all_scores = scorer.score_all(firms, role)
                part = masking.sample_examples(firms, role, all_scores, rng)
                parts.append(part)
                scores.append(all_scores[np.searchsorted(firms, part.firms), part.candidates])
    calibration = Calibration.fit(np.concatenate(scores), Examples.join(parts))
    return replace(fitted, calibration=calibration)
