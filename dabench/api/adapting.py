"""Label a user's data: `Adapter`, the functions `adapt` and `predict`, and their reports."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd
from numpy.typing import NDArray

from dabench.api.display import Report, Section, TextTable, format_params, plain
from dabench.api.progress import Reporter, reporting
from dabench.core.errors import DabenchError, UsageError, spell
from dabench.core.options import PathArgument, as_list
from dabench.core.specs import MethodSpec
from dabench.core.targets import COVERAGE
from dabench.core.writing import Output
from dabench.data.readers.cells import quoted
from dabench.data.readers.formats import Snapshot
from dabench.deployment.adapted import AdaptedTarget, Round, refuse_for_numbers
from dabench.deployment.certifying import CONFIDENCE
from dabench.deployment.fitting import TargetFit
from dabench.deployment.model_file import TableModel, is_model, load_model
from dabench.deployment.outputs import Destinations
from dabench.deployment.predictions import LabelledRows
from dabench.deployment.spot_check import SPOT_CHECK, Acceptance
from dabench.execution.pool import JobFailed
from dabench.options import ADAPT, PREDICT, AdaptOptions, ReadOptions

ADAPTER = ADAPT.without("out", "save_model", "ask", "spot_check", "ask_out")
LATER_ROWS = PREDICT.without("out", "probabilities")
REPORT = PREDICT.without("out").plus(max_error=ADAPT["max_error"])
NOWHERE = Destinations()
# A class is rare if it has less than this part of an equal share of the rows.
RARE, RARE_CLASSES_SHOWN = 0.5, 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictions(Report):
    """A table's labels.

    Attributes
    ----------
    method : str
    notes, warnings : list of str
        How the tables were read, and what looks wrong.
    """

    method: str
    notes: list[str]
    warnings: list[str]
    _labelled: LabelledRows
    _out: Path | None = None

    def to_frame(self) -> pd.DataFrame:
        """Return the rows in their order, with their index and the columns that ``out`` gets."""
        return self._labelled.to_frame()

    def to_dict(self) -> dict[str, Any]:
        """Return what the command's ``--json`` prints."""
        return {
            "method": self.method,
            "rows": len(self._labelled.table),
            "expected_by_class": plain(self._labelled.expected_quality),
            "warnings": self.warnings,
        }

    def sections(self) -> list[Section]:
        rows = f"{len(self._labelled.table):,} rows"
        done = f"Wrote {rows} to {self._out}" if self._out else f"Labelled {rows}"
        return [f"{done}: {self._labelled.describe()}", *self._rare_classes()]

    def _rare_classes(self) -> list[str]:
        """A low error says little of a rare class, which a model can miss altogether."""
        classes = sorted(self._labelled.expected_quality, key=lambda each: each["expected"])
        few = RARE * len(self._labelled.table) / max(1, len(classes))
        lines = []
        for each in classes:
            if min(each["predicted"], each["expected"]) < few and each["expected"] >= 1:
                figures = "No row gets it, so expect a recall of 0%"
                if each["predicted"]:
                    figures = "Expect a precision of {precision:.0%} and a recall of {recall:.0%}"
                lines.append(f"{quoted(each['class'])} is rare. {figures.format_map(each)}.")
        if not lines:
            return []
        caveat = "Those figures take the probabilities to be right, and are not measured."
        return [*lines[:RARE_CLASSES_SHOWN], caveat]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Adaptation(Predictions):
    """A target's labels, with an estimate of how good they are.

    Attributes
    ----------
    params : dict
    estimated_error : float or None
        The share of wrong labels. In regression, the mean absolute error in the labels' units.
    estimated_error_interval : list of float, or None
        Its 80% interval.
    measured_error : float or None
        With the answers of a spot check, the share of wrong labels that they indicate.
    measured_error_interval : list of float, or None
        Its exact 90% interval.
    answers_needed : int or None
        If no set of rows passed ``max_error``, how large a spot check would take to pass one.
    questions : pandas.DataFrame or None
        The rows most worth labelling, then those of a spot check, with their index and an empty
        ``answer``.
    """

    params: dict[str, Any]
    estimated_error: float | None
    estimated_error_interval: list[float] | None
    measured_error: float | None
    measured_error_interval: list[float] | None
    answers_needed: int | None
    questions: pd.DataFrame | None = None
    _round: Round
    _acceptance: Acceptance | None
    _source_only: NDArray[Any] | None
    _closing: Sequence[str] = ()

    @classmethod
    def of(cls, target: AdaptedTarget, asked_for: AdaptOptions) -> Self:
        estimate, measured = target.round.estimate, target.round.measurement
        labelled = replace(target.round.labelled, all_probabilities=asked_for.probabilities)
        acceptance = None
        if asked_for.max_error is not None:
            acceptance = target.round.acceptance(asked_for.max_error)
            labelled = replace(labelled, accepted=acceptance.rows)
        return cls(
            method=target.round.method.name,
            params=dict(target.round.params),
            estimated_error=estimate[0] if estimate else None,
            estimated_error_interval=estimate[1:] or None,
            measured_error=measured.error if measured else None,
            measured_error_interval=measured.interval() if measured else None,
            answers_needed=acceptance.answers_needed if acceptance else None,
            notes=target.notes,
            warnings=[*target.warnings, *labelled.warnings],
            _labelled=labelled,
            _acceptance=acceptance,
            _round=target.round,
            _source_only=target.source_only,
        )

    def to_dict(self) -> dict[str, Any]:
        fit, measured = self._round.fit, self._round.measurement
        facts = {
            **_described(fit.experiment.method, fit),
            **super().to_dict(),
            "estimated_error": self.estimated_error,
            "estimated_error_interval": self.estimated_error_interval,
            "measured_error": self.measured_error,
            "measured_error_interval": self.measured_error_interval,
            "spot_check": asdict(measured) if measured else None,
            "accepted": int(self._acceptance.rows.sum()) if self._acceptance else None,
            "answers_needed": self.answers_needed,
            "differ_from_source_only": self._n_changed(),
            "classes": self._labelled.classes,
            "methods": [_described(method, result) for method, result in self._round.results],
            "summary": fit.selection.summary,
            "answers": self._n_answers(),
            "asked": [] if self.questions is None else self.questions["row"],
            "notes": self.notes,
        }
        return dict(plain(facts))

    def sections(self) -> list[Section]:
        shown: list[Section] = []
        if len(self._round.results) > 1:
            rows = (_table_row(method, result) for method, result in self._round.results)
            shown += [
                TextTable(["method", "estimated risk", "parameters"], rows),
                "The risks come from reverse validation, and only rank the methods.",
            ]
        shown.append(f"Chosen: {self.method} {format_params(self.params)}".rstrip())
        shown += [*self._round.fit.selection.summary, *(self._measured() or self._estimate())]
        if (changed := self._n_changed()) is not None:
            total = len(self._labelled.table)
            shown.append(f"{changed:,} of {total:,} rows differ from the source-only model.")
        return [*shown, *super().sections(), *self._accepted(), *self._closing]

    def _estimate(self) -> list[str]:
        if self.estimated_error is None:
            return ["The error on the target could not be estimated."]
        form, unit = ("{:.1%}", "") if self._labelled.classes else ("{:.4g}", " off, on average")
        figure = form.format(self.estimated_error) + unit
        if self.estimated_error_interval:
            ends = " to ".join(map(form.format, self.estimated_error_interval))
            figure += f" ({COVERAGE:.0%} interval: {ends})"
        sight = (
            f"Labelling a few rows would show that: see {spell('ask')} and {spell('spot_check')}."
        )
        if self._n_answers():
            sight = (
                f"It rests on {self._n_answers():,} answers too. To measure the error, see "
                f"{spell('spot_check')}."
            )
        return [
            f"Estimated error on the target: {figure}.",
            "That is an estimate, not a measured error. It cannot see a change in what the labels "
            f"mean, a class that the source lacks, or a mistake that all models share. {sight}",
        ]

    def _measured(self) -> list[str]:
        if (measured := self._round.measurement) is None:
            return []
        low, high = measured.interval()
        return [
            f"The model got {measured.n_wrong:,} of the spot check's {measured.n_answered:,} "
            "answered rows wrong. It did not learn from them, and they keep their answers.",
            f"Measured error of the labels: {measured.error:.1%} (exact {CONFIDENCE:.0%} interval: "
            f"{low:.1%} to {high:.1%}).",
        ]

    def _accepted(self) -> list[str]:
        if (acceptance := self._acceptance) is None:
            return []
        n_accepted, n_rows = int(acceptance.rows.sum()), len(acceptance.rows)
        promise = (
            f"an error of at most {100 * acceptance.max_error:g}%, at {CONFIDENCE:.0%} confidence"
        )
        if acceptance.answers_needed is None:
            return [
                f"Accepted {n_accepted:,} rows, which have {promise}. That leaves "
                f"{n_rows - n_accepted:,} for review."
            ]
        measured, needed = self._round.measurement, acceptance.answers_needed
        if measured and measured.n_skipped:
            advice = (
                f"First answer the rest of the spot check ({measured.n_skipped:,}), whose rows "
                "count as wrong until then."
            )
        elif needed >= self._round.check.open_rows.sum():
            advice = (
                f"It would take answers for nearly every row. Allow a higher {spell('max_error')}, "
                f"or improve the model with {spell('ask')}."
            )
        elif measured:
            advice = (
                f"It would take about {needed - measured.n_answered:,} more answers to "
                f"{spell('spot_check')}, if they go on like the {measured.n_answered:,} so far."
            )
        else:
            advice = f"It would take {needed:,} answers to {spell('spot_check')}, if none is wrong."
        return [
            f"No set of sure rows can be shown to have {promise}, so only rows with an answer are "
            f"accepted ({n_accepted:,}). {advice}"
        ]

    def _n_answers(self) -> int:
        answers = self._round.data.problem.answers
        return len(answers.rows) if answers else 0

    def _n_changed(self) -> int | None:
        if not self._labelled.classes or self._source_only is None:
            return None
        return int((self._labelled.predictions != self._source_only).sum())


