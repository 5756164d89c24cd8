"""A user's labels, as classes or numbers. A value is never merged or dropped on a guess."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dabench.core.arrays import Floats, Labels, Mask
from dabench.core.errors import DataError, UsageError, spell
from dabench.core.spreadsheet import from_text
from dabench.core.targets import CLASSES, NUMBERS, TargetKind
from dabench.data.columns.base import ROWS_TO_JUDGE
from dabench.data.columns.categories import is_in_blocks
from dabench.data.columns.numbers import is_monotonic
from dabench.data.readers.cells import NO_LABEL, listed, parse_number, quoted, value_key
from dabench.data.readers.table import Table
from dabench.data.task import MAX_NUMBER

MAX_CLASSES = 1000
# A spelling with fewer rows than this, and four times as many beside it, is a slip and no class.
FEWEST_IN_A_CLASS, OUTNUMBERED = 5, 4
# Programs write these for an empty cell, and nobody calls a class so.
_NEVER_A_CLASS = ("", "#n/a", "<na>", "\\n")
_TRUTH_VALUES = ("yes", "no", "true", "false")
# In the key of a --literal value, this parts the usual key from the spelling. No cell holds it.
_AS_WRITTEN = "\n"
# A column gives the label away if it alone makes this share of a constant guess's mistakes.
LEAK_RATIO = 0.02
LEAK_CORRELATION = 0.999
# A wild label is this many times as far from the median as any ordinary one.
GAP = 10
# In a heavy tail, the gap's logarithm must also be this many times the tail's own (Hill's) index.
TAIL_INDICES, TAIL_SHARE, FEWEST_IN_TAIL = 10, 0.1, 10
# Wild labels up to the first share are slips. Past the second, they are a group of their own.
SLIP_SHARE, GROUP_SHARE = 0.02, 0.05
_MISSING_CODE = re.compile(r"-?9{3,}(\.[09]+)?")


@dataclass(frozen=True, eq=False)
class LabelCells:
    """A column read as labels: ``y`` for its usable ``rows``, and the ``unknown`` rows.

    Those hold something that is no class, or no usable number. A blank cell is in neither.
    """

    column: str
    rows: Labels
    y: NDArray[Any]
    unknown: Labels


class SourceLabels(ABC):
    """The labels of a source, and how those of any other table are read beside them.

    Attributes
    ----------
    kept, rows, y
        Which of the source's rows have a usable label, those rows, and their labels.
    spellings
        How the source spells each class. Numbers have none.
    """

    kind: ClassVar[TargetKind]
    y: NDArray[Any]

    def __init__(self, source: Table, column: str, folds: int) -> None:
        self.column = column
        self.spellings: list[Any] = []
        self.notes: list[str] = []
        self.kept, self.warnings = self._usable_rows(source, column, "left out of the source")
        if not self.kept.any():
            raise DataError(
                f"The column {quoted(column)} of {source.title} holds no labels. The source's rows "
                "need them."
            )
        self.rows = source.take(self.kept)
        shown = self._learn(folds)
        self.notes.append(f"Labels, in {quoted(column)}: {shown}.")

    def to_score(
        self, target: Table, column: str, *, allow_new: bool
    ) -> tuple[Mask, NDArray[Any], list[str]]:
        """Return which of a target's rows have a label to test on, every row's, and warnings."""
        scored, warnings = self._usable_rows(target, column, "not scored")
        if not scored.any():
            raise DataError(
                f"The column {quoted(column)} of {target.title} holds no labels to test on. "
                "`dabench adapt` labels a target that has none."
            )
        y = np.full(len(target), self.kind.failed, dtype=self.kind.dtype)
        y[scored], more = self._encode(target.take(scored), column, allow_new=allow_new)
        return scored, y, warnings + more

    @abstractmethod
    def read(self, table: Table, column: str) -> LabelCells:
        """Read labels that a person has typed, or that a spreadsheet has saved again."""

    @abstractmethod
    def is_sorted(self, rows: Mask) -> bool:
        """Whether these rows of the source are in the order of their labels."""

    @abstractmethod
    def given_away_by(self, values: NDArray[Any], rows: Labels) -> bool:
        """Whether a source column's numbers, or its texts, alone tell these rows' labels."""

    @abstractmethod
    def _usable_rows(self, table: Table, column: str, fate: str) -> tuple[Mask, list[str]]:
        """Return the rows with a label to use, and warnings that tell the others' ``fate``."""

    @abstractmethod
    def _learn(self, folds: int) -> str:
        """Set `y` from `rows`, or say why it cannot be learnt. Return the labels in short."""

    @abstractmethod
    def _encode(
        self, rows: Table, column: str, *, allow_new: bool
    ) -> tuple[NDArray[Any], list[str]]:
        """Return the labels of a target's usable rows, and warnings about them."""


