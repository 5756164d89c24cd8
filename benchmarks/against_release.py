"""Each command on a small and a large input, beside the same on another checkout.

    python benchmarks/against_release.py [CHECKOUT] [--only TEXT ...] [--repeats N]

Without a checkout, the last release is taken from git. Both run in this environment, in turns. Both
read that checkout's published folder, each in its own layout, so that they rank the same records.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

import numpy as np
import pandas as pd
from measure import DABENCH, THIS_CHECKOUT, cost_of, install_into, show

from dabench.data.files import data_folders

RELEASE = "0c29f28"
# What the release imports, and this environment lacks.
DROPPED = ["chardet", "clevercsv", "liac-arff", "patsy", "pooch", "statsmodels", "xlsxwriter"]
DALC = "run --method dalc --task books-dvd --results {new}"
ADAPT = "adapt --source-file {inputs}/{0}-source.csv --target-file {inputs}/{0}-target.csv"
ADAPT += " --label-column y --out {new}/labels.csv"
PREDICT = "predict --model model.zip --data {inputs}/{0}-target.csv --out {new}/labels.csv"
# The command, and the table that it reads.
WORK = {
    "The first run after installing": (DALC, ""),
    "A later run, with nothing stored": (DALC, ""),
    "The paper's grid": (f"{DALC} --grid paper", ""),
    "leaderboard, one suite": ("leaderboard --results boards --dataset suite", ""),
    "leaderboard, every board": ("leaderboard --results boards", ""),
    "compare": ("compare meda svm --task suite --results boards", ""),
    "The site": ("leaderboard --results boards --format html --out {new}", ""),
    "verify": ("verify boards", ""),
    "predict, 50 rows": (PREDICT, "tiny"),
    "predict, 3,000 rows": (PREDICT, "narrow"),
    "adapt, 3,000 rows of 12 columns": (ADAPT, "narrow"),
    "adapt, 800 rows of 3,000 columns": (ADAPT, "wide"),
    "diagnose, 3,000 rows": (ADAPT.replace("adapt", "diagnose").partition(" --out")[0], "narrow"),
    "list methods": ("list methods", ""),
}
SHAPES = {"tiny": (50, 12), "narrow": (3000, 12), "wide": (800, 3000)}
SECOND_ROUND = """
import sys, time, dabench, pandas
source, target = (f"{sys.argv[1]}/narrow-{side}.csv" for side in ("source", "target"))
truth = pandas.read_csv(f"{sys.argv[1]}/narrow-truth.csv")["y"].to_numpy()
if hasattr(dabench, "Adapter"):
    adapter = dabench.Adapter(progress=False).fit(source, target, "y")
    questions, tell = adapter.ask(20), adapter.tell
else:
    questions = dabench.adapt(source, target, "y", ask=20, progress=False).questions
    tell = lambda answers: dabench.adapt(source, target, "y", answers=answers, progress=False)
questions["answer"] = truth[questions["row"].to_numpy(int) - 1]
started = time.perf_counter()
tell(questions)
print(time.perf_counter() - started)
"""


def write_tables(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for name, (n_rows, n_columns) in SHAPES.items():
        for side, shift in (("source", 0), ("target", 0.4)):
            X = rng.normal(size=(n_rows, n_columns))
            y = np.where(X[:, :6].sum(axis=1) + rng.normal(size=n_rows) > 0, "yes", "no")
            table = pd.DataFrame((X + shift).round(3)).add_prefix("x").assign(y=y)
            if side == "target":
                table.pop("y").to_csv(folder / f"{name}-truth.csv", index=False)
            table.to_csv(folder / f"{name}-{side}.csv", index=False)


@contextmanager
def using(checkout: Path, home: Path) -> Iterator[None]:
    paths = os.pathsep.join(str(checkout / part) for part in (".", "plugins", "datasets"))
    paths += f"{os.pathsep}{home.parent / 'libraries'}"
    with patch.dict(os.environ, PYTHONPATH=paths), chdir(home):
        yield


def arguments(name: str, inputs: Path) -> list[str]:
    command, table = WORK[name]
    new = mkdtemp(dir=".")
    return [word.format(table, inputs=inputs, new=new) for word in command.split()]


def prepare(inputs: Path, boards: Path) -> None:
    """Compile what is compiled once, and make what the commands read."""
    shutil.copytree(boards, "boards")
    cost_of([*DABENCH, *DALC.format(new="results").split()])
    cost_of([*DABENCH, "publish", "--results", "boards", "--to", "boards"])
    adapt = arguments("adapt, 3,000 rows of 12 columns", inputs)
    cost_of([*DABENCH, *adapt, "--save-model", "model.zip"])


def seconds(name: str, inputs: Path) -> float:
    if name not in WORK:
        return float(cost_of([sys.executable, "-P", "-c", SECOND_ROUND, inputs]).output)
    uncompiled = {"NUMBA_CACHE_DIR": mkdtemp(dir=".")} if "first" in name else {}
    with patch.dict(os.environ, uncompiled):
        # A release's records may be of revisions that are no longer installed.
        return cost_of([*DABENCH, *arguments(name, inputs)], check=name != "verify").seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="Time work whose name holds one.")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    os.environ["DABENCH_DATA"] = os.pathsep.join(map(str, data_folders()))
    with TemporaryDirectory() as temporary:
        inputs = Path(temporary)
        earlier = given.checkout.resolve() if given.checkout else inputs / "release"
        if not given.checkout:
            earlier.mkdir()
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=THIS_CHECKOUT)
            subprocess.run(["tar", "-x"], input=archive, cwd=earlier, check=True)
        install_into(inputs / "libraries", DROPPED)
        write_tables(inputs)
        sides = {checkout: Path(mkdtemp(dir=inputs)) for checkout in (earlier, THIS_CHECKOUT)}
        for checkout, home in sides.items():
            with using(checkout, home):
                prepare(inputs, earlier / "leaderboards")
        rows = []
        for name in (*WORK, "A second round of answers in Python"):
            if not any(part in name for part in given.only):
                continue
            times: dict[Path, list[float]] = {checkout: [] for checkout in sides}
            for _ in range(given.repeats):
                for checkout, home in sides.items():
                    with using(checkout, home):
                        times[checkout].append(seconds(name, inputs))
            then, now = map(median, times.values())
            rows.append([name, then, now, then / now])
            print(*rows[-1], file=sys.stderr)
    show("Beside the release", ["work", "release, s", "now, s", "times faster"], rows)


if __name__ == "__main__":
    main()
