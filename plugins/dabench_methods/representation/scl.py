"""Structural correspondence learning."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import linalg, sparse
from scipy.special import xlogy

from dabench import Unsupported
from dabench.toolkit import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    Floats,
    Labels,
    Matrix,
    Shared,
    StrOptions,
    is_sparse,
    require_memory,
    stack_rows,
    to_dense,
)
from dabench_methods.common.classifier import SVM_CONSTRAINTS, rbf_gamma
from dabench_methods.common.columns import column_counts, is_mostly_zero
from dabench_methods.common.representation import (
    Representation,
    RepresentationClassifier,
    TargetMap,
)
from dabench_methods.representation.pivot_predictors import fit_predictors

RANK_TOLERANCE = 1e-6


@dataclass(eq=False)
class Augmented(TargetMap):
    """Appends ``X @ projection`` to the features. The pivots' rows of ``projection`` are zero."""

    pivots: Labels
    projection: Floats

    def transform(self, X: Matrix) -> Matrix:
        if is_sparse(X):
            return sparse.hstack([X, sparse.csr_matrix(X @ self.projection)], format="csr")
        return np.hstack([X, X @ self.projection])


class SCL(RepresentationClassifier):
    """An SVM on the features and their projection on what predicts the pivot features.

    Blitzer, McDonald & Pereira, "Domain Adaptation with Structural Correspondence Learning", EMNLP
    2006, with the choice of pivots of Blitzer, Dredze & Pereira, ACL 2007. It deviates in ending in
    an SVM, in having fewer pivots by default, in solving their predictors by dual coordinate
    descent, in keeping the negative weights that the 2006 paper zeroes, and in scaling the
    projection by variance. A feature whose least value is not zero, which the papers do not treat,
    counts as present where it is above its mean.

    Parameters
    ----------
    pivots : {"mutual-information", "frequency"}
        Choose the features that say most about the source label (SCL-MI), or the commonest.
    n_pivots : int
        At most half the features become pivots.
    min_count : int
        A pivot must be present in this many rows of each domain, if any feature is.
    pivot_cost : float
        The pivot predictors' cost of errors, on rows scaled to a total variance of one.
    n_components : int
        The singular vectors kept.
    weight : float
        The projection's spread on the source, as a multiple of the features' own.
    C, kernel, gamma
        The SVM's, as in `RepresentationClassifier`.
    """

    _uses_labels = True
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "pivots": [StrOptions({"mutual-information", "frequency"})],
        "n_pivots": COUNT,
        "min_count": COUNT,
        "pivot_cost": POSITIVE,
        "n_components": COUNT,
        "weight": NON_NEGATIVE,
        **SVM_CONSTRAINTS,
    }

    def __init__(
        self,
        pivots: str = "mutual-information",
        n_pivots: int = 100,
        min_count: int = 5,
        pivot_cost: float = 0.1,
        n_components: int = 50,
        weight: float = 0.5,
        C: float = 1.0,
        kernel: str = "linear",
        gamma: float | str = "scale",
    ):
        self.pivots = pivots
        self.n_pivots = n_pivots
        self.min_count = min_count
        self.pivot_cost = pivot_cost
        self.n_components = n_components
        self.weight = weight
        self.C = C
        self.kernel = kernel
        self.gamma = gamma

    def _represent(
        self, X_source: Matrix, y: Labels, X_target: Matrix, shared: Shared
    ) -> Representation:
        X = shared.get("rows", lambda: stack_rows(X_source, X_target))
        present = shared.get("present", lambda: presence(X))
        pivots = self._choose_pivots(present[: len(y)], y, present[len(y) :])
        directions, converged = shared.get(
            (pivots.tobytes(), self.pivot_cost, self.n_components),
            lambda: self._directions(X, present, pivots),
        )
        # rbf_gamma is one over the total variance.
        ratio = rbf_gamma(X_source @ directions, "scale") / rbf_gamma(X_source, "scale")
        augmented = Augmented(pivots, directions * self.weight * ratio**0.5)
        # The SVM centres dense rows only, so their content, not their storage, must decide.
        store = sparse.csr_matrix if is_mostly_zero(X_source) else to_dense
        return Representation(store(augmented.transform(X_source)), augmented, converged)

    def _choose_pivots(self, in_source: Matrix, y: Labels, in_target: Matrix) -> Labels:
        counts = np.minimum(column_counts(in_source), column_counts(in_target))
        if len(counts) < 2 or not counts.any():
            raise Unsupported(
                "SCL needs a pivot, a feature that is present in both domains, and another feature "
                "to predict it from. Choose another method for these data."
            )
        eligible = np.flatnonzero(counts >= min(self.min_count, counts.max()))
        merit = counts if self.pivots == "frequency" else mutual_information(in_source, y)
        # Rounded, so that ties do not hang on the order in which the classes were summed.
        ranked = eligible[np.argsort(-merit[eligible].round(12), kind="stable")]
        return np.sort(ranked[: min(self.n_pivots, len(counts) // 2)])

    def _directions(self, X: Matrix, present: Matrix, pivots: Labels) -> tuple[Floats, bool]:
        """Return θ, the leading left singular vectors of the predictors' weights."""
        require_memory(
            16 * len(pivots) * sum(X.shape), f"SCL with {len(pivots):,} pivots", "Lower n_pivots."
        )
        others = np.setdiff1d(np.arange(X.shape[1]), pivots)
        inputs = X[:, others]
        inputs = sparse.csr_matrix(inputs * rbf_gamma(inputs, "scale") ** 0.5)
        weights, converged = fit_predictors(inputs, present[:, pivots].toarray(), self.pivot_cost)
        weights = weights.astype(np.float64)
        top = max(0, len(pivots) - self.n_components), len(pivots) - 1
        squares, right = linalg.eigh(weights.T @ weights, subset_by_index=top)
        kept = squares > RANK_TOLERANCE * squares[-1]
        directions = np.zeros((X.shape[1], max(1, kept.sum())))
        directions[others, : kept.sum()] = weights @ right[:, kept] / np.sqrt(squares[kept])
        return directions, converged


def presence(X: Matrix) -> Matrix:
    """Mark, in a CSR matrix, values above zero in columns that start there, else above the mean."""
    measured = np.flatnonzero(to_dense(X.min(axis=0)).ravel() != 0)
    if not len(measured):
        return sparse.csr_matrix(X > 0)
    require_memory(
        24 * X.shape[0] * len(measured), "SCL on signed features", "Use non-negative features."
    )
    counted = np.setdiff1d(np.arange(X.shape[1]), measured)
    values = to_dense(X[:, measured])
    parts = X[:, counted] > 0, values > values.mean(axis=0)
    both = sparse.hstack([sparse.csr_matrix(part) for part in parts], format="csr")
    return both[:, np.argsort(np.concatenate([counted, measured]))]


def mutual_information(present: Matrix, y: Labels) -> Floats:
    """Return each column's mutual information with the label, in nats."""
    prior = np.bincount(y) / len(y)
    on = present.T @ np.eye(len(prior))[y] / len(y)
    joint = np.stack([on, np.maximum(prior - on, 0)])
    marginal = joint.sum(axis=2)
    information = xlogy(joint, joint).sum(axis=(0, 2)) - xlogy(marginal, marginal).sum(axis=0)
    return np.asarray(information - xlogy(prior, prior).sum())
