"""Vectors for texts and photographs from an encoder plugin. Each is computed once, and kept."""

import hashlib
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from dabench.core.arrays import Floats, Matrix
from dabench.core.errors import DabenchError, DataError, UsageError, spell
from dabench.core.specs import EncoderSpec, resolve
from dabench.core.writing import cache_folder
from dabench.registry.lookup import Registry, what_to_install

DEFAULTS = {"text": "e5-small-v2", "photographs": "dinov2-small"}
ANY_MODEL = "transformers"
"""The encoder that is given a name that no plugin has registered."""

MODEL = "intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52"
# Users hold stores under this name, from when there was one encoder.
_STORE_NAMES = {f"{MODEL} 1": "e5-small-v2-ffb93f3bd404-512"}
BATCH_ROWS = {"text": 128, "photographs": 16}
LOCK_SECONDS = 60


@dataclass(frozen=True, eq=False)
class NamedEncoder:
    """What ``--encoder`` names. Its ``identity`` holds no path, so it can stand in a record."""

    spec: EncoderSpec
    model: Any
    identity: str
    folder: str | None = None


def find_encoder(name: str | None, inputs: str = "text", fitted: str = "") -> NamedEncoder:
    """Return a registered encoder, else a folder's model, else the hub's. No weights are loaded.

    Without a name, it is the default for these ``inputs``. ``fitted`` is the identity that it had
    when features were fitted, whose pooling and prefix must still be used.
    """
    registry = Registry()
    if name is None:
        name = DEFAULTS[inputs]
        registry.spec("encoder", name)
    registered, _, revision = name.partition("@")
    if registry.knows("encoder", registered):
        spec, folder = registry.spec("encoder", registered), None
        if revision not in ("", str(spec.revision)):
            raise UsageError(f"The encoder {registered} is at revision {spec.revision} here.")
        with _blaming(spec):
            model = resolve(spec.factory)()
    else:
        spec = registry.spec("encoder", ANY_MODEL)
        path = Path(name).expanduser()
        folder = str(path.resolve()) if name and path.is_dir() else None
        with _blaming(spec):
            model = resolve(spec.factory)(folder or name)
        if fitted:
            model.restore(fitted)
    return NamedEncoder(
        spec, model, getattr(model, "identity", f"{spec.name}@{spec.revision}"), folder
    )


def embed(rows: Sequence[Any], encoder: NamedEncoder | None = None) -> Floats:
    """Return a float32 vector of unit length for each row. An interrupted call loses nothing."""
    inputs = _inputs(rows)
    encoder = encoder or find_encoder(None, inputs)
    if inputs not in encoder.spec.inputs:
        raise UsageError(
            f"The encoder {encoder.spec.name} takes {' and '.join(encoder.spec.inputs)}, not "
            f"{inputs}. Leave out {spell('encoder')}, or see `dabench list encoders`."
        )
    keys = [_key(row) for row in rows]
    version = f"{encoder.identity} {encoder.spec.revision}"
    name = _STORE_NAMES.get(version) or hashlib.sha256(version.encode()).hexdigest()[:32]
    path = cache_folder() / "embeddings" / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=LOCK_SECONDS)) as store:
            vectors = _stored_or_computed(store, dict(zip(keys, rows, strict=True)), encoder)
    except (OSError, sqlite3.Error) as error:
        raise DabenchError(
            f"Cannot keep embeddings in {path}: {error}. Remove that file if it is damaged, or "
            "set DABENCH_CACHE to a folder that you can write to."
        ) from None
    return np.frombuffer(b"".join(vectors[key] for key in keys), "<f4").reshape(len(keys), -1)


@dataclass(frozen=True, eq=False)
class CentredEmbedding:
    """An encoder's vectors less their mean, in rows of unit length.

    Raw vectors all point much the same way, which would give a cost such as ``C`` another
    meaning than it has on tf-idf rows. ``model`` is the encoder's identity, and ``folder`` its
    place if it is a local one.
    """

    mean: Floats
    model: str = MODEL
    folder: str | None = None

    @classmethod
    def fit(cls, rows: Sequence[Any], encoder: str | None = None) -> Self:
        found = find_encoder(encoder, _inputs(rows))
        return cls(embed(rows, found).mean(axis=0, dtype=np.float64), found.identity, found.folder)

    @property
    def names(self) -> Sequence[str]:
        return [f"embedding {number + 1}" for number in range(len(self.mean))]

    def transform(self, rows: Sequence[Any]) -> Matrix:
        if not len(rows):
            return np.empty((0, len(self.mean)))
        encoder = find_encoder(self.folder or self.model, fitted=self.model)
        if encoder.identity != self.model:
            raise DataError(
                f"The features were made by the encoder {self.model}, which is now "
                f"{encoder.identity}. Put the old one back, or run `dabench adapt` again."
            )
        return _unit_rows(embed(rows, encoder).astype(np.float64) - self.mean)


def _inputs(rows: Sequence[Any]) -> str:
    return "text" if isinstance(rows[0], str) else "photographs"


def _key(row: Any) -> bytes:
    text = row if isinstance(row, str) else repr(row)
    return hashlib.sha256(text.encode(errors="replace")).digest()


@contextmanager
def _blaming(spec: EncoderSpec) -> Iterator[None]:
    try:
        yield
    except DabenchError:
        raise
    except Exception as error:
        cause = f"The encoder {spec.name} failed: {type(error).__name__}: {error}"
        raise DabenchError(what_to_install(spec) or cause) from error


def _stored_or_computed(
    store: sqlite3.Connection, rows: dict[bytes, Any], encoder: NamedEncoder
) -> dict[bytes, bytes]:
    store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    query = "SELECT key, vector FROM vectors WHERE key = ?"
    vectors = dict(row for key in rows for row in store.execute(query, [key]).fetchall())
    missing = [key for key in rows if key not in vectors]
    if not missing:
        return vectors
    if advice := what_to_install(encoder.spec):
        raise DabenchError(advice)
    from tqdm import tqdm

    # Texts of like length go together, so that little work is spent on padding.
    missing.sort(key=lambda key: len(rows[key]) if isinstance(rows[key], str) else 0)
    # In a log, a line a minute; on a terminal, a moving bar.
    pause = 0.2 if sys.stderr.isatty() else 60
    with tqdm(total=len(missing), desc="Embedding", unit=" rows", mininterval=pause) as bar:
        size = BATCH_ROWS[_inputs([rows[missing[0]]])]
        for start in range(0, len(missing), size):
            batch = missing[start : start + size]
            encoded = _encoded(encoder, [rows[key] for key in batch])
            new = {key: vector.tobytes() for key, vector in zip(batch, encoded, strict=True)}
            with store:
                store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
            vectors.update(new)
            bar.update(len(batch))
    return vectors


def _encoded(encoder: NamedEncoder, rows: list[Any]) -> Floats:
    with _blaming(encoder.spec):
        vectors = np.asarray(encoder.model.encode(rows), dtype=np.float64)
    if vectors.ndim != 2 or len(vectors) != len(rows) or not np.isfinite(vectors).all():
        raise DabenchError(
            f"The encoder {encoder.spec.name} gave shape {vectors.shape} for {len(rows)} rows. "
            "Its `encode` must return one vector of finite numbers for each."
        )
    return _unit_rows(vectors).astype("<f4")


def _unit_rows(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))
