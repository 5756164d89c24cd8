"""What the methods need to know of the columns, whether they are stored dense or sparse."""

import numpy as np

from dabench.toolkit import Labels, Matrix

SPARSE_SHARE = 0.1


def column_counts(X: Matrix) -> Labels:
    """Return the number of non-zero values in each column."""
    return np.asarray((X != 0).sum(axis=0)).ravel()


def is_mostly_zero(X: Matrix) -> bool:
    return bool(column_counts(X).sum() <= SPARSE_SHARE * X.shape[0] * X.shape[1])


def commonest_columns(X: Matrix, limit: int | None) -> Labels:
    """Return, in their order, the ``limit`` columns that are non-zero most often."""
    return np.sort(np.argsort(-column_counts(X), kind="stable")[:limit])
