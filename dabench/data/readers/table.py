"""Rows of a user's file, within the limits: the cells as saved, as text and as numbers."""

import copy
import io
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, permutations
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute
from scipy import sparse

from dabench.core.arrays import Floats, Labels, Matrix
from dabench.core.errors import DataError, UsageError, spell, unknown_name
from dabench.data.readers.cells import (
    NO_NUMBER,
    Numbers,
    cell_text,
    listed,
    marks_shown,
    name_key,
    parse_numbers,
    quoted,
    value_key,
)
from dabench.data.task import MAX_NUMBER
from dabench.options import ReadOptions

# Each limit is checked before the memory is taken.
MAX_BYTES = 2**30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_SPARSE_COLUMNS = 2**25
CHUNK_BYTES = 2**22

ROWS_SAMPLED = 200
ROW_NAMES = "row name"
_NULL = pyarrow.scalar(None, pyarrow.large_string())
_MISSING = pyarrow.array([*NO_NUMBER, *map(str.upper, NO_NUMBER), "NaN"], pyarrow.large_string())


class Table:
    """Named columns, and beside them a sparse file's ``matrix`` or a folder's ``photographs``.

    Parameters
    ----------
    name
        The file's name without its folder, since messages and records hold it.
    places, unit
        Each row's number in the file, and what such a number is called there.
    label
        The column that holds the labels, in a format that says so.
    width
        The width of the dense matrix whose columns these are, named ``x1``, ``x2`` and so on.
    typed
        Whether the format tells the number 1 from the text "1".
    european
        Whether the file's layout suggests that 1.234 may mean a thousand and more.

    Attributes
    ----------
    title
        What messages call these rows, which may be one domain of the file.
    nominal
        The columns that the file itself declares to be categories.
    """

    def __init__(
        self,
        name: str,
        frame: Any,
        options: ReadOptions,
        *,
        places: Sequence[int] | None = None,
        unit: str = "row",
        matrix: Matrix | None = None,
        photographs: Any = None,
        label: str | None = None,
        width: int | None = None,
        typed: bool = True,
        european: bool = False,
        notes: Sequence[str] = (),
        warnings: Sequence[str] = (),
    ) -> None:
        check_shape(name, *frame.shape)
        if not len(frame):
            raise DataError(f"{name} has no rows of data.")
        self.name = self.title = name
        self.options, self.typed = options, typed
        self.label, self.width = label, width
        self.notes, self.warnings = list(notes), list(warnings)
        self.columns = _column_names(name, frame.columns)
        self._names, self._index = set(self.columns), frame.index
        self._frame = frame.set_axis(self.columns, axis=1).reset_index(drop=True)
        self._matrix, self._photographs = matrix, photographs
        self._unit, self._european = unit, european
        self.nominal = {name for name, kind in self._frame.dtypes.items() if kind == "category"}
        self._places = np.arange(1, len(frame) + 1) if places is None else np.asarray(places)
        self._rows: Labels = np.arange(len(frame))
        # Shared with every part taken from this table, so that a column is read once, in one way.
        self._texts: dict[str, tuple[Labels, Any]] = {}
        self._numbers: dict[str, Numbers] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, rows: Any) -> Self:
        part = copy.copy(self)
        part._rows = self._rows[rows]
        return part

    @property
    def frame(self) -> Any:
        return self._frame.iloc[self._rows].reset_index(drop=True)

    @property
    def index(self) -> Any:
        """The rows' labels in the data frame that they came from, or their positions in a file."""
        whole = np.array_equal(self._rows, np.arange(len(self._index)))
        return self._index if whole else self._index[self._rows]

    @property
    def is_sparse(self) -> bool:
        return self._matrix is not None

    @property
    def matrix(self) -> Matrix:
        assert self._matrix is not None
        return self._matrix[self._rows]

    @property
    def photographs(self) -> Any:
        """An array with each row's image, or None if the table has no images."""
        return None if self._photographs is None else self._photographs[self._rows]

    def set_photographs(self, column: str, photographs: Any) -> None:
        """Make this a table of the images whose paths are in a column."""
        self._photographs, self.options = photographs, replace(self.options, image_column=column)

    def where(self, row: int, column: str | None = None) -> str:
        place = f"{self.name}, {self._unit} {self._places[self._rows[row]]}"
        return place if column is None else f"{place}, column {quoted(column)}"

    def bad_cell(self, row: int, column: str, fault: str) -> DataError:
        return DataError(f"{self.where(row, column)}: {quoted(self.texts(column)[row])} {fault}.")

    def checked(self, column: str, numbers: Numbers, *, if_unreadable: Callable[[], str]) -> Floats:
        """Return a column's numbers, with NaN for missing ones, or raise at the first bad cell."""
        if (cells := numbers.unreadable).any():
            fault = if_unreadable()
        elif (cells := numbers.ambiguous).any():
            fault = f"depends on the decimal mark. Give {spell('decimal')} as '.' or ','"
        elif (cells := np.abs(numbers.values) > MAX_NUMBER).any():
            fault = (
                f"is infinite or beyond ±{MAX_NUMBER:g}. Mend it, or declare it with "
                f"{spell('missing')}"
            )
        else:
            return numbers.values
        raise self.bad_cell(int(cells.argmax()), column, fault)

    def find(self, name: str) -> str | None:
        """Return the column with this name, whatever its letter case and spaces."""
        if (name := cell_text(name)) in self._names:
            return name
        matches = self._by_key.get(name_key(name), [])
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str, option: str) -> str:
        if (column := self.find(name)) is None:
            nearest = str(unknown_name("column", name, self.columns)).partition(" Choose from")[0]
            raise UsageError(
                f"{option}: {nearest} The columns of {self.name} are {listed(self.columns, 20)}."
                + self._advice_on_columns()
            )
        return column

    def split_names(self, names: Iterable[str]) -> Iterator[str]:
        """A comma separates names, unless it is part of a column's."""
        for name in names:
            yield from [name] if self.find(name) else name.split(",")

    def named(self, names: Iterable[str], option: str) -> list[str]:
        return [self.require(name, option) for name in self.split_names(names)]

    def counterpart(self, name: str) -> str:
        """Return this table's spelling of a column that the source has."""
        if (column := self.find(name)) is None:
            raise DataError(
                f"{self.name} has no column {quoted(name)}, which the source has. Add or rename "
                f"it, or leave it out of the model with {spell('ignore_columns')}."
                + self._advice_on_columns()
            )
        return column

    def require_form_of(self, source: "Table") -> None:
        for one, other in ((source, self), (self, source)):
            if one.is_sparse and not other.is_sparse:
                raise DataError(
                    f"{one.name} is a sparse matrix and {other.name} is not. Save both alike."
                )
            if one.photographs is not None and other.photographs is None:
                raise DataError(
                    f"{one.name} holds images and {other.name} does not. If it lists their paths, "
                    f"give {spell('image_column')}."
                )
        self.require_no_wider(source.columns)

    def require_no_wider(self, source_columns: Collection[str]) -> None:
        """Refuse a wider dense matrix: its columns have no names by which to match them."""
        if self.width and "x1" in source_columns and f"x{self.width}" not in source_columns:
            raise DataError(
                f"The matrix in {self.name} has {self.width:,} columns, more than a source's. "
                "Save the same features in both, one row an example."
            )

    def _advice_on_columns(self) -> str:
        """Return a sentence to follow one about a missing column, if an option may explain it."""
        if self.options.no_header:
            return " Without a header, columns are matched by their position, from 1."
        if self.typed or self.is_sparse:
            return ""
        if len(self.columns) == 1 or any(mark in "".join(self.columns) for mark in ";\t|"):
            return (
                f" If the cells are parted otherwise, give {spell('delimiter')}, which takes "
                "space too."
            )
        return f" If the file has no header, give {spell('no_header')}."

    def cell(self, row: int, column: str) -> Any:
        return self._frame.at[self._rows[row], column]

    def texts(self, column: str) -> Any:
        """Return an array of the cells as tidy text; a missing one is empty."""
        codes, texts = self._distinct(column)
        return texts[codes[self._rows]]

    def keys(self, column: str) -> Any:
        """Return an array of text in which other spellings of one value are equal."""
        codes, texts = self._distinct(column)
        return np.array([*map(value_key, texts)], dtype=object)[codes[self._rows]]

    def numbers(self, column: str) -> Numbers:
        if column not in self._numbers:
            self._numbers[column] = self._parse(column)
        return self._numbers[column][self._rows]

    def _parse(self, column: str) -> Numbers:
        cells = self._frame[column]
        typed = np.full(len(cells), cells.dtype.kind in "iuf")
        if not self.options.missing and (values := self._as_floats(cells)) is not None:
            return Numbers(values, np.zeros_like(typed), np.zeros_like(typed))
        if cells.dtype == object:
            typed = np.array([not isinstance(cell, str) for cell in cells])
        codes, texts = self._distinct(column)
        result = Numbers(np.full(len(cells), np.nan), np.zeros_like(typed), np.zeros_like(typed))
        # A cell that was stored as a number has no doubt about its decimal mark.
        for rows, decimal in ((typed, "."), (~typed, self.options.decimal)):
            used, positions = np.unique(codes[rows], return_inverse=True)
            likely = self._likely_decimal
            if not likely and not self._european and "," not in "".join(texts[used]):
                likely = "."
            part = parse_numbers(texts[used], decimal, likely)[positions]
            result.values[rows], result.unreadable[rows] = part.values, part.unreadable
            result.ambiguous[rows] = part.ambiguous
        return result

    def _as_floats(self, cells: Any) -> Floats | None:
        """Return the cells if they are numbers already, or text that only needs a cast."""
        if cells.dtype.kind in "iuf":
            return np.asarray(cells.to_numpy(dtype=np.float64, na_value=np.nan))
        usual = None if self._european else "."
        mark = self.options.decimal or self._likely_decimal or usual
        if mark != "." or not isinstance(cells.dtype, pd.StringDtype):
            return None
        try:
            texts = pyarrow.array(cells.array)
            filled = compute.if_else(compute.is_in(texts, _MISSING), _NULL, texts)
            values = np.asarray(filled.cast(pyarrow.float64()))
        except (pyarrow.ArrowException, UnicodeError):
            return None
        # Arrow has spellings of NaN that are not ours.
        return values if np.isnan(values).sum() == filled.null_count else None

    @cached_property
    def _likely_decimal(self) -> str | None:
        n_rows = min(ROWS_SAMPLED, ROWS_SAMPLED**2 // len(self.columns) + 1)
        sample = self._frame.head(n_rows).to_numpy(dtype=object).ravel()[: ROWS_SAMPLED**2]
        marks = marks_shown(cell.strip() for cell in sample if isinstance(cell, str))
        return marks.pop() if len(marks) == 1 else None

    def _distinct(self, column: str) -> tuple[Labels, Any]:
        """Return each row's position among the column's distinct texts, and those texts."""
        if column not in self._texts:
            cells = self._frame[column]
            # Cells of mixed types may be unhashable, and True would be taken for 1.
            codes, values = pd.factorize(cells.map(cell_text) if cells.dtype == object else cells)
            texts = [cell_text(value) for value in values.tolist()]
            if missing := {value_key(cell_text(text)) for text in self.options.missing}:
                texts = ["" if value_key(text) in missing else text for text in texts]
            # The code of a missing cell is -1, so it finds the last entry.
            self._texts[column] = codes, np.array([*texts, ""], dtype=object)
        return self._texts[column]

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for column in self.columns:
            columns.setdefault(name_key(column), []).append(column)
        return columns


class PooledTable(Table):
    """Several sources, one below the other. Each keeps its decimal mark and line numbers.

    ``labels`` are their label columns, which formats such as npz may name differently.
    """

    def __init__(self, parts: Sequence[Table], labels: Sequence[str]) -> None:
        for one, other in permutations(parts, 2):
            one.require_form_of(other)
        first, self._parts = parts[0], parts
        shared = [c for c in first.columns if c == labels[0] or all(p.find(c) for p in parts)]
        self._spellings = [
            {
                column: label if column == labels[0] else part.counterpart(column)
                for column in shared
            }
            for part, label in zip(parts, labels, strict=True)
        ]
        self.part_of_row = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        frames, dropped = [], []
        for part, names in zip(parts, self._spellings, strict=True):
            frames.append(part.frame[list(names.values())].set_axis(shared, axis=1))
            dropped += [column for column in part.columns if column not in names.values()]
        super().__init__(
            " + ".join(part.name for part in parts),
            pd.concat(frames, ignore_index=True),
            first.options,
            label=labels[0],
            width=first.width,
            notes=[note for part in parts for note in part.notes],
            warnings=[warning for part in parts for warning in part.warnings],
        )
        self.title, self.nominal = "the sources", first.nominal
        if dropped:
            names_dropped = listed(dict.fromkeys(dropped))
            self.warnings.append(f"Left out, since some sources lack them: {names_dropped}.")
        if first.photographs is not None:
            self._photographs = np.concatenate([part.photographs for part in parts])
        if first.is_sparse:
            self._stack_matrices()

    def where(self, row: int, column: str | None = None) -> str:
        place = int(self._rows[row])
        part = int(self.part_of_row[place])
        return self._parts[part].where(int(place - np.searchsorted(self.part_of_row, part)), column)

    def _parse(self, column: str) -> Numbers:
        each = zip(self._parts, self._spellings, strict=True)
        parsed = [part.numbers(names[column]) for part, names in each]
        return Numbers(
            np.concatenate([numbers.values for numbers in parsed]),
            np.concatenate([numbers.unreadable for numbers in parsed]),
            np.concatenate([numbers.ambiguous for numbers in parsed]),
        )

    def _stack_matrices(self) -> None:
        matrices = [part.matrix for part in self._parts]
        for (one, X), (other, Y) in combinations(zip(self._parts, matrices, strict=True), 2):
            shift, certain = index_shift(X.indices, Y.indices)
            if certain:
                raise DataError(
                    f"The indices of {other.name} are all one off those of {one.name}. Save the "
                    "sources so that they count from the same base."
                )
            if shift:
                self.warnings.append(
                    "Index 0 occurs in some sources only. Indices are taken as written, so check "
                    "that all count from the same base."
                )
        width = max(X.shape[1] for X in matrices)
        for X in matrices:
            X.resize(X.shape[0], width)
        self._matrix = sparse.vstack(matrices, format="csr")


def index_shift(first: Labels, second: Labels) -> tuple[int, bool]:
    """Return what to add to a second sparse file's indices if only one of the two has index 0.

    That is certain if their last indices differ by as much.
    """
    if not len(first) or not len(second):
        return 0, False
    shift = int(second.min() == 0) - int(first.min() == 0)
    return shift, shift != 0 and shift == int(first.max()) - int(second.max())


def check_size(name: str, n_bytes: int, *, unpacked: bool = False) -> None:
    if n_bytes > MAX_BYTES:
        when = " once decompressed" if unpacked else ""
        raise DataError(
            f"{name} is larger than the limit of {MAX_BYTES / 2**30:g} GB{when}. Use a sample of "
            "its rows."
        )


def check_shape(name: str, n_rows: int, n_columns: int, *, sparse: bool = False) -> None:
    for count, limit, what in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_SPARSE_COLUMNS if sparse else MAX_COLUMNS, "columns"),
        (0 if sparse else n_rows * n_columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise DataError(
                f"{name} has more than the limit of {limit:,} {what}. Use a part of it."
            )


def checked_zip(name: str, content: bytes) -> zipfile.ZipFile:
    """Open an archive of bounded size: `zipfile` never yields more than a member declares."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(name, sum(member.file_size for member in archive.infolist()), unpacked=True)
    return archive


def _column_names(file: str, header: Sequence[Any]) -> list[str]:
    names = [cell_text(cell) or f"column {number}" for number, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"{file} has two columns named {quoted(repeated[0])}. Rename one, or if the file has "
            f"no header, give {spell('no_header')}."
        )
    return names
