"""The record of one run, and how it and all other stored JSON are decoded."""

import hashlib
import json
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

import msgspec

from dabench.core.errors import DabenchError, DataError
from dabench.core.migrations import later_identity
from dabench.core.settings import SETTINGS, Setting, setting_named

if TYPE_CHECKING:
    from dabench.core.targets import TargetKind

SCHEMA_VERSION = 2
STATUSES = ("ok", "unsupported", "error", "crashed", "timeout")
BASELINE_METHOD, BASELINE_SELECTOR = "svm", "source-cv"
BASELINE_NAME = "in-domain-svm"
"""The method name of the runs that transfer losses are measured against."""
PLAIN_METHOD, PLAIN_BASELINE_NAME = "plain", "in-domain-plain"
IN_DOMAIN_METHODS = {BASELINE_NAME: BASELINE_METHOD, PLAIN_BASELINE_NAME: PLAIN_METHOD}
"""For each name of runs that train on labelled target rows, the method that they train."""

IDENTITY = (
    "method",
    "method_revision",
    "dataset",
    "dataset_revision",
    "task",
    "features",
    "data_options",
    "data_checksum",
    "selector",
    "selector_revision",
    "folds",
    "grid",
    "fixed_params",
    "seed",
    "protocol_version",
)
_SETTINGS = (
    *("method", "method_revision", "selector", "selector_revision", "folds", "grid"),
    *("fixed_params", "protocol_version", "target_labels", "setting"),
)

Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Decoded = TypeVar("Decoded")


class NewerSchema(DabenchError):
    """A record from a later dabench, which must be neither guessed at nor overwritten."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """One run. `docs/records.md` describes each field."""

    method: str
    method_revision: int | str
    dataset: str
    dataset_revision: int | str
    task: str
    features: str
    data_options: dict[str, Any]
    data_checksum: str
    selector: str
    selector_revision: int | str
    folds: int
    grid: str
    fixed_params: dict[str, Any]
    seed: int
    protocol_version: int
    target_labels: int = 0
    setting: str | None = None

    code_digest: str = ""
    method_digest: str = ""
    plugin_digests: dict[str, dict[str, str]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict, compare=False)
    description: str = ""
    reference: str = ""
    transductive: bool = False
    regression: bool = False
    own_selector: str = ""
    tests_on_target: bool = False

    status: str = "error"
    params: dict[str, Any] = field(default_factory=dict)
    candidates: list[dict[str, Any]] = field(default_factory=list)
    objective: Finite | None = None
    approximation: str | None = None
    predictions: str | None = None
    scores: dict[str, Any] | None = None
    n_test: int | None = None
    target_error: Finite | None = None
    interval: list[Finite] | None = None
    metrics: dict[str, Finite | None] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)
    recall: list[Finite | None] = field(default_factory=list)
    estimates: dict[str, list[Finite]] = field(default_factory=dict)
    asked: list[int] = field(default_factory=list)
    baseline_key: str | None = None
    baseline_error: Finite | None = None
    transfer_loss: Finite | None = None

    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    traceback: str | None = None
    log: str = ""
    seconds: Finite = 0.0
    timings: dict[str, Finite] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)
    device: str | None = None
    created: str = ""
    reused: str = ""

    @cached_property
    def key(self) -> str:
        """The SHA-256 of all that defines the run."""
        identity = {name: getattr(self, name) for name in IDENTITY} | later_identity(vars(self))
        return hashlib.sha256(json.dumps(plain(identity), sort_keys=True).encode()).hexdigest()

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def kind(self) -> "TargetKind":
        # Listing plugins reads this module, and must not wait for numpy.
        from dabench.core.targets import target_kind

        return target_kind(self.regression)

    @property
    def in_setting(self) -> Setting:
        return setting_named(self.setting)

    @property
    def title(self) -> str:
        return f"{self.method} on {self.task}, seed {self.seed}"

    @property
    def last_run(self) -> str:
        """When it was computed, or asked for again after another version had been."""
        return max(self.created, self.reused)

    @property
    def is_baseline(self) -> bool:
        return self.method in IN_DOMAIN_METHODS

    def of_version(self, version: str) -> Self:
        """Return the record with digests that end in the version of its method's other files."""
        ending = f"+{version}" if version else ""
        code, method = (
            digest.partition("+")[0] for digest in (self.code_digest, self.method_digest)
        )
        return replace(self, code_digest=code + ending, method_digest=method + ending)

    def not_reusable(self, doubt: str) -> Self:
        """Return the record as one of which it is not known what code made it."""
        warning = f"This result will not be reused: {doubt}"
        return replace(self, code_digest="", warnings=[*self.warnings, warning])

    def to_json(self) -> dict[str, Any]:
        """Return the record with empty ``files``, whose paths only the results folder may hold."""
        values = {entry.name: plain(getattr(self, entry.name)) for entry in fields(self)}
        values["files"] = {}
        return {"schema_version": SCHEMA_VERSION, "key": self.key, **values}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Read a record, raising `DataError` with the cause if it is not a whole one."""
        record = decode_versioned(data, cls)
        if record.status not in STATUSES:
            raise DataError(f"its status cannot be {record.status!r}")
        if record.setting not in (setting.stored for setting in SETTINGS.values()):
            raise DataError(f"its setting cannot be {record.setting!r}")
        if record.ok and None in (record.predictions, record.n_test, record.target_error):
            raise DataError("it is marked ok but has no predictions or no error")
        if data.get("key") != record.key:
            raise DataError("its key does not match its settings")
        return record


def settings_of(record: Record) -> str:
    """Return what the runs of one entry of a leaderboard share."""
    return json.dumps([getattr(record, name) for name in _SETTINGS], sort_keys=True)


def parse_json(text: bytes) -> Any:
    # msgspec's parser refuses the lone surrogates that stand for odd bytes in a file's name.
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise DataError("it is not whole JSON") from None


def decode(data: Any, annotation: type[Decoded]) -> Decoded:
    """Return JSON data as the annotated type, or raise `DataError` naming the wrong field."""
    try:
        return msgspec.convert(data, annotation)
    except ValueError as error:
        raise DataError(f"a field is damaged ({error})") from None


def decode_versioned(data: Any, annotation: type[Decoded]) -> Decoded:
    """Decode a record or an audit, unless a later dabench wrote it."""
    if not isinstance(data, dict) or not isinstance(version := data.get("schema_version"), int):
        raise DataError("it is not a dabench record")
    if version > SCHEMA_VERSION:
        raise NewerSchema(
            f"its schema version is {version}, and this dabench reads up to {SCHEMA_VERSION}. "
            "Upgrade dabench"
        )
    return decode(data, annotation)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def plain(value: Any) -> Any:
    """Return strict JSON data: numpy values become Python's, and non-finite numbers null."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return repr(value)
