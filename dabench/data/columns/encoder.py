"""All of a table's features side by side, and the form in which a saved model holds them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from dabench.core.arrays import Labels, Matrix, is_sparse, stack_columns, to_dense
from dabench.core.errors import DataError, spell
from dabench.core.schema import Schema
from dabench.core.specs import WIDE_FEATURES
from dabench.data.columns.base import Column, ColumnProfile, Features
from dabench.data.columns.categories import CategoryFeatures
from dabench.data.columns.embedding import CentredEmbedding
from dabench.data.columns.lists import TagFeatures, VectorFeatures
from dabench.data.columns.numbers import MatrixFeatures, MissingMarks, NumberColumn, NumberFeatures
from dabench.data.columns.text import EncodedFeatures, ImageColumn, TextColumn, Tfidf
from dabench.data.columns.times import CalendarFeatures
from dabench.data.readers.cells import listed, quoted
from dabench.data.readers.table import Table, index_shift
from dabench.options import DataOptions

COLUMNS_TOLD = 4
# Saved models name each block so, which lets its class move or be renamed.
_SAVED_AS: dict[str, Any] = {
    "numbers": NumberFeatures,
    "missing": MissingMarks,
    "category": CategoryFeatures,
    "calendar": CalendarFeatures,
    "tags": TagFeatures,
    "vector": VectorFeatures,
    "text": EncodedFeatures,
    "matrix": MatrixFeatures,
    "tfidf": Tfidf,
    "embedding": CentredEmbedding,
}
_SAVED_ARRAYS = {"median", "mean", "scale", "idf", "indices", "low", "high"}


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Turns any table with the source's columns into rows of features.

    The columns that are not text together weigh about as much as one text column, whose rows
    have unit length. The methods' default grids assume rows of about that length. The features
    of the ``extras`` come last, and are only for methods that ask for the `Schema`.
    """

    parts: Sequence[Features]
    extras: Sequence[Features] = ()

    @classmethod
    def fit(
        cls,
        tables: Sequence[Table],
        columns: Sequence[Column],
        options: DataOptions,
        numeric: Sequence[Features] = (),
    ) -> Self:
        """Fit on ``tables``, of which the source is first, and whose ``numeric`` may be known."""
        texts = [column for column in columns if isinstance(column, TextColumn)]
        others = [column for column in columns if not isinstance(column, TextColumn)]
        weight = _weight(columns)
        own = [column.fit(tables, weight, options) for column in (*others, *texts)]
        parts = [*(numeric or numeric_features(tables, columns)), *filter(None, own)]
        if not any(part.names for part in parts):
            raise DataError(
                f"{tables[0].name} has no features: no word occurs in two of its rows, and no "
                "hour, weekday or month varies."
            )
        return cls(parts)

    def with_extras(self, tables: Sequence[Table], further: Sequence[Features] = ()) -> Self:
        """Return the encoder with what its features leave out of the ``tables`` that it knows."""
        marks = [MissingMarks.fit(tables, p) for p in self.parts if isinstance(p, NumberFeatures)]
        return replace(self, extras=[part for part in (*marks, *further) if part.names])

    @property
    def schema(self) -> Schema:
        return Schema.of(
            [block for part in self.parts for block in part.blocks],
            extras=[block for part in self.extras for block in part.blocks],
        )

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names]

    @property
    def kinds(self) -> dict[str, str]:
        """The columns that a table must have, and how each is read."""
        return {name: reading for part in self.parts for name, reading in part.readings.items()}

    def file_means(self, table: Table) -> dict[str, float]:
        """Return each number column's mean in the file's own units, and each category's share."""
        return {name: mean for part in self.parts for name, mean in part.file_means(table).items()}

    def transform(self, table: Table) -> Matrix:
        """Return sparse rows if most features come from sparse parts and there are many."""
        blocks = [part.transform(table) for part in self.parts]
        width = sum(block.shape[1] for block in blocks)
        thin = sum(block.shape[1] for block in blocks if is_sparse(block))
        form = sparse.csr_matrix if width >= WIDE_FEATURES and 2 * thin > width else to_dense
        extras = [part.transform(table) for part in self.extras]
        return stack_columns(form(blocks[0]), *blocks[1:], *extras)


