"""Columns with one number in each cell, and the matrix of a sparse file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from dabench.core.arrays import Floats, Labels, Mask, Matrix, column_medians, is_sparse, stack_rows
from dabench.core.errors import DataError, spell
from dabench.core.schema import BlockEntry
from dabench.data.columns.base import (
    FEWEST_ROWS,
    NEARLY_ALL,
    ROWS_TO_JUDGE,
    Column,
    ColumnProfile,
    ColumnSample,
    Features,
    Finding,
    Share,
    counted,
    words_of,
)
from dabench.data.columns.outliers import (
    TARGET_SHARE,
    is_wild,
    may_be_code,
    missing_codes,
    ordinary_range,
    tamed,
    without,
)
from dabench.data.readers.cells import (
    NO_VALUE,
    TRUTHS,
    Numbers,
    listed,
    narrow,
    parse_number,
    parse_numbers,
    quoted,
    value_key,
)
from dabench.data.readers.table import Table
from dabench.data.task import MAX_NUMBER

AS_WRITTEN = "as written"
"""The detail of a column in which -999 is a number like any other."""
FEWEST_CODES_MARKED, FEWEST_QUANTITIES, CELLS_TOLD = 5, 8, 3
NARROWER = 50

_NUMBERING_NAME = re.compile(
    r"(^| )(id|uuid|key|idx|row|nr|no|num|number|#)$|^(id|unnamed)\b|^(row )?index$"
)
_RECORD_NAME = re.compile(
    r"(^| )(ticket|order|invoice|serial|seq|sequence|record|case|ref"
    r"|patient|subject|participant|customer|client|account|user|session)$"
)
_QUANTITY = re.compile(r"([+-]?\d[\d.,]*) ?([^\d\s.,:/+-][^\d\s.,]{0,7}[23]?)\.?")
_MEASURES: tuple[dict[str, float], ...] = (
    {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523, "lb": 453.59237, "lbs": 453.59237},
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    {"ml": 1e-3, "cl": 1e-2, "dl": 0.1, "l": 1},
    {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    {"month": 1, "months": 1, "year": 12, "years": 12, "yr": 12, "yrs": 12},
)


class NumberColumn(Column):
    """Plain numbers. Subclasses `parse` other spellings, and all share one `NumberFeatures`."""

    kind = "number"
    description = "Read as numbers (imputed by the median, and scaled)"
    expected: ClassVar[str] = "a number"

    @classmethod
    def recognise(cls, sample: ColumnSample) -> Self | None:
        return None if sample.numbers is None else cls(sample.name)

    @property
    def may_hold_codes(self) -> bool:
        """Whether a cell such as -999 may mean that the number is missing."""
        return self.detail != AS_WRITTEN

    def parse(self, table: Table, column: str) -> Numbers:
        return table.numbers(column)

    def values(self, table: Table) -> Floats:
        column = table.counterpart(self.name)
        return table.checked(column, self.parse(table, column), if_unreadable=self._fault)

    def _fault(self) -> str:
        return (
            f"is not {self.expected.format(quoted(self.detail))} like the column's other cells. "
            f"Mend it, declare it with {spell('missing')}, set {spell('decimal')}, or give the "
            f"column to {spell('category_columns')} or {spell('ignore_columns')}"
        )

    def filled(self, table: Table, profile: ColumnProfile) -> Floats:
        values = self.values(table)
        if self.may_hold_codes:
            known = (profile.low, profile.high) if profile.filled else ()
            values = without(values, missing_codes(values, known))
        return values[~np.isnan(values)]

    def profile(self, source: Table) -> ColumnProfile:
        blank = ColumnProfile(self.name, self.reading)
        cells = self.filled(source, blank)
        low, high = ordinary_range(cells)
        spread = _middle_width(cells) if len(cells) else 0.0
        return replace(counted(blank, cells, len(source)), low=low, high=high, spread=spread)

    def why_unfamiliar(self, profile: ColumnProfile, cells: Any, *, telling: bool) -> str | None:
        if telling and len(cells) >= FEWEST_ROWS and _outside(profile, cells).size >= NEARLY_ALL:
            return "outside the source's range"
        return None

    def drift(self, profile: ColumnProfile, cells: Any, target: Table) -> Iterator[Finding]:
        yield from super().drift(profile, cells, target)
        if not profile.filled:
            return
        subject = f"The column {quoted(self.name)} in {target.title}"
        ranges = (
            f"it is {_range(cells.min(), cells.max())}, and the source's is "
            f"{_range(profile.low, profile.high)}. Check its unit, and its code for a missing "
            "value."
        )
        outside = _outside(profile, cells)
        far = is_wild(cells, profile.low, profile.high).sum()
        if outside.exceeds(Share(0, profile.filled)) or far > max(1, TARGET_SHARE * len(cells)):
            sentence = f"{subject} is {outside.size:.0%} outside the source's range: {ranges}"
            yield outside.size, sentence
        elif len(cells) >= ROWS_TO_JUDGE and 0 < NARROWER * _middle_width(cells) < profile.spread:
            yield 1, f"{subject} varies far less than in the source: {ranges}"

    def is_identifier(self, source: Table, target: Table, *, sorted_by_label: bool) -> bool:
        if self.kind != NumberColumn.kind:
            return False
        values = source.numbers(self.name).values
        values = values[np.isfinite(values)]
        distinct, counts = np.unique(values, return_counts=True)
        if (values % 1).any() or len(distinct) < ROWS_TO_JUDGE:
            return False
        steps, in_order = np.diff(distinct), is_monotonic(values)
        regular = np.median(steps) == 1 or np.mean(steps == np.median(steps)) > 0.5
        other = target.find(self.name)
        later = target.numbers(other).values if other else values
        beyond = bool(np.all((later < distinct[0]) | (later > distinct[-1])))
        numbers_groups = in_order and (beyond or sorted_by_label)
        if regular and np.ptp(counts) == 0 and (counts[0] == 1 or numbers_groups):
            return True
        all_different = len(distinct) > NEARLY_ALL * len(values)
        if _NUMBERING_NAME.search(words_of(self.name)):
            return all_different or in_order or beyond
        if _RECORD_NAME.search(words_of(self.name)):
            return in_order or beyond
        # A file may be sorted by a measurement, but then the target's would not carry on from it.
        return in_order and all_different and beyond


class FlagColumn(NumberColumn):
    """Ones and zeros, which another file may spell as yes and no."""

    kind = "flag"
    description = "Read as 1 or 0, for yes or no"
    expected = "a number, or yes or no,"

    @classmethod
    def recognise(cls, sample: ColumnSample) -> Self | None:
        if sample.numbers is None or not sample.is_whole:
            return None
        allowed = [0, 1, *missing_codes(sample.numbers)]
        return cls(sample.name) if np.isin(sample.numbers, allowed).all() else None

    def parse(self, table: Table, column: str) -> Numbers:
        plain = table.numbers(column)
        if not plain.unreadable.any():
            return plain
        return parsed(table, column, _truth)


class QuantityColumn(NumberColumn):
    """Amounts such as "4.2 kg", in the unit that the detail names."""

    kind = "quantity"
    description = "Read as numbers with a unit"
    expected = "an amount in {}"

    @classmethod
    def recognise(cls, sample: ColumnSample) -> Self | None:
        # A few values, such as 2d and 3d, do as well as categories.
        if len(set(sample.texts)) >= FEWEST_QUANTITIES and (unit := common_unit(sample)):
            return cls(sample.name, unit)
        return None

    def parse(self, table: Table, column: str) -> Numbers:
        rows, texts = pd.factorize(table.texts(column))
        amounts, units = zip(*map(_split_unit, texts), strict=True)
        likely = None if "," in "".join(amounts) else "."
        numbers = parse_numbers(amounts, table.options.decimal, likely)
        factors = np.array([_unit_factor(unit, self.detail) for unit in units], dtype=float)
        unreadable = numbers.unreadable | np.isnan(factors)
        return Numbers(numbers.values * factors, unreadable, numbers.ambiguous)[rows]


def parsed(table: Table, column: str, parse: Callable[[str], float | None]) -> Numbers:
    """Read each distinct cell with ``parse``, which gives None for what it cannot read."""
    rows, texts = pd.factorize(table.texts(column))
    values = np.array([*map(parse, texts)], dtype=float)
    filled = np.array([text.casefold() not in NO_VALUE for text in texts])
    return Numbers(values, np.isnan(values) & filled, np.zeros(len(texts), dtype=bool))[rows]


def common_unit(sample: ColumnSample) -> str | None:
    """Return the commonest unit, if nearly all cells are amounts that can be put in it."""
    units = Counter(_split_unit(text)[1] for text in sample.texts)
    unit = max(units, key=units.__getitem__, default="")
    if unit and sample.mostly(lambda text: _unit_factor(_split_unit(text)[1], unit)):
        return unit
    return None


def is_named_as_id(name: str) -> bool:
    return any(pattern.search(words_of(name)) for pattern in (_NUMBERING_NAME, _RECORD_NAME))


def is_monotonic(values: Floats) -> bool:
    changes = np.diff(values)
    return bool((changes >= 0).all() or (changes <= 0).all())


def _truth(text: str) -> float | None:
    return TRUTHS.get(value_key(text), parse_number(text, "."))


def _split_unit(text: str) -> tuple[str, str]:
    """Return the number and the unit of a cell such as "4.2 kg". Any other cell has no unit."""
    parts = _QUANTITY.fullmatch(narrow(text))
    return (parts[1], parts[2]) if parts else (text, "")


def _unit_factor(unit: str, wanted: str) -> float | None:
    """Return what turns one unit into another, or None if they are not known to compare."""
    if unit in ("", wanted):
        return 1.0
    unit, wanted = unit.lower(), wanted.lower()
    for sizes in _MEASURES:
        if unit in sizes and wanted in sizes:
            return sizes[unit] / sizes[wanted]
    return None


def _outside(profile: ColumnProfile, cells: Floats) -> Share:
    return Share(int(np.count_nonzero((cells < profile.low) | (cells > profile.high))), len(cells))


def _middle_width(values: Floats) -> float:
    ordered, tenth = np.sort(values), len(values) // 10
    return float(ordered[-1 - tenth] - ordered[tenth])


def _range(low: float, high: float) -> str:
    return f"always {low:g}" if low == high else f"from {low:g} to {high:g}"


@dataclass(frozen=True, eq=False)
class NumberFeatures(Features):
    """Missing cells become the median. Columns are then centred, and divided by ``scale``.

    Attributes
    ----------
    low, high
        The ordinary range, into which wild cells are first moved. Format version 1 has none.
    kinds
        The readings of those columns that do not hold plain numbers.
    codes
        The columns' codes for a missing cell. Before version 3 it is None, and none are sought.
    marked
        The columns with many codes in the source. A code may mean "never" or "refused", so each
        gets one more feature, of size ``weight``, which says that the cell is missing.
    """

    columns: Sequence[str]
    median: Floats
    mean: Floats
    scale: Floats
    low: Floats | float = 0.0
    high: Floats | float = 0.0
    kinds: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Sequence[float]] | None = None
    marked: Sequence[str] = ()
    weight: float = 1.0

    @classmethod
    def fit(cls, tables: Sequence[Table], columns: Sequence[NumberColumn], weight: float) -> Self:
        blocks = [_cells(table, columns) for table in tables]
        codes, marked = {}, []
        for at, column in _with_suspects(np.vstack(blocks), columns):
            source, *targets = (block[:, at] for block in blocks)
            found = missing_codes(source)
            if np.isin(source, found).sum() >= FEWEST_CODES_MARKED:
                marked.append(column.name)
            known = ordinary_range(without(source, found))
            found += [code for target in targets for code in missing_codes(target, known)]
            if found:
                codes[column.name] = sorted(set(found))
            for block in blocks:
                block[:, at] = without(block[:, at], found)
        low, high = _ordinary_ranges(blocks)
        X = tamed(np.vstack(blocks), low, high)
        median = column_medians(X)
        X = np.where(np.isnan(X), median, X)
        return cls(
            [column.name for column in columns],
            median,
            mean=X.mean(axis=0),
            scale=_deviations(X) / weight,
            low=low,
            high=high,
            kinds={
                each.name: each.reading for each in columns if each.reading != NumberColumn.kind
            },
            codes=codes,
            marked=marked,
            weight=weight,
        )

    @property
    def names(self) -> Sequence[str]:
        return [*self.columns, *(f"{column} is missing" for column in self.marked)]

    @property
    def blocks(self) -> list[BlockEntry]:
        numbers: list[BlockEntry] = [("number", name, 1) for name in self.columns]
        return [*numbers, *(("other", name, 1) for name in self.marked)]

    @property
    def readings(self) -> dict[str, str]:
        return {name: self.kinds.get(name, NumberColumn.kind) for name in self.columns}

    def transform(self, table: Table) -> Matrix:
        X = tamed(self._read(table)[0], self.low, self.high)
        missing = np.isnan(X)
        marks = self.weight * missing[:, [self.columns.index(column) for column in self.marked]]
        return np.hstack([(np.where(missing, self.median, X) - self.mean) / self.scale, marks])

    def warnings(self, table: Table) -> list[str]:
        X, codes = self._read(table)
        warnings = _wild_cell_warnings(table, X, self)
        if codes:
            shown = ", ".join(f"{code:.12g}" for code in sorted(set().union(*codes.values())))
            warnings.append(
                f"In {table.name}, a code for a missing value ({shown}) is read as an empty cell "
                f"in {listed(codes)}. If it is a real value there, name the column with "
                f"{spell('keep_columns')}."
            )
        return warnings

    def file_means(self, table: Table) -> dict[str, float]:
        return dict(pd.DataFrame(self._read(table)[0], columns=self.columns).mean().to_dict())

    def missing(self, table: Table) -> Mask:
        return np.isnan(self._read(table)[0])

    def _read(self, table: Table) -> tuple[Floats, dict[str, list[float]]]:
        """Return the cells in the file's units, and the codes that were taken for missing."""
        columns: list[Any] = [Column.of(name, reading) for name, reading in self.readings.items()]
        X = _cells(table, columns)
        if self.codes is None:
            return X, {}
        ranges, met = np.column_stack([self.low, self.high]), {}
        kept = {table.find(name) for name in table.options.keep_columns}
        for at, column in _with_suspects(X, columns):
            name, cells = column.name, X[:, at]
            if table.find(name) in kept and name not in self.codes:
                continue
            codes = {*self.codes.get(name, ()), *missing_codes(cells, ranges[at].tolist())}
            if present := sorted(code for code in codes if code in cells):
                X[:, at] = without(cells, present)
                met[name] = present
        return X, met


