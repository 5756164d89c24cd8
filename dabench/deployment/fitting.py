"""Fit methods to a user's target in a worker that keeps the models, and choose one."""

import weakref
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from dabench.core.arrays import Floats, Labels, Matrix, stack_rows
from dabench.core.errors import DabenchError, DataError, spell
from dabench.core.problem import Problem
from dabench.core.specs import LocalMethod, MethodSpec
from dabench.core.targets import CLASSES
from dabench.deployment.model_file import dump_method, outputs_of
from dabench.execution.blinding import fit_blind
from dabench.execution.jobs import FitResult, SelectorResult, Wanted
from dabench.execution.plan import settings_by_method
from dabench.execution.pool import JobFailed, WorkerPool
from dabench.execution.reporter import Reporter
from dabench.options import (
    DEFAULT_FOLDS,
    DEFAULT_SELECTOR,
    AdaptOptions,
    FitOptions,
)
from dabench.registry.lookup import Registry
from dabench.results.record import BASELINE_METHOD, plain
from dabench.selection.experiment import Experiment, FittedModel
from dabench.selection.sampling import sample_of

DEFAULT_METHOD = "auto"
DEFAULT_ESTIMATOR = "disagreement"
STAND_IN_ROWS = 500


@dataclass(frozen=True, eq=False)
class TargetFit:
    """One method's labels for the target. Its worker keeps the model under ``key``.

    Should the worker be lost, the ``earlier`` rounds and then ``experiment`` give the same model.
    ``estimate`` is the estimated error and then its interval. Methods are compared by ``risk``.
    """

    experiment: Experiment
    key: str
    selection: SelectorResult
    estimate: list[float]
    risk: float
    collapsed: bool
    warnings: list[str]
    earlier: tuple[Experiment, ...] = ()

    @property
    def scores(self) -> Floats:
        problem, selection = self.experiment.problem, self.selection
        if selection.scores is None:
            return problem.kind.plain_scores(selection.predictions, problem.n_classes)
        return selection.scores


MethodResults = list[tuple[MethodSpec, TargetFit | JobFailed]]


