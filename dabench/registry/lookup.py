"""Find methods, datasets, tasks and selectors by name."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dabench.core.errors import DabenchError, UsageError, unknown_name
from dabench.core.factories import split_reference
from dabench.core.specs import AdapterSpec, DatasetSpec, EncoderSpec, MethodSpec, SelectorSpec
from dabench.registry.discovery import DISABLE_VARIABLE, Plugin, discover
from dabench.registry.local import method_from_reference
from dabench.registry.pipelines import Part, default_classifier, pipeline_spec

BUILT_IN = "dabench"

# Kinds that are asked for with the same option.
_RIVALS = {
    **dict.fromkeys(["dataset", "suite"], ("dataset", "task", "suite")),
    **dict.fromkeys(["method", "adapter"], ("method", "adapter")),
}
_Claims = list[tuple[Plugin, Any]]


class Registry:
    """The installed plugins.

    A name that two of them claim is an error when it is asked for. A built-in keeps a name that
    it has reserved. Any other it yields, and answers to ``dabench.NAME`` instead, so that a new
    built-in never takes over a user's plugin.
    """

    def __init__(self) -> None:
        self.plugins = discover()
        self._claims: dict[str, dict[str, _Claims]] = defaultdict(dict)
        self._warned: set[str] = set()
        for plugin in sorted(self.plugins, key=lambda plugin: plugin.distribution == BUILT_IN):
            for kind, specs in plugin.specs.items():
                for spec in specs:
                    self._register(plugin, kind, spec)
        for name, claims in list(self._claims["adapter"].items()):
            self._register_alone(name, claims)

    def _register_alone(self, name: str, claims: _Claims) -> None:
        """Let an adapter that has no method of its name be one, with the default classifier."""
        if not self.knows("method", name):
            with suppress(DabenchError):
                self._claims["method"][name] = [
                    (plugin, replace(self._chained(name, [spec]), description=spec.description))
                    for plugin, spec in claims
                ]

    def _register(self, plugin: Plugin, kind: str, spec: Any) -> None:
        yields = plugin.distribution == BUILT_IN and spec.name not in plugin.reserved
        rivals = (
            c for other in _RIVALS.get(kind, [kind]) for c in self._claims[other].get(spec.name, ())
        )
        if yields and any(rival.distribution != BUILT_IN for rival, _ in rivals):
            spec = replace(spec, name=f"{BUILT_IN}.{spec.name}")
        self._claims[kind].setdefault(spec.name, []).append((plugin, spec))
        for task in spec.tasks if kind == "dataset" else ():
            if not (yields and (task in self._claims["task"] or task in self._claims["dataset"])):
                self._claims["task"].setdefault(task, []).append((plugin, spec))

    def built_in(self, kind: str, name: str) -> str:
        """Return the name that a built-in answers to here."""
        return f"{BUILT_IN}.{name}" if self.knows(kind, f"{BUILT_IN}.{name}") else name

    def spec(self, kind: str, name: str) -> Any:
        return self._claim(kind, name)[1]

    def all(self, kind: str) -> list[Any]:
        return [self.spec(kind, name) for name in self.names(kind)]

    def several(self, kind: str, names: Iterable[str]) -> list[Any]:
        """Return the specs named, each once. ``all`` stands for every one of the kind."""
        wanted = (
            each for name in names for each in (self.names(kind) if name == "all" else [name])
        )
        return [self.spec(kind, name) for name in dict.fromkeys(wanted)]

    def suite(self, name: str) -> list[tuple[DatasetSpec, str]]:
        """Return a suite's tasks. Where a name is ambiguous, it means its own package's."""
        plugin, suite = self._claim("suite", name)
        own = {
            task: dataset
            for claims in self._claims["dataset"].values()
            for owner, dataset in claims
            for task in dataset.tasks
            if owner.distribution == plugin.distribution
        }
        return [(own.get(task) or self.dataset_of(task), task) for task in suite.tasks]

    def names(self, kind: str) -> list[str]:
        """Return the unambiguous names of a kind of plugin, or of tasks."""
        return [name for name, claims in self._claims[kind].items() if _holder(claims)]

    def knows(self, kind: str, name: str) -> bool:
        return name in self._claims[kind]

    def failures(self) -> str:
        """Return a sentence to add to "unknown name", if a plugin that failed may have had it."""
        broken = ", ".join(sorted({plugin.distribution for plugin in self.plugins if plugin.error}))
        return f" These plugins failed to load: {broken}; see `dabench plugins`." if broken else ""

    def plugin_of(self, kind: str, name: str) -> Plugin:
        return self._claim(kind, name)[0]

    def method(self, name: str) -> MethodSpec:
        """Return a registered method, a pipeline, or the class named as ``file.py:Class``."""
        if not self.knows("method", name):
            if self._is_chain(name):
                parts = [self._part(each, name) for each in self._part_names(name)]
                return self._chained("+".join(part.name for part in parts), parts)
            if _is_reference(name):
                return method_from_reference(name)
        spec: MethodSpec = self._claim("method", name)[1]
        return spec

    def has_method(self, name: str) -> bool:
        """Whether `method` finds this name among the plugins, without running anyone's file."""
        if self.knows("method", name):
            return name in self.names("method")
        with suppress(DabenchError):
            return not _is_reference(name) and self.method(name).name == name
        return False

    def _is_chain(self, name: str) -> bool:
        if not _is_reference(name):
            return "+" in name
        # A plus may be part of a file's path.
        is_file = Path(split_reference(name)[0]).expanduser().is_file()
        return self.knows("adapter", name.partition("+")[0]) and not is_file

    def _part_names(self, name: str) -> list[str]:
        """Split at each plus that is not part of a registered name."""
        most = 1 + max((known.count("+") for known in self._claims["method"]), default=0)
        pieces, names = name.split("+"), []
        while pieces:
            joined = ["+".join(pieces[:count]) for count in range(most, 0, -1)]
            names.append(next((n for n in joined if self.knows("method", n)), pieces[0].strip()))
            pieces = pieces[names[-1].count("+") + 1 :]
        return names

    def _part(self, name: str, chain: str) -> Part:
        if not name:
            raise UsageError(f"{chain!r} has an empty step. Join names as in coral+forest.")
        part: Part = (
            self.spec("adapter", name) if self.knows("adapter", name) else self.method(name)
        )
        return part

    def _chained(self, name: str, parts: list[Part]) -> MethodSpec:
        default = self.spec("method", self.built_in("method", default_classifier(parts)))
        return pipeline_spec(name, parts, default)

    def selector(self, name: str) -> SelectorSpec:
        spec: SelectorSpec = self._claim("selector", name)[1]
        return spec

    def dataset(self, name: str) -> DatasetSpec:
        spec: DatasetSpec = self._claim("dataset", name)[1]
        return spec

    def dataset_of(self, task: str) -> DatasetSpec:
        spec: DatasetSpec = self._claim("task", task)[1]
        return spec

    def methods(self, names: Iterable[str]) -> list[MethodSpec]:
        """Return the methods named. ``all`` stands for each whose requirements are installed."""
        wanted: list[str] = []
        for name in names:
            if name == "all":
                wanted += [n for n in self.names("method") if not what_to_install(self.method(n))]
            else:
                wanted.append(name)
        return [self.method(name) for name in dict.fromkeys(wanted)]

    def tasks(self, names: Iterable[str]) -> list[tuple[DatasetSpec, str]]:
        """Return the tasks named. A dataset's or a suite's name stands for all its tasks."""
        found = {}
        for name in names:
            if self.knows("suite", name) and not (
                self.knows("task", name) or self.knows("dataset", name)
            ):
                found.update({(dataset.name, task): dataset for dataset, task in self.suite(name)})
                continue
            if name == "all":
                datasets = list(map(self.dataset, self.names("dataset")))
            else:
                # Tasks and datasets are asked for in the same way, so their names can clash.
                both = [*self._claims["task"].get(name, ()), *self._claims["dataset"].get(name, ())]
                claims = list({id(spec): (plugin, spec) for plugin, spec in both}.values())
                datasets = [self._settled("task", name, claims)[1]]
            for dataset in datasets:
                tasks = dataset.tasks if name in ("all", dataset.name) else [name]
                found.update({(dataset.name, task): dataset for task in tasks})
        return [(dataset, task) for (_, task), dataset in found.items()]

    def clashes(self, plugin: Plugin) -> list[str]:
        """Describe each name that this plugin cannot use, because another claims it."""
        return [
            _clash(kind, name, claims)
            for kind, names in self._claims.items()
            for name, claims in names.items()
            if any(claim[0] is plugin and claim is not _holder(claims) for claim in claims)
        ]

    def _claim(self, kind: str, name: str) -> tuple[Plugin, Any]:
        return self._settled(kind, name, self._claims[kind].get(name, []))

    def _settled(self, kind: str, name: str, claims: _Claims) -> tuple[Plugin, Any]:
        if holder := _holder(claims):
            if len(claims) > 1 and name not in self._warned:
                self._warned.add(name)
                print(f"Warning: {_clash(kind, name, claims)}", file=sys.stderr)
            return holder
        if claims:
            raise DabenchError(_clash(kind, name, claims))
        known = [
            *self._claims[kind],
            *(n for k in ("dataset", "suite") for n in self._claims[k] if kind == "task"),
        ]
        listing = f"dabench list {kind.replace('_', '-')}s"
        error = unknown_name(kind.replace("_", " "), name, known, listing)
        raise UsageError(f"{error}{self.failures()}")