@dataclass(frozen=True, eq=False)
class MissingMarks(Features):
    """Which cells ``encoder`` fills in, in those of its columns that have the ``indices``."""

    encoder: NumberFeatures
    indices: Labels

    @classmethod
    def fit(cls, tables: Sequence[Table], encoder: NumberFeatures) -> Self:
        return cls(encoder, np.flatnonzero(np.vstack([*map(encoder.missing, tables)]).any(axis=0)))

    @property
    def names(self) -> Sequence[str]:
        return [self.encoder.columns[at] for at in self.indices]

    @property
    def blocks(self) -> list[BlockEntry]:
        return [("missing", name, 1) for name in self.names]

    def transform(self, table: Table) -> Matrix:
        return self.encoder.weight * self.encoder.missing(table)[:, self.indices]


@dataclass(frozen=True, eq=False)
class MatrixFeatures(Features):
    """The features of a sparse file that occur when fitting, so that widths need not agree.

    Mostly full ones are standardised like any numbers. Otherwise zeros stay zeros (``mean`` is
    empty), and one common scale gives the rows a mean square length of one. ``low`` and
    ``high`` are as in `NumberFeatures`, and then likewise common to all features.
    """

    indices: Labels
    mean: Floats
    scale: Floats
    low: Floats | float = 0.0
    high: Floats | float = 0.0

    @classmethod
    def fit(cls, tables: Sequence[Table]) -> Self:
        used = [t.matrix.nonzero()[1] + (t.options.index_shift or 0) for t in tables]
        indices = np.unique(np.concatenate(used))
        if not len(indices):
            raise DataError(f"Every feature in {tables[0].name} is zero.")
        blocks = [_matrix_block(table, indices) for table in tables]
        X = stack_rows(*blocks)
        if 2 * X.count_nonzero() > X.shape[0] * X.shape[1]:
            lows, highs = _ordinary_ranges([block.toarray() for block in blocks])
            X = tamed(X.toarray(), lows, highs)
            scale = _deviations(X) * np.sqrt(len(indices))
            return cls(indices, X.mean(axis=0), scale, low=lows, high=highs)
        low, high = ordinary_range(*(block.data for block in blocks))
        scale = np.sqrt([np.square(tamed(X.data, low, high)).sum() / X.shape[0]])
        return cls(indices, np.empty(0), scale, low=low, high=high)

    @property
    def names(self) -> Sequence[str]:
        return [f"feature {index}" for index in self.indices]

    @property
    def blocks(self) -> list[BlockEntry]:
        return [("other", None, len(self.indices))]

    @property
    def readings(self) -> dict[str, str]:
        return {}

    def transform(self, table: Table) -> Matrix:
        X = _matrix_block(table, self.indices)
        if len(self.mean):
            return (tamed(X.toarray(), self.low, self.high) - self.mean) / self.scale
        X.data = tamed(X.data, self.low, self.high)
        return X / self.scale[0]

    def warnings(self, table: Table) -> list[str]:
        X = _matrix_block(table, self.indices)
        return _wild_cell_warnings(table, X.toarray() if len(self.mean) else X, self)