@dataclass(eq=False)
class TargetSession:
    """The workers that hold one target's models from one call to the next.

    ``reporter`` hears of the call in progress.
    """

    settings: FitOptions
    options: AdaptOptions
    timeout: float
    reporter: Reporter
    registry: Registry = field(default_factory=Registry)
    _pool: WorkerPool | None = None
    _held: str | None = None

    def workers(self) -> WorkerPool:
        """Start a worker if none runs. It ends when the session is collected, or Python exits."""
        if self._pool is None:
            self._pool = WorkerPool()
            weakref.finalize(self, self._pool.close)
            self._pool.warm_up()
        return self._pool

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
        self._pool = self._held = None

    def choose(
        self, methods: Sequence[MethodSpec], problem: Problem
    ) -> tuple[TargetFit, MethodResults]:
        """Return the best fit, and every method's fit or failure."""
        settings = self.settings
        if len(methods) > 1:
            # Risks can be compared only if one selector gave them.
            settings = replace(settings, selector=DEFAULT_SELECTOR)
        results: MethodResults = []
        best: TargetFit | None = None
        for method, own in settings_by_method(self.registry, methods, settings):
            self.reporter.note(f"{method.name}: fitting")
            is_rated = len(methods) > 1 or _has_grid(method)
            experiment = self._experiment(method, own, problem, is_rated=is_rated)
            try:
                fit = self._fit(experiment, also_keep=[best.key] if best else [])
            except JobFailed as failure:
                # Its traceback would keep this session, and so its worker, alive.
                results.append((method, failure.with_traceback(None)))
                continue
            results.append((method, fit))
            if best is None or (fit.collapsed, fit.risk) < (best.collapsed, best.risk):
                best = fit
        if best is None:
            raise DabenchError(_all_failed(results))
        return best, results

    def refit(self, earlier: TargetFit, problem: Problem) -> TargetFit:
        """Fit the same method with the same hyperparameters, on a problem with other answers."""
        self.reporter.note(f"{earlier.experiment.method.name}: learning from the answers")
        self._restore(earlier)
        fit = self._fit(replace(earlier.experiment, problem=self._as_fitted(problem)))
        self._held = fit.key
        return replace(fit, earlier=(*earlier.earlier, earlier.experiment))

    def source_only(self, problem: Problem, results: MethodResults) -> tuple[Any, list[str]]:
        """Return the source-only model's predictions, if there are any, and warnings."""
        for method, result in results:
            if method.name == BASELINE_METHOD:
                return (result.selection.predictions if isinstance(result, TargetFit) else None), []
        if problem.inputs != "features" or problem.kind is not CLASSES:
            return None, []
        self.reporter.note(f"{BASELINE_METHOD}: fitting the source-only model")
        # It is the model that the user had before any answer.
        unanswered = replace(problem, answers=None)
        try:
            return self._run_default(
                BASELINE_METHOD, unanswered, Wanted()
            ).selection.predictions, []
        except JobFailed as failure:
            return None, [f"There is no source-only model to compare with. {failure}"]

    def questions(
        self, fit: TargetFit, problem: Problem, count: int, avoided: Labels
    ) -> tuple[Labels, list[str]]:
        """Return the rows most worth labelling among those not ``avoided``, and warnings."""
        spare = 0
        while True:
            rows, warnings = self._questions(fit, problem, count + spare)
            free = rows[~np.isin(rows, avoided)]
            if len(free) >= count or len(rows) < count + spare:
                return free[:count], warnings
            spare = 2 * spare + count - len(free)

    def _questions(self, fit: TargetFit, problem: Problem, count: int) -> tuple[Labels, list[str]]:
        """Return the rows that the method asks about, or else the default method, and warnings."""
        warnings = []
        # Every row of too small a target is worth a question.
        if count and not self._is_too_small(problem):
            try:
                if fit.experiment.method.asks:
                    self._restore(fit)
                    wanted = Wanted(questions=count, keep_as=fit.key)
                    return self._run(fit.experiment, wanted).questions, []
                self.reporter.note(f"{DEFAULT_METHOD}: fitting to ask")
                wanted = Wanted(questions=count)
                return self._run_default(DEFAULT_METHOD, problem, wanted).questions, []
            except JobFailed as failure:
                warnings.append(
                    f"The questions are drawn at random, since none could be chosen. {failure}"
                )
        answered = problem.answers.rows if problem.answers else np.empty(0, np.intp)
        unanswered = np.setdiff1d(np.arange(problem.X_target.shape[0]), answered)
        return np.random.default_rng(self.options.seed).permutation(unanswered)[:count], warnings

    def outputs(self, fit: TargetFit, X: Matrix) -> tuple[NDArray[Any], Floats]:
        """Return the model's predictions and scores for other rows."""
        predictions, scores = self._examine(fit, partial(_outputs, X))
        return predictions, scores

    def state(self, fit: TargetFit, installed: MethodSpec) -> bytes:
        """Return the model in the form in which the ``installed`` method loads it."""
        return bytes(self._examine(fit, partial(_state, installed)))

    def size_notes(self, problem: Problem, methods: Sequence[MethodSpec]) -> list[str]:
        """Say where the choice rests on other rows than the user's. A method reports its own."""
        if (n_source := len(problem.y_source)) < self.settings.folds:
            raise DataError(
                f"Choosing a model takes {self.settings.folds} source rows, one for each fold, but "
                f"there are {n_source:,}. Give {spell('folds')} {n_source}, or add rows."
            )
        notes, limit = [], self.options.selection_rows
        if self._is_too_small(problem) and not all(method.source_only for method in methods):
            notes.append(
                "The target has too few rows to adapt to by themselves, so source rows stand in "
                "for the rest of its domain."
            )
        chooses = len(methods) > 1 or any(map(_has_grid, methods))
        if chooses and max(n_source, problem.X_target.shape[0]) > limit:
            notes.append(
                f"Parameters are chosen on a sample of {limit:,} rows of each domain at most "
                f"({spell('selection_rows')})."
            )
        return notes

    def _experiment(
        self, method: MethodSpec, settings: FitOptions, problem: Problem, *, is_rated: bool
    ) -> Experiment:
        return Experiment(
            method,
            self._as_fitted(problem),
            [self.registry.selector(settings.selector or method.selector or DEFAULT_SELECTOR)],
            problem.X_target if self._is_too_small(problem) else None,
            options=settings,
            seed=self.options.seed,
            rate_lone_candidate=is_rated,
            selection_rows=self.options.selection_rows,
        )

    def _as_fitted(self, problem: Problem) -> Problem:
        """Fill a tiny target up with source rows, or a method would take its few for a domain."""
        problem, folds = _with_new_classes_in_source(problem), self.settings.folds
        if not self._is_too_small(problem):
            return problem
        stand_ins = sample_of(problem, max(STAND_IN_ROWS, folds), folds, self.options.seed).X_source
        X_target = stack_rows(problem.X_target, stand_ins)
        return replace(problem, X_target=X_target, target_groups=None)

    def _is_too_small(self, problem: Problem) -> bool:
        return bool(problem.X_target.shape[0] < max(self.settings.folds, DEFAULT_FOLDS))

    def _fit(self, experiment: Experiment, also_keep: Collection[str] = ()) -> TargetFit:
        estimators = [
            e for e in self.registry.all("error_estimator") if e.name == DEFAULT_ESTIMATOR
        ]
        key = uuid4().hex
        wanted = Wanted(estimators=estimators, keep_as=key, also_keep=also_keep)
        result = self._run(experiment, wanted)
        selection, estimate = result.selection, result.estimates.get(DEFAULT_ESTIMATOR, [])
        rating, problem = selection.candidates[selection.index], experiment.problem
        warnings = list(selection.warnings)
        collapsed = rating["collapsed"] or problem.kind.has_collapsed(
            selection.predictions, problem.y_source
        )
        if len(selection.predictions) < DEFAULT_FOLDS:
            # So few rows often have one label.
            collapsed = False
            warnings = [warning for warning in warnings if "collapsed" not in warning]
        if selection.approximation:
            warnings.append(f"Approximation: {selection.approximation}.")
        warnings = [f"{experiment.method.name}: {warning}" for warning in warnings]
        if collapsed:
            warnings.append(
                "The estimates mean little when nearly all rows get one label. Check some rows "
                "by hand: the target may really be mostly one class."
            )
        # A vote of several candidates can be had again only by selecting again.
        if len(selection.candidates) > 1 and "weight" not in rating:
            experiment = replace(experiment, chosen=plain(selection.params))
        return TargetFit(
            experiment=replace(experiment, rate_lone_candidate=False),
            key=key,
            selection=selection,
            estimate=estimate,
            risk=estimate[0] if estimate and np.isnan(rating["risk"]) else rating["risk"],
            collapsed=collapsed,
            warnings=warnings,
        )

    def _restore(self, fit: TargetFit) -> None:
        """Take a new worker through the rounds, since each builds on what the last has kept."""
        if self._held != fit.key:
            for experiment in (*fit.earlier, fit.experiment):
                key = fit.key if experiment is fit.experiment else uuid4().hex
                self._run(experiment, Wanted(keep_as=key))
            self._held = fit.key

    def _examine(self, fit: TargetFit, function: Callable[[FittedModel], Any]) -> Any:
        self._restore(fit)
        return self._run(fit.experiment, Wanted(examine=function, keep_as=fit.key)).examined

    def _run_default(self, name: str, problem: Problem, wanted: Wanted) -> FitResult:
        """Run a method with none of the user's parameters, which are meant for others."""
        method, settings = self.registry.method(name), FitOptions(folds=self.settings.folds)
        return self._run(self._experiment(method, settings, problem, is_rated=False), wanted)

    def _run(self, experiment: Experiment, wanted: Wanted) -> FitResult:
        progress = partial(self.reporter.progress, experiment.method.name)
        try:
            return fit_blind(
                experiment, wanted, jobs=self.workers(), timeout=self.timeout, progress=progress
            )
        except BaseException:
            # A failure or an interruption ends the worker.
            self._held = None
            raise


