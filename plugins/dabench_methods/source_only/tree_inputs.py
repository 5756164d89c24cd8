"""A table's own columns in the form that suits trees, in place of medians and one-hot columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dabench.toolkit import Floats, Labels, Matrix, Schema, column_medians, is_sparse, to_dense
from dabench_methods.common.regression import centred_labels

# A level's mean label is drawn toward the overall mean, as if by this many more rows.
PRIOR_ROWS = 10
# Beyond every cell, and within the range of the 32-bit floats that trees compare.
FAR = 1e30


class TreeInputs:
    """Learns from the source how to give any rows to trees.

    - A category is one column, with its levels in the order of their mean labels, so that one
      split can part any number of them. A missing or unknown value is one more level.
    - A number that the source sometimes lacks is given twice, with its missing cells below and
      above all others, so that each split chooses their side. Elsewhere they get the median.
    - Of the table's columns, and of all other features such as words, only the ``most`` that are
      most correlated with the label are kept.
    """

    def __init__(self, X: Matrix, y: NDArray[Any], schema: Schema | None, most: int) -> None:
        self.schema = schema or Schema.of([("other", None, X.shape[1])])
        labels = centred_labels(y)
        cells, is_category = self.schema.cells(X)
        self.categories = np.flatnonzero(is_category)
        self.places = [_places(cells[:, at], labels) for at in self.categories]
        cells = self._ordered(cells)
        missing = np.isnan(cells)
        self.medians = column_medians(cells)
        self.columns = _most_telling(np.where(missing, self.medians, cells), labels, most)
        self.gapped = missing[:, self.columns].any(axis=0)
        others = self.schema.positions("words", "embedding", "other")
        others = others[others < self.schema.n_features]
        self.others = others[_most_telling(X[:, others], labels, most)]

    def rows(self, X: Matrix) -> Floats:
        cells = self._ordered(self.schema.cells(X)[0])[:, self.columns]
        missing = np.isnan(cells)
        below = np.where(missing, np.where(self.gapped, -FAR, self.medians[self.columns]), cells)
        above = np.where(missing, FAR, cells)[:, self.gapped]
        rows = np.hstack([below, above, to_dense(X[:, self.others])])
        return np.asarray(np.clip(rows, -FAR, FAR), dtype=np.float32)

    def _ordered(self, cells: Floats) -> Floats:
        for at, places in zip(self.categories, self.places, strict=True):
            cells[:, at] = places[np.fmin(cells[:, at], len(places) - 1).astype(np.intp)]
        return cells


def _places(codes: Floats, labels: Floats) -> Floats:
    """Score each level, and last a missing cell, along the first principal axis of their means.

    This is the order of Coppersmith, Hong & Hosking (1999).
    """
    last = int(np.nanmax(codes, initial=0)) + 1
    levels = np.fmin(codes, last).astype(np.intp)
    sizes = np.bincount(levels, minlength=last + 1)[:, None]
    sums = np.column_stack([np.bincount(levels, column, last + 1) for column in labels.T])
    means = sums / (sizes + PRIOR_ROWS)
    axis = np.linalg.svd(means * np.sqrt(sizes), full_matrices=False)[2][0]
    # Its sign is arbitrary, and ties would be broken by rounding.
    scores = np.round(means @ axis, 12)
    scores *= np.sign(scores[np.abs(scores).argmax()])
    return np.argsort(np.argsort(scores, kind="stable")).astype(np.float64)


def _most_telling(X: Matrix, labels: Floats, most: int) -> Labels:
    """Return the columns with the greatest sums of squared correlations with the labels."""
    if X.shape[1] <= most:
        return np.arange(X.shape[1])
    if is_sparse(X):
        squares, means = (np.asarray(each.mean(axis=0)).ravel() for each in (X.power(2), X))
        variances = squares - means**2
    else:
        variances = X.var(axis=0)
    covariances = X.T @ (labels / labels.std(axis=0))
    strengths = np.square(covariances).sum(axis=1) / np.where(variances > 1e-20, variances, np.inf)
    # Rare words tie, and 32 bits hide the rounding that would choose between them.
    return np.sort(np.argsort(-strengths.astype(np.float32), kind="stable")[:most])
