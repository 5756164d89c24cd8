"""The supervised SVM that `svm` is, and that most other methods end in."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from sklearn.utils import gen_batches

from dabench import Unsupported, spell
from dabench.toolkit import (
    POSITIVE,
    Floats,
    Matrix,
    StrOptions,
    as_matrix,
    to_dense,
)
from dabench_methods.common.distances import near_origin, rbf_kernel, total_variance
from dabench_methods.common.regression import LabelScale, are_numbers

SVM_CONSTRAINTS: dict[str, list[Any]] = {
    "C": POSITIVE,
    "kernel": [StrOptions({"linear", "rbf"})],
    "gamma": [*POSITIVE, StrOptions({"scale"})],
}
MAX_LINEAR_ITERATIONS = 2000
MAX_RBF_ROWS = 100_000
KERNEL_BLOCK_ENTRIES = 2**21
# In regression, errors below this many standard deviations of the labels cost nothing.
TUBE = 0.1


@dataclass(eq=False)
class FittedSVM:
    """A trained SVM as plain arrays. ``weights`` are on features, or on ``support`` rows."""

    weights: Floats
    intercept: Floats
    converged: bool
    support: Matrix | None = None
    gamma: float = 0.0

    def scores(self, X: Matrix) -> Floats:
        """Return shape (n,) for two classes, else (n, n_classes), one against the rest."""
        if self.support is None:
            scores = X @ self.weights
        else:
            blocks = gen_batches(X.shape[0], max(1, KERNEL_BLOCK_ENTRIES // len(self.weights)))
            scores = np.vstack(
                [rbf_kernel(X[b], self.support, gamma=self.gamma) @ self.weights for b in blocks]
            )
        scores = np.asarray(scores + self.intercept)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def in_units_of(self, scale: LabelScale) -> "FittedSVM":
        """Turn a regression on standardised labels into one on the labels themselves."""
        weights = self.weights * scale.spread
        intercept = scale.restored(self.intercept)
        return replace(self, weights=weights, intercept=intercept)


def fit_svm(
    X: Matrix,
    y: NDArray[Any],
    *,
    C: float,
    kernel: str = "linear",
    gamma: float | str = "scale",
    sample_weight: Floats | None = None,
) -> FittedSVM:
    """Fit an SVM with an intercept: the hinge loss on classes ``0..K-1``, or SVR on numbers."""

    def fit(labels: NDArray[Any]) -> FittedSVM:
        if kernel == "linear":
            return _fit_linear(X, labels, C, sample_weight)
        return _fit_rbf(X, labels, C, gamma, sample_weight)

    if are_numbers(y):
        scale = LabelScale.of(y)
        return fit(scale.standardised(y)).in_units_of(scale)
    if y[0] == y.max() == 1:
        # The solvers stop at a tolerance, so their answer depends on which class comes first.
        fitted = fit(1 - y)
        return replace(fitted, weights=-fitted.weights, intercept=-fitted.intercept)
    return fit(y)


def positive_classes(y: NDArray[Any]) -> range:
    """Return the classes that get a column of scores, each against the rest."""
    return range(1, 2) if y.max() == 1 else range(y.max() + 1)


def _fit_linear(X: Matrix, y: NDArray[Any], C: float, sample_weight: Floats | None) -> FittedSVM:
    settings = {"C": C, "max_iter": MAX_LINEAR_ITERATIONS, "random_state": 0}
    if are_numbers(y):
        model = LinearSVR(epsilon=TUBE, **settings)
    else:
        model = LinearSVC(loss="hinge", **settings)
    model.fit(X, y, sample_weight=sample_weight)
    converged = model.n_iter_ < MAX_LINEAR_ITERATIONS
    return FittedSVM(np.atleast_2d(model.coef_).T.copy(), model.intercept_, converged)


def _fit_rbf(
    X: Matrix, y: NDArray[Any], C: float, gamma: float | str, sample_weight: Floats | None
) -> FittedSVM:
    if X.shape[0] > MAX_RBF_ROWS:
        raise Unsupported(
            f"An RBF SVM takes at most {MAX_RBF_ROWS:,} rows, and there are {X.shape[0]:,}. Use "
            f"{spell('params', kernel='linear')}."
        )
    width = rbf_gamma(X, gamma)
    if sample_weight is not None:
        # libsvm drops rows of weight zero, and then numbers its support rows wrongly.
        keep = sample_weight > 0
        X, y, sample_weight = X[keep], y[keep], sample_weight[keep]
    if are_numbers(y):
        model = SVR(C=C, gamma=width, epsilon=TUBE)
        columns = [y]
    else:
        model = SVC(C=C, gamma=width)
        columns = [y == k for k in positive_classes(y)]
    rows = near_origin(X)
    duals, intercept = np.zeros((X.shape[0], len(columns))), np.zeros(len(columns))
    for column, labels in enumerate(columns):
        try:
            model.fit(rows, labels, sample_weight=sample_weight)
        except ValueError as error:
            if "not finite" not in str(error):
                raise
            raise FloatingPointError("the RBF SVM is not finite; rescale the features") from error
        duals[model.support_, column] = to_dense(model.dual_coef_)[0]
        intercept[column] = model.intercept_[0]
    used = np.asarray(duals.any(axis=1))
    # A regression may need no support row at all, and a kernel needs one.
    used[0] |= not used.any()
    return FittedSVM(duals[used], intercept, True, as_matrix(X[used]), width)


def rbf_gamma(X: Matrix, gamma: float | str) -> float:
    """Return ``gamma``; ``"scale"`` means one over the sum of the features' variances."""
    if not isinstance(gamma, str):
        return float(gamma)
    spread = total_variance(X)
    return 1.0 / spread if spread > 0 else 1.0
