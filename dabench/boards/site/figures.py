"""The pictures that a leaderboard site shows, of whichever runs allow them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from statistics import fmean

from matplotlib.figure import Figure

from dabench.analysis.chosen import Chosen
from dabench.analysis.pictures import draw_boundaries, draw_graph, draw_grid, draw_losses
from dabench.boards.declarations import installed_method
from dabench.boards.published import PublishedAudit
from dabench.boards.ranking.entries import SVM
from dabench.boards.ranking.scope import group
from dabench.core.errors import DabenchError
from dabench.core.targets import NUMBERS
from dabench.execution.plan import options_of, plan_runs, task_refs
from dabench.execution.pool import WorkerPool
from dabench.registry.lookup import Registry
from dabench.results.record import Record
from dabench.results.store import is_rated

PANELS, ATTEMPTS, TIMEOUT = 4, 4, 60.0
# A larger grid has no room for its figures.
MOST_CANDIDATES = 40

_Runs = dict[str, dict[str, Record]]
"""A run of each method on each task."""


def site_figures(
    records: Iterable[Record], audits: Sequence[PublishedAudit], registry: Registry
) -> list[tuple[str, str, Figure]]:
    """Return a title, a caption and a figure for each picture that these records allow."""
    # The captions say that the parameters were chosen, and not fixed by hand.
    usable = [r for r in records if r.ok and not (r.is_baseline or r.fixed_params or r.setting)]
    usable = [
        r for r in usable if r.kind is not NUMBERS and not r.target_labels and _has_its_choice(r)
    ]
    planar = _in_the_plane(usable, registry)
    with WorkerPool(threads=1) as pool:
        pictures: list[tuple[str, str, Iterable[Callable[[], Figure]]]] = [
            (
                "Decision boundaries",
                "Each method is drawn with the parameters that it chose without target labels, "
                "and the first one's regions are shaded.",
                _boundaries(planar, registry, pool),
            ),
            (
                "The losses of the PAC-Bayesian bounds",
                "The joint error is paid on the source. The disagreement is paid on the target, "
                "needs no label, and pushes the boundary away from the rows.",
                [draw_losses],
            ),
            (
                "Choosing without target labels",
                "Each cell is a candidate. The run takes the least risk among those that did not "
                "collapse to one class.",
                _grids(usable, audits),
            ),
            (
                "A graph of the target",
                "Target rows are joined to their nearest neighbours. Those of which the source "
                "classifier is sure keep its label, and the graph labels the rest.",
                _graphs(planar, registry, pool),
            ),
        ]
        figures = []
        for title, caption, ways in pictures:
            for draw in islice(ways, ATTEMPTS):
                with suppress(DabenchError):
                    figures.append((title, caption, draw()))
                    break
    return figures


def _in_the_plane(records: Sequence[Record], registry: Registry) -> _Runs:
    """Return the runs on the generated two-dimensional dataset that has most, the best first."""
    installed = registry.names("dataset")
    by_dataset = group((r for r in records if r.dataset in installed), lambda r: r.dataset)
    for name, own in sorted(by_dataset.items(), key=lambda item: (-len(item[1]), item[0])):
        dataset = registry.dataset(name)
        first = min(own, key=lambda record: record.seed)
        with suppress(DabenchError):
            (ref,) = task_refs([(dataset, first.task)], [first.seed])
            if not dataset.files and ref.load().X_source.shape[1:] == (2,):
                runs: _Runs = defaultdict(dict)
                for run in sorted(own, key=lambda record: record.grid):
                    if run.seed == first.seed:
                        runs[run.method].setdefault(run.task, run)
                return dict(sorted(runs.items(), key=lambda item: _merit(item[1])))
    return {}


def _merit(runs: dict[str, Record]) -> tuple[int, float]:
    return -len(runs), fmean(run.target_error or 0 for run in runs.values())


def _boundaries(
    runs: _Runs, registry: Registry, pool: WorkerPool
) -> Iterator[Callable[[], Figure]]:
    def draw(methods: list[str]) -> Figure:
        tasks = [task for task in runs[methods[0]] if all(task in runs[m] for m in methods)]
        spaced = tasks[:: math.ceil(len(tasks) / PANELS)]
        panels = [[_as_chosen(runs[m][task], registry) for m in methods] for task in spaced]
        return draw_boundaries(panels, pool)

    reference = runs.get(SVM, {})
    for method, own in runs.items():
        if method != SVM and not any(run.transductive for run in own.values()):
            shares_a_task = own.keys() & reference.keys()
            yield partial(draw, [method, SVM] if shares_a_task else [method])
    if reference:
        yield partial(draw, [SVM])


def _graphs(runs: _Runs, registry: Registry, pool: WorkerPool) -> Iterator[Callable[[], Figure]]:
    def draw(record: Record) -> Figure:
        return draw_graph(_as_chosen(record, registry), pool)

    for own in ([*own.values()] for own in runs.values()):
        if own[0].transductive:
            yield partial(draw, own[(len(own) - 1) // 3])


def _grids(
    records: Sequence[Record], audits: Sequence[PublishedAudit]
) -> Iterator[Callable[[], Figure]]:
    """Prefer a large grid, with the test errors of its audit."""
    audited = {(a.run["method"], a.run["task"], a.run["seed"], len(a.wrong)): a for a in audits}

    def errors(run: Record) -> list[float | None] | None:
        audit = audited.get((run.method, run.task, run.seed, len(run.candidates)))
        if not audit or run.selector not in audit.picks or audit.run_key(run.selector) != run.key:
            return None
        if audit.error(run.selector) != run.target_error:
            return None
        return [None if n is None else n / audit.n_test for n in audit.wrong]

    grids = [run for run in records if len(run.candidates) > 1]
    grids.sort(
        key=lambda r: (len(r.candidates) > MOST_CANDIDATES, -len(r.candidates), -(r.n_test or 0))
    )
    for run in (next(filter(errors, grids), None), *grids):
        if run:
            yield partial(draw_grid, run, errors(run))


def _has_its_choice(record: Record) -> bool:
    whole = all(is_rated(c) and "weight" not in c for c in record.candidates)
    return whole and any(c["params"] == record.params for c in record.candidates)


def _as_chosen(record: Record, registry: Registry) -> Chosen:
    tasks = [(registry.dataset(record.dataset), record.task)]
    refs = task_refs(tasks, [record.seed], record.features, record.data_options)
    if method := installed_method(registry, record.method):
        (run,) = plan_runs(registry, [method], refs, options_of(record))
        if run.identity.key == record.key:
            return Chosen(run, record, TIMEOUT)
    raise DabenchError(f"This installation cannot repeat the stored run of {record.method}.")
