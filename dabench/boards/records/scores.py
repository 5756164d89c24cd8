"""Published scores: ``scores/<dataset>/<method>.jsonl.gz``, apart so that a package omits them."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dabench.boards.records.data import DataFinder, data_of
from dabench.boards.records.files import path_of
from dabench.core.arrays import Floats
from dabench.core.errors import DataError
from dabench.core.specs import MetricSpec
from dabench.results.packing import pack_scores, unpack_predictions, unpack_scores
from dabench.results.record import Record
from dabench.results.scoring import measure

SCORES = "scores"
LEVELS = (32, 256)
MANTISSA = 64
# Among many tied scores, any rounding moves an AUC by more than the first of these.
DRIFT, MOST_DRIFT = 0.001, 0.005


def read_scores(folder: Path) -> dict[str, dict[str, Any]]:
    """Return the packed scores in a published folder, by the key of their run."""
    found = {}
    for path in sorted((folder / SCORES).rglob("*.jsonl.gz")):
        try:
            for line in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
                found[str(line["key"])] = {**line["scores"]}
        except (OSError, EOFError, zlib.error, ValueError, TypeError, KeyError, RecursionError):
            raise DataError(f"{path} is damaged. Restore it.") from None
    return found


def with_scores(records: Iterable[Record], folder: Path) -> list[Record]:
    scores = read_scores(folder)
    return [replace(r, scores=scores.get(r.key, r.scores)) if scores else r for r in records]


def scores_file(records: Sequence[Record], folder: Path) -> dict[Path, bytes]:
    """Return the file for one method's runs on a dataset, unless there is nothing to write."""
    path = Path(f"{path_of(records[0], folder, SCORES)}.gz")
    scores = {record.key: record.scores for record in records if record.scores}
    lines = ({"key": key, "scores": scores[key]} for key in sorted(scores))
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    return {path: gzip.compress(text.encode(), mtime=0)} if scores or path.exists() else {}


def quantised(record: Record, metrics: Sequence[MetricSpec], finder: DataFinder) -> Record:
    """Return the record with the coarsest scores that hardly move a metric, and their metrics.

    Without the labels no metric can be computed again, so the scores stay exact.
    """
    if not record.scores:
        # A copy without its scores, as in a package, could not back these metrics.
        lost = {metric.name for metric in metrics if metric.needs_scores} & record.metrics.keys()
        return replace(record, metrics=record.metrics | dict.fromkeys(lost))
    if record.scores.get("type") == "u1":
        return record
    stated = {m.name: x for m in metrics if (x := record.metrics.get(m.name)) is not None}
    from_scores = [metric for metric in metrics if metric.needs_scores and metric.name in stated]
    if (labels := finder.labels(record)) is None or (scores := unpack_scores(record)) is None:
        return record
    for packed, drift in _coarser(scores, record.regression):
        small = replace(record, scores=packed)
        values = measured(small, from_scores, labels)
        if all(x is not None and abs(x - stated[name]) <= drift for name, x in values.items()):
            return replace(small, metrics=record.metrics | values)
    return replace(record, metrics=record.metrics | measured(record, from_scores, labels))


def measured(
    record: Record, metrics: Sequence[MetricSpec], labels: NDArray[Any]
) -> dict[str, float | None]:
    predictions, scores = unpack_predictions(record), unpack_scores(record)
    return {metric.name: measure(metric, labels, predictions, scores) for metric in metrics}


def with_metric(records: Sequence[Record], metric: MetricSpec, finder: DataFinder) -> list[Record]:
    """Compute a metric for the records that lack it, where their data is on this machine."""
    found = []
    for record in sorted(records, key=data_of):
        lacks = record.ok and record.metrics.get(metric.name) is None
        can = record.scores or not metric.needs_scores
        if lacks and can and (labels := finder.labels(record)) is not None:
            record = replace(record, metrics=record.metrics | measured(record, [metric], labels))
        found.append(record)
    return found


def _coarser(scores: Floats, regression: bool) -> Iterator[tuple[dict[str, Any], float]]:
    """Yield ever finer scores, each with how far they may move a metric."""
    if not regression:
        # Class scores are logits, so only their differences matter. This makes a zero of one.
        scores = scores - (scores[:, :1] if scores.shape[1] == 2 else scores.max(1, keepdims=True))
    for levels in LEVELS:
        step = float(np.ptp(scores)) / (levels - 1) or 1
        yield pack_scores(np.rint(scores / step) * step, quantised=True), DRIFT
    # A few scores far from the rest spoil even steps, but not a short mantissa.
    mantissas, exponents = np.frexp(scores)
    if exponents.max() < np.finfo(np.float32).maxexp:
        rounded = np.ldexp(np.rint(mantissas * MANTISSA) / MANTISSA, exponents)
        yield pack_scores(rounded.astype(np.float32)), MOST_DRIFT
