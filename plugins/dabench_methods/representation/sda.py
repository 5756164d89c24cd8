"""Stacked denoising autoencoders, followed by an SVM."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from dabench.toolkit import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    SEED,
    Floats,
    Labels,
    Matrix,
    require_memory,
    to_dense,
)
from dabench_methods.common.classifier import SVM_CONSTRAINTS
from dabench_methods.common.columns import commonest_columns, is_mostly_zero
from dabench_methods.common.regression import AsRegressor
from dabench_methods.representation.autoencoder import Decoder, RectifierLayer, train_layer
from dabench_methods.representation.parameters import LIMIT, PROBABILITY
from dabench_methods.representation.pooled import PooledAdapter, PooledMap, learn_pooled

STACK_CONSTRAINTS: dict[str, list[Any]] = {
    "noise": PROBABILITY,
    "n_units": COUNT,
    "n_layers": COUNT,
    "sparsity": NON_NEGATIVE,
    "learning_rate": POSITIVE,
    "n_epochs": COUNT,
    "max_features": LIMIT,
    "random_state": SEED,
}


@dataclass(eq=False)
class DenoisingStack:
    """Encodes a row as its layers' codes. Without a ``mean``, it reads only what is present."""

    columns: Labels
    mean: Floats | None
    deviation: Floats | None
    layers: list[RectifierLayer]
    approximation: str | None

    def prepare(self, X: Matrix) -> Matrix:
        X = X[:, self.columns]
        if self.mean is None or self.deviation is None:
            return sparse.csr_matrix(X != 0, dtype=np.float32)
        return ((to_dense(X) - self.mean) / self.deviation).astype(np.float32)

    def encode(self, X: Matrix) -> Floats:
        codes = [self.prepare(X)]
        for layer in self.layers:
            codes.append(layer.encode(codes[-1]))
        return np.hstack(codes[1:])


def learn_autoencoders(
    X: Matrix, *, n_layers: int, max_features: int | None, random_state: int, **settings: Any
) -> tuple[DenoisingStack, Floats]:
    """Train the layers greedily. Return the stack and the codes of ``X``."""
    columns = commonest_columns(X, max_features)
    n_units = settings["n_units"]
    (n, width) = X.shape
    size = len(columns)
    words = X.min() >= 0 and is_mostly_zero(X)
    require_memory(
        24 * (n_units * (size + n_layers * (n + n_units)) + (0 if words else n * size)),
        f"SDA with {n_layers} layers of {n_units:,} units on {n:,} rows of {size:,} features",
        "Lower n_units or max_features, or use fewer rows.",
    )
    approximation = f"only the {size:,} commonest features" if size < width else None
    stack = DenoisingStack(columns, None, None, [], approximation)
    if not words:
        dense = to_dense(X[:, columns])
        stack.mean = dense.mean(axis=0)
        stack.deviation = np.where(np.ptp(dense, axis=0) > 0, dense.std(axis=0), 1)
    rng = np.random.default_rng(random_state)
    hidden = stack.prepare(X)
    decoder: Decoder = "sigmoid" if words else "linear"
    for _ in range(n_layers):
        stack.layers.append(train_layer(hidden, decoder, rng=rng, **settings))
        hidden = stack.layers[-1].encode(hidden)
        decoder = "softplus"
    return stack, stack.encode(X)


class SDA(PooledAdapter):
    """An SVM on the codes of denoising autoencoders with rectified units.

    Glorot, Bordes & Bengio, "Domain Adaptation for Large-Scale Sentiment Classification: A Deep
    Learning Approach", ICML 2011. The first layer rebuilds which words a row has from a masked
    copy, under cross-entropy. Later ones rebuild the previous code from a copy with Gaussian noise,
    through a softplus, under squared error.

    It deviates in its far smaller default network, in training by Adam, and in its hinge loss.
    Signed or mostly non-zero data, which the paper does not treat, is standardised and gets a first
    layer with Gaussian noise and a linear decoder.

    Parameters
    ----------
    noise : float
        The probability that a word is masked, and the Gaussian noise in standard deviations.
    n_units, n_layers : int
        The size and number of the layers. The SVM sees them all.
    sparsity : float
        The weight of the L1 penalty on the codes.
    learning_rate : float
    n_epochs : int
        The passes over both domains, for each layer.
    max_features : int or None
        Only this many features are used, the commonest.
    C, kernel, gamma
        The SVM's, as in `RepresentationClassifier`.
    random_state : int
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = STACK_CONSTRAINTS | SVM_CONSTRAINTS

    def __init__(
        self,
        noise: float = 0.8,
        n_units: int = 500,
        n_layers: int = 1,
        sparsity: float = 0.0001,
        learning_rate: float = 0.003,
        n_epochs: int = 10,
        max_features: int | None = 5000,
        C: float = 1.0,
        kernel: str = "linear",
        gamma: float | str = "scale",
        random_state: int = 0,
    ):
        self.noise = noise
        self.n_units = n_units
        self.n_layers = n_layers
        self.sparsity = sparsity
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.max_features = max_features
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.random_state = random_state

    def _learn(self, X_source: Matrix, X_target: Matrix) -> PooledMap:
        settings = {name: getattr(self, name) for name in STACK_CONSTRAINTS}
        return learn_pooled(learn_autoencoders, X_source, X_target, **settings)


class SDARegressor(AsRegressor, SDA):
    """`SDA`, ending in support vector regression."""
