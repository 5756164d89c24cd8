"""Tasks by name, and `Task` objects as something to run on."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

from dabench.api.arguments import Folder, folders_of, named_items
from dabench.api.tables import Tables, read_tables
from dabench.core.errors import UsageError
from dabench.core.specs import DatasetSpec, TaskRequest
from dabench.data.tabular.request import FileRequest
from dabench.data.task import Task
from dabench.data.task_ref import TaskRef
from dabench.execution.plan import task_refs
from dabench.execution.reporter import Reporter
from dabench.execution.settings import DEFAULT_FOLDS
from dabench.registry.lookup import Registry


@dataclass(frozen=True, eq=False)
class _Given:
    """The factory of a task that is in memory already. Its checksum says all about it."""

    task: Task
    code_digest: str = "a given task"

    def __call__(self, request: TaskRequest) -> Task:
        return self.task


def load_task(
    name: str,
    *,
    seed: int = 0,
    features: str | None = None,
    data_dir: Folder | Iterable[Folder] | None = None,
) -> Task:
    """Return a task's arrays, as a run with this seed would get them.

    Parameters
    ----------
    name : str
        A name from ``dabench list tasks``.
    seed : int
    features : str, optional
        The kind of features, where the dataset has several.
    data_dir : path or paths, optional
        Where to look first for the dataset's files.
    """
    refs = TaskChoice(name, seed, features, data_dir).refs(Registry(), Reporter())
    if len(refs) != 1:
        tasks = ", ".join(list(dict.fromkeys(ref.task for ref in refs))[:3])
        raise UsageError(f"Name one task and one seed. {name!r} has tasks such as {tasks}.")
    return refs[0].load()


@dataclass(frozen=True)
class TaskChoice:
    """The arguments that say which tasks a function works on: by name, or from ``tables``."""

    task: Any = None
    seed: Any = 0
    features: str | None = None
    data_dir: Folder | Iterable[Folder] | None = None
    max_features: int | None = None
    encoder: str | None = None
    target_labels: int = 0
    tables: FileRequest | None = None

    def __post_init__(self) -> None:
        if self.tables and self.task is not None:
            raise UsageError("Give --task or your own files, but not both.")
        if not self.tables and self.task is None:
            raise UsageError(
                "Give --task (`dabench list tasks` shows them), or your own files: --data, or "
                "--source-file and --target-file."
            )

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        """Remove these arguments from a function's keywords."""
        tables = Tables.take(given).request()
        return cls(
            **{f.name: given.pop(f.name) for f in fields(cls) if f.name in given}, tables=tables
        )

    def refs(
        self, registry: Registry, reporter: Reporter, folds: int = DEFAULT_FOLDS
    ) -> list[TaskRef]:
        if self.tables:
            data = read_tables(self.tables, reporter, scored=True, folds=folds)
            dataset = data.dataset(self.features)
            tasks = [(dataset, task) for task in dataset.tasks]
        else:
            tasks = _named_tasks(registry, self.task)
        asked = {"max_features": self.max_features, "encoder": self.encoder}
        options = {name: value for name, value in asked.items() if value is not None}
        seeds, folders = seeds_of(self.seed), folders_of(self.data_dir)
        return task_refs(tasks, seeds, self.features, options, folders, self.target_labels)


def _named_tasks(registry: Registry, given: Any) -> list[tuple[DatasetSpec, str]]:
    found: dict[tuple[str, str, str], tuple[DatasetSpec, str]] = {}
    for name, item in named_items(given, "task"):
        if isinstance(item, Task):
            checksum = item.checksum()
            name = name or f"task-{checksum[:8]}"
            dataset = DatasetSpec(name, _Given(item), tasks=[name], checksum=checksum)
            tasks = [(replace(dataset, regression=item.regression), name)]
        elif isinstance(item, str) and name is None:
            tasks = registry.tasks([item])
        else:
            raise UsageError(
                f"{item!r:.60} is not a task. Give a name or a dabench.Task, a list of them, or "
                "a dict of Task objects by name."
            )
        found.update({(spec.name, spec.checksum, name): (spec, name) for spec, name in tasks})
    return list(found.values())


def seeds_of(given: Any) -> list[Any] | None:
    if isinstance(given, str) and given == "all":
        return None
    seeds = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not seeds:
        raise UsageError('Give at least one seed, or "all".')
    return [int(seed) if isinstance(seed, Integral) else seed for seed in seeds]