class ClassLabels(SourceLabels):
    kind = CLASSES

    def read(self, table: Table, column: str) -> LabelCells:
        literal = [_usual(key) for key in self._keys if _AS_WRITTEN in key]
        keys = label_keys(table, column, literal)
        meanings = [_respelt(key) for key in self._keys]
        uses = Counter(meanings)
        by_meaning = {meaning: code for code, meaning in enumerate(meanings) if uses[meaning] == 1}
        # Where NA is a class, N/A may be meant for it.
        filled = ~pd.Index(keys).isin(_NEVER_A_CLASS if NO_LABEL & set(literal) else NO_LABEL)
        codes = _positions(keys, self._keys)
        for row in np.flatnonzero(filled & (codes < 0)):
            codes[row] = by_meaning.get(_respelt(keys[row]), -1)
        # A workbook stores 1.10 as the number 1.1, so that number names neither class.
        lookalikes = [code for code, meaning in enumerate(meanings) if uses[meaning] > 1]
        for row in np.flatnonzero(np.isin(codes, lookalikes)):
            if not isinstance(table.cell(int(row), column), str):
                codes[row] = -1
        rows = np.flatnonzero(codes >= 0)
        return LabelCells(column, rows, codes[rows], np.flatnonzero(filled & (codes < 0)))

    def is_sorted(self, rows: Mask) -> bool:
        return is_in_blocks(self.y[rows])

    def given_away_by(self, values: NDArray[Any], rows: Labels) -> bool:
        y, values, n_classes = self.y[rows], values[rows], len(self._keys)
        mistakes: float = len(y)
        if values.dtype != object:
            # Equal values go in random order, so that a file sorted by class does not count.
            order = np.lexsort((np.random.default_rng(0).permutation(len(y)), values))
            # Stretches of one class: as few as there are classes, plus two for each stray row.
            stretches = 1 + np.count_nonzero(np.diff(y[order]))
            mistakes = (stretches - n_classes) / 2
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        # With few values, each may stand for a class. With many, any column could fit the labels.
        if 5 * len(distinct) <= len(y):
            counts = sparse.csr_matrix((np.ones(len(y)), (codes, y)))
            mistakes = min(mistakes, len(y) - counts.max(axis=1).sum())
        allowed = LEAK_RATIO * (len(y) - np.bincount(y).max())
        return bool(len(y) >= ROWS_TO_JUDGE and allowed and mistakes <= allowed)

    def _usable_rows(self, table: Table, column: str, fate: str) -> tuple[Mask, list[str]]:
        filled = _has_class(table, column)
        if filled.all():
            return filled, []
        warning = _unlabelled_warning(table, filled, fate)
        if marks := sorted(set(table.texts(column)[~filled]) - {""}):
            warning += f" They hold {listed(marks)}; if that is a class, give {spell('literal')}."
        return filled, [warning]

    def _learn(self, folds: int) -> str:
        rows, keys = self.rows, label_keys(self.rows, self.column)
        subject, count = f"The column {quoted(self.column)} of {rows.title}", len(set(keys))
        if count > MAX_CLASSES or (len(rows) >= ROWS_TO_JUDGE and 2 * count > len(rows)):
            raise DataError(
                f"{subject} has {count:,} different values in {len(rows):,} rows, so it does not "
                f"hold classes (at most {MAX_CLASSES:,}). If they are numbers to predict, give "
                f"{spell('regression')}. Otherwise check {spell('label_column')}, or group the "
                "values."
            )
        classes = distinct_values(rows, self.column)
        self._keys, self.spellings = classes.keys, classes.spellings
        self.y = _positions(keys, self._keys)
        self.notes += merged_spellings(rows, self.column)
        if count == 1:
            raise DataError(
                f"{subject} has one class only ({listed(self.spellings)}). Add rows of another "
                f"class, or check {spell('label_column')}."
            )
        if small := [self.spellings[code] for code in np.flatnonzero(np.bincount(self.y) < folds)]:
            warning = (
                f"In {rows.title}, these classes have fewer rows than the {folds} folds: "
                f"{listed(small)}. They are kept, but some folds lack them. Add rows, or check "
                "their spelling."
            )
            if all(_number(key) is not None for key in self._keys):
                warning += f" If the labels are numbers to predict, give {spell('regression')}."
            self.warnings.append(warning)
        return listed(self.spellings)

    def _encode(self, rows: Table, column: str, *, allow_new: bool) -> tuple[Labels, list[str]]:
        """A class that the source lacks gets a number past its last."""
        merged_spellings(rows, column)
        own = distinct_values(rows, column)
        spellings = dict(zip(own.keys, own.spellings, strict=True))
        new = [key for key in own.keys if key not in self._keys]
        y = _positions(label_keys(rows, column), [*self._keys, *new])
        if not new:
            return y, []
        refusal = (
            f"The column {quoted(column)} of {rows.title} holds {listed(own.spellings)}, but the "
            f"source's holds {listed(self.spellings)}. Spell the labels the same way in both."
        )
        if len(new) == len(own.keys):
            raise DataError(refusal)
        # ±1 against 0/1, or 01 against 1, is more often a respelling than a new class.
        respelt = set(map(_respelt, new)) & set(map(_respelt, self._keys))
        if (respelt or len(own.keys) == len(self._keys)) and not allow_new:
            raise DataError(
                f"{refusal} If the class is really new, give {spell('allow_new_classes')}."
            )
        names = listed(spellings[key] for key in new)
        lacking = f"The source lacks these labels of {rows.title}"
        return y, [f"{lacking}, whose rows all count as errors: {names}."]