def what_to_install(method: MethodSpec | AdapterSpec | EncoderSpec) -> str | None:
    """Return what to do about a method's missing requirements, or None if none is missing."""
    return next(iter(installations([method])), None)


def installations(methods: Iterable[MethodSpec | AdapterSpec | EncoderSpec]) -> list[str]:
    """Return one sentence of advice for all the methods that lack the same requirements."""
    lacking = defaultdict(list)
    for method in methods:
        if missing := [module for module in method.requires if not _is_installed(module)]:
            fix = f"run `{method.install}`" if method.install else "install it"
            verb = "is" if len(missing) == 1 else "are"
            lacking[f"{', '.join(missing)}, which {verb} not installed: {fix}."].append(method.name)
    return [
        f"{', '.join(names)} {'needs' if len(names) == 1 else 'need'} {advice}"
        for advice, names in lacking.items()
    ]


def _is_reference(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module.partition(".")[0]) is not None
    except (ImportError, ValueError):
        return False


def _holder(claims: _Claims) -> tuple[Plugin, Any] | None:
    if len(claims) > 1:
        claims = [claim for claim in claims if claim[0].distribution == BUILT_IN]
    return claims[0] if len(claims) == 1 else None


def _clash(kind: str, name: str, claims: _Claims) -> str:
    owners = " and ".join(f"{plugin.distribution} {plugin.version}" for plugin, _ in claims)
    fix = f"Uninstall one, or name it in {DISABLE_VARIABLE}."
    if _holder(claims):
        fix = "The built-in keeps it: give the other a new name."
    return f"The {kind} name {name!r} is claimed by {owners}. {fix}"