def _described(method: MethodSpec, result: TargetFit | JobFailed) -> dict[str, Any]:
    facts = {"method": method.name, "status": "ok", "params": {}, "estimated_risk": math.inf}
    if isinstance(result, JobFailed):
        return facts | {"status": result.status}
    return facts | {"params": result.selection.params, "estimated_risk": result.risk}


def _table_row(method: MethodSpec, result: TargetFit | JobFailed) -> list[str]:
    if isinstance(result, JobFailed):
        return [method.name, result.status, ""]
    risk = f"{result.risk:.3f}" if math.isfinite(result.risk) else "unknown"
    if result.collapsed:
        risk += " (nearly one class)"
    return [method.name, risk, format_params(result.selection.params)]


class Adapter:
    """Labels a target from a labelled source, asks about its rows, and learns from the answers.

    The method runs in a worker process, which lasts until `close`, the end of a ``with`` block,
    or the end of the adapter. A call that fails leaves the adapter as it was.

    Parameters
    ----------
    method : str, class, object or a list of them, optional
        ``auto`` by default. Of several, the one with the least estimated risk is used.
    progress : bool

    Attributes
    ----------
    classes_ : ndarray
        The classes, as the source spells them. There are none in regression.
    estimated_error_ : float or None
        The share of wrong labels in the target. In regression, the mean absolute error.
    estimated_error_interval_ : list of float, or None
        Its 80% interval.
    measured_error_ : float or None
    measured_error_interval_ : list of float, or None
        Once a `spot_check` is answered, the share of wrong labels and its exact 90% interval.
    method_ : str
    params_ : dict
        The method and the hyperparameters that were chosen.
    """

    @ADAPTER.as_keywords
    def __init__(
        self, method: Any = None, *, progress: bool | Reporter = True, **options: Any
    ) -> None:
        self.options = {"method": method, **options}
        self.progress = progress
        self._fitted: AdaptedTarget | TableModel | None = None

    @ADAPTER.as_keywords
    def fit(
        self,
        source: Any = None,
        target: Any = None,
        label_column: str | None = None,
        **options: Any,
    ) -> Self:
        """Label the target. Options given here take the place of the constructor's.

        Parameters
        ----------
        source, target : data frame or path
            ``source`` may be a list of several. With ``data``, they name its domains instead.
        label_column : str
        """
        given = {"source": source, "target": target, "label_column": label_column}
        options |= {name: value for name, value in given.items() if value is not None}
        with reporting(self.progress) as reporter:
            fitted = AdaptedTarget(self.options | options, reporter, NOWHERE)
        self.close()
        return self._use(fitted)

    def ask(self, n: int = 20) -> pd.DataFrame:
        """Return the unanswered rows most worth labelling, with an empty column ``answer``."""
        with reporting(self.progress) as reporter:
            return self._target().ask(reporter, to_teach=ADAPT["ask"].checked("n", n))

    def spot_check(self, n: int = 60) -> pd.DataFrame:
        """Return unanswered rows at random. Their answers, given to `tell`, measure the error."""
        with reporting(self.progress) as reporter:
            return self._target().ask(reporter, to_check=ADAPT["spot_check"].checked("n", n))

    def tell(self, answers: Any) -> Self:
        """Learn from questions that are filled in: a data frame, a file, or a list of them.

        Earlier answers stand, unless these correct them. The method and its hyperparameters are
        not chosen again. The model learns nothing from the rows of a `spot_check`.
        """
        with reporting(self.progress) as reporter:
            self._target().tell(as_list(answers), reporter)
            return self._use(self._target())

    @LATER_ROWS.as_keywords
    def predict(self, rows: Any = None, **reading: Any) -> pd.Series:
        """Return a label for each of the rows, a data frame or a file, under their own index.

        By default they are the target's, among which the answered rows keep their answers.
        """
        with reporting(self.progress) as reporter:
            labelled = self._report(rows, reading, reporter)._labelled
        labels = pd.Series(labelled.added_columns["prediction"], name="prediction", copy=True)
        return labels.infer_objects().set_axis(labelled.table.index)

    @LATER_ROWS.as_keywords
    def predict_proba(self, rows: Any = None, **reading: Any) -> pd.DataFrame:
        """Return a column of probabilities for each of ``classes_``, for rows as in `predict`."""
        with reporting(self.progress) as reporter:
            labelled = self._report(rows, reading, reporter)._labelled
        if not labelled.classes:
            raise UsageError("Numbers have no probabilities. `report().to_frame()` has intervals.")
        classes = _as_array(labelled.classes)
        return pd.DataFrame(labelled.probabilities.copy(), labelled.table.index, classes)

    @REPORT.as_keywords
    def report(self, rows: Any = None, **options: Any) -> Predictions:
        """Return what `dabench.adapt` does for the target, or `dabench.predict` for other rows."""
        if isinstance(self._fitted, AdaptedTarget):
            fitted_with = self._fitted.session.options
            max_error = fitted_with.max_error if rows is None else None
            options = {"probabilities": fitted_with.probabilities, "max_error": max_error} | options
        with reporting(self.progress) as reporter:
            return self._report(rows, options, reporter)

    def save(self, path: PathArgument) -> None:
        """Write the model to a file for `load` and ``dabench predict``."""
        output = Output("`save`", Path(path).expanduser(), is_model)
        output.check()
        with reporting(self.progress) as reporter:
            output.write(self._model(reporter).to_bytes(), reporter.warn)

    @classmethod
    def load(cls, path: PathArgument, *, progress: bool | Reporter = True) -> Self:
        """Return a saved model, which labels rows but cannot ask. No code in the file is run."""
        model = load_model(Snapshot.of(Path(path).expanduser()))
        return cls(model.method.name, progress=progress)._use(model)

    def close(self) -> None:
        """End the worker. A later call that needs the model starts another, and fits it again."""
        if isinstance(self._fitted, AdaptedTarget):
            self._fitted.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _use(self, fitted: AdaptedTarget | TableModel) -> Self:
        self._fitted = fitted
        model = fitted.round if isinstance(fitted, AdaptedTarget) else fitted
        self.method_, self.params_ = model.method.name, dict(model.params)
        self.classes_ = _as_array(model.classes)
        estimate, measured = model.facts.estimate, None
        if isinstance(model, Round):
            estimate, measured = model.estimate, model.measurement
        self.estimated_error_ = next(iter(estimate), None)
        self.estimated_error_interval_ = estimate[1:] or None
        self.measured_error_ = measured.error if measured else None
        self.measured_error_interval_ = measured.interval() if measured else None
        return self

    def _model(self, reporter: Reporter) -> TableModel:
        if isinstance(self._fitted, TableModel):
            return self._fitted
        return self._target().model(reporter)

    def _target(self) -> AdaptedTarget:
        if isinstance(self._fitted, TableModel):
            raise UsageError(
                "A loaded model has no target. Give it rows to label, or call `fit` to go on "
                "asking."
            )
        if self._fitted is None:
            raise UsageError("This adapter is not fitted yet. Call `fit` first.")
        return self._fitted

    def _report(
        self, rows: Any, options: Mapping[str, Any], reporter: Reporter, to: Destinations = NOWHERE
    ) -> Predictions:
        asked_for = AdaptOptions.of(options)
        if self._fitted is not None and not len(self.classes_):
            refuse_for_numbers(options)
        if rows is None:
            return Adaptation.of(self._target(), asked_for)
        if asked_for.max_error is not None:
            raise UsageError(
                f"{spell('max_error')} applies to the target, which a spot check is drawn from. To "
                "accept other rows, fit on them."
            )
        if isinstance(self._fitted, AdaptedTarget):
            options = {**self._fitted.reading.changed(), **options}
        model = self._model(reporter)
        table = model.read(rows, ReadOptions.of(options))
        to.check_files(table)
        labelled, warnings = model.label(table, asked_for.probabilities)
        reporter.tell(table.notes, warnings)
        to.write(labelled, reporter.warn)
        return Predictions(
            method=self.method_,
            notes=table.notes,
            warnings=warnings,
            _labelled=labelled,
            _out=to.out,
        )


