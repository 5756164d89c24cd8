"""Rows that occur more than once, and folds that keep them together."""

from itertools import pairwise

import numpy as np

from dabench.toolkit import Labels, Matrix, assign_folds, is_sparse


def distinct_rows(X: Matrix) -> tuple[Labels, Labels]:
    """Return where each distinct row first occurs, and for every row which of those it is."""
    if is_sparse(X):
        X = X.sorted_indices()
        X.eliminate_zeros()
        rows = (X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr))
    else:
        # Adding zero turns -0.0 into 0.0.
        rows = ((row + 0.0).tobytes() for row in X)
    numbers: dict[int, int] = {}
    groups = np.array([numbers.setdefault(hash(row), len(numbers)) for row in rows], dtype=np.intp)
    return np.unique(groups, return_index=True)[1], groups


def grouped_folds(X: Matrix, y: Labels, n_folds: int, seed: int = 0) -> Labels:
    """Return each row's fold. A twin left in the training rows would give its label away."""
    return folds_of_groups(*distinct_rows(X), y, n_folds, seed)


def folds_of_groups(
    first: Labels, groups: Labels, y: Labels, n_folds: int, seed: int = 0
) -> Labels:
    """As `grouped_folds`, from what `distinct_rows` returned."""
    if len(first) < n_folds * 2:
        first = groups = np.arange(len(y))
    return assign_folds(y[first], n_folds, np.random.default_rng(seed))[groups]
