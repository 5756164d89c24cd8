"""Which runs a board is about: those of a dataset, of a suite, or any that a user chose."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dabench.boards.ranking.statistics import mean
from dabench.boards.records.declarations import Dataset, Declarations
from dabench.results.record import Record
from dabench.results.writing import safe_name

Cell = tuple[str, int]
"""A task and a seed."""

SELECTION = "selection"


@dataclass(eq=False)
class Scope:
    """``cells`` are what a ranked entry must cover, each with its dataset.

    Each column counts once in a mean. The columns are tasks or, ``across`` datasets, datasets.
    """

    name: str
    title: str
    slug: str
    records: list[Record]
    cells: dict[Cell, str]
    across: bool = False
    description: str = ""
    features: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        return "dataset" if self.across else "task"

    @property
    def target_labels(self) -> int:
        return self.records[0].target_labels

    @cached_property
    def regression(self) -> bool:
        return any(record.regression for record in self.records)

    @cached_property
    def columns(self) -> dict[str, list[Cell]]:
        found = defaultdict(list)
        for cell, dataset in self.cells.items():
            found[dataset if self.across else cell[0]].append(cell)
        return dict(found)

    @cached_property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for task, _ in self.cells))

    @cached_property
    def seeds(self) -> list[int]:
        return sorted({seed for _, seed in self.cells})

    @cached_property
    def checksums(self) -> dict[Cell, str]:
        """The latest data of each cell. Runs on an older revision of a dataset must not move it."""
        current = latest_datasets(self.records)
        ordered = sorted(
            self.records,
            key=lambda r: (r.dataset_revision == current[r.dataset], r.last_run, r.data_checksum),
        )
        latest = {(record.task, record.seed): record.data_checksum for record in ordered}
        return {cell: latest.get(cell, "") for cell in self.cells}

    def by_column(self, values: Mapping[Cell, float]) -> dict[str, float]:
        """Average over seeds, and across datasets then over tasks."""
        means = {}
        for column, cells in self.columns.items():
            seeds = defaultdict(list)
            for cell in cells:
                if cell in values:
                    seeds[cell[0]].append(values[cell])
            if seeds:
                means[column] = mean([*map(mean, seeds.values())])
        return means

    def mean(self, values: Mapping[Cell, float]) -> float | None:
        return mean([*self.by_column(values).values()]) if values else None


def latest_revision(dated: Iterable[tuple[str, int | str]]) -> int | str:
    """Return the highest of numbered revisions, or else the one that was run last."""
    dated = list(dated)
    if all(isinstance(revision, int) for _, revision in dated):
        return max(revision for _, revision in dated)
    return max(dated, key=lambda pair: (pair[0], str(pair[1])))[1]


def latest_datasets(records: Iterable[Record]) -> dict[str, int | str]:
    dated = defaultdict(list)
    for record in records:
        dated[record.dataset].append((record.last_run, record.dataset_revision))
    return {dataset: latest_revision(pairs) for dataset, pairs in dated.items()}


def dataset_scopes(records: Iterable[Record], declared: Declarations) -> list[Scope]:
    """Return a scope for each dataset, kind of features, set of options and count of labels."""
    groups = defaultdict(list)
    for r in records:
        options = json.dumps(r.data_options, sort_keys=True)
        groups[r.dataset, r.features, options, r.target_labels].append(r)
    variants = Counter(key[:2] for key in {key[:3] for key in groups})
    scopes = [
        _of_dataset(group, declared.datasets.get(key[0]), variants[key[:2]] > 1)
        for key, group in sorted(groups.items())
    ]
    # A dataset's default board, whose slug is the shortest, comes before its others.
    return sorted(scopes, key=lambda s: (s.name, s.target_labels, s.slug != safe_name(s.name)))


def suite_scopes(records: Sequence[Record], declared: Declarations) -> list[Scope]:
    scopes, datasets = [], {record.dataset for record in records}
    for name, suite in sorted(declared.suites.items()):
        cells = {
            (task, seed): dataset
            for dataset, tasks in suite.tasks.items()
            for task in tasks
            for seed in declared.datasets[dataset].seeds
        }
        by_labels = defaultdict(list)
        for record in records:
            if declared.in_suite(name, record):
                by_labels[record.target_labels].append(record)
        # A user's own dataset keeps its name.
        own = f"dabench.{name}" if name in datasets else name
        for labels, group in sorted(by_labels.items()):
            title, slug = _names(own, [], [], labels)
            scopes.append(Scope(own, title, slug, group, cells, True, suite.description))
    return scopes


def joined(scopes: Sequence[Scope]) -> list[Scope]:
    """Make one scope of several datasets, if they were run in one setting."""
    settings = {(scope.target_labels, scope.regression) for scope in scopes}
    cells = {cell: dataset for scope in scopes for cell, dataset in scope.cells.items()}
    distinct = len({scope.name for scope in scopes}) == len(scopes) > 1
    if len(settings) > 1 or not distinct or len(cells) < sum(len(s.cells) for s in scopes):
        return list(scopes)
    title, slug = _names(SELECTION, [], [], scopes[0].target_labels)
    records = [record for scope in scopes for record in scope.records]
    title = title.replace(SELECTION, f"{len(scopes)} datasets")
    return [Scope(SELECTION, title, slug, records, cells, across=True)]


def _of_dataset(records: list[Record], declared: Dataset | None, has_twin: bool) -> Scope:
    first = records[0]
    if declared:
        cells = [(task, seed) for task in declared.tasks for seed in declared.seeds]
    else:
        # A user's file declares nothing, so an entry must cover what was run on its latest form.
        ordered = sorted(records, key=lambda record: (record.last_run, record.data_checksum))
        latest = {record.task: record.data_checksum for record in ordered}
        cells = sorted({(r.task, r.seed) for r in records if r.data_checksum == latest[r.task]})
    kinds = declared.features if declared else ["default"]
    usual = declared.options if declared else {} if has_twin else first.data_options
    options = [
        f"{name}={value}"
        for name, value in sorted(first.data_options.items())
        if name not in usual or usual[name] != value
    ]
    if not options and first.data_options != usual:
        options = ["earlier options"]
    shown = [first.features] * (kinds != [first.features]) + options
    parts = [first.features] * ([first.features] != kinds[:1])
    parts += [json.dumps(first.data_options)] * bool(options)
    title, slug = _names(first.dataset, shown, parts, first.target_labels)
    settings = [f"{first.features} features"] * (first.features not in kinds[:1]) + options
    variant = f" Here with {', '.join(settings)}." * bool(settings)
    return Scope(
        first.dataset,
        title,
        slug,
        records,
        dict.fromkeys(cells, first.dataset),
        description=(declared.description + variant).strip() if declared else "",
        features=first.features,
        options=first.data_options,
    )


def _names(name: str, shown: list[str], parts: list[str], labels: int) -> tuple[str, str]:
    if labels:
        shown = [*shown, f"{labels} target label{'s' * (labels > 1)}"]
        parts = [*parts, f"{labels}-labels"]
    # Each part is a safe name, and no safe name holds a plus sign, so slugs cannot collide.
    slug = "+".join(map(safe_name, [name, *parts]))
    return name + (f" ({', '.join(shown)})" if shown else ""), slug
