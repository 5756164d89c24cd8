"""An SVM whose cost grows in proportion to the rows, where libsvm's grows with their square."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.utils import gen_batches

from dabench.toolkit import Floats, Matrix
from dabench_methods.common.classifier import FittedSVM, positive_classes, rbf_gamma
from dabench_methods.common.kernel_features import KernelFeatures
from dabench_methods.common.regression import LabelScale, are_numbers

MAX_EXACT_ROWS = 2500
MAX_WIDTH = 1000
LANDMARKS = 400
MAX_STEPS = 50
# Rows are worked on in blocks, so that only one copy of them all is ever held.
BLOCK_ROWS = 1024
# The least share of the objective that is worth another step.
TOLERANCE = 1e-3


class PrimalSVMs:
    """SVMs with the squared hinge loss, by Newton's method (Keerthi & DeCoste, JMLR 2005).

    An RBF kernel is replaced by its Nyström form. For a linear one, dense rows are centred and
    scaled to a total variance of one. Numbers are fitted by least squares.
    """

    def __init__(self, X: Matrix, kernel: str, gamma: float | str) -> None:
        self._kernel, self.approximation = None, "squared loss"
        if kernel == "rbf":
            self._kernel = KernelFeatures.spanning(X, rbf_gamma(X, gamma), LANDMARKS)
            self.approximation += f", {self._kernel.approximation}"
        width = len(self._kernel.factor) if self._kernel else X.shape[1]
        self._rows = np.ones((X.shape[0], width + 1))
        features = self._rows[:, :-1]
        for block in gen_batches(X.shape[0], BLOCK_ROWS):
            features[block] = self._kernel.transform(X[block]) if self._kernel else X[block]
        self._mean = features.mean(axis=0)
        self._scale = 1.0 if self._kernel else rbf_gamma(X, "scale")
        features -= self._mean
        features *= self._scale**0.5

    def fit(self, y: NDArray[Any], C: float, sample_weight: Floats | None) -> FittedSVM:
        costs = C * (np.ones(len(y)) if sample_weight is None else sample_weight)
        curvature = scatter(self._rows, costs)
        if are_numbers(y):
            scale = LabelScale.of(y)
            w = ridge(self._rows, scale.standardised(y), costs, curvature)
            return self._svm(w[:, None], True).in_units_of(scale)
        signs = (np.where(y == k, 1.0, -1.0) for k in positive_classes(y))
        fits = [squared_hinge(self._rows, each, costs, curvature) for each in signs]
        return self._svm(np.column_stack([w for w, _ in fits]), all(done for _, done in fits))

    def _svm(self, w: Floats, converged: bool) -> FittedSVM:
        weights = w[:-1] * self._scale**0.5
        parts = weights, w[-1] - self._mean @ weights, converged
        return self._kernel.classifier(*parts) if self._kernel else FittedSVM(*parts)


def scatter(X: Floats, costs: Floats) -> Floats:
    """Return ``Σ costs x xᵀ``, at no expense for the rows that cost nothing."""
    total, counted = np.zeros((X.shape[1], X.shape[1])), np.flatnonzero(costs)
    for rows in np.split(counted, range(BLOCK_ROWS, len(counted), BLOCK_ROWS)):
        weighted = X[rows]
        weighted *= np.sqrt(costs[rows])[:, None]
        total += weighted.T @ weighted
    return total


def ridge(X: Floats, y: Floats, costs: Floats, curvature: Floats) -> Floats:
    """Minimise ``|w|²/2 + Σ costs (y - X w)²``, given the rows' `scatter`."""
    factor = linalg.cho_factor(curvature + np.eye(X.shape[1]) / 2)
    return np.asarray(linalg.cho_solve(factor, (costs * y) @ X))


def squared_hinge(
    X: Floats, signs: Floats, costs: Floats, curvature: Floats
) -> tuple[Floats, bool]:
    """Minimise ``|w|²/2 + Σ costs max(0, 1 - signs X w)²``. Return ``w`` and convergence.

    ``curvature`` is the `scatter` of all rows. It then follows those inside the margin.
    """

    def objective(w: Floats, scores: Floats) -> float:
        return float(w @ w / 2 + costs @ np.maximum(1 - signs * scores, 0) ** 2)

    w, scores = np.zeros(X.shape[1]), np.zeros(len(X))
    value = objective(w, scores)
    inside = np.ones(len(X), dtype=bool)
    for _ in range(MAX_STEPS):
        before, inside = inside, signs * scores < 1
        if (inside != before).sum() > inside.sum():
            curvature = scatter(X, costs * inside)
        else:
            entering, leaving = costs * (inside > before), costs * (inside < before)
            curvature = curvature + scatter(X, entering) - scatter(X, leaving)
        move = ridge(X, signs, costs * inside, curvature) - w
        change = X @ move
        tried = {t: objective(w + t * move, scores + t * change) for t in 0.5 ** np.arange(12)}
        step = min(tried, key=tried.__getitem__)
        w = w + step * move
        scores = scores + step * change
        gain = value - tried[step]
        value = tried[step]
        if gain <= TOLERANCE * value:
            return w, True
    return w, False
