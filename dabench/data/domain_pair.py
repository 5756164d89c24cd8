"""A source and a target from the user's tables, checked and ready to be turned into features."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dabench.core.arrays import Labels, Mask, Matrix
from dabench.core.errors import DataError
from dabench.core.folds import can_hold_out
from dabench.core.problem import Problem
from dabench.core.settings import setting_named
from dabench.data.columns.base import Features
from dabench.data.columns.encoder import SavedFeatures, TableEncoder
from dabench.data.columns.groups import groups_of, shared_ids
from dabench.data.columns.layout import Layout, offered_features
from dabench.data.columns.text_vectors import text_vectors
from dabench.data.labels import ClassLabels, LabelCells, NumberLabels, SourceLabels, label_column
from dabench.data.readers.cells import listed, quoted
from dabench.data.readers.table import Table
from dabench.data.task import Task, halve, halving_note
from dabench.data.task_ref import RAW, TaskRef
from dabench.options import DEFAULT_FOLDS, WHOLE_TARGET, ColumnOptions, DataOptions

# Copies are remarked on past this share of the target, beyond those that chance explains.
COPIED_SHARE, FEWEST_COPIES = 0.1, 5


@dataclass(frozen=True, eq=False)
class DomainRows:
    """Rows from one place. Their ``name`` is for the names of tasks.

    Several sources are one domain with ``members``, and ``member_of_row`` has positions in them.
    ``test_rows`` are those that the data itself sets apart for testing, if it does.
    """

    name: str
    table: Table
    members: Sequence[str] = ()
    member_of_row: Labels | None = None
    test_rows: Mask | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class UnlabelledProblem:
    """A problem with names for its parts. ``classes[k]`` is class ``k`` as the source spells it.

    Regression has no classes, and raw rows no ``encoder``. ``sources`` are named if there are
    several. ``pair`` is what the problem was made from, unless that is a dataset's task.
    """

    title: str
    problem: Problem
    feature_names: Sequence[str] | None
    classes: Sequence[Any]
    notes: Sequence[str]
    warnings: Sequence[str]
    encoder: TableEncoder | None = None
    seed: int = 0
    sources: Sequence[Any] = ()
    pair: "DomainPair | None" = None

    @classmethod
    def of(cls, ref: TaskRef, *, seed_in_title: bool = False) -> Self:
        """Load a dataset's task, and leave its target labels behind."""
        task = ref.load()
        return cls(
            title=f"{ref.task}, seed {ref.seed}" if seed_in_title else ref.task,
            problem=task.problem,
            feature_names=task.feature_names,
            classes=task.classes.tolist(),
            notes=task.notes,
            warnings=task.warnings,
            seed=ref.seed,
            sources=task.sources,
        )

    @property
    def label(self) -> str:
        """The name of the source's label column."""
        assert self.pair
        return self.pair.label

    def read_labels(self, table: Table, column: str) -> LabelCells:
        """Read any table's column as this problem's classes or numbers."""
        assert self.pair
        return self.pair.labels.read(table, column)

    def transform(self, table: Table) -> tuple[Matrix, list[str]]:
        """Return a later table's rows, made as the target's were, and warnings about them."""
        assert self.pair
        if self.encoder is None:
            return self.pair.layout.texts[0].values(table), []
        return SavedFeatures.of(self.encoder, self.pair.labelled).transform(table)

    def file_means(self) -> list[dict[str, float]]:
        """Return the source's and the target's means of the features that are a file's columns."""
        if self.pair is None or self.encoder is None:
            return [{}, {}]
        return [*map(self.encoder.file_means, (self.pair.labelled, self.pair.target.table))]

    def target_labels(self) -> LabelCells | None:
        """Read the target's own label column, if it has one. Nothing else here looks at it."""
        if self.pair is None or self.pair.target_label is None:
            return None
        return self.read_labels(self.pair.target.table, self.pair.target_label)


