"""The site: pages that hold their own styles, script and pictures, and so work from a disk."""

import base64
import io
import os
import shlex
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import dabench
from dabench.boards.loading import LoadedRuns
from dabench.boards.published import PublishedAudit
from dabench.boards.ranking.board import Board, current_runs
from dabench.boards.ranking.entries import SVM
from dabench.boards.ranking.scope import group
from dabench.boards.ranking.statistics import FEWEST_COLUMNS, student
from dabench.boards.site import details
from dabench.boards.site.charts import Chart, charts_of
from dabench.boards.site.figures import site_figures
from dabench.boards.tables import judges
from dabench.boards.tables.folder import SUBMITTING, grouped
from dabench.boards.tables.latex import PREAMBLE, latex_table
from dabench.boards.tables.methods import digits_of, name_of
from dabench.boards.tables.model import NOT_RANKED, SAW_LABELS, BoardTable, Page, printable
from dabench.boards.tables.writers import as_csv
from dabench.core.errors import DabenchError, UsageError, spell
from dabench.core.writing import safe_name
from dabench.registry.lookup import Registry
from dabench.results.record import Record

INDEX, PICTURES = "index.html", "pictures"
REPOSITORY_VARIABLE = "DABENCH_REPOSITORY"
# A few hopeless entries must not make all the others' shades look alike.
SCALE_QUANTILE = 0.75
# The darkest shade still has a contrast of 5 to 1 with the text.
_SHADES = [to_hex(colormaps["Blues"](level)) for level in np.linspace(0.55, 0.02, 33)]


@dataclass(frozen=True, eq=False)
class Panel:
    """What the site shows at one time: a board, a method, or the pictures."""

    id: str
    title: str
    about: str = ""
    page: Page | None = None
    board: Board | None = None
    results: Sequence[details.BoardResult] = ()
    pictures: Callable[[], Sequence[Chart]] = list


def render_site(
    pages: Mapping[Board, Page],
    source: LoadedRuns,
    warn: Callable[[str], None],
    *,
    single: bool,
    repository: str | None = None,
    with_manual: bool = False,
) -> dict[str, str]:
    """Return each file by its name: a page for each panel or, if ``single``, one for all."""
    address = _repository(repository)
    groups = _panels(pages, source, warn)
    panels = [panel for kinds in groups.values() for some in kinds.values() for panel in some]
    shifts = source.shifts()
    cloning = [f"git clone {shlex.quote(address)} dabench && cd dabench"] if address else []
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "groups": groups,
        "first": panels[0],
        "repository": address,
        "with_manual": with_manual,
        "declared": source.declared,
        "not_ranked": NOT_RANKED,
        "reference": SVM,
        "details": details,
        "charts_of": lambda board: charts_of(board, shifts),
        "shades": _shades,
        "data_for": _data_for,
        "saw_labels": SAW_LABELS,
        "submitting": [*cloning, *SUBMITTING],
        "citation": _citation(address, source),
    }
    # A link names a panel, a board, or an entry for its method's page.
    targets: dict[str | Board, Panel] = {panel.id: panel for panel in panels}
    targets |= {panel.board: panel for panel in panels if panel.board}
    targets |= {result.row.anchor: panel for panel in panels for result in panel.results}
    files = {} if single else {panel: f"{panel.id}.html" for panel in panels[1:]}

    def link(target: str | Board, anchor: str = "") -> str:
        panel = targets.get(target)
        file = "" if single else files.get(panel or panels[0], INDEX)
        return f"{file}#{anchor or (panel.id if panel else target)}"

    environment.globals["link"] = link

    def render(shown: Sequence[Panel]) -> str:
        is_index = shown[0] is panels[0]
        return environment.get_template(INDEX).render(panels=shown, is_index=is_index) + "\n"

    index = render([panel for panel in panels if panel not in files])
    pictures_last = sorted(files, key=lambda panel: panel.id == PICTURES)
    return {INDEX: index, **{files[panel]: render([panel]) for panel in pictures_last}}


def _panels(
    pages: Mapping[Board, Page], source: LoadedRuns, warn: Callable[[str], None]
) -> dict[str, dict[str, list[Panel]]]:
    """Return the panels under their headings and subheadings."""

    def panel(page: Page, board: Board | None = None) -> Panel:
        about = board.scope.description if board else ""
        return Panel(f"{page.slug}-board", page.title, about, page=page, board=board)

    boards, declared = [*pages], source.declared
    groups = {
        setting: {kind: [panel(pages[b], b) for b in some] for kind, some in kinds.items()}
        for setting, kinds in grouped(boards, declared).items()
    }
    ordered = [p.board for kinds in groups.values() for some in kinds.values() for p in some]
    results = [r for board in ordered if board for r in details.results_on(board, pages[board])]
    try:
        audits = source.audits()
    except DabenchError as error:
        warn(f"The selectors' board is left out. {error}")
        audits = []
    runs = current_runs(entry for board in boards for entry in board.rows)
    # Most of their time is spent waiting for refits, and the other pages need not wait with them.
    painter = ThreadPoolExecutor(1)
    pictures = painter.submit(_pictures, runs, audits, source.registry).result
    painter.shutdown(wait=False)
    about = "Decision boundaries, losses and grids, from the runs on these boards."
    judged = {
        "Selectors": [*map(panel, judges.selector_pages(audits, declared))],
        "Error estimators": [*map(panel, judges.estimator_pages(boards, declared))],
    }
    if any(judged.values()):
        groups[judges.HEADING] = {kind: some for kind, some in judged.items() if some}
    by_method = group(results, lambda result: result.entry.sample.method)
    groups["Methods"] = {
        "Pictures": [Panel(PICTURES, "Pictures", about, pictures=pictures)],
        "A to Z": [_method(name, by_method[name]) for name in sorted(by_method)],
    }
    return groups