class NumberLabels(SourceLabels):
    kind = NUMBERS

    def read(self, table: Table, column: str) -> LabelCells:
        """A number that is wild beside the source's and the others is not usable."""
        numbers = table.numbers(column)
        rows = np.flatnonzero((np.abs(numbers.values) <= MAX_NUMBER) & ~numbers.ambiguous)
        wild = _wild_labels(np.append(numbers.values[rows], self.y))[: len(rows)]
        if not table.options.keep_wild_labels and 2 * wild.sum() <= len(wild):
            rows = rows[~wild]
        unknown = np.setdiff1d(np.flatnonzero(numbers.filled), rows)
        return LabelCells(column, rows, numbers.values[rows], unknown)

    def is_sorted(self, rows: Mask) -> bool:
        return is_monotonic(self.y[rows])

    def given_away_by(self, values: NDArray[Any], rows: Labels) -> bool:
        if values.dtype == object:
            return False
        both = pd.DataFrame({"values": values[rows], "y": self.y[rows]})
        correlation = both.corr("spearman", min_periods=ROWS_TO_JUDGE).iloc[0, 1]
        return bool(abs(correlation) >= LEAK_CORRELATION)

    def _usable_rows(self, table: Table, column: str, fate: str) -> tuple[Mask, list[str]]:
        usable = table.numbers(column).filled
        warnings = [] if usable.all() else [_unlabelled_warning(table, usable, fate)]
        if not usable.any():
            return usable, warnings
        y = _checked_numbers(table.take(usable), column)
        if table.options.keep_wild_labels or not (wild := _wild_labels(y)).any():
            return usable, warnings
        rows, texts = np.flatnonzero(usable)[wild], table.texts(column)
        named = [f"{table.where(row, column)}: the label {quoted(texts[row])}" for row in rows[:5]]
        if len(rows) > len(named):
            named.append(f"and {len(rows) - len(named):,} more")
        low, high = y[~wild].min(), y[~wild].max()
        found = f"Far outside the other labels ({low:g} to {high:g}): {'; '.join(named)}."
        keep = spell("keep_wild_labels")
        if len(rows) > max(2, SLIP_SHARE * len(y)) and not _is_code(y[wild]):
            raise DataError(f"{found} If these are right, give {keep}; if not, mend or empty them.")
        usable[rows] = False
        return usable, [f"{found} Such rows are {fate}, unless you give {keep}.", *warnings]

    def _learn(self, folds: int) -> str:
        self.y = _checked_numbers(self.rows, self.column)
        return f"numbers from {self.y.min():g} to {self.y.max():g}"

    def _encode(self, rows: Table, column: str, *, allow_new: bool) -> tuple[Floats, list[str]]:
        return rows.numbers(column).values, []


