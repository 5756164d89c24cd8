"""The files of labels, questions and models, in the format that each one's name asks for."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import partial
from itertools import compress, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dabench.core.errors import DabenchError, DataError, UsageError, spell
from dabench.core.spreadsheet import FORMULA, as_text
from dabench.core.writing import Output, require_writable, write_outputs
from dabench.data.readers.cells import is_blank, parse_number
from dabench.data.readers.formats import Snapshot, read_table
from dabench.data.readers.table import Table
from dabench.deployment.model_file import is_model
from dabench.deployment.predictions import ACCEPTED, PROBABILITY_OF, LabelledRows
from dabench.deployment.questions import ANSWER, ROW, shown_cells
from dabench.deployment.spot_check import SPOT_CHECK
from dabench.options import ReadOptions

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".parquet", ".xlsx")
MOST_COLUMNS_ADDED = 4
XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS = 1_048_575, 16_384, 32_767
# What survives being stored as a number: not 007, +31 or a 16-digit account number.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_EXCEL_ESCAPE = re.compile("(?<=_)(?=x[0-9A-Fa-f]{4}_)")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ADDED_COLUMNS = (
    ["prediction", "score"],
    ["prediction", "score", "probability"],
    ["prediction", "lower", "upper"],
)


@dataclass(frozen=True)
class Destinations:
    out: Path | None = None
    model: Path | None = None
    questions: Path | None = None

    def check_names(self, inputs: Sequence[Path]) -> None:
        """Refuse, before anything is read, names that cannot be written or are in use."""
        named = {
            spell("out"): self.out,
            spell("save_model"): self.model,
            spell("ask_out"): self.questions,
        }
        paths = {option: path for option, path in named.items() if path}
        taken = dict.fromkeys(inputs, "an input")
        for option, path in paths.items():
            for other, what in taken.items():
                if _same_file(path, other):
                    raise UsageError(
                        f"{option} {path} would overwrite {what}. Choose another name."
                    )
            taken[path] = option
            if option != spell("save_model"):
                _check_format(option, path)
        for path in paths.values():
            require_writable(path.parent)

    def check_files(self, target: Table) -> None:
        """Refuse, before any fit, to replace someone's work, or to overfill a workbook."""
        if self.out:
            _check_room(self.out, target)
        for output in self._outputs(target).values():
            output.check()

    def write(
        self,
        labelled: LabelledRows,
        note: Callable[[str], None],
        *,
        questions: Any = None,
        model: bytes | None = None,
    ) -> None:
        """Write whatever there is a place for."""
        target, contents = labelled.table, {}
        if self.out:
            contents[self.out] = labelled_bytes(self.out, labelled)
        if self.questions and questions is not None:
            untyped = () if target.typed else questions.columns
            contents[self.questions] = table_bytes(self.questions, questions, untyped)
        if self.model and model:
            contents[self.model] = model
        outputs = self._outputs(target)
        write_outputs({outputs[path]: content for path, content in contents.items()}, note)

    def _outputs(self, target: Table) -> dict[Path, Output]:
        outputs = []
        if self.out:
            outputs.append(Output(spell("out"), self.out, partial(_are_predictions, self.out)))
        if self.questions:
            are_open = partial(_are_open_questions, self.questions, target)
            outputs.append(Output(spell("ask_out"), self.questions, are_open))
        if self.model:
            outputs.append(Output(spell("save_model"), self.model, is_model))
        return {output.path: output for output in outputs}


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return first.resolve() == second.resolve()


def _tidy_table(path: Path, content: bytes, expected: Sequence[str]) -> Table | None:
    """Return a file's table, unless it is unreadable or has stray lines, cells or sheets."""
    try:
        table = read_table(Snapshot(path.name, content), ReadOptions(encoding="utf-8"), expected)
    except DabenchError:
        return None
    return None if table.notes or table.warnings else table


