"""Read a user's tables, and take the chosen fit through each round of answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dabench.core.arrays import Labels
from dabench.core.errors import UsageError, spell
from dabench.core.options import named_items
from dabench.core.problem import Answers
from dabench.core.settings import Setting, may_reject, setting_named, unknown_word
from dabench.core.specs import LocalMethod, MethodSpec, Params, split_reference
from dabench.core.targets import COVERAGE, class_shares
from dabench.data.columns.encoder import SavedFeatures
from dabench.data.domain_pair import UnlabelledProblem
from dabench.data.own_data import read_own_data
from dabench.data.readers.table import Table
from dabench.data.request import FileRequest
from dabench.data.task_ref import RAW
from dabench.deployment.answers import read_sheets, with_answers
from dabench.deployment.fitting import DEFAULT_METHOD, MethodResults, TargetFit, TargetSession
from dabench.deployment.model_file import TableModel, TargetFacts, saved_as
from dabench.deployment.outputs import Destinations
from dabench.deployment.predictions import LabelledRows, temperature_for
from dabench.deployment.questions import Questionnaire
from dabench.deployment.spot_check import Acceptance, Measurement, SpotCheck
from dabench.execution.pool import JobFailed
from dabench.execution.reporter import Reporter
from dabench.options import (
    AdaptOptions,
    DataOptions,
    FitOptions,
    RunOptions,
)
from dabench.registry.lookup import Registry
from dabench.registry.objects import method_of
from dabench.results.record import BASELINE_METHOD

FEW_TARGET_ROWS = 20
"""Fewer say too little of the target's spread and class shares to adapt to."""


@dataclass(frozen=True, eq=False)
class Round:
    """The answers so far, the chosen ``fit``, and what it says of the target.

    The ``data`` has the answers that teach, and the ``check`` those that measure.
    """

    data: UnlabelledProblem
    check: SpotCheck
    table: Table
    fit: TargetFit
    results: MethodResults

    @property
    def method(self) -> MethodSpec:
        return self.fit.experiment.method

    @property
    def params(self) -> Params:
        return self.fit.selection.params

    @property
    def classes(self) -> Sequence[Any]:
        return self.data.classes

    @cached_property
    def facts(self) -> TargetFacts:
        fit, classes = self.fit, self.classes
        if not classes:
            lower, upper = fit.scores.T
            return TargetFacts(fit.estimate, margin=float(np.median(upper - lower) / 2))
        shares = class_shares(self.data.problem.y_source)
        shares += [0.0] * (len(classes) - len(shares))
        estimate, temperature = fit.estimate, self._predicted.temperature
        if self.measurement:
            estimate = self.measurement.corrected(estimate, COVERAGE)
            temperature = self._temperature(estimate)
        # Later rows are compared with the source's shares only if they should have its classes.
        expected = shares if self.data.problem.setting.same_classes else []
        return TargetFacts(estimate, temperature, expected, unknown=self._predicted.unknown)

    @cached_property
    def measurement(self) -> Measurement | None:
        return self.check.measure(self.fit.selection.predictions)

    @property
    def estimate(self) -> list[float]:
        """The estimated error of the target's labels, then its interval."""
        estimate, answered = self.facts.estimate, self.labelled.answered
        if self.measurement:
            return self.measurement.as_written(estimate)
        # An answered row is written with its answer, so only the others can be wrong.
        unanswered = 1.0 if answered is None else 1 - len(answered) / len(self.table)
        return [error * unanswered for error in estimate]

    @cached_property
    def labelled(self) -> LabelledRows:
        rows = replace(self._predicted, temperature=self.facts.temperature)
        rows = rows.with_answers(self.data.problem.answers)
        return rows.with_classes(self.check.new_classes).with_answers(self.check.answers)

    def acceptance(self, max_error: float) -> Acceptance:
        return self.check.accept(self._predicted.predictions, self._predicted.doubt, max_error)

    @cached_property
    def _predicted(self) -> LabelledRows:
        """The model's own labels and probabilities, in which the spot check has no part."""
        problem = self.data.problem
        return LabelledRows(
            self.table,
            self.classes,
            predictions=self.fit.selection.predictions,
            scores=self.fit.scores,
            temperature=self._temperature(self.fit.estimate),
            # By the source's classes alone, so that an answer of "unknown" means the same.
            unknown=unknown_word(self.classes[: problem.kind.n_classes(problem.y_source)]),
        )

    def _temperature(self, estimate: Sequence[float]) -> float | None:
        predictions = self.fit.selection.predictions
        # The scores say nothing of the chance that a row is unknown.
        if not estimate or not self.classes or (predictions == len(self.classes)).any():
            return None
        return temperature_for(predictions, self.fit.scores, estimate[0])

    @property
    def warnings(self) -> list[str]:
        left_out = [
            f"{method.name} is left out. {result}"
            for method, result in self.results
            if isinstance(result, JobFailed)
        ]
        is_declared = not isinstance(self.method, LocalMethod)
        if self.data.problem.setting.new_classes and is_declared and not may_reject(self.method):
            name = self.method.name
            left_out.append(f"{name} never labels a row unknown. {name}+reject-distance does.")
        return [*self.fit.warnings, *left_out, *self.check.warnings]


