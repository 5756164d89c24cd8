"""The stack of marginalised denoising layers that `msda` and `msda-dann` share.

With masking probability p, κ = 1 − p, column means μ and centred rows Xc, a layer is

    tanh(μ + (x − κμ) W),   W = κ (κ² XcᵀXc + D)⁻¹ XcᵀXc,   D = diag(p κ Σᵢ Xᵢⱼ² + ridge).

This is the paper's W = E[P] E[Q]⁻¹ with its bias row eliminated.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from dabench.toolkit import Floats, Labels, Matrix, require_memory, to_dense
from dabench_methods.common.columns import commonest_columns, is_mostly_zero
from dabench_methods.common.matrices import invert_positive_definite, scale_columns

RIDGE = 1e-5
# The scaled system's condition number is at most 1 + columns · κ / p.
MAX_FLOAT32_CONDITION = 20_000
MIN_FLOAT32_ENTRIES = 2**20


@dataclass(eq=False)
class PrimalLayer:
    weights: Floats
    offset: Floats

    def reconstruct(self, X: Matrix) -> Floats:
        return np.asarray(X @ self.weights + self.offset)


@dataclass(eq=False)
class DualLayer:
    """A layer whose weights, ``diag(scale) @ rows.T @ duals``, are never formed."""

    scale: Floats
    rows: Matrix
    duals: Floats
    offset: Floats

    def reconstruct(self, X: Matrix) -> Floats:
        overlaps = safe_sparse_dot(scale_columns(X, self.scale), self.rows.T, dense_output=True)
        return np.asarray(overlaps @ self.duals + self.offset)


@dataclass(eq=False)
class MarginalizedStack:
    """Encodes a row as itself, times ``gain``, followed by every layer's output."""

    gain: float
    columns: Labels
    layers: list[PrimalLayer | DualLayer]
    dtype: str
    approximation: str | None

    def encode(self, X: Matrix) -> Floats:
        codes, hidden, outputs = self.begin(X, len(self.layers))
        for layer, output in zip(self.layers, outputs, strict=True):
            hidden = np.tanh(layer.reconstruct(hidden), out=output)
        return codes

    def begin(self, X: Matrix, n_layers: int) -> tuple[Floats, Matrix, list[Floats]]:
        """Return codes holding the input, the first layer's input, and each layer's view."""
        (n, width) = X.shape
        size = len(self.columns)
        codes = np.empty((n, width + n_layers * size), self.dtype)
        X = (X * self.gain).astype(self.dtype)
        codes[:, :width] = to_dense(X)
        X = X[:, self.columns]
        hidden = sparse.csr_matrix(X) if is_mostly_zero(X) else to_dense(X)
        return codes, hidden, np.split(codes[:, width:], n_layers, axis=1)


def learn_stack(
    X: Matrix, *, noise: float, n_layers: int, max_features: int | None, row_length: float
) -> tuple[MarginalizedStack, Floats]:
    """Return the stack, and the codes of ``X``, which come nearly free with it."""
    columns = commonest_columns(X, max_features)
    (n, width) = X.shape
    size = len(columns)
    single = n * size >= MIN_FLOAT32_ENTRIES and size * (1 - noise) / noise <= MAX_FLOAT32_CONDITION
    dtype = np.dtype(np.float32 if single else np.float64)
    require_memory(
        dtype.itemsize * (2 * n * width + (2 * n_layers + 4) * n * size + 3 * min(n, size) ** 2),
        f"mSDA with {n_layers} layers on {n:,} rows of {width:,} features",
        "Lower n_layers or max_features, or use fewer rows or features.",
    )
    length = float(np.sqrt(row_norms(X, squared=True).mean()))
    gain = row_length / length if length else 1.0
    approximation = f"layers on the {size:,} commonest features" if size < width else None
    stack = MarginalizedStack(gain, columns, [], dtype.name, approximation)
    codes, hidden, outputs = stack.begin(X, n_layers)
    for output in outputs:
        layer, reconstruction = (fit_dual if n < size else fit_primal)(hidden, noise)
        stack.layers.append(layer)
        hidden = np.tanh(reconstruction, out=output)
    return stack, codes


def fit_primal(X: Matrix, noise: float) -> tuple[PrimalLayer, Floats]:
    """Solve a system in the features. Return the layer and its reconstruction of ``X``."""
    keep = 1 - noise
    (mean, penalty) = _moments(X, noise)
    root = np.sqrt(penalty)
    scaled = (to_dense(X) - mean) / root
    scatter = scaled.T @ scaled
    factor = linalg.cho_factor(keep**2 * scatter + np.eye(len(root), dtype=X.dtype))
    weights = keep * linalg.cho_solve(factor, scatter) * root / root[:, None]
    layer = PrimalLayer(weights, mean - keep * mean @ weights)
    return layer, layer.reconstruct(X)


def fit_dual(X: Matrix, noise: float) -> tuple[DualLayer, Floats]:
    """Solve a system in the rows: W = κ D⁻¹ Xᵀ B, with B = (I + G)⁻¹ Xc, G = κ² Xc D⁻¹ Xcᵀ."""
    keep = 1 - noise
    (mean, penalty) = _moments(X, noise)
    scaled = scale_columns(X, keep / np.sqrt(penalty))
    system = safe_sparse_dot(scaled, scaled.T, dense_output=True)
    del scaled
    # Centring the Gram matrix and its inverse, and not X, lets X stay sparse.
    system -= system.mean(axis=0, dtype=np.float64).astype(X.dtype)
    system -= system.mean(axis=1, keepdims=True)
    system[np.diag_indices_from(system)] += 1
    # BLAS multiplies by an inverse faster than it solves.
    inverse = invert_positive_definite(system)
    inverse -= inverse.mean(axis=1, keepdims=True)
    duals = np.ascontiguousarray(inverse @ X)

    scale = keep / penalty
    mean_image = X @ (scale * mean) @ duals
    # G B = Xc − B saves two products with X.
    reconstruction = to_dense(X) - duals
    reconstruction /= keep
    reconstruction += noise * (mean_image - mean / keep)
    return DualLayer(scale, X, duals, mean - keep * mean_image), reconstruction


def _moments(X: Matrix, noise: float) -> tuple[Floats, Floats]:
    """Return μ and the diagonal of D."""
    mean = np.asarray(X.sum(axis=0, dtype=np.float64)).ravel() / X.shape[0]
    penalty = noise * (1 - noise) * row_norms(X.T, squared=True) + RIDGE
    if not np.isfinite(penalty).all():
        raise FloatingPointError("the features are too large to square")
    return mean.astype(X.dtype), penalty.astype(X.dtype)
