"""The source-only ensemble of one view, calibrated and weighted on held-out source rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.base import clone

from dabench.toolkit import Floats, Labels, Matrix, stack_rows
from dabench_methods.committee.folds import Fold, held_labels
from dabench_methods.committee.geometry import (
    RowProjection,
    harmless_moves,
    homophily,
    share_outside,
)
from dabench_methods.committee.rows import TARGET_ROWS, CommitteeRows, sample
from dabench_methods.committee.views import View
from dabench_methods.common.regression import are_numbers
from dabench_methods.self_training.repeats import distinct_rows
from dabench_methods.source_only.linear import Logistic, RidgeRegressor
from dabench_methods.source_only.neighbours import KNN
from dabench_methods.source_only.plain import Plain, PlainRegressor
from dabench_methods.source_only.svm import SVM, SVMRegressor
from dabench_methods.source_only.trees import Forest, ForestRegressor

# Trees and SVMs cost as much as rows times classes.
MAX_CELLS = 200_000
MAX_BOOSTED_CLASSES = 30
# For the learners whose cost grows faster than the rows.
FEW_ROWS = 5000
EXTRA_TREES = 60
# Held-out losses that differ by less than this say little about the target.
TOLERANCE = 0.03
# The score of a class that a fold lacks.
UNSEEN = -1e3


@dataclass(frozen=True, eq=False)
class Voter:
    """A learner.

    Attributes
    ----------
    projected
        It reads the rows' `RowProjection`.
    max_rows
        It is trained on a sample of this many source rows, if there are more.
    sharpness
        The factor that turns its scores into logits.
    """

    name: str
    model: Any
    projected: bool = False
    max_rows: int | None = None
    sharpness: float = 1.0

    def trained(self, view: View, X: Matrix, Z: Floats, y: NDArray[Any]) -> "Voter":
        kept = sample(y, self.max_rows or len(y))
        rows = (Z if self.projected else X)[kept]
        model = clone(self.model).fit(rows, y[kept], rows[:1], schema=view.schema)
        return replace(self, model=model)

    def scores(self, X: Matrix, Z: Floats, n_classes: int) -> Floats:
        """Return a score for each class, or one column of numbers if there are no classes."""
        rows = Z if self.projected else X
        if not n_classes:
            return np.asarray(self.model.predict(rows))[:, None]
        scores = np.full((rows.shape[0], n_classes), UNSEEN)
        scores[:, self.model.classes_] = class_scores(self.model, rows)
        return scores

    def output(self, scores: Floats) -> Floats:
        """Turn scores into probabilities. Numbers stay as they are."""
        return scores if scores.shape[1] == 1 else softmax(self.sharpness * scores, axis=1)


@dataclass(frozen=True, eq=False)
class Opinions:
    """What a panel makes of some rows. ``outputs`` is (voters, rows, classes or one)."""

    Z: Floats
    outputs: Floats
    vote: Floats


@dataclass(frozen=True, eq=False)
class Panel:
    """The fitted voters of one view. With numbers, ``n_classes`` is 0."""

    view: View
    projection: RowProjection
    voters: list[Voter]
    weights: Floats
    n_classes: int

    def opinions(self, rows: Matrix) -> Opinions:
        Z = self.projection.transform(rows)
        outputs = np.array([v.output(v.scores(rows, Z, self.n_classes)) for v in self.voters])
        return Opinions(Z, outputs, np.tensordot(self.weights, outputs, axes=1))

    def in_words(self) -> str:
        """List each kind of voter with its share of the vote, the heaviest first."""
        shares: dict[str, float] = {}
        for voter, weight in zip(self.voters, self.weights, strict=True):
            shares[voter.name] = shares.get(voter.name, 0) + weight
        heaviest = sorted(shares.items(), key=lambda item: -item[1])
        return ", ".join(f"{name} {share:.0%}" for name, share in heaviest if share >= 0.005)


@dataclass(frozen=True, eq=False)
class Survey:
    """A panel, and what it shows of the domains.

    Attributes
    ----------
    held, target
        Its opinions of held-out source rows, and of the target's sample.
    outside : float
        The share of target rows that are further from the source than nine in ten held-out rows.
    unexplained : float
        For a table, the least such share after one of the `harmless_moves` is undone, or none.
    homophily : float
        How far neighbouring source rows share their class, from 0 to 1.
    """

    panel: Panel
    held: Opinions
    target: Opinions
    outside: float
    unexplained: float
    homophily: float


def survey(view: View, rows: CommitteeRows, folds: list[Fold], seed: int) -> Survey:
    X, y, X_target = view.rows(rows.X_source), rows.y, view.rows(rows.X_target)
    n_classes = 0 if are_numbers(y) else int(y.max()) + 1
    some = sample(y, TARGET_ROWS)
    projection = RowProjection.of(stack_rows(X[some], X_target))
    Z, truth = projection.transform(X), held_labels(y, folds)
    voters, outputs = [], []
    for voter in _classifiers(view, n_classes, seed) if n_classes else _regressors(view, seed):
        scores: list[Floats] = [np.zeros((0, n_classes or 1))]
        for train, held in folds:
            tested = _lighter(voter).trained(view, X[train], Z[train], y[train])
            scores.append(tested.scores(X[held], Z[held], n_classes))
        sharpness = best_sharpness(np.vstack(scores), truth) if n_classes else 1.0
        voters.append(replace(voter.trained(view, X, Z, y), sharpness=sharpness))
        outputs.append(voters[-1].output(np.vstack(scores)))
    weights = weights_of(np.array([losses(output, truth) for output in outputs]))
    panel = Panel(view, projection, voters, weights, n_classes)
    target = panel.opinions(X_target)
    # Repeated rows would be each other's neighbours.
    distinct = some[distinct_rows(Z[some])[0]]
    trials = [(Z[np.intersect1d(train, distinct)], Z[held]) for train, held in folds]
    outside = unexplained = share_outside(trials, target.Z)
    if n_classes and not view.is_text:
        for move in harmless_moves(Z, y, target.Z):
            unexplained = min(unexplained, share_outside(trials, target.Z - move))
    return Survey(
        panel,
        held=Opinions(Z[:0], np.array(outputs), np.tensordot(weights, outputs, axes=1)),
        target=target,
        outside=outside,
        unexplained=unexplained,
        homophily=homophily(Z[distinct], y[distinct]) if n_classes else 0.0,
    )


def class_scores(model: Any, X: Matrix) -> Floats:
    scores = model.decision_function(X)
    return np.asarray(np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores)


def losses(output: Floats, truth: NDArray[Any]) -> Floats:
    """Return each row's Brier score, or its absolute error if the labels are numbers."""
    if are_numbers(truth):
        return np.asarray(np.abs(output[:, 0] - truth))
    return np.asarray(1 + (output**2).sum(axis=1) - 2 * output[np.arange(len(truth)), truth])


