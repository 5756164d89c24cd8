"""The cost of publishing and rendering 10,000 records, against that of 1,000.

The records are made up: as many entries as it takes, on every installed dataset and kind of
features, with 4,000 predictions and 20 candidates each.
"""

import json
import sys
from dataclasses import replace
from itertools import count, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import DABENCH, cost_of, show

from dabench.registry.lookup import Registry
from dabench.results.record import BASELINE_NAME, Record
from dabench.results.scoring import scored, with_transfer_loss
from dabench.results.store import Store

SIZES = (1_000, 10_000)
TEST_ROWS = 4_000
LEVELS = 200


def made_up_records():
    """Yield whole entries without end, and first their in-domain baselines."""
    rng = np.random.default_rng(0)
    registry = Registry()
    labels = rng.integers(2, size=TEST_ROWS)
    blank = Record(
        **dict.fromkeys(("method", "dataset", "task", "features", "data_checksum"), ""),
        **dict.fromkeys(("method_revision", "dataset_revision", "selector_revision"), 1),
        data_options={},
        selector="reverse-cv",
        folds=5,
        grid="default",
        fixed_params={},
        seed=0,
        protocol_version=1,
        code_digest="code",
        method_digest="method",
        status="ok",
        params={"C": 1.0},
        candidates=[{"params": {"C": c}, "risk": 0.2, "collapsed": False} for c in range(20)],
    )
    # Packing predictions is slow, so the runs share a stock of them.
    stock = [
        scored(blank, labels ^ (rng.random(TEST_ROWS) < error), labels)
        for error in np.linspace(0.1, 0.4, LEVELS)
    ]
    baselines = {}
    for number in count(-1):
        method = {-1: BASELINE_NAME, 0: "svm"}.get(number, f"method-{number}")
        skill, cost = rng.uniform(0.1, 0.9) * LEVELS, 10 ** rng.uniform(-1, 2)
        for dataset in map(registry.dataset, registry.names("dataset")):
            for cell in product(dataset.features, dataset.tasks, dataset.seeds):
                level = int(np.clip(rng.normal(skill, 15), 0, LEVELS - 1))
                if method == BASELINE_NAME:
                    level = 0
                record = replace(
                    stock[level],
                    **dict(zip(("features", "task", "seed"), cell, strict=True)),
                    method=method,
                    dataset=dataset.name,
                    data_options=dict(dataset.options),
                    timings={"cpu": cost},
                )
                baseline = baselines.setdefault(cell, record)
                yield record if baseline is record else with_transfer_loss(record, baseline)


def write_results(size, folder):
    for record in islice(made_up_records(), size):
        path = Store(folder).path(record, ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record.to_json(), indent=1))


def costs_for(size):
    with TemporaryDirectory() as scratch:
        results, published, out = (Path(scratch, name) for name in ("results", "published", "out"))
        write_results(size, results)
        board = ["leaderboard", "--out", out, "--results"]
        commands = {
            "Markdown and CSV from results": [*board, results],
            "site from results": [*board, results, "--format", "html"],
            "publish": ["publish", "--results", results, "--to", published],
            "site from published records": [*board, published, "--format", "html"],
        }
        print(f"Timing {size:,} records", file=sys.stderr)
        return {name: cost_of([*DABENCH, *words]) for name, words in commands.items()}


if __name__ == "__main__":
    few, many = map(costs_for, SIZES)
    rows = [
        [name, a.seconds, b.seconds, b.seconds / a.seconds, b.peak_gb / a.peak_gb]
        for name, a, b in zip(few, few.values(), many.values(), strict=True)
    ]
    headers = ["", *(f"{size:,} records (s)" for size in SIZES), "ratio", "memory ratio"]
    show("Leaderboards", headers, rows)