def _are_predictions(path: Path, content: bytes) -> bool:
    table = _tidy_table(path, content, ["prediction"])
    if table is None or "prediction" not in table.columns:
        return False
    added = table.columns[table.columns.index("prediction") :]
    usual = [name for name in added if name != ACCEPTED and not name.startswith(PROBABILITY_OF)]
    return usual in _ADDED_COLUMNS


def _are_open_questions(path: Path, target: Table, content: bytes) -> bool:
    sheet = _tidy_table(path, content, [ROW, ANSWER])
    if sheet is None or sheet.columns[:2] != [ROW, ANSWER]:
        return False
    has_our_columns = set(sheet.columns[2:]) <= {SPOT_CHECK, *shown_cells(target.take([0]))}
    is_numbered = all(text.isdigit() for text in sheet.texts(ROW))
    return has_our_columns and is_numbered and not any(sheet.texts(ANSWER))


def _check_format(option: str, path: Path) -> None:
    if _suffix(path) not in SUFFIXES:
        raise UsageError(f"{option} must end in {', '.join(SUFFIXES)}; text formats may add .gz.")


def _check_room(path: Path, table: Table) -> None:
    """Refuse, before any work, a table that a workbook cannot hold."""
    if _suffix(path) != ".xlsx":
        return
    too_long = any(
        isinstance(c, str) and len(c) > XLSX_CHARACTERS for c in table.frame.to_numpy().flat
    )
    if too_long or len(table) > XLSX_ROWS or len(table.columns) + MOST_COLUMNS_ADDED > XLSX_COLUMNS:
        raise DataError(
            f"A workbook holds {XLSX_ROWS:,} rows, {XLSX_COLUMNS:,} columns and "
            f"{XLSX_CHARACTERS:,} characters a cell, and {table.name} needs more. End "
            f"{spell('out')} in .csv or .parquet."
        )


def labelled_bytes(path: Path, labelled: LabelledRows) -> bytes:
    frame = labelled.to_frame()
    untyped = [] if labelled.table.typed else frame.columns[: -len(labelled.added_columns)]
    return table_bytes(path, frame, ["prediction", *untyped])


def table_bytes(path: Path, frame: Any, untyped: Collection[str] = ()) -> bytes:
    """Return a data frame as a file of that name. Text in ``untyped`` columns may be numbers."""
    frame = frame.reset_index(drop=True)
    writers = {".parquet": _parquet, ".xlsx": _workbook, ".jsonl": _json_lines}
    suffix = _suffix(path)
    for name, kind in frame.dtypes.items():
        if kind == np.float32 and suffix != ".parquet":
            # By way of its shortest spelling, or 0.1 would become 0.10000000149.
            frame[name] = frame[name].astype(str).astype(float)
    if suffix in writers:
        columns = {name: _as_numbers(c) if name in untyped else c for name, c in frame.items()}
        content = writers[suffix](pd.DataFrame(columns))
    else:
        content = _delimited(frame, "\t" if suffix == ".tsv" else ",")
    return gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content


def _suffix(path: Path) -> str:
    name = path.name.lower()
    return Path(
        name if name.endswith((".xlsx.gz", ".parquet.gz")) else name.removesuffix(".gz")
    ).suffix


def _rows(frame: Any) -> Iterator[Sequence[Any]]:
    yield list(frame.columns)
    yield from frame.itertuples(index=False, name=None)


def _is_missing(cell: Any) -> bool:
    return not isinstance(cell, str) and is_blank(cell)


def _spelled(cell: Any) -> str:
    if isinstance(cell, list | dict | np.ndarray):
        return json.dumps(_as_json(cell), ensure_ascii=False)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if _is_missing(cell) else str(cell)