def weights_of(losses: Floats) -> Floats:
    """Weigh each voter by how surely it is worse than the best. ``losses`` is (voters, rows)."""
    if not losses.size:
        return np.full(len(losses), 1 / len(losses))
    excess = losses - losses[losses.mean(axis=1).argmin()]
    standard_errors = excess.std(axis=1) / np.sqrt(losses.shape[1])
    return np.asarray(softmax(-excess.mean(axis=1) / (standard_errors + TOLERANCE)))


def best_sharpness(scores: Floats, truth: Labels) -> float:
    """Return the most probable inverse temperature, if its logarithm is standard normal."""

    def surprise(logarithm: float) -> float:
        chances = softmax(np.exp(logarithm) * scores, axis=1)[np.arange(len(truth)), truth]
        # One wrong label must not count without limit.
        return float(logarithm**2 / 2 - np.log(chances + 1e-3).sum())

    return float(np.exp(minimize_scalar(surprise, bounds=(-3, 3), options={"xatol": 0.01}).x))


def _classifiers(view: View, n_classes: int, seed: int) -> list[Voter]:
    limit = MAX_CELLS // n_classes
    tree_limit = min(limit, FEW_ROWS) if view.is_text else limit
    trees = Forest(_extra_trees(view), random_state=seed)
    voters = [
        *(Voter("logistic", Logistic(C), max_rows=5 * limit) for C in (1.0, 10.0, 100.0)),
        Voter("extra trees", trees, max_rows=tree_limit),
        Voter("k-NN", KNN(10), projected=True, max_rows=FEW_ROWS),
        Voter("SVM", SVM(3.0, "rbf"), projected=True, max_rows=limit),
    ]
    if not view.is_text:
        voters.append(Voter("forest", Plain("forest", random_state=seed), max_rows=limit))
        if n_classes <= MAX_BOOSTED_CLASSES:
            voters.append(Voter("boosting", Plain("boosting", random_state=seed), max_rows=limit))
    return voters


def _regressors(view: View, seed: int) -> list[Voter]:
    tried, limit = ("sqrt", FEW_ROWS) if view.is_text or not view.is_dense else (1 / 3, None)
    trees = ForestRegressor(_extra_trees(view), tried, 5, random_state=seed)
    voters = [
        *(Voter("ridge", RidgeRegressor(C)) for C in (0.01, 0.3, 10.0)),
        Voter("extra trees", trees, max_rows=limit),
        Voter("SVM", SVMRegressor(1.0, "rbf"), projected=True, max_rows=FEW_ROWS),
    ]
    if not view.is_text:
        for name in ("forest", "boosting"):
            voters.append(Voter(name, PlainRegressor(name, random_state=seed)))
    return voters


def _extra_trees(view: View) -> int:
    """Trees on text are deep and slow, so there are fewer."""
    return EXTRA_TREES // 2 if view.is_text else EXTRA_TREES


def _lighter(voter: Voter) -> Voter:
    """Half of the extra trees rate them all well enough."""
    if not isinstance(voter.model, Forest):
        return voter
    half = voter.model.n_estimators // 2
    return replace(voter, model=clone(voter.model).set_params(n_estimators=half))