def _wild_cell_warnings(
    table: Table, X: Matrix, features: NumberFeatures | MatrixFeatures
) -> list[str]:
    """Name the cells of ``X`` that are moved into their column's ordinary range."""
    if is_sparse(X):
        wild = X.copy()
        wild.data = is_wild(X.data, features.low, features.high)
    else:
        wild = is_wild(X, features.low, features.high)
    rows, places = wild.nonzero()
    # Many in one column are that column's drift, and are told as such.
    few = np.bincount(places)[places] <= max(1, TARGET_SHARE * len(table))
    rows, places = rows[few], places[few]
    names = features.names
    low, high = (np.broadcast_to(end, X.shape[1]) for end in (features.low, features.high))
    warnings = [
        f"{table.where(row, names[at])}: {X[row, at]:.12g} is far outside the other values, "
        f"{_range(low[at], high[at])}, so it counts as the nearest of them. Mend it, or declare "
        f"it with {spell('missing')}."
        for row, at in zip(rows[:CELLS_TOLD], places, strict=False)
    ]
    if others := [names[at] for at in places[CELLS_TOLD:]]:
        columns = listed(dict.fromkeys(others))
        warnings.append(f"{table.name} has {len(others):,} more such cells, in {columns}.")
    return warnings


def _cells(table: Table, columns: Sequence[NumberColumn]) -> Floats:
    return np.column_stack([column.values(table) for column in columns])


def _with_suspects(X: Floats, columns: Sequence[NumberColumn]) -> list[tuple[int, NumberColumn]]:
    """Return the columns that may hold a code for a missing cell, with their places."""
    suspect = np.asarray(may_be_code(X).any(axis=0))
    return [(at, each) for at, each in enumerate(columns) if suspect[at] and each.may_hold_codes]


def _ordinary_ranges(blocks: Sequence[Floats]) -> tuple[Floats, Floats]:
    columns = zip(*(block.T for block in blocks), strict=True)
    low, high = np.array([ordinary_range(*column) for column in columns]).T
    return low, high


def _matrix_block(table: Table, indices: Labels) -> Matrix:
    X = table.matrix
    indices = indices - (table.options.index_shift or 0)
    # An index outside the file stands for a column of zeros, which is added at the end.
    zeros = X.shape[1]
    X.resize(X.shape[0], zeros + 1)
    return X[:, np.where((indices >= 0) & (indices < zeros), indices, zeros)]


def _deviations(X: Floats) -> Floats:
    return np.where(np.ptp(X, axis=0) > 0, np.maximum(X.std(axis=0), 1 / MAX_NUMBER), 1.0)