def label_column(table: Table, name: str | None) -> str:
    # An svmlight file's one column has no name of its own, so any name stands for it.
    if table.label and (name is None or table.columns == [table.label]):
        return table.label
    if table.photographs is not None and len(table.columns) == 1:
        raise DataError(f"{table.name} is a source, so its images must be in a folder per class.")
    if name is None:
        raise UsageError(
            f"Give {spell('label_column')}. {table.name} has {listed(table.columns, 20)}."
        )
    return table.require(name, spell("label_column"))


def _unlabelled_warning(table: Table, filled: Mask, fate: str) -> str:
    return (
        f"Rows of {table.title} without a label ({(~filled).sum():,}, the first at "
        f"{table.where(int(filled.argmin()))}) are {fate}."
    )


@dataclass(frozen=True, eq=False)
class DistinctValues:
    """A column's distinct values in order: their keys, and their commonest spellings."""

    keys: list[str]
    spellings: list[Any]


def distinct_values(table: Table, column: str) -> DistinctValues:
    """Order the values by size if all are numbers, else by spelling."""
    cells = pd.DataFrame({"key": label_keys(table, column), "text": table.texts(column)})
    counts = cells.groupby("text")["key"].transform("size")
    rows = cells.iloc[np.argsort(-counts.to_numpy(), kind="stable")].drop_duplicates("key")
    row_of = dict(zip(rows["key"], rows.index, strict=True))
    numbers = {key: number for key in row_of if (number := _number(key)) is not None}
    keys = sorted(row_of)
    if len(numbers) == len(keys):
        keys.sort(key=numbers.__getitem__)
    spellings = []
    for row in map(row_of.__getitem__, keys):
        cell = table.cell(row, column)
        cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
        spellings.append(cell if isinstance(cell, int | float) else cells["text"].iloc[row])
    return DistinctValues(keys, spellings)


def label_key(text: str, literal: Iterable[str]) -> str:
    """Return what the spellings of a label share, unless they are ``literal`` and each its own."""
    key = value_key(from_text(text))
    if key and any(key == label_key(value, ()) for value in literal):
        return f"{key}{_AS_WRITTEN}{text}"
    return key


def label_keys(table: Table, column: str, literal: Collection[str] = ()) -> Any:
    codes, texts = pd.factorize(table.texts(column))
    keys = [label_key(text, (*table.options.literal, *literal)) for text in texts]
    return np.array(keys, dtype=object)[codes]


def merged_spellings(table: Table, column: str) -> list[str]:
    """Return a note on the spellings that are read as one value, or stop where they may be two."""
    texts = table.texts(column)
    groups: dict[str, dict[str, int]] = {}
    for text, size in Counter(texts).most_common():
        groups.setdefault(label_key(text, table.options.literal), {})[text] = size
    varied = {key: sizes for key, sizes in groups.items() if len(sizes) > 1}
    merges = []
    for key, sizes in varied.items():
        usual, *others = sizes
        is_word = _is_word(key, sizes)
        signed = _number(key) is not None and any(text.startswith("+") for text in sizes)
        # Careless typing touches more than one word.
        careless = key in _TRUTH_VALUES or signed or (is_word and len(varied) > 1)
        clear = careless or _is_slip(sizes[others[0]], sizes[usual], likely=is_word)
        if not (clear or table.options.merge_spellings):
            raise DataError(
                f"{table.where(int(np.argmax(texts == others[0])), column)}: {quoted(others[0])} "
                f"({sizes[others[0]]:,} rows) and {quoted(usual)} ({sizes[usual]:,}) may be one "
                f"value or two. If two, give {spell('literal')} {quoted(others[0])}; if one, "
                f"{spell('merge_spellings')}."
            )
        merges.append(f"{listed(others, 3)} as {quoted(usual)}")
    if not merges:
        return []
    return [
        f"In {quoted(column)} of {table.name}, these are read alike: {'; '.join(merges[:10])}. "
        f"{spell('literal')} keeps a spelling apart."
    ]