def _as_json(cell: Any) -> Any:
    """Return a cell in JSON's types. What JSON lacks, such as a date or infinity, becomes text."""
    if _is_missing(cell):
        return None
    if isinstance(cell, dict):
        return {str(key): _as_json(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple | np.ndarray):
        return [*map(_as_json, cell)]
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    is_finite = isinstance(cell, float) and np.isfinite(cell)
    return cell if is_finite or isinstance(cell, int) else _spelled(cell)


def _delimited(frame: Any, delimiter: str) -> bytes:
    def safe(cells: Any) -> list[str]:
        is_text = isinstance(cells.dtype, pd.StringDtype)
        texts = (
            cells.to_numpy(dtype=object, na_value="").tolist()
            if is_text
            else [*map(_spelled, cells)]
        )
        for at in compress(count(), map(FORMULA.match, texts)):
            if all(parse_number(texts[at], mark) is None for mark in ".,"):
                texts[at] = as_text(texts[at])
        return texts

    writer = csv.writer(stream := io.StringIO(), delimiter=delimiter)
    writer.writerow(safe(frame.columns))
    writer.writerows(zip(*(safe(cells) for _, cells in frame.items()), strict=True))
    return stream.getvalue().encode(errors="replace")


def _as_numbers(cells: Any) -> Any:
    """Give a format with types the numbers that a CSV held as text, if none loses a digit."""

    def survives(cell: Any) -> bool:
        is_plain = isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell)
        return bool(is_plain) and Decimal(cell) == Decimal(repr(float(cell)))

    filled = [cell for cell in cells if not is_blank(cell)]
    if not filled or not all(map(survives, filled)):
        return cells
    if cells.name == "prediction" and len(set(map(float, filled))) < len(set(filled)):
        # The classes 1.1 and 1.10 would become one.
        return cells
    return pd.Series([None if is_blank(cell) else json.loads(cell) for cell in cells], dtype=object)


def _json_lines(frame: Any) -> bytes:
    header, *rows = _rows(frame)
    records = (dict(zip(header, map(_as_json, row), strict=True)) for row in rows)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return "".join(lines).encode(errors="backslashreplace")


def _parquet(frame: Any) -> bytes:
    import pyarrow
    from pyarrow import parquet

    def typed(cells: Any) -> Any:
        column = pyarrow.array(cells, from_pandas=True)
        if pyarrow.types.is_temporal(column.type) and len({*map(type, cells.dropna())}) > 1:
            raise TypeError("Arrow would turn a number among dates into a date.")
        if pyarrow.types.is_nested(column.type):
            # Parquet cannot hold all that Arrow can, such as an empty object.
            parquet.write_table(pyarrow.table({"cells": column}), io.BytesIO())
        return column

    columns = {}
    for name, cells in frame.items():
        try:
            columns[name] = typed(cells)
        except (pyarrow.ArrowException, OverflowError, TypeError, UnicodeError):
            # A column has one type there, so mixed cells become text.
            texts = [_spelled(cell).encode(errors="replace").decode() for cell in cells]
            columns[name] = pyarrow.array(texts, mask=cells.isna().to_numpy())
    content = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), content)
    return content.getvalue()


def _workbook(frame: Any) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.rich_text import CellRichText

    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def typed(cell: Any) -> Any:
        cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
        if _has_excel_type(cell):
            return cell
        if not (spelling := _spelled(cell)):
            return None
        # Excel reads _x0020_ as a space, unless it is split between two runs of text.
        runs = _EXCEL_ESCAPE.split(_NOT_IN_XML.sub("\ufffd", spelling))
        text = WriteOnlyCell(sheet, CellRichText(runs) if runs[1:] else runs[0])
        # Or it would be a formula if it starts with =.
        text.data_type = "s"
        return text

    content = io.BytesIO()
    try:
        for cells in _rows(frame):
            sheet.append([typed(cell) for cell in cells])
        book.save(content)
    except OSError as error:
        raise DabenchError(f"Cannot make a workbook in the temporary folder: {error}.") from None
    return content.getvalue()


def _has_excel_type(cell: Any) -> bool:
    if isinstance(cell, date | time) and not _is_missing(cell):
        return getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 1900) >= 1900
    if isinstance(cell, int):
        return abs(cell) < 10**15
    return type(cell) is float and bool(np.isfinite(cell))
