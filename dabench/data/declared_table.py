"""Read a `TableDataset` with the readers of a user's files, and sample its tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dabench.core.arrays import Labels
from dabench.core.errors import DataError
from dabench.core.specs import TaskRequest, resolve
from dabench.data.columns.base import Column, ColumnSample
from dabench.data.columns.encoder import TableEncoder
from dabench.data.columns.layout import column_of
from dabench.data.columns.numbers import AS_WRITTEN, NumberColumn
from dabench.data.columns.text import TextColumn
from dabench.data.readers.cells import cell_text, listed, quoted, value_key
from dabench.data.readers.formats import table_of
from dabench.data.readers.table import PooledTable, Table
from dabench.data.sampling import Population
from dabench.data.task import Task
from dabench.data.task_ref import RAW
from dabench.options import DataOptions, ReadOptions

if TYPE_CHECKING:
    from dabench.data.declaration import TableDataset


def sampled_task(declared: "TableDataset", request: TaskRequest) -> Task:
    """Return a task whose features are fitted on its source and target rows alone."""
    whole = read_declared(declared, tuple(request.files.items()))
    source_name, target_name = declared.tasks[request.task]
    (source,), target, test = whole.population.draw([source_name], target_name, request.seed)
    if not all(map(len, (source, target, test))):
        raise DataError(
            f"{request.task} cannot be split: its target needs two groups of rows or more, and its "
            "source needs rows outside the groups that are tested on."
        )
    tables = [whole.table.take(rows) for rows in (source, target, test)]
    columns = whole.columns(tables[0], tables[1])
    described: dict[str, Any]
    if request.features == RAW:
        X = [whole.only_text(columns).values(table) for table in tables]
        described = {"inputs": "text"}
    else:
        features = request.features if declared.texts else None
        options = DataOptions(features=features, **request.options)
        encoder = TableEncoder.fit(tables[:2], columns, options).with_extras(tables[:2])
        X = [encoder.transform(table) for table in tables]
        # Words may name people.
        has_text = any(isinstance(column, TextColumn) for column in columns)
        described = {"feature_names": None if has_text else encoder.names, "schema": encoder.schema}
    return Task(
        X_source=X[0],
        y_source=whole.labels[source],
        X_target=X[1],
        y_target=whole.labels[target],
        X_test=X[2],
        y_test=whole.labels[test],
        source_groups=whole.population.units[source],
        target_groups=whole.population.units[target],
        regression=declared.regression,
        **described,
    )


@lru_cache(maxsize=2)
def read_declared(declared: "TableDataset", files: Sequence[tuple[str, Path]]) -> "WholeTable":
    paths = dict(files)
    if declared.read:
        frame = resolve(declared.read)(paths)
        table = table_of(frame, ReadOptions(), role=f"table of {declared.name}")
    else:
        parts = [table_of(paths[file.path], ReadOptions()) for file in declared.spec().files]
        labels = [part.require(declared.label, "label") for part in parts]
        table = pooled = PooledTable(parts, labels)
        if declared.domain is None:
            domains = np.array([value_key(name) for name in map(str, declared.files)])
            return WholeTable(declared, table, domains[pooled.part_of_row])
    return WholeTable(declared, table, table.keys(table.require(declared.domain or "", "domain")))


class WholeTable:
    """The labelled rows of the domains that a dataset's tasks use, before any sampling."""

    def __init__(self, declared: "TableDataset", table: Table, domain_of_row: Any) -> None:
        self._declared = declared
        label = table.require(declared.label, "label")
        roles = [name for name in (declared.domain, declared.groups) if name]
        unused = {label, *table.named(roles, "groups"), *table.named(declared.drop, "drop")}
        self._used = [name for name in table.columns if name not in unused]

        masks = {}
        for name in dict.fromkeys(name for pair in declared.pairs for name in pair):
            spelling = cell_text((declared.domains or {}).get(name, name))
            masks[name] = domain_of_row == value_key(spelling)
            if not masks[name].any():
                raise DataError(
                    f"No row of {declared.name} is of the domain {quoted(spelling)}. Its domains "
                    f"are {listed(dict.fromkeys(domain_of_row))}."
                )
        labels = self._labels(table, label)
        kept = pd.notna(labels) & np.any([*masks.values()], axis=0)
        self.table, self.labels = table.take(kept), np.array(labels[kept].tolist())
        self.population = self._population({name: mask[kept] for name, mask in masks.items()})

    def columns(self, source: Table, target: Table) -> list[Column]:
        """Return how each column is read. The declaration decides on them, so none is doubted."""
        given = dict.fromkeys(
            source.named(self._declared.categories, "categories"), "category_columns"
        )
        given |= dict.fromkeys(source.named(self._declared.texts, "texts"), "text_columns")
        found = (column_of(ColumnSample(n, source, target), given.get(n)) for n in self._used)
        return [
            replace(column, detail=AS_WRITTEN) if type(column) is NumberColumn else column
            for column in filter(None, found)
        ]

    def only_text(self, columns: Sequence[Column]) -> Column:
        if len(columns) > 1:
            raise DataError(
                f"Raw rows are one column of text, and {self._declared.name} has more. Leave "
                f"{RAW!r} out of the `features` of its spec."
            )
        return columns[0]

    def _labels(self, table: Table, column: str) -> Any:
        """Return each row's label, which is None or NaN where it has none."""
        if self._declared.regression:
            return table.checked(
                column, table.numbers(column), if_unreadable=lambda: "is not a number"
            )
        rows, texts = pd.factorize(table.texts(column))
        class_of = self._declared.classes or str
        return np.array([class_of(text) if text else None for text in texts], dtype=object)[rows]

    def _population(self, domains: Mapping[str, Any]) -> Population:
        cells = pd.DataFrame({name: self.table.texts(name) for name in self._used})
        repeats = cells.groupby(self._used, sort=False).ngroup().to_numpy()
        if self._declared.groups is None:
            return Population(domains, repeats, units=repeats)
        keys = self.table.keys(self.table.require(self._declared.groups, "groups"))
        # A row without a group is one of its own.
        groups = np.where(keys == "", len(keys) + np.arange(len(keys)), pd.factorize(keys)[0])
        units = _joined(groups, repeats)
        # Where each group has one class, halving at random could leave a class on one side.
        classes = pd.factorize(self.labels)[0]
        one_each = pd.Series(classes).groupby(units).nunique().max() == 1
        strata = classes if one_each and not self._declared.regression else None
        return Population(domains, repeats, units, strata)


def _joined(first: Labels, second: Labels) -> Labels:
    """Return a number for each row, shared by rows that either numbering links, however far."""
    second = second + first.max() + 1
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), (second.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][first], dtype=np.intp)