def _pictures(
    runs: Iterable[Record], audits: Sequence[PublishedAudit], registry: Registry
) -> list[Chart]:
    return [
        Chart(title, caption, [_image(figure, title)], wide=figure.get_figwidth() > 8)
        for title, caption, figure in site_figures(runs, audits, registry)
    ]


def _method(method: str, results: list[details.BoardResult]) -> Panel:
    results = sorted(results, key=lambda result: not result.entry.ranked)
    title = results[0].board.view.names.get(method, method)
    about = results[0].entry.sample.description
    return Panel(f"{safe_name(method)}-method", title, about, results=results)


def _image(figure: Figure, title: str) -> Markup:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(content, format="png", dpi=130, metadata={"Software": None})
    data = base64.b64encode(content.getvalue()).decode()
    return Markup('<img src="data:image/png;base64,{}" alt="{}">').format(data, title)


def _shades(table: BoardTable) -> dict[tuple[int, int], str]:
    """Return a colour for each ranked row and task: the nearer its best figure, the darker."""
    behind = {}
    for place, column in enumerate(table.columns):
        best = next((figure.value for figure in column.figures if figure.best), None)
        if column.is_task and best is not None:
            for index, figure in enumerate(column.figures):
                if table.rows[index].rank and figure.value is not None:
                    behind[index, place] = abs(figure.value - best)
    reach = max(float(np.quantile([*behind.values()] or [0], SCALE_QUANTILE)), 0.01)
    last = len(_SHADES) - 1
    return {cell: _SHADES[round(min(gap / reach, 1) * last)] for cell, gap in behind.items()}


def _repository(given: str | None) -> str:
    """Return the address given, or set, or that of the workflow that is running, or none."""
    server, name = map(os.environ.get, ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY"))
    of_workflow = f"{server}/{name}" if server and name else ""
    address = (given or os.environ.get(REPOSITORY_VARIABLE) or of_workflow).strip()
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and not parts.username
    except ValueError:
        usable = False
    if address and not usable:
        raise UsageError(
            f"{spell('repository')} and {REPOSITORY_VARIABLE} take a web address that starts with "
            "https:// and holds no password."
        )
    return address.rstrip("/").removesuffix(".git")


def _citation(repository: str, source: LoadedRuns) -> list[str]:
    """Return the lines of a BibTeX entry, with the facts of CITATION.cff."""
    fields = {
        "author": "{The dabench maintainers}",
        "title": "{dabench}: A Benchmark for Unsupervised Domain Adaptation",
        "year": max(record.created for record in source.records)[:4],
        "note": f"Version {dabench.__version__}",
        "url": repository,
    }
    lines = [f"  {name} = {{{value}}}," for name, value in fields.items() if value]
    return ["@misc{dabench,", *lines, "}"]


def _data_for(page: Page, board: Board | None) -> dict[str, Any]:
    """Return what the script needs to write a board's files and to compare two of its entries."""
    head, *lines = as_csv([page]).split("\n")
    keys = (row.anchor or printable(row.name) for row in page.tables[0].rows)
    latex = []
    for table in page.tables:
        parts = latex_table(page, table)._asdict()
        latex.append(parts | {"head": f"{PREAMBLE}\n{parts['head']}", "extra": table.extra})
    csv = {"head": head, "rows": dict(zip(keys, lines, strict=False))}
    return {"csv": csv, "latex": latex, "pairs": board and _pairs(board)}


def _pairs(board: Board) -> dict[str, Any] | None:
    measure, columns = board.view.measure, len(board.scope.columns)
    entries = [
        {
            "label": printable(entry.label),
            "name": printable(name_of(entry)),
            "mean": entry.mean,
            "figures": [*entry.columns.values()],
            "margin": measure.margin([*entry.columns.values()]),
        }
        for entry in board.rows
        if entry.complete
    ]
    if len(entries) < 2:
        return None
    t = student(columns) if columns >= FEWEST_COLUMNS else None
    return {"entries": entries, "t": t, "sign": measure.sign, "digits": digits_of(board)}


def _printable(value: Any) -> Any:
    is_raw_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(value) if is_raw_text else value
