"""What the benchmarks share: timing a command, keeping to one thread, and printing a table."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from unittest.mock import patch

import psutil
from tabulate import tabulate
from threadpoolctl import threadpool_limits

DABENCH = [sys.executable, "-P", "-m", "dabench"]
THIS_CHECKOUT = Path(__file__).resolve().parent.parent
THREAD_VARIABLES = ("DABENCH_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float
    output: str


def cost_of(command: Sequence[str | os.PathLike[str]], *, check: bool = True) -> Cost:
    """Run a command. Return its wall time, and the peak resident memory of its process tree."""
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        started = time.perf_counter()
        peak = 0
        process = psutil.Popen(command, stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in tree))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.05)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if check and process.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()}")
        return Cost(seconds, peak / 2**30, output.read())


def install_into(folder: Path, packages: Iterable[str]) -> None:
    """Install a peer's libraries, without their dependencies, and leave this environment alone."""
    cost_of([sys.executable, "-m", "pip", "install", "--no-deps", *packages, "--target", folder])


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep this process, and those that it starts, to one thread, as a worker of a sweep is.

    Waiting BLAS threads would otherwise count as CPU time.
    """
    with patch.dict(os.environ, dict.fromkeys(THREAD_VARIABLES, "1")), threadpool_limits(1):
        yield


def output_in(checkout: Path, arguments: Sequence[str | os.PathLike[str]]) -> str:
    """Run Python on one thread with the code of a checkout, and return what it printed."""
    paths = os.pathsep.join(str(checkout / part) for part in (".", "plugins", "datasets"))
    with one_thread():
        environment = {**os.environ, "PYTHONPATH": paths}
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


def show(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n\n{tabulate(rows, headers, 'github', floatfmt='.3g')}", flush=True)