def _has_class(table: Table, column: str) -> Mask:
    """Return which rows have a class, or stop at a value such as NA that may be one or not."""
    keys = label_keys(table, column)
    sizes = Counter(keys)
    classes = [key for key in sizes if key not in NO_LABEL]
    n_labelled = sum(sizes[key] for key in classes)
    numeric = all(key in ("true", "false") or _number(key) is not None for key in classes)
    for key, size in sizes.items():
        doubtful = n_labelled and key in NO_LABEL and key not in _NEVER_A_CLASS
        if doubtful and not _is_slip(size, n_labelled, likely=numeric):
            row = int(np.argmax(keys == key))
            value = quoted(table.texts(column)[row])
            raise DataError(
                f"{table.where(row, column)}: {value}, in {size:,} rows, may be a class or mean "
                f"no label. If it is a class, give {spell('literal')} {value}; if not, "
                f"{spell('missing')} {value}."
            )
    return np.asarray(~pd.Index(keys).isin(NO_LABEL))


def _is_slip(size: int, others: int, *, likely: bool) -> bool:
    return OUTNUMBERED * size <= others and (likely or size < FEWEST_IN_A_CLASS)


def _is_word(key: str, spellings: Iterable[str]) -> bool:
    """Tell words and numbers from codes such as a, Co, AAA and AaBb, whose case means something."""
    plain = all(
        text in (text.lower(), text.upper(), text.capitalize(), text.title()) for text in spellings
    )
    return _number(key) is not None or (plain and len(key) > 2 and len(set(key)) > 1)


def _usual(key: str) -> str:
    return key.partition(_AS_WRITTEN)[0]


def _number(key: str) -> float | None:
    return parse_number(_usual(key), ".")


def _respelt(key: str) -> str | float:
    """Return what a spreadsheet keeps of a label: 007 is 7, and a leading apostrophe is gone."""
    key = value_key(_usual(key).removeprefix("'"))
    number = parse_number(key, "." if _number(key) is not None else ",")
    return key if number is None else number


def _positions(keys: Any, among: Sequence[str]) -> Labels:
    """Return each key's position, and -1 for one that is not there."""
    return np.asarray(pd.Index(among, dtype=object).get_indexer(keys), dtype=np.intp)


def _checked_numbers(table: Table, column: str) -> Floats:
    """Return the labels of rows that all have one, or say why they cannot be used."""
    advice = f"Mend it, declare it with {spell('missing')}, or leave out {spell('regression')}"
    y = table.checked(
        column, table.numbers(column), if_unreadable=lambda: f"is not a number. {advice}"
    )
    if np.ptp(y) == 0:
        raise DataError(
            f"The column {quoted(column)} of {table.title} is always {y[0]:g}, and regression "
            f"needs labels that vary. Check {spell('label_column')}."
        )
    return y


def _wild_labels(y: Floats) -> Mask:
    """Find the few labels that lie beyond a gap which the tail of the others does not explain.

    Zeros are set aside, since a label that is often zero has its spread in the rest.
    """
    wild, judged = np.zeros(len(y), dtype=bool), y != 0
    if judged.sum() <= FEWEST_IN_TAIL + 1:
        return wild
    distance = np.where(judged, np.abs(y - np.median(y[judged])), 0)
    ranked = np.sort(distance[distance > 0])[::-1]
    tail = max(FEWEST_IN_TAIL, int(TAIL_SHARE * len(ranked)))
    gaps = np.flatnonzero(ranked[:-1] > GAP * ranked[1:]) + 1
    for count in gaps[(gaps + tail < len(ranked))][::-1]:
        beyond: Mask = distance > ranked[count]
        # Measured from the median itself, every tail would look heavier than it is.
        logs = np.log(ranked[count - 1 : count + tail + 1] + 2 * np.median(ranked))
        few = count <= max(2, GROUP_SHARE * judged.sum()) or _is_code(y[beyond])
        if few and logs[0] - logs[1] > TAIL_INDICES * np.mean(logs[1:-1] - logs[-1]):
            return beyond
    return wild


def _is_code(values: Floats) -> bool:
    return not np.ptp(values) and bool(_MISSING_CODE.fullmatch(str(values[0])))