def _as_array(classes: Sequence[Any]) -> Any:
    return pd.Series(classes, dtype=object).infer_objects().to_numpy()


@ADAPT.as_keywords
def adapt(
    source: Any = None,
    target: Any = None,
    label_column: str | None = None,
    *,
    progress: bool | Reporter = True,
    **options: Any,
) -> Adaptation:
    """Label a target from a labelled source, and estimate the error, as ``dabench adapt`` does.

    Parameters
    ----------
    source, target : data frame or path
        ``source`` may be a list of several. With ``data``, they name its domains instead.
    label_column : str
    """
    options |= {"source": source, "target": target, "label_column": label_column}
    given = AdaptOptions.of(options)
    if given.ask_out and not (given.ask or given.spot_check):
        raise UsageError(
            f"{spell('ask_out')} needs {spell('ask')} or {spell('spot_check')}, which say how many "
            "rows to ask about."
        )
    to = Destinations(given.out, given.save_model, given.ask_out)
    with reporting(progress) as reporter, Adapter(progress=reporter) as adapter:
        adapted = AdaptedTarget(options, reporter, to)
        adapter._use(adapted)
        questions = model = unsaved = None
        if given.ask or given.spot_check:
            questions = adapted.ask(reporter, to_teach=given.ask, to_check=given.spot_check)
        result = Adaptation.of(adapted, given)
        reporter.tell((), result._labelled.warnings)
        try:
            model = adapted.model(reporter).to_bytes() if to.model else None
        except DabenchError as error:
            # The labels stand either way.
            unsaved = error
        to.write(result._labelled, reporter.warn, questions=questions, model=model)
    if unsaved:
        written = f"{to.out} is written, but not the model. " if to.out else ""
        raise DabenchError(f"{written}{unsaved}")
    return replace(
        result,
        questions=questions,
        _out=to.out,
        _closing=_closing(to, questions, continuing=bool(given.answers)),
    )


