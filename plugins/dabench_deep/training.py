"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from dabench.toolkit import Labels
from dabench_deep.inputs import Rows, are_photographs, as_batch, load
from dabench_deep.networks import DeepNetwork, Outputs

T = TypeVar("T")

Losses = dict[str, Tensor]
"""The terms to be summed and minimised, by the names that the training curve gives them."""

Epochs = Iterator[dict[str, float]]
"""Trains for one more epoch at each step, and gives that epoch's mean losses."""

NORM_MOMENTUM = 0.1
BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
NUMERIC_ROWS_AT_ONCE, RAW_ROWS_AT_ONCE = 256, 16


class Loaded(NamedTuple):
    """A batch's positions among its domain's rows, and its inputs before any augmentation."""

    rows: Labels
    inputs: Any


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """A network, the rows that it learns from, and the settings of the loop.

    ``evaluated`` and the three functions come from the `DeepMethod`'s hooks of those names.
    """

    network: DeepNetwork
    evaluated: nn.Module
    X_source: Rows
    y: Labels
    X_target: Rows
    epochs: int
    steps: int | None
    batch_size: int
    learning_rate: float
    backbone_rate: float
    optimiser: Callable[[list[dict[str, Any]]], Optimizer]
    schedule: Callable[[Optimizer, int], LRScheduler]
    after_step: Callable[[DeepNetwork, nn.Module, int], None]
    device: str
    rng: np.random.Generator

    def run_on(
        self, X: Rows, losses: Callable[[Loaded, float], Losses], *heads: nn.Module
    ) -> Epochs:
        """Minimise ``losses(batch, progress)`` over the network and any further ``heads``.

        The batches are drawn from ``X``, and ``progress`` runs from 0 to 1.
        """
        return self._minimise(self.stream(X), len(X), losses, heads)

    def run(
        self, n_rows: int, losses: Callable[[Labels, float], Losses], *heads: nn.Module
    ) -> Epochs:
        """Do as `run_on`, for losses that take positions below ``n_rows`` and load their own."""
        return self._minimise(self.batches(n_rows), n_rows, losses, heads)

    def _minimise(
        self,
        batches: Iterator[T],
        n_rows: int,
        losses: Callable[[T, float], Losses],
        heads: tuple[nn.Module, ...],
    ) -> Epochs:
        network = self.network
        top = [part for part in network.children() if part is not network.backbone]
        optimiser = self.optimiser(
            [
                {"params": _trainable(network.backbone), "lr": self.backbone_rate},
                {"params": _trainable(nn.ModuleList([*top, *heads])), "lr": self.learning_rate},
            ]
        )
        steps = self.steps or math.ceil(n_rows / self.batch_size)
        schedule = self.schedule(optimiser, self.epochs * steps)
        # Small gradients vanish in float16, unless the loss is scaled up.
        scales = network.precision is torch.float16
        scaler = torch.amp.GradScaler(self.device, init_scale=2.0**10, enabled=scales)
        both = nn.ModuleList([network, self.evaluated])
        norms = _batch_norms(both)
        for epoch in range(self.epochs):
            both.train()
            totals: dict[str, Any] = defaultdict(float)
            for step in range(epoch * steps, (epoch + 1) * steps):
                if step * NORM_MOMENTUM < 1:
                    # Plain means at first, or a short training would keep the initial statistics.
                    _set_momentum(norms, 1 / (step + 1))
                terms = losses(next(batches), step / (self.epochs * steps))
                optimiser.zero_grad()
                scaler.scale(torch.stack(list(terms.values())).sum()).backward()
                scaler.step(optimiser)
                scaler.update()
                schedule.step()
                with torch.no_grad():
                    self.after_step(network, self.evaluated, step + 1)
                for name, term in terms.items():
                    totals[name] += term.detach()
            means = {name: float(total) / steps for name, total in totals.items()}
            if not all(map(math.isfinite, means.values())):
                raise FloatingPointError("the loss is not finite; lower learning_rate or weight")
            yield means

    def stream(self, X: Rows, size: int | None = None) -> Iterator[Loaded]:
        """Yield batches of these rows without end, on the device."""
        # A loader may draw ahead, which must not change what another stream gets.
        own = replace(self, rng=self.rng.spawn(1)[0]) if are_photographs(X) else self
        return starmap(Loaded, load(X, own.batches(len(X), size), self.device))

    def batches(self, n_rows: int, size: int | None = None) -> Iterator[Labels]:
        """Yield batches of one size without end, from one shuffle of the rows after another."""
        size = size or self.rows_in_batch(n_rows)
        waiting = np.empty(0, np.intp)
        while True:
            while len(waiting) < size:
                waiting = np.concatenate([waiting, self.rng.permutation(n_rows)])
            yield waiting[:size]
            waiting = waiting[size:]

    def rows_in_batch(self, n_rows: int) -> int:
        # Batch normalisation needs two.
        return max(2, min(self.batch_size, n_rows))

    def forward(self, rows: Rows) -> Outputs:
        """Return the network's outputs for some rows, without augmentation."""
        outputs: Outputs = self.network(as_batch(rows, self.device))
        return outputs

    def labels(self, rows: Labels) -> Tensor:
        return torch.tensor(self.y[rows], device=self.device)


def evaluate(network: nn.Module, X: Rows, device: str) -> Outputs:
    """Return the outputs for all the rows, each of which depends on its own row alone."""
    network.eval()
    outputs: list[Tensor] = []
    with torch.no_grad():
        for rows, inputs in _chunks(X, device):
            parts = network(inputs)
            # Small tensors, kept between large ones, would stop their memory from being used again.
            outputs = outputs or [part.new_empty(len(X), *part.shape[1:]) for part in parts]
            for whole, part in zip(outputs, parts, strict=True):
                whole[rows] = part
    return Outputs(*outputs)


def normalise_by(network: nn.Module, X: Rows, device: str) -> None:
    """Give each batch normalisation the mean of its statistics over batches of these rows."""
    network.eval()
    norms = [norm.train() for norm in _batch_norms(network)]
    # Shuffled, since rows that are sorted by class would give each batch too small a variance.
    order = np.random.default_rng(0).permutation(max(2, len(X))) % len(X)
    for count, (_, inputs) in enumerate(_chunks(X[order], device), 1):
        _set_momentum(norms, 1 / count)
        with torch.no_grad():
            network(inputs)
    _set_momentum(norms, NORM_MOMENTUM)


def _chunks(X: Rows, device: str) -> Iterator[tuple[Labels, Any]]:
    size = NUMERIC_ROWS_AT_ONCE if X.dtype == np.float32 else RAW_ROWS_AT_ONCE
    chunks = np.array_split(np.arange(len(X)), math.ceil(len(X) / size))
    return load(X, chunks, device)


def _trainable(module: nn.Module) -> list[Tensor]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def _batch_norms(network: nn.Module) -> list[nn.Module]:
    return [module for module in network.modules() if isinstance(module, BATCH_NORMS)]


def _set_momentum(norms: list[nn.Module], momentum: float) -> None:
    for norm in norms:
        norm.momentum = momentum
