"""Read the reviews' text, and nothing else about them, and turn it into features."""

import html
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dabench import TaskRequest
from dabench.data.task import Task, halve, halving_note
from dabench.data.task_ref import RAW
from dabench_datasets.amazon_text import SENTIMENTS, domains_read, file_path
from dabench_datasets.common.posts import text_features

# The markup is not well formed, so no XML parser takes it.
_REVIEW_TEXT = re.compile(r"^<review_text>$(.*?)^</review_text>$", re.DOTALL | re.MULTILINE)


def load(request: TaskRequest) -> Task:
    """Return a task whose features are fitted on the source and the target's visible half."""
    source, target = domains_read(request.task)
    texts, labels = _read_domain(request, target)
    seen, held = halve(len(texts), request.seed)
    # The in-domain baseline's source is the visible half, and it has no other rows.
    source_texts, y_source = texts[:0], labels[seen]
    if source != target:
        source_texts, y_source = _read_domain(request, source)
    X, names = np.concatenate([source_texts, texts[seen], texts[held]]), None
    n_fitted = len(X) - len(held)
    if request.features != RAW:
        X, names = text_features(X.tolist(), n_fitted, request)
    return Task(
        X_source=X[: len(y_source)],
        y_source=y_source,
        X_target=X[len(source_texts) : n_fitted],
        y_target=labels[seen],
        X_test=X[n_fitted:],
        y_test=labels[held],
        feature_names=names,
        notes=[halving_note(len(seen), len(held))],
        inputs="text" if request.features == RAW else "features",
    )


@cache
def read_reviews(path: Path) -> list[str]:
    markup = path.read_text(encoding="utf-8", errors="replace")
    return [" ".join(html.unescape(text).split()) for text in _REVIEW_TEXT.findall(markup)]


def _read_domain(request: TaskRequest, domain: str) -> tuple[Any, Any]:
    texts, labels = [], []
    for sentiment, label in SENTIMENTS.items():
        reviews = read_reviews(request.files[file_path(f"{domain}/{sentiment}")])
        texts += reviews
        labels += [label] * len(reviews)
    return np.array(texts, dtype=object), np.array(labels)
