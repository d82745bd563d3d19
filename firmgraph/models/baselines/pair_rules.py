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
from firmgraph.models.core.labelled import pairs_of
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
        self._topics = similarity.tfidf_factor
        if min(similarity.tfidf.shape) > LSA_DIMENSIONS:
            svd = TruncatedSVD(LSA_DIMENSIONS, random_state=0)
            self._topics = Factor(l2_normalise_rows(svd.fit_transform(similarity.tfidf)))

    def answer(
        self, training: pd.DataFrame, pairs: Pairs, upstream: Scorer
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        real = (training["answer"] == "yes").to_numpy()
        usual = {name: _commonest(training[name][training[name] != ""]) for name in ATTRIBUTES}

        def table(yes: Mask, **fields: str) -> pd.DataFrame:
            attributes = {
                name: np.where(yes, value, "") for name, value in (usual | fields).items()
            }
            return pd.DataFrame(
                {"answer": np.where(yes, "yes", "no"), **attributes, "confidence": ""}
            )

        known, asked = self._signals(pairs_of(training), upstream), self._signals(pairs, upstream)
        light = make_pipeline(StandardScaler(), LogisticRegression()).fit(known, real)
        for signals in (known, asked):
            signals["light-classifier"] = light.decision_function(signals)
        for name in known.columns[:0:-1]:
            threshold = macro_f1_threshold(known[name].to_numpy(), real)
            yield name, table(asked[name].to_numpy() >= threshold)
        yield "industry-rule", table(asked["same-industry"].to_numpy(bool))
        always = np.ones(len(pairs), bool)
        answer, *attributes = training[FIELDS].value_counts().index[0]
        yield (
            "majority",
            table(always & (answer == "yes"), **dict(zip(ATTRIBUTES, attributes, strict=True))),
        )
        yield "always-b2a", table(always, direction="B2A")
        yield "always-yes", table(always)
        yield "always-no", table(~always)

    def _signals(self, pairs: Pairs, upstream: Scorer) -> pd.DataFrame:
        first, second = self._industries[pairs.T]
        terms = self._similarity.tfidf_factor
        signals: dict[str, Floats] = {
            "same-industry": (first == second) & (first != ""),
            "jaccard": self._jaccard.similarity(pairs),
            "lsa-cosine": paired_products(self._topics, self._topics, pairs),
            "tfidf-cosine": paired_products(terms, terms, pairs),
            "upstream-score": np.maximum(upstream.scores(pairs), upstream.scores(pairs[:, ::-1])),
        }
        if self._jaccard.has_labels:
            signals["complementarity"] = self._jaccard.complementarity(pairs)
        return pd.DataFrame(signals)


def _commonest(values: pd.Series) -> str:
    return str(min(values.mode(), default=""))