class AdaptedTarget:
    """Reads the tables that the options name, checks the places to write ``to``, and fits.

    Attributes
    ----------
    round : Round
        The latest.
    source_only : ndarray or None
        The labels that the user would have without adapting.
    """

    round: Round

    def __init__(self, options: Mapping[str, Any], reporter: Reporter, to: Destinations) -> None:
        request, rows = FileRequest.of(options), DataOptions.of(options)
        asked_for, settings = AdaptOptions.of(options), FitOptions.of(options)
        if request is None or not request.names_one_pair:
            raise UsageError(
                f"Give {spell('source_file')} and {spell('target_file')}, or {spell('data')} with "
                f"{spell('source')} and {spell('target')}."
            )
        if to.model and rows.features == RAW:
            raise UsageError(
                f"A model of raw inputs cannot be saved. Leave out {spell('save_model')}."
            )
        if request.roles.regression:
            refuse_for_numbers(options)
        setting = _setting_of(rows, regression=request.roles.regression)
        if settings.method is None:
            settings = replace(settings, method=setting.default_method)
        registry = Registry()
        self._methods, own = _methods(registry, settings.method, saved=bool(to.model))
        to.check_names([*request.paths, *_other_inputs(self._methods, asked_for.answers)])
        self.session = TargetSession(
            settings=replace(settings, method=None, params={**own, **settings.params}),
            options=asked_for,
            timeout=RunOptions.of(options).timeout,
            reporter=reporter,
            registry=registry,
        )
        try:
            (pair,) = read_own_data(request, scored=False, folds=settings.folds).shifts
            # Its imports overlap with the making of the features.
            self.session.workers()
            self.reading, self._table = request.reading, pair.target.table
            to.check_files(self._table)
            self._questionnaire = Questionnaire.of(pair)
            self._handed_out: Labels = np.empty(0, dtype=np.intp)
            is_default = settings.method is None and not settings.params
            self._falls_back = is_default and len(self._table) < FEW_TARGET_ROWS
            is_auto = [method.name for method in self._methods] == [DEFAULT_METHOD]
            self._with_answers = partial(
                with_answers,
                pair.unlabelled(rows, extras=True, vectors=is_auto and not self._falls_back),
                self._questionnaire,
                use_target_labels=asked_for.use_target_labels,
                allow_new_classes=request.roles.allow_new_classes,
            )
            self._sheets = [read_sheets(asked_for.answers, self.reading)]
            self._fit()
        except BaseException:
            self.session.close()
            raise

    @property
    def notes(self) -> list[str]:
        return [*self.round.data.notes, *self._notes]

    @property
    def warnings(self) -> list[str]:
        return [*self.round.data.warnings, *self.round.warnings, *self._warnings]

    def ask(self, reporter: Reporter, *, to_teach: int = 0, to_check: int = 0) -> Any:
        """Return a data frame of questions, and below them rows that are drawn at random."""
        self.session.reporter = reporter
        check, problem = self.round.check, self.round.data.problem
        if not self.round.classes:
            refuse_for_numbers({"spot_check": to_check})
        among = check.open_rows.copy()
        among[check.drawn] = False
        n_taught = len(problem.answers.rows) if problem.answers else 0
        # Drawn first, so that every row has the same chance, however hard it is.
        drawn, tickets = self._questionnaire.draw(
            to_check, among, n_taught, self.session.options.seed
        )
        self._handed_out = np.union1d(self._handed_out, drawn)
        avoided = np.union1d(self._handed_out, np.flatnonzero(~among))
        asked, warnings = self._questions(to_teach, avoided)
        if len(drawn) < to_check:
            warnings.append(f"The spot check has all {len(drawn):,} rows that are left to ask.")
        reporter.tell((), warnings)
        self._warnings += warnings
        return self._questionnaire.ask(np.concatenate([asked, drawn]), tickets)

    def _questions(self, count: int, avoided: Labels) -> tuple[Labels, list[str]]:
        """Ask about unknown rows first, and at random, so that each new class gets its share."""
        unknown = np.setdiff1d(np.flatnonzero(self.round.labelled.is_unknown), avoided)
        first = np.random.default_rng(self.session.options.seed).permutation(unknown)[:count]
        rest, warnings = self.session.questions(
            self.round.fit, self.round.data.problem, count - len(first), np.union1d(avoided, first)
        )
        return np.concatenate([first, rest]), warnings

    def tell(self, answers: Sequence[Any], reporter: Reporter) -> None:
        self.session.reporter = reporter
        sheets = [*self._sheets, read_sheets(answers, self.reading)]
        (data, check), earlier = self._with_answers(sheets), self.round
        reporter.tell(
            data.notes[len(earlier.data.notes) :], data.warnings[len(earlier.data.warnings) :]
        )
        fit, results = earlier.fit, earlier.results
        if _by_row(data.problem.answers) != _by_row(earlier.data.problem.answers):
            try:
                fit = self.session.refit(earlier.fit, data.problem)
                results = [(fit.experiment.method, fit)]
            except JobFailed:
                # The earlier choice may not suit the answers, as when they bring a new class.
                fit, results = self.session.choose(self._methods, data.problem)
        self.round, self._sheets = Round(data, check, self._table, fit, results), sheets
        reporter.tell((), self.round.warnings)

    def model(self, reporter: Reporter) -> TableModel:
        self.session.reporter = reporter
        fit, data, features = self.round.fit, self.round.data, None
        if data.encoder and data.pair:
            features = SavedFeatures.of(data.encoder, data.pair.labelled)
            if "schema" not in fit.experiment.method.fit_keywords:
                features = replace(features, encoder=replace(data.encoder, extras=()))
        return TableModel(
            method=self.round.method,
            params=self.round.params,
            classes=data.classes,
            features=features,
            facts=self.round.facts,
            transform=(features or data).transform,
            outputs=partial(self.session.outputs, fit),
            dump=partial(self.session.state, fit),
        )

    def _fit(self) -> None:
        session, (data, check) = self.session, self._with_answers(self._sheets)
        self._notes: list[str] = []
        if self._falls_back:
            n_rows = len(self._table)
            self._methods = [session.registry.method(BASELINE_METHOD)]
            rows = "one row" if n_rows == 1 else f"{n_rows} rows"
            self._notes.append(
                f"The target has {rows}, too few to adapt to, so the source-only model is used. "
                f"{spell('method')} overrides that."
            )
        self._notes += session.size_notes(data.problem, self._methods)
        session.reporter.tell([*data.notes, *self._notes], data.warnings)
        fit, results = session.choose(self._methods, data.problem)
        self.round = Round(data, check, self._table, fit, results)
        self.source_only, self._warnings = session.source_only(data.problem, results)
        session.reporter.tell((), [*self.round.warnings, *self._warnings])


