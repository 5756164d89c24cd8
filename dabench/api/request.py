"""The arguments that say which runs to make, shared by `run`, `audit`, `bounds` and `plot`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

from dabench.api.arguments import Folder, named_items, refuse_unknown
from dabench.api.tables import Tables
from dabench.api.tasks import TaskChoice
from dabench.core.errors import UsageError
from dabench.core.specs import Grid, MethodSpec, Params
from dabench.data.task_ref import TaskRef
from dabench.execution.plan import Run, plan_runs
from dabench.execution.reporter import Reporter
from dabench.execution.settings import DEFAULT_FOLDS, DEFAULT_TIMEOUT, Execution, Settings
from dabench.registry.lookup import Registry, installations
from dabench.registry.objects import method_of, renamed, with_grid


@dataclass(frozen=True, kw_only=True)
class Request:
    """`dabench.run` describes each field."""

    method: Any
    tasks: TaskChoice
    selector: Any = None
    folds: int = DEFAULT_FOLDS
    grid: Grid = "default"
    params: Params | None = None
    sweep: Mapping[str, Iterable[Any]] | None = None
    search: str | None = None
    device: str = "auto"
    estimators: Any = ()
    keep_models: bool = False
    results: Folder = "results"
    timeout: float = DEFAULT_TIMEOUT
    jobs: int | None = None
    scheduler: str | None = None
    force: bool = False
    debug: bool = False
    optional: Collection[str] = ()
    registry: Registry = field(default_factory=Registry)

    @classmethod
    def arguments(cls) -> list[str]:
        names = [each.name for each in (*fields(cls), *fields(TaskChoice))]
        return [
            *(n for n in names if n not in ("tasks", "tables", "registry", "optional")),
            *Tables.names(),
        ]

    @classmethod
    def of(cls, **given: Any) -> Self:
        refuse_unknown(given, cls.arguments())
        return cls(tasks=TaskChoice.take(given), **given)

    @property
    def execution(self) -> Execution:
        folder = Path(self.results).expanduser()
        return Execution(folder, self.timeout, self.jobs, self.force, self.scheduler, self.debug)

    def refs(self, reporter: Reporter) -> list[TaskRef]:
        return self.tasks.refs(self.registry, reporter, self.folds)

    def plan(
        self, reporter: Reporter, refs: Sequence[TaskRef] = (), *, audit: bool = False
    ) -> list[Run]:
        """Return the runs in order of task, seed and method, each once."""
        timeout, variants = self.execution.timeout, self._settings(audit)
        methods, own_params = zip(*self._methods(reporter), strict=True)
        refs = refs or self.refs(reporter)
        plans = [
            plan_runs(self.registry, methods, refs, how, own_params=own_params, timeout=timeout)
            for how in variants
        ]
        runs = (run for variants in zip(*plans, strict=True) for run in variants)
        return list({run.identity.key: run for run in runs}.values())

    def _settings(self, audit: bool) -> list[Settings]:
        fixed, swept = dict(self.params or {}), dict(self.sweep or {})
        for name, values in swept.items():
            if name in fixed:
                raise UsageError(f"{name} is in both --param and --sweep. Keep it in one.")
            if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
                raise UsageError(f"--sweep needs a list of values for {name}, not {values!r}.")
        selectors: list[Any] = [self.selector]
        if audit:
            named = [name for _, name in named_items(self.selector or "all", "selector")]
            selectors = [spec.name for spec in self.registry.several("selector", named)]
        estimators = named_items(self.estimators, "error estimator") if self.estimators else []
        common = Settings(
            folds=self.folds,
            grid=self.grid if isinstance(self.grid, str) else "default",
            search=self.search,
            device=self.device,
            estimators=[name for _, name in estimators],
            keep_models=self.keep_models,
            audit=audit,
            optional=self.optional,
        )
        return [
            replace(common, selector=selector, params=fixed | dict(zip(swept, values, strict=True)))
            for values in product(*swept.values())
            for selector in selectors
        ]

    def _methods(self, reporter: Reporter) -> list[tuple[MethodSpec, Params]]:
        grid = None if isinstance(self.grid, str) else self.grid
        methods: list[tuple[MethodSpec, Params]] = []
        for name, item in named_items(self.method, "method"):
            found: list[tuple[MethodSpec, Params]]
            if isinstance(item, str) and item == "all" and name is None:
                found = [(spec, {}) for spec in self.registry.methods([item])]
                for missing in installations(self.registry.all("method")):
                    reporter.warn(f"Left out: {missing}")
            else:
                found = [method_of(self.registry, item, searched=grid is not None)]
            for spec, own in found:
                spec = spec if grid is None else with_grid(spec, grid)
                methods.append((renamed(spec, name) if name else spec, own))
        return [entry for index, entry in enumerate(methods) if entry not in methods[:index]]