def _outputs(X: Matrix, fit: FittedModel) -> tuple[NDArray[Any], Floats]:
    if fit.problem.schema and "schema" not in fit.learner.method.fit_keywords:
        X = fit.problem.schema.features(X)
    return outputs_of(fit.learner.method, fit.model, fit.problem.n_classes, X)


def _state(installed: MethodSpec, fit: FittedModel) -> bytes:
    return dump_method(installed, fit.model, fit.problem)


def _with_new_classes_in_source(problem: Problem) -> Problem:
    """Add the rows answered with a new class to the source, where methods find their classes."""
    answers = problem.answers
    if answers is None or problem.kind is not CLASSES or answers.y.max() < problem.n_classes:
        return problem
    new = np.flatnonzero(answers.y >= problem.n_classes)
    # A few rows would pass for a class too rare to predict, so they are repeated until it has
    # its share of the answers, or the size of an average class if that is less.
    sizes, n_source = np.bincount(answers.y)[answers.y[new]], len(problem.y_source)
    repeats = np.minimum(n_source / len(answers.y), n_source / problem.n_classes / sizes)
    new = np.repeat(new, np.ceil(repeats).astype(np.intp))
    return problem.with_labelled(answers.rows[new], answers.y[new])


def _has_grid(method: MethodSpec) -> bool:
    return bool(method.grid) or isinstance(method, LocalMethod)


def _all_failed(results: MethodResults) -> str:
    lines = ["No method could label the target, so nothing is written."]
    lines += [f"{method.name}: {failure}" for method, failure in results]
    if BASELINE_METHOD not in [method.name for method, _ in results]:
        lines.append(
            f"Try {spell('method')} {BASELINE_METHOD}, which is quick and does not adapt, or "
            "another from `dabench list methods`."
        )
    return "\n".join(lines)