class DomainPair:
    """Two domains whose columns and source labels have been checked. Nothing is fitted yet.

    Attributes
    ----------
    label, target_label
        The names of the source's label column, and of the target's if it has one.
    labelled
        The source's rows that have a usable label.
    """

    def __init__(
        self,
        source: DomainRows,
        target: DomainRows,
        roles: ColumnOptions,
        folds: int = DEFAULT_FOLDS,
    ) -> None:
        target.table.require_form_of(source.table)
        self.source, self.target, self._roles = source, target, roles
        self.name = f"{source.name}-to-{target.name}"
        self.label = label_column(source.table, roles.label_column)
        self.target_label = target.table.find(self.label) or target.table.label
        kind = NumberLabels if roles.regression else ClassLabels
        self.labels: SourceLabels = kind(source.table, self.label, folds)
        self.labelled = self.labels.rows
        self._members = self._labelled_members()
        self.layout = Layout(self.labels, target.table, roles, self._members)
        self.kinds = self.layout.kinds
        self._source_groups = groups_of(self.labelled, self.layout.group_column)
        self._target_groups = groups_of(target.table, self.layout.group_column)

    @property
    def baseline_name(self) -> str:
        """The same for shifts that have one target and read its columns alike."""
        groups = {self.layout.group_column: "group"} if self.layout.group_column else {}
        reading = hashlib.sha256(repr(self.kinds | groups).encode()).hexdigest()
        return f"in-{self.target.name}~{reading[:8]}"

    def test_labels(self) -> tuple[Mask, NDArray[Any], list[str]]:
        """Return which target rows have a label to test on, every row's label, and warnings."""
        table = self.target.table
        if self.target_label is None:
            raise DataError(
                f"{table.name} has no column {quoted(self.label)} to test on, only "
                f"{listed(table.columns)}. `dabench adapt` labels a target that has no labels."
            )
        scored, y, warnings = self.labels.to_score(
            table, self.target_label, allow_new=self._roles.allow_new_classes
        )
        if len(table) < 2:
            raise DataError(f"There is one row in {table.title}, too few to hold half out.")
        return scored, y, warnings

    def task(self, seed: int, options: DataOptions) -> Task:
        """Fit the features on the source, and on the target rows that methods may see."""
        table = self.target.table
        scored, y, warnings = self.test_labels()
        seen, test, protocol = self._split(seed, scored, options)
        tables = [self.labelled, table.take(seen)]
        encoder, (X_source, X_target, X_test) = self._encode(options, tables, table.take(test))
        task = Task(
            X_source=X_source,
            y_source=self.labels.y,
            X_target=X_target,
            y_target=y[seen] if scored[seen].all() else None,
            X_test=X_test,
            y_test=y[test],
            feature_names=encoder.names if encoder else None,
            notes=[*self._notes(options), protocol],
            source_domains=self._members,
            source_groups=self._source_groups,
            target_groups=self._groups_of(seen),
            schema=encoder.schema if encoder else None,
            regression=self._roles.regression,
            inputs=self._inputs(options),
        )
        # The task knows classes and sources by number only, and these have the user's spellings.
        task.classes = np.array(self.labels.spellings, dtype=object)
        task.sources = list(self.source.members)
        task.warnings = self._warnings() + warnings + self._copy_warnings() + self._split_warnings()
        return task

    def in_domain_task(self, seed: int, options: DataOptions) -> Task:
        """Return the baseline's task: the labelled rows that methods see, as the source."""
        table = self.target.table
        scored, y, _ = self.test_labels()
        seen, test, _ = self._split(seed, scored, options)
        seen = seen[scored[seen]]
        encoder, (X, X_test) = self._encode(options, [table.take(seen)], table.take(test))
        return Task(
            X_source=X,
            y_source=y[seen],
            X_target=X,
            y_target=y[seen],
            X_test=X_test,
            y_test=y[test],
            source_groups=self._groups_of(seen),
            target_groups=self._groups_of(seen),
            schema=encoder.schema if encoder else None,
            regression=self._roles.regression,
        )

    def unlabelled(
        self, options: DataOptions, *, extras: bool = False, vectors: bool = False
    ) -> UnlabelledProblem:
        """Fit the features on all rows. Labels that the target may have are never read.

        With ``extras``, the rows also have the extra columns of the problem's schema. With
        ``vectors``, those include an encoder's for the texts, unless the user chose their features.
        """
        tables, named = [self.labelled, self.target.table], options.encoder
        vectors = (
            vectors
            and options.features is None
            and {each.inputs for each in self.layout.texts} == {"text"}
        )
        if vectors:
            options = replace(options, encoder=None)
        offered_features([self.layout], options)
        further, notes = text_vectors(tables, self.layout.texts, named) if vectors else ([], [])
        encoder, (X_source, X_target) = self._encode(
            options, tables, extras=extras, further=further, numeric=self.layout.numeric
        )
        problem = Problem(
            X_source,
            self.labels.y,
            X_target,
            source_domains=self._members,
            source_groups=self._source_groups,
            target_groups=self._target_groups,
            schema=encoder.schema if encoder else None,
            regression=self._roles.regression,
            inputs=self._inputs(options),
            setting=setting_named(options.setting),
        )
        return UnlabelledProblem(
            title=self.name,
            problem=problem,
            feature_names=encoder.names if encoder else None,
            classes=self.labels.spellings,
            notes=[*self._notes(options), *notes],
            warnings=self._warnings(),
            encoder=encoder,
            sources=self.source.members,
            pair=self,
        )

    def _encode(
        self,
        options: DataOptions,
        seen: Sequence[Table],
        *unseen: Table,
        extras: bool = True,
        further: Sequence[Features] = (),
        numeric: Sequence[Features] = (),
    ) -> tuple[TableEncoder | None, list[Matrix]]:
        """Return the encoder fitted on ``seen``, and every table's rows. Raw rows need none."""
        tables = (*seen, *unseen)
        if options.features == RAW:
            return None, [self.layout.texts[0].values(table) for table in tables]
        encoder = TableEncoder.fit(seen, self.layout.columns, options, numeric)
        if extras:
            encoder = encoder.with_extras(seen, further)
        return encoder, [encoder.transform(table) for table in tables]

    def _inputs(self, options: DataOptions) -> str:
        return self.layout.texts[0].inputs if options.features == RAW else "features"

    def _notes(self, options: DataOptions) -> list[str]:
        notes = self.source.table.notes + self.target.table.notes + self.labels.notes
        notes += self.layout.notes()
        if self._source_groups is not None:
            notes.append(
                f"Groups, in {quoted(self.layout.group_column or '')}: the source has "
                f"{self._source_groups.max() + 1:,}."
            )
        notes += [column.note(options) for column in self.layout.texts]
        return list(dict.fromkeys(notes))

    def _warnings(self) -> list[str]:
        parts = (self.source.table, self.target.table, self.labels, self.layout)
        warnings = [warning for part in parts for warning in part.warnings]
        if self._source_groups is not None and not can_hold_out(self._source_groups, self.labels.y):
            warnings.append(
                "The source's groups cannot be held out: one has nearly all rows, or most rows are "
                "of classes that one group alone has. So folds part them, and errors on the source "
                "will look too low. Add rows of other groups."
            )
        return list(dict.fromkeys(warnings))

    def _groups_of(self, target_rows: Labels) -> Labels | None:
        return None if self._target_groups is None else self._target_groups[target_rows]

    def _split_warnings(self) -> list[str]:
        """Say where a test row's group may have been learnt from."""
        column, table = self.layout.group_column, self.target.table
        if column is None:
            return []
        if self._target_groups is None or not self._target_groups.any():
            return [
                f"The column {quoted(column)} gives no two groups in {table.title}, so it is split "
                "by row, and the in-domain error may be too low."
            ]
        if shared := shared_ids(self.labelled, table, column):
            return [
                f"{shared:,} of the {len(table):,} rows of {table.title} have a {quoted(column)} "
                "that the source has too. To learn the error on new groups, remove those rows."
            ]
        return []

    def _labelled_members(self) -> Labels | None:
        if self.source.member_of_row is None:
            return None
        members = self.source.member_of_row[self.labels.kept]
        sizes = np.bincount(members, minlength=len(self.source.members))
        if not sizes.all():
            empty = quoted(self.source.members[int(sizes.argmin())])
            raise DataError(f"The source {empty} has no labels. Name the other sources only.")
        return members

    def _split(self, seed: int, scored: Mask, options: DataOptions) -> tuple[Labels, Labels, str]:
        """Return the target rows that methods see, the labelled ones to test on, and a note."""
        table, apart = self.target.table, self.target.test_rows
        if options.test_on == WHOLE_TARGET:
            rows = np.flatnonzero(scored)
            note = f"Methods adapt to the target's {len(rows):,} labelled rows, without the labels"
            return rows, rows, f"{note}, and are scored on those same rows."
        if apart is None:
            seen, held = halve(len(table), seed, self._target_groups)
            note = halving_note(len(seen), len(held))
        else:
            seen, held = np.flatnonzero(~apart), np.flatnonzero(apart)
            note = "Methods get the training lists, and are scored on the target's test list."
        if not scored[held].any():
            raise DataError(f"No held-out row of {table.title} has a label. Label more rows.")
        return seen, held[scored[held]], note

    def rows_in_source(self) -> Mask:
        """Return which of the target's rows have the features of a labelled source row."""
        return np.isin(self._fingerprints(self.target.table), self._fingerprints(self.labelled))

    def _copy_warnings(self) -> list[str]:
        """Notice target rows that are also source rows, whose labels a method would have seen."""
        known, rows = self._fingerprints(self.labelled), self._fingerprints(self.target.table)
        copies = int(np.isin(rows, known).sum())
        # Where few different rows are possible, the source repeats itself too.
        by_chance = 3 * (1 - len(np.unique(known)) / len(known))
        if copies < max(FEWEST_COPIES, (COPIED_SHARE + by_chance) * len(rows)):
            return []
        return [
            f"{copies:,} of the {len(rows):,} rows of {self.target.table.title} are in the source "
            "too, so the errors may be too low. If they are copies, remove them from one side."
        ]

    def _fingerprints(self, table: Table) -> Labels:
        cells = pd.DataFrame(dict(enumerate(each.values(table) for each in self.layout.columns)))
        if table.is_sparse:
            X = table.matrix
            X.data = X.data * np.sin(X.indices + (table.options.index_shift or 0) + 0.5)
            cells["matrix"] = np.asarray(X.sum(axis=1)).ravel()
        return np.asarray(pd.util.hash_pandas_object(cells, index=False))
