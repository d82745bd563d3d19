"""FirmCORe's baselines: rules, similarities with a threshold, and a light classifier.

Each learns only from the training labels, and gives a "yes" their most common attributes.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from firmgraph.domain.labels import ATTRIBUTES, FIELDS
from firmgraph.models.core.calibration import macro_f1_threshold
from firmgraph.models.core.labelled import label_pairs
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.linalg.matrices import l2_normalise_rows
from firmgraph.models.linalg.products import Factor, paired_products
from firmgraph.models.text.jaccard import JaccardMeasures
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Mask, Pairs

LSA_DIMENSIONS = 100


class PairRules:
    def __init__(self, similarity: SimilarityIndex) -> None:
        self._similarity = similarity
        self._jaccard = JaccardMeasures(similarity)
        self._industries = np.array([firm.industry for firm in similarity.firms])
        self._lsa = similarity.tfidf_factor
        if min(similarity.tfidf.shape) > LSA_DIMENSIONS:
            svd = TruncatedSVD(LSA_DIMENSIONS, random_state=0)
            self._lsa = Factor(l2_normalise_rows(svd.fit_transform(similarity.tfidf)))

    def answer(
        self, training: pd.DataFrame, pairs: Pairs, upstream: Scorer
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yields each baseline's name and its table of answers for the pairs."""
        is_yes = (training["answer"] == "yes").to_numpy()
        defaults = {name: _most_common(training[name][training[name] != ""]) for name in ATTRIBUTES}

        def table(yes: Mask, **fields: str) -> pd.DataFrame:
            attributes = {
                name: np.where(yes, value, "") for name, value in (defaults | fields).items()
            }
            return pd.DataFrame(
                {"answer": np.where(yes, "yes", "no"), **attributes, "confidence": ""}
            )

        train_signals = self._signals(label_pairs(training), upstream)
        test_signals = self._signals(pairs, upstream)
        classifier = make_pipeline(StandardScaler(), LogisticRegression())
        classifier.fit(train_signals, is_yes)
        for signals in (train_signals, test_signals):
            signals["light-classifier"] = classifier.decision_function(signals)
        # "same-industry" is already a yes or no, so it needs no threshold.
        for name in reversed(train_signals.columns.drop("same-industry")):
            threshold = macro_f1_threshold(train_signals[name].to_numpy(), is_yes)
            yield name, table(test_signals[name].to_numpy() >= threshold)
        yield "industry-rule", table(test_signals["same-industry"].to_numpy(bool))

        always = np.ones(len(pairs), bool)
        majority_answer, *attributes = training[FIELDS].value_counts().index[0]
        majority_fields = dict(zip(ATTRIBUTES, attributes, strict=True))
        yield "majority", table(np.full(len(pairs), majority_answer == "yes"), **majority_fields)
        yield "always-b2a", table(always, direction="B2A")
        yield "always-yes", table(always)
        yield "always-no", table(~always)

    def _signals(self, pairs: Pairs, upstream: Scorer) -> pd.DataFrame:
        """A table with a row for each pair and a column for each similarity measure."""
        industry_a, industry_b = self._industries[pairs.T]
        tfidf = self._similarity.tfidf_factor
        signals: dict[str, Floats] = {
            "same-industry": (industry_a == industry_b) & (industry_a != ""),
            "jaccard": self._jaccard.similarity(pairs),
            "lsa-cosine": paired_products(self._lsa, self._lsa, pairs),
            "tfidf-cosine": paired_products(tfidf, tfidf, pairs),
            "upstream-score": np.maximum(upstream.scores(pairs), upstream.scores(pairs[:, ::-1])),
        }
        if self._jaccard.has_labels:
            signals["complementarity"] = self._jaccard.complementarity(pairs)
        return pd.DataFrame(signals)


def _most_common(values: pd.Series) -> str:
    return str(min(values.mode(), default=""))
