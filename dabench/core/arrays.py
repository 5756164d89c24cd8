"""Rows of features, dense or sparse, and the few operations that both kinds share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dabench.core.errors import DataError
from dabench.core.resources import require_memory

Matrix: TypeAlias = Any
"""Rows of features: a two-dimensional numpy array or a scipy CSR matrix."""

Labels: TypeAlias = NDArray[np.intp]
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]

# The inputs, their folds and a working copy.
DENSE_COPIES = 3


def is_sparse(X: Matrix) -> bool:
    """Tell a sparse matrix from a dense one without importing scipy."""
    return hasattr(X, "tocsr")


def to_dense(X: Matrix) -> Floats:
    return np.asarray(X.toarray() if is_sparse(X) else X)


def dense_copy(X: Matrix, reason: str, advice: str) -> Matrix:
    """Return sparse rows as dense ones, or refuse if memory would not hold them."""
    if not is_sparse(X):
        return X
    n_rows, width = X.shape
    what = f"{reason}, and a dense {n_rows:,}×{width:,} matrix"
    require_memory(DENSE_COPIES * 8 * n_rows * width, what, advice)
    return to_dense(X)


def stack_rows(*blocks: Matrix) -> Matrix:
    """Stack matrices, keeping them sparse if any is."""
    if any(is_sparse(block) for block in blocks):
        from scipy import sparse

        return sparse.vstack([sparse.csr_matrix(block) for block in blocks], format="csr")
    return np.concatenate(blocks)


def stack_columns(*blocks: Matrix) -> Matrix:
    """Put matrices side by side, in the form of the first."""
    if not is_sparse(blocks[0]):
        return np.hstack([to_dense(block) for block in blocks])
    from scipy import sparse

    return as_matrix(sparse.hstack([*map(sparse.csr_matrix, blocks)], format="csr"))


def column_medians(X: Floats) -> Floats:
    """Return each column's median without its NaN, or 0 if it has nothing else.

    `numpy.nanmedian` loops over the columns in Python.
    """
    ordered, counts = np.sort(X.T), np.count_nonzero(~np.isnan(X), axis=0)
    middles = np.take_along_axis(ordered, np.column_stack([counts - 1, counts]) // 2, axis=1)
    return np.where(counts > 0, middles.mean(axis=1), 0)


def column_names(X: Any) -> list[str]:
    """Return a data frame's column names. An array has none, and nor has a frame made of one."""
    names = list(getattr(X, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def require_same_order(**columns: list[str]) -> None:
    """Refuse data frames that hold the same column in different places."""
    first: dict[str, tuple[int, str]] = {}
    for frame, names in columns.items():
        for column, place in {name: place for place, name in enumerate(names, 1)}.items():
            expected, other = first.setdefault(column, (place, frame))
            if place != expected:
                raise DataError(
                    f"{column!r} is column {expected} of {other} but column {place} of {frame}. "
                    "Give all the same columns in the same order."
                )


def as_matrix(X: Any, name: str = "X") -> Matrix:
    """Return finite float rows, dense or CSR, without changing ``X``; else raise ValueError."""
    if is_sparse(X):
        from scipy import sparse

        X = sparse.csr_matrix(X, dtype=np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        if X.nnz < np.iinfo(np.int32).max:
            # scikit-learn's SVMs refuse 64-bit indices.
            X.indices = X.indices.astype(np.int32, copy=False)
            X.indptr = X.indptr.astype(np.int32, copy=False)
        values = X.data
    else:
        try:
            X = values = np.asarray(X, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers only: {error}.") from None
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"{name} must have rows and columns, but its shape is {X.shape}.")
    if not np.isfinite(values).all():
        raise ValueError(f"{name} holds NaN or infinite values. Drop or impute them.")
    return X


def check_domains(X_source: Matrix, X_target: Matrix) -> tuple[Matrix, Matrix]:
    """Return both domains as float64 rows of one width, both sparse or both dense."""
    require_same_order(X_source=column_names(X_source), X_target=column_names(X_target))
    X_source, X_target = as_matrix(X_source, "X_source"), as_matrix(X_target, "X_target")
    if X_source.shape[1] != X_target.shape[1]:
        raise DataError(
            f"X_source has {X_source.shape[1]} features and X_target {X_target.shape[1]}. "
            "Give both the same columns in the same order."
        )
    if type(X_source) is not type(X_target):
        both = stack_rows(X_source, X_target)
        return both[: X_source.shape[0]], both[X_source.shape[0] :]
    return X_source, X_target


def same_rows(first: Matrix, second: Matrix) -> bool:
    if type(first) is not type(second) or first.shape != second.shape:
        return False
    if isinstance(first, np.ndarray):
        return bool(np.array_equal(first, second))
    parts = ("indptr", "indices", "data")
    return all(np.array_equal(getattr(first, part), getattr(second, part)) for part in parts)
