"""Both domains as rows on which a linear SVM is the SVM with the chosen kernel."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dabench.toolkit import Floats, Matrix, stack_rows, to_dense
from dabench_methods.common.classifier import FittedSVM, rbf_gamma
from dabench_methods.common.columns import is_mostly_zero
from dabench_methods.common.kernel_features import KernelFeatures


@dataclass(frozen=True, eq=False)
class JointSpace:
    """Source rows, then target rows; for the RBF kernel, as its features."""

    rows: Matrix
    kernel: KernelFeatures | None = None

    @property
    def approximation(self) -> str | None:
        return self.kernel.approximation if self.kernel else None

    def classifier(self, weights: Floats, converged: bool) -> FittedSVM:
        """Return the SVM on the original features, given weights on `rows` and an intercept."""
        w = weights[:-1, None]
        intercept = weights[-1:]
        kernel = self.kernel
        if kernel is None:
            return FittedSVM(w, intercept, converged)
        return kernel.classifier(w, intercept, converged)


def joint_space(X_source: Matrix, X_target: Matrix, kernel: str, gamma: float | str) -> JointSpace:
    X = stack_rows(X_source, X_target)
    if kernel == "linear":
        return JointSpace(_for_the_solver(X))
    features = KernelFeatures.spanning(X, rbf_gamma(X_source, gamma))
    return JointSpace(_for_the_solver(features.transform(X)), features)


def _for_the_solver(X: Matrix) -> Matrix:
    """Choose by content and not by storage, since self-labelling amplifies any rounding."""
    if is_mostly_zero(X):
        return sparse.csr_matrix(X)
    return np.ascontiguousarray(to_dense(X), np.float32)