@dataclass(frozen=True, eq=False)
class SavedFeatures:
    """What a saved model knows of its source: enough to read and check a later file.

    ``columns`` are all the source's, and ``missing`` mean an empty cell. A file is refused if one
    of the ``guarded`` columns is unusable in it. A change to what any of this means needs a new
    version of the model's format.
    """

    encoder: TableEncoder
    columns: Sequence[str]
    missing: tuple[str, ...]
    profile: Sequence[ColumnProfile]
    guarded: Sequence[str]

    @classmethod
    def of(cls, encoder: TableEncoder, source: Table) -> Self:
        kept = source.named(source.options.keep_columns, spell("keep_columns"))
        columns = [Column.of(name, reading) for name, reading in encoder.kinds.items()]
        return cls(
            encoder,
            columns=source.columns,
            missing=source.options.missing,
            profile=[each.profile(source) for each in columns if not isinstance(each, ImageColumn)],
            guarded=[name for name in encoder.kinds if name not in kept],
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": list(self.columns),
            "missing": list(self.missing),
            "features": [_part_to_json(part) for part in self.encoder.parts],
            "extra_features": [_part_to_json(part) for part in self.encoder.extras],
            "profile": [asdict(profile) for profile in self.profile],
            "guarded": list(self.guarded),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        encoder = TableEncoder(
            [_part_from_json(part) for part in saved["features"]],
            extras=[_part_from_json(part) for part in saved.get("extra_features", ())],
        )
        if not all(isinstance(name, str) for name in encoder.kinds):
            raise DataError("its columns have no names")
        if "profile" in saved:
            profile = [ColumnProfile(**column) for column in saved["profile"]]
        else:
            # Version 1 knows the columns and their categories, and no more of the source.
            levels = {p.column: p.levels for p in encoder.parts if isinstance(p, CategoryFeatures)}
            profile = [
                ColumnProfile(name, reading, values=levels.get(name, ()))
                for name, reading in encoder.kinds.items()
            ]
        return cls(
            encoder,
            columns=[*map(str, saved["columns"])],
            missing=tuple(map(str, saved["missing"])),
            profile=profile,
            guarded=saved.get("guarded", ()),
        )

    @property
    def kinds(self) -> dict[str, str]:
        return self.encoder.kinds

    def transform(self, table: Table) -> tuple[Matrix, list[str]]:
        """Return a table's features, and warnings of where it is unlike the source."""
        table.require_no_wider(self.columns)
        warnings = drift_warnings(self.profile, table)
        for part in self.encoder.parts:
            if isinstance(part, MatrixFeatures):
                warnings += index_warnings(part.indices, table)
            warnings += part.warnings(table)
        X = self.encoder.transform(table)
        kept = table.named(table.options.keep_columns, spell("keep_columns"))
        for profile in self.profile:
            column = Column.of(profile.column, profile.reading)
            if column.name not in self.guarded or table.find(column.name) in kept:
                continue
            if reason := column.why_unusable(profile, table, telling=False):
                raise DataError(
                    f"The model relies on the column {quoted(column.name)}, which is {reason} "
                    f"in {table.name}, so its labels could be wrong. Run `dabench adapt` on this "
                    "file, which leaves the column out. If the cells are as they should be, name "
                    f"it with {spell('keep_columns')}."
                )
        return X, warnings


def numeric_features(tables: Sequence[Table], columns: Sequence[Column]) -> list[Features]:
    """Return the features of a sparse matrix, and those that the columns of numbers share."""
    parts: list[Features] = [MatrixFeatures.fit(tables)] if tables[0].is_sparse else []
    if numbers := [column for column in columns if isinstance(column, NumberColumn)]:
        parts.append(NumberFeatures.fit(tables, numbers, _weight(columns)))
    return parts


def _weight(columns: Sequence[Column]) -> float:
    return float(max(1, sum(not isinstance(column, TextColumn) for column in columns)) ** -0.5)


def drift_warnings(profiles: Iterable[ColumnProfile], target: Table) -> list[str]:
    """Warn of the columns that differ most. Raise if one is absent, or has a bad number."""
    empty, worst = [], {}
    for profile in profiles:
        column = Column.of(profile.column, profile.reading)
        cells = column.filled(target, profile)
        if not len(cells):
            empty.append(column.name)
        elif findings := list(column.drift(profile, cells, target)):
            worst[column.name] = max(findings, key=lambda finding: finding[0])
    drifted = sorted(worst, key=lambda name: -worst[name][0])
    warnings = [f"These columns are empty in {target.title}: {listed(empty)}."] if empty else []
    warnings += [worst[name][1] for name in drifted[:COLUMNS_TOLD]]
    if others := listed(drifted[COLUMNS_TOLD:]):
        warnings.append(f"These columns of {target.title} differ from the source's too: {others}.")
    return warnings


def index_warnings(source_indices: Labels, target: Table) -> list[str]:
    """Notice that one sparse file may count its features from 0 and the other from 1."""
    if not target.is_sparse:
        raise DataError(f"The source is a sparse matrix and {target.name} is not. Save both alike.")
    shift, certain = index_shift(source_indices, target.matrix.indices)
    if not shift or target.options.index_shift is not None:
        return []
    message = (
        f"Index 0 occurs in {target.name if shift > 0 else 'the source'} only, so the files may "
        f"count from different bases. If so, give {spell('index_shift')} {shift}; if not, "
        f"{spell('index_shift')} 0."
    )
    if certain:
        raise DataError(f"The indices of {target.name} are all one off the source's. {message}")
    return [f"{message} The indices are taken as written."]


def _part_to_json(part: Any) -> dict[str, Any]:
    saved = {"kind": next(kind for kind, cls in _SAVED_AS.items() if type(part) is cls)}
    for each in fields(part):
        value = getattr(part, each.name)
        if isinstance(value, np.ndarray):
            value = value.tolist()
        elif each.name == "encoder":
            value = _part_to_json(value)
        saved[each.name] = value
    return saved


def _part_from_json(saved: dict[str, Any]) -> Any:
    values: dict[str, Any] = dict(saved)
    values.update({name: np.array(saved[name]) for name in _SAVED_ARRAYS & saved.keys()})
    if "encoder" in values:
        values["encoder"] = _part_from_json(values["encoder"])
    return _SAVED_AS[values.pop("kind")](**values)
