"""DANN's first layer in two equivalent forms: on the features, or on the Gram matrix.

Both see rows scaled by one factor to a root mean square length of ``row_length``, and centred
unless they are sparse. The ``state`` that they train is an array with a column for each unit.
"""

from typing import Any, Protocol

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from dabench.toolkit import Floats, Labels, Matrix, require_memory, to_dense
from dabench_methods.common.columns import is_mostly_zero
from dabench_methods.common.linear_head import MAX_GRAM_ROWS, DenseRows
from dabench_methods.representation.dann_steps import (
    Rates,
    UpperLayers,
    step_gram_rows,
    step_sparse_rows,
)

# A step costs about as much for one feature as for this many columns of the Gram matrix.
GRAM_ADVANTAGE = 8
STEPS_PER_BLOCK = 32


class FirstLayer(Protocol):
    def start(self, initial: Floats) -> Floats:
        """Return the state that stands for the ``initial`` weights."""

    def descend(
        self, state: Floats, pairs: Labels, labels: Labels, upper: UpperLayers, rates: Rates
    ) -> None:
        """Take a step for each pair of rows. It changes ``state`` and ``upper`` in place."""

    def inputs(self, state: Floats, rows: Labels) -> Floats:
        """Return the hidden layer's inputs for some of the rows, without its bias."""

    def affine(self, state: Floats) -> tuple[Floats, Floats]:
        """Return the weights and offset that give those inputs from rows as they came."""


def first_layer(X: Matrix, row_length: float) -> FirstLayer:
    """Return the cheaper form for these rows, by their content and not by their storage."""
    if is_mostly_zero(X):
        return FeatureLayer(X, np.zeros(X.shape[1]), row_length)
    return dense_layer(X, row_length)


def dense_layer(X: Matrix, row_length: float) -> FirstLayer:
    n, width = X.shape
    if n <= min(MAX_GRAM_ROWS, GRAM_ADVANTAGE * width):
        return GramLayer(to_dense(X), row_length)
    require_memory(32 * n * width, f"DANN on {n:,}×{width:,} dense values", "Use fewer rows.")
    X = to_dense(X)
    mean = X.mean(axis=0, dtype=np.float64)
    return FeatureLayer(X - mean, mean, row_length)


class FeatureLayer:
    """The state is the weights. ``X`` has had ``mean`` taken from it."""

    def __init__(self, X: Matrix, mean: Floats, row_length: float) -> None:
        X = sparse.csr_matrix(X)
        self._mean = mean
        self._scale = _scale(X.data @ X.data / X.shape[0], row_length)
        self._X = (X * self._scale).astype(np.float32)

    def start(self, initial: Floats) -> Floats:
        return initial.copy()

    def descend(
        self, state: Floats, pairs: Labels, labels: Labels, upper: UpperLayers, rates: Rates
    ) -> None:
        # Unsigned indices spare numba its test for negative ones.
        X = self._X
        csr = X.data, X.indices.view(f"u{X.indices.itemsize}"), X.indptr
        step_sparse_rows(csr, state, pairs, labels, upper=upper, rates=rates)

    def inputs(self, state: Floats, rows: Labels) -> Floats:
        return np.asarray(self._X[rows] @ state)

    def affine(self, state: Floats) -> tuple[Floats, Floats]:
        weights = state.astype(np.float64) * self._scale
        return weights, -self._mean @ weights


class GramLayer:
    """Every step adds multiples of two rows to the weights, so the state is those multiples.

    It serves one network at a time: `start` begins the next. A shallow copy serves another.
    """

    def __init__(self, X: Floats, row_length: float) -> None:
        self._X = X
        self._rows = DenseRows(X)
        self._gram = self._rows.centred_gram()
        self._scale = _scale(self._gram.diagonal().mean(dtype=np.float64), row_length)
        self._gram *= self._scale**2

    def start(self, initial: Floats) -> Floats:
        # Fresh memory for each block's rows would cost more than multiplying them.
        self._gathered = np.empty((2 * STEPS_PER_BLOCK, len(self._X)), np.float32)
        self._initial = initial
        inputs = self._X @ initial.astype(self._X.dtype, copy=False)
        self._initial_inputs = ((inputs - inputs.mean(axis=0)) * self._scale).astype(np.float32)
        return np.zeros(inputs.shape, np.float32)

    def descend(
        self, state: Floats, pairs: Labels, labels: Labels, upper: UpperLayers, rates: Rates
    ) -> None:
        for block in gen_batches(len(pairs), STEPS_PER_BLOCK):
            inputs = self.inputs(state, pairs[block].ravel())
            step_gram_rows(
                self._gram, state, inputs, pairs[block], labels[block], upper=upper, rates=rates
            )

    def inputs(self, state: Floats, rows: Labels) -> Floats:
        inputs: Floats = self._initial_inputs[rows]
        for start in range(0, len(rows), len(self._gathered)):
            block = rows[start : start + len(self._gathered)]
            gram = self._gram.take(block, axis=0, out=self._gathered[: len(block)], mode="clip")
            inputs[start : start + len(block)] += gram @ state
        return inputs

    def affine(self, state: Floats) -> tuple[Floats, Floats]:
        learnt = self._rows.combine(state - state.mean(axis=0, dtype=np.float64))
        weights = (self._initial + learnt * self._scale) * self._scale
        return weights, -self._rows.mean() @ weights


def _scale(mean_square: Any, row_length: float) -> float:
    if not np.isfinite(mean_square):
        raise FloatingPointError("the rows' lengths are not finite")
    return row_length / float(mean_square) ** 0.5 if mean_square > 0 else 1.0