def refuse_for_numbers(options: Mapping[str, Any]) -> None:
    given = [name for name in ("spot_check", "probabilities") if options.get(name)]
    if given or options.get("max_error") is not None:
        raise UsageError(
            f"{spell(given[0] if given else 'max_error')} applies to classes, and the labels are "
            "numbers. Each prediction has an interval, in the columns lower and upper."
        )


def _setting_of(rows: DataOptions, *, regression: bool) -> Setting:
    setting = setting_named(rows.setting)
    if setting.source_free:
        raise UsageError(
            "adapt learns from the source's rows. To adapt a fitted model without them, use "
            "dabench.adapt_model in Python."
        )
    if regression and not setting.same_classes:
        raise UsageError(f"{spell('setting')} {setting.name} is for classes, and not numbers.")
    return setting


def _by_row(answers: Answers | None) -> dict[int, Any]:
    return dict(zip(answers.rows.tolist(), answers.y.tolist(), strict=True)) if answers else {}


def _methods(registry: Registry, given: object, *, saved: bool) -> tuple[list[MethodSpec], Params]:
    """Return the methods, and the parameters that a lone object fixes."""
    items = [item for _, item in named_items(DEFAULT_METHOD if given is None else given, "method")]
    methods: list[MethodSpec] = []
    own: Params = {}
    for item in items:
        if isinstance(item, str) and item == "all":
            methods += [m for m in registry.methods([item]) if not (saved and m.transductive)]
        else:
            # Among several, an object is run as a class of its own, which holds its parameters.
            spec, own = method_of(registry, item, searched=len(items) > 1)
            methods.append(spec)
    for method in methods if saved else ():
        saved_as(registry, method)
    return [m for place, m in enumerate(methods) if m not in methods[:place]], own


def _other_inputs(methods: Sequence[MethodSpec], answers: Sequence[Any]) -> list[Path]:
    scripts = [split_reference(m.factory)[0] for m in methods if isinstance(m.factory, str)]
    return [Path(file) for file in (*scripts, *answers) if isinstance(file, str | PathLike)]
