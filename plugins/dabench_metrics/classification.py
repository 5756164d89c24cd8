"""Metrics of predicted classes. A test class that the source lacks is numbered past the scores.

They are counted directly, since `verify` computes each for every published run, and scikit-learn's
checks of its input cost twenty times the sums.
"""

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.intp]
Floats = NDArray[np.float64]


def error(y: Labels, predictions: Labels, scores: Floats | None) -> float:
    return float(np.mean(predictions != y))


def balanced_error(y: Labels, predictions: Labels, scores: Floats | None) -> float:
    right, sizes = np.bincount(y, predictions == y), np.bincount(y)
    return 1 - float(np.mean(right[sizes > 0] / sizes[sizes > 0]))


def macro_f1(y: Labels, predictions: Labels, scores: Floats | None) -> float:
    both = np.bincount(np.concatenate([y, predictions]))
    right = np.bincount(y, predictions == y, minlength=len(both))
    return float(np.mean(2 * right[both > 0] / both[both > 0]))


def auc(y: Labels, predictions: Labels, scores: Floats) -> float:
    # Log-odds, since probabilities near 1 would round into ties.
    columns = np.ascontiguousarray(scores.T)
    odds = columns - _of_the_rest(columns)
    areas = []
    for label in np.flatnonzero(np.bincount(y)[: len(odds)]):
        own, others = np.sort(odds[label, y == label]), np.sort(odds[label, y != label])
        beaten = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        areas.append(beaten.mean() / (2 * len(others)))
    return float(np.mean(areas))


def brier(y: Labels, predictions: Labels, scores: Floats) -> float:
    columns = np.ascontiguousarray(scores.T)
    shares = np.exp(columns - columns.max(axis=0))
    shares /= shares.sum(axis=0)
    known = np.flatnonzero(y < len(shares))
    return float(((shares**2).sum() - 2 * shares[y[known], known].sum()) / len(y) + 1) / 2


def _of_the_rest(columns: Floats) -> Floats:
    """Return, for each class, the log-sum-exp of the other classes' scores.

    They are added in order. Rounding parts rows of tied votes, and stored AUCs rest on this order.
    """
    rest = np.vstack([columns[1], np.logaddexp.accumulate(columns[:-1])])
    for later in range(2, len(columns)):
        np.logaddexp(rest[:later], columns[later], out=rest[:later])
    return rest