def _closing(to: Destinations, questions: Any, *, continuing: bool) -> list[str]:
    lines = []
    if to.questions and questions is not None:
        beside = " beside the earlier ones" if continuing else ""
        lines.append(
            f"Wrote {len(questions):,} questions to {to.questions}. Fill in their answers, and "
            f"give that file to {spell('answers')}{beside}."
        )
        if SPOT_CHECK in questions:
            lines.append(f"Answer every row that has a {SPOT_CHECK}, the hard ones too.")
    if to.model:
        lines.append(f"Saved the model as {to.model}.")
    return lines


@PREDICT.as_keywords
def predict(
    model: PathArgument,
    target: Any,
    *,
    out: PathArgument | None = None,
    progress: bool | Reporter = True,
    **options: Any,
) -> Predictions:
    """Label rows with a model that `adapt` saved. Loading it runs no code from the file.

    Parameters
    ----------
    model : path
    target : data frame or path
    out : path, optional
        A file to write the labelled rows to.
    """
    inputs = [
        Path(file).expanduser() for file in (model, target) if isinstance(file, str | PathLike)
    ]
    to = Destinations(PREDICT["out"].checked("out", out))
    to.check_names(inputs)
    with reporting(progress) as reporter:
        return Adapter.load(inputs[0])._report(target, options, reporter, to)
