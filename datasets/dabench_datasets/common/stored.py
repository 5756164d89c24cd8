"""Keep text features in the cache folder, so that the next command need not compute them."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from scipy import sparse

from dabench.core.arrays import Matrix
from dabench.core.writing import cache_folder, temporary_folder

Named = tuple[Matrix, Sequence[str]]
"""Sparse rows, and their columns' names."""


def stored(compute: Callable[[], Named], depends_on: tuple[object, ...]) -> Named:
    """Return what is kept for these inputs, or compute it. A faulty cache costs only time."""
    key = hashlib.sha256(ascii(depends_on).encode()).hexdigest()
    path = cache_folder() / "features" / f"{key}.npz"
    faults = OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile
    with suppress(*faults), path.open("rb") as file, np.load(file) as kept:
        arrays = kept["data"], kept["indices"], kept["indptr"]
        return sparse.csr_matrix(arrays, kept["shape"]), kept["names"].tolist()
    X, names = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary_folder(path.parent) as folder:
            parts = {name: getattr(X, name) for name in ("data", "indices", "indptr", "shape")}
            np.savez(partial := folder / path.name, names=names, **parts)
            partial.replace(path)
    return X, names
