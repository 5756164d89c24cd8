"""Decide how each column is read, and leave out those that would mislead."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from dabench.core.arrays import Labels
from dabench.core.errors import DataError, UsageError, spell, unknown_name
from dabench.data.columns.base import Column, ColumnProfile, ColumnSample
from dabench.data.columns.categories import CategoryColumn, holds_codes
from dabench.data.columns.encoder import drift_warnings, index_warnings, numeric_features
from dabench.data.columns.groups import independent_rows, repeated_id
from dabench.data.columns.lists import TagsColumn, VectorColumn
from dabench.data.columns.numbers import (
    AS_WRITTEN,
    FlagColumn,
    NumberColumn,
    QuantityColumn,
    common_unit,
)
from dabench.data.columns.text import ImageColumn, TextColumn
from dabench.data.columns.times import (
    MINUTES_FIRST,
    DurationColumn,
    TimeColumn,
    TimestampColumn,
    is_duration,
)
from dabench.data.labels import SourceLabels
from dabench.data.readers.cells import TRUTHS, listed, quoted, value_key
from dabench.data.readers.table import ROW_NAMES, Table
from dabench.data.task_ref import RAW
from dabench.options import ColumnOptions, DataOptions

KINDS: tuple[type[Column], ...] = (
    FlagColumn,
    TimestampColumn,
    NumberColumn,
    VectorColumn,
    TagsColumn,
    TimeColumn,
    DurationColumn,
    QuantityColumn,
    CategoryColumn,
    TextColumn,
    ImageColumn,
)
"""The kinds of columns, in the order in which they may claim one."""

NO_TEXT = "columns"
"""The kind of features of a table without text."""
NAMES_SHOWN = 50

_DATE = "dates with no hour, weekday or month to learn from"
_IDENTIFIER = "identifiers"
_EMPTY = "empty in the source"
_UNUSABLE = "unusable in the target"
_IGNORED = "asked"
_ROLES = ("label_column", "domain_column", "group_column")


class Layout:
    """How the source's columns are read: as the user said, and otherwise by what they hold.

    With several sources, ``members`` tell each row's. The target's labels are never looked at.

    Attributes
    ----------
    columns : list of Column
        Those that become features.
    left_out : dict
        The names of the others, by the reason.
    group_column : str or None
        The one that says which rows belong together. It is no feature.
    numeric : list of Features
        Those of the numbers, fitted on all rows of both tables.
    """

    def __init__(
        self, labels: SourceLabels, target: Table, roles: ColumnOptions, members: Labels | None
    ) -> None:
        self._labels, self._source, self._target = labels, labels.rows, target
        self.columns: list[Column] = []
        self.left_out: dict[str, list[str]] = {
            reason: [] for reason in (_DATE, _IDENTIFIER, _EMPTY, _UNUSABLE, _IGNORED)
        }
        self.warnings: list[str] = []
        self.group_column: str | None = None
        if roles.group_column:
            self.group_column = self._source.require(roles.group_column, spell("group_column"))
        self._faults: defaultdict[str, list[str]] = defaultdict(list)
        self._profiles: list[ColumnProfile] = []
        # Each source may number its rows from 1, so that together they repeat.
        self._one_source = np.ones(len(labels.y), dtype=bool)
        if members is not None:
            self._one_source = members == np.bincount(members).argmax()

        if self._source.photographs is None:
            self._choose_columns(roles)
        else:
            paths = self._source.find(self._source.options.image_column or "")
            self.columns.append(ImageColumn(paths or self._source.columns[0]))
        tables = (self._source, target)
        if self._source.is_sparse and roles.domain_column is None:
            self.warnings += index_warnings(self._source.matrix.indices, target)
        self.warnings += drift_warnings(self._profiles, target)
        self.numeric = numeric_features(tables, self.columns)
        self.warnings += [
            text for table in tables for part in self.numeric for text in part.warnings(table)
        ]

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.reading for column in self.columns}

    @property
    def texts(self) -> list[TextColumn]:
        """The columns of text or images, to which the options on features apply."""
        return [column for column in self.columns if isinstance(column, TextColumn)]

    def notes(self) -> Iterator[str]:
        for kind in KINDS:
            if names := [column.name for column in self.columns if type(column) is kind]:
                yield f"{kind.description}: {listed(names, NAMES_SHOWN)}."
        for reason, names in self.left_out.items():
            if names:
                yield f"Left out, as {reason}: {listed(names, NAMES_SHOWN)}."
        source, target = self._source, self._target
        if source.is_sparse:
            yield "Read as sparse features, matched by index and scaled."
        if extra := [c for c in target.columns if not source.find(c) and c != target.label]:
            yield f"Not used, since the source lacks them: {listed(extra)}."

    def _choose_columns(self, roles: ColumnOptions) -> None:
        source = self._source
        given = self._given_options(roles)
        kept = source.named(source.options.keep_columns, spell("keep_columns"))
        columns: list[Column] = []
        for name in source.columns:
            option = given.get(name)
            if name in kept and option in (*_ROLES, "ignore_columns"):
                raise _given_twice(name, option, "keep_columns")
            if option in _ROLES:
                continue
            if option == "ignore_columns":
                self.left_out[_IGNORED].append(name)
            elif (column := column_of(ColumnSample(name, source, self._target), option)) is None:
                self.left_out[_EMPTY].append(name)
            elif name in kept and type(column) is NumberColumn:
                columns.append(NumberColumn(name, AS_WRITTEN))
            else:
                columns.append(column)
        trusted = {*given, *kept}
        self._find_ids([column for column in columns if column.name not in trusted])
        ids = {self.group_column, *self.left_out[_IDENTIFIER]}
        # A patient's height may fit all of that patient's labels, and yet tell nothing.
        rows = independent_rows(source, self.group_column)
        for column in columns:
            if column.name not in ids:
                telling = self._labels.given_away_by(column.values(source), rows)
                self._consider(column, trusted=column.name in trusted, telling=telling)

        advice = f"{spell('ignore_columns')} confirms that; {spell('keep_columns')} overrules it."
        losses = [
            f"The column {quoted(name)} looks like an identifier, so it is left out. {advice}"
            for name in self.left_out[_IDENTIFIER]
        ]
        for reason, names in self._faults.items():
            losses.append(f"Left out, as {reason} in the target: {listed(names)}. {advice}")
        if not self.columns and not source.is_sparse:
            losses = losses or ["Add a column that varies in the source and the target."]
            sentences = [f"{source.name} has no column left to learn from.", *self.notes(), *losses]
            raise DataError(" ".join(sentences))
        self.warnings = losses + self.warnings

    def _find_ids(self, columns: Sequence[Column]) -> None:
        """Leave out the identifiers, and take a repeated one for the groups if none is named."""
        rows, target = self._source.take(self._one_source), self._target
        in_order = self._labels.is_sorted(self._one_source)
        ids = [c.name for c in columns if c.is_identifier(rows, target, sorted_by_label=in_order)]
        name = None if self.group_column else repeated_id(columns, ids, rows, target)
        self.left_out[_IDENTIFIER] = [each for each in ids if each != name]
        if name is None:
            return
        self.group_column = name
        self.warnings.append(
            f"The column {quoted(name)} looks like a repeated id, so it is no feature, and rows "
            f"that share one are kept together. {spell('group_column')} confirms that; "
            f"{spell('ignore_columns')} or {spell('keep_columns')} overrules it."
        )

    def _given_options(self, roles: ColumnOptions) -> dict[str, str]:
        """Return, for each column that the user named, the option that named it."""
        source = self._source
        given = {self._labels.column: "label_column"}
        if roles.domain_column:
            given[source.require(roles.domain_column, spell("domain_column"))] = "domain_column"
        if group := self.group_column:
            if group in given:
                raise _given_twice(group, given[group], "group_column")
            given[group] = "group_column"
        for option in ("text_columns", "number_columns", "category_columns", "ignore_columns"):
            for name in source.split_names(getattr(roles, option)):
                if option == "ignore_columns" and not source.find(name) and self._target.find(name):
                    continue
                column = source.require(name, spell(option))
                if given.setdefault(column, option) != option:
                    raise _given_twice(column, given[column], option)
        if source.options.row_names:
            given.setdefault(ROW_NAMES, "ignore_columns")
        return given

    def _consider(self, column: Column, *, trusted: bool, telling: bool) -> None:
        """Use a column or leave it out. One that the user named is ``trusted``."""
        source, target = self._source, self._target
        profile = column.profile(source)
        if not trusted and (reason := column.why_unusable(profile, target, telling=telling)):
            if telling:
                reason = f"giving the label away in the source, and {reason}"
            self.left_out[_UNUSABLE].append(column.name)
            self._faults[reason].append(column.name)
        elif not column.has_features([source, target]):
            self.left_out[_DATE].append(column.name)
        else:
            self.columns.append(column)
            self._profiles.append(profile)
            if telling:
                self.warnings.append(
                    f"The column {quoted(column.name)} gives the label away in the source. If it "
                    f"would not be known before the label is, drop it with "
                    f"{spell('ignore_columns')}."
                )


def offered_features(layouts: Sequence[Layout], options: DataOptions) -> Sequence[str]:
    """Return the kinds of features on offer, the default first, and check the user's choice."""
    texts = [column for layout in layouts for column in layout.texts]
    offered = texts[0].offered if texts else (NO_TEXT,)
    features = options.features or offered[0]
    if not texts and features != NO_TEXT:
        raise UsageError(
            f"{spell('features')} applies to text, and there is none: give {spell('text_columns')}."
        )
    if all(len(layout.columns) == len(layout.texts) == 1 for layout in layouts):
        offered = (*offered, RAW)
    elif features == RAW:
        widest = max((layout.kinds for layout in layouts), key=len)
        raise UsageError(
            f"{spell('features')} raw takes one text column, and there are {listed(widest)}. "
            f"Leave the others out with {spell('ignore_columns')}."
        )
    if features not in offered:
        raise unknown_name("kind of features", features, offered)
    if options.encoder is not None and features not in ("embedding", RAW):
        raise UsageError(f"{spell('encoder')} goes with {spell('features')} embedding or raw.")
    return offered


def column_of(sample: ColumnSample, option: str | None) -> Column | None:
    """Return a column of the kind that an option or its cells say, or None if it is empty."""
    if option == "text_columns":
        return TextColumn(sample.name)
    if option == "number_columns":
        return _numeric_column(sample)
    if option == "category_columns" or holds_codes(sample):
        return CategoryColumn(sample.name)
    if sample.numbers is None and not sample.texts:
        return None
    claims = (kind.recognise(sample) for kind in KINDS)
    return next(filter(None, claims), TextColumn(sample.name))


def _numeric_column(sample: ColumnSample) -> Column:
    """Return how to read a column that the user says holds numbers."""
    if sample.source.numbers(sample.name).unreadable.any():
        if sample.mostly(lambda text: value_key(text) in TRUTHS):
            return FlagColumn(sample.name)
        if sample.mostly(is_duration):
            return DurationColumn(sample.name, MINUTES_FIRST)
        if unit := common_unit(sample):
            return QuantityColumn(sample.name, unit)
    return NumberColumn(sample.name)


def _given_twice(column: str, first: str, second: str) -> UsageError:
    return UsageError(
        f"The column {quoted(column)} is given to {spell(first)} and to {spell(second)}. "
        "Choose one."
    )
