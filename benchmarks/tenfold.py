"""What ten times the rows, the columns or the classes of a table cost each command.

The ratios are of whole commands. Since Python's start flatters those, the time is also given net of
the same command on a tiny table. `many_records.py` does the like for stored records.
"""

import sys
from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import DABENCH, cost_of, show

# Rows of each domain, columns and classes.
TINY, BASE = (60, 30, 3), (1500, 30, 3)
LARGER = {"rows": (15_000, 30, 3), "columns": (1500, 300, 3), "classes": (1500, 30, 30)}
FILES = "--source-file source.csv --target-file target.csv --label-column y"
COMMANDS = {
    "adapt": f"adapt {FILES} --out labels.csv --save-model model.zip",
    "predict": "predict --model model.zip --data target.csv --out again.csv",
    "diagnose": f"diagnose {FILES}",
    "run svm": f"run --method svm {FILES} --results svm",
    "run dalc": f"run --method dalc {FILES} --results dalc",
}


def write_tables(n_rows, n_columns, n_classes):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(n_classes, n_columns)) * np.sqrt(4 * np.log(n_classes) / n_columns)
    for side, shift in (("source", 0), ("target", 0.3)):
        y = rng.integers(n_classes, size=n_rows)
        table = pd.DataFrame(means[y] + rng.normal(shift, size=(n_rows, n_columns))).add_prefix("x")
        table.assign(y=[f"c{k}" for k in y]).to_csv(f"{side}.csv", index=False, float_format="%.5g")


def costs(shape):
    print(f"Timing {shape}", file=sys.stderr)
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_tables(*shape)
        return {name: cost_of([*DABENCH, *line.split()]) for name, line in COMMANDS.items()}


if __name__ == "__main__":
    # The first use compiles, once for an installation.
    costs(TINY)
    tiny, base = costs(TINY), costs(BASE)
    rows = []
    for what, shape in LARGER.items():
        for name, large in costs(shape).items():
            start, small = tiny[name].seconds, base[name]
            # A difference of less than a tenth of the start is noise.
            net = (large.seconds - start) / max(small.seconds - start, start / 10)
            ratios = large.seconds / small.seconds, net, large.peak_gb / small.peak_gb
            rows.append([what, name, small.seconds, large.seconds, *ratios])
    headers = ["ten times the", "command", "seconds", "then", "ratio", "net ratio", "memory ratio"]
    show("Tenfold tables", headers, rows)
