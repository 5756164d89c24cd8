"""A linear SVM that is refitted cheaply when a few labels or costs change.

It is the dual coordinate descent of liblinear (Hsieh et al., ICML 2008), which scikit-learn
offers without warm starts. As there, the intercept is the weight of a constant feature.
"""

from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from dabench.toolkit import Floats, Labels, Matrix, is_sparse
from dabench_methods.common.compiling import compiled, inlined
from dabench_methods.common.matrices import unsigned_arrays

TOLERANCE = 1e-2
FINAL_TOLERANCE = 1e-4
MAX_PASSES = 1000
ROUNDING = 1e-12


class WarmSVM:
    """Minimise ``(|w|² + b²) / 2 + Σ cost * loss(label * (w·x + b))`` over fixed rows.

    The loss is the hinge, or its square.

    Attributes
    ----------
    weights : ndarray of shape (n_features + 1,)
        w, then b.
    converged : bool
        Whether the latest `solve` reached its tolerance.
    """

    def __init__(self, rows: Matrix, *, squared: bool) -> None:
        self._rows, self._squared = rows, squared
        if is_sparse(rows):
            self._arrays = unsigned_arrays(rows)
        else:
            self._arrays = np.arange(len(rows) + 1) * rows.shape[1], None, rows.ravel()
        self._norms = row_norms(rows, squared=True).astype(np.float64) + 1
        self._duals = np.zeros(rows.shape[0])
        self.weights = np.zeros(rows.shape[1] + 1)
        self.converged = False

    def solve(self, labels: Floats, costs: Floats, tolerance: float = TOLERANCE) -> Floats:
        """Refit from the last solution, and return every row's score.

        Labels are ±1, and a row of cost zero is left out. It stops when no step in a whole
        pass moves its row's score by the tolerance.
        """
        if self._squared:
            ridge = 0.5 / np.where(costs > 0, costs, 1.0)
            limits = np.where(costs > 0, np.inf, 0.0)
        else:
            ridge = np.zeros(len(costs))
            limits = costs
        problem = labels, limits, ridge, self._norms
        self.converged = _descend(*self._arrays, *problem, self._duals, self.weights, tolerance)
        slopes = self.weights[:-1].astype(self._rows.dtype)
        return np.asarray(self._rows @ slopes + self.weights[-1])


@compiled
def _descend(
    starts: Labels,
    columns: Labels | None,
    values: Floats,
    labels: Floats,
    limits: Floats,
    ridge: Floats,
    norms: Floats,
    duals: Floats,
    weights: Floats,
    tolerance: float,
) -> bool:
    """Update the signed duals, and the weights ``Σ dual * row``, in place."""
    order = np.flatnonzero((limits > 0) | (duals != 0))
    n = active = len(order)
    state, visits = 1, 0
    while visits <= MAX_PASSES * n:
        whole = active == n
        worst = 0.0
        position = 0
        visits += active
        while position < active:
            # A fresh order in each pass converges far faster than a fixed one.
            state = state * 48271 % 2147483647
            other = position + state % (active - position)
            i = order[other]
            order[other] = order[position]
            order[position] = i

            start, row = np.uintp(starts[i]), values[starts[i] : starts[i + 1]]
            score = weights[-1]
            for k in range(np.uintp(len(row))):
                score += weights[_column(columns, start, k)] * row[k]
            alpha, curvature = labels[i] * duals[i], norms[i] + ridge[i]
            slack = 1 - labels[i] * score - ridge[i] * alpha
            best = min(max(alpha + slack / curvature, 0.0), limits[i])
            if abs(best - alpha) * norms[i] < ROUNDING:
                # Held at a bound, so skipped until the rows still moving have settled.
                active -= 1
                order[position] = order[active]
                order[active] = i
                continue
            worst = max(worst, abs(best - alpha) * norms[i])
            step, duals[i] = labels[i] * (best - alpha), labels[i] * best
            weights[-1] += step
            for k in range(np.uintp(len(row))):
                weights[_column(columns, start, k)] += step * row[k]
            position += 1
        if worst < tolerance:
            if whole:
                return True
            active = n
    return False


@inlined
def _column(columns: Labels | None, start: Any, k: Any) -> Any:
    """Return the column of a row's entry number ``k``. numba compiles each case by itself."""
    if columns is None:
        return k
    return columns[start + k]
