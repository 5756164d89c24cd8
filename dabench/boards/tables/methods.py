"""The page of a board of methods."""

from collections.abc import Callable

from dabench.boards.papers import PAPERS, Paper
from dabench.boards.ranking.board import Board, Standing
from dabench.boards.ranking.comparison import format_p
from dabench.boards.ranking.entries import Entry, figures
from dabench.boards.ranking.measures import Measure
from dabench.boards.tables import wording
from dabench.boards.tables.page import NOTHING, Figure, Page, Row, Table, number, span
from dabench.boards.tables.rows import rows_of, stored_metrics
from dabench.results.writing import safe_name

_SIGNS = {"Transfer loss": 1, "Gap closed": -1, "Mean rank": 1}


def page_of(board: Board) -> Page:
    scope, ranking, by_column = board.scope, _ranking(board), _by_column(board)
    tables = [by_column, ranking] if by_column.brief else [ranking, by_column]
    tables += [_by_metric(board, measure) for measure in stored_metrics(board)]
    papers = PAPERS.get(scope.name, ()) if not (scope.across or scope.target_labels) else ()
    legend = wording.legend(board)
    return Page(
        scope.title,
        scope.slug,
        wording.summary(board),
        wording.lead(board),
        tables,
        wording.notes(board),
        {title: legend[title] for title in ranking.headers if title in legend},
        wording.described(board),
        rows_of(board),
        [_paper(paper, board.view.measure) for paper in papers if not board.view.measure.metric],
    )


def anchor_of(entry: Entry) -> str:
    """Name an entry in an address, by what it is and not by where it stands."""
    return f"{entry.scope.slug}-entry-{safe_name(entry.label)}"


def _rows(board: Board, cells_of: Callable[[Standing], list[Figure]]) -> list[Row]:
    rows = []
    for standing in board.standings:
        entry = standing.entry
        tags = {
            "unranked": not entry.ranked,
            "transductive": entry.sample.transductive,
            "source-only": entry is board.svm,
        }
        rows.append(
            Row(
                wording.name_of(entry),
                cells_of(standing),
                standing.rank,
                anchor_of(entry),
                "; ".join(entry.reasons),
                [tag for tag, applies in tags.items() if applies],
            )
        )
    return rows


def _figure(
    value: float | None, digits: int, whole: bool, sign: str = "", spread: float | None = None
) -> Figure:
    if value is None:
        return Figure()
    if not whole:
        return Figure(f"({number(value, digits, sign)})")
    return Figure(
        number(value, digits, sign), value, "" if spread is None else f"±{number(spread, digits)}"
    )


def _mean(entry: Entry, value: float | None, digits: int, sign: str = "") -> Figure:
    """A mean over two versions of the code is one that no code scored, so it is not shown."""
    return _figure(value if entry.one_version else None, digits, entry.complete, sign)


def _verdict(board: Board, standing: Standing) -> Figure:
    if not (words := wording.verdict(board, standing)):
        return Figure()
    return Figure(words, {wording.BETTER: -1, wording.WORSE: 1}.get(words.split()[0], 0))


def _ranking(board: Board) -> Table:
    digits, heading, across = wording.digits_of(board), wording.heading(board), board.scope.across
    metrics, versus = [] if across else stored_metrics(board), f"vs {wording.reference(board)}"

    def columns(standing: Standing) -> dict[str, Figure]:
        entry, against, gap = standing.entry, standing.against_svm, standing.gap_closed
        found = {
            heading: _mean(entry, entry.mean, digits),
            "Seed SD": _mean(entry, entry.spread(), digits),
            **{metric.name: _mean(entry, entry.mean_of(metric), digits) for metric in metrics},
            "Transfer loss": _mean(entry, standing.transfer_loss, digits, "+"),
            "Gap closed": Figure(f"{gap:z.0%}", gap) if across and gap is not None else Figure(),
            "Mean rank": Figure(f"{x:.1f}", x) if (x := standing.mean_rank) else Figure(),
            **dict.fromkeys([versus, "Worse", "Worst dataset", "p (Holm)"], Figure()),
            "Verdict": _verdict(board, standing),
            "CPU s": _mean(entry, entry.cpu_seconds, 1),
        }
        if against:
            difference, worst = against.difference, against.worst
            interval, loss = span(against.interval, digits), number(worst.difference, digits, "+")
            found[versus] = Figure(number(difference, digits, "+"), difference, interval)
            if across:
                found["Worst dataset"] = Figure(loss, worst.difference, worst.task)
            else:
                tasks = f"{against.losses}/{len(against.tasks)}"
                found["Worse"] = Figure(tasks, against.losses, f"({loss})" * bool(against.losses))
        if standing.p_holm is not None:
            found["p (Holm)"] = Figure(format_p(standing.p_holm), standing.p_holm)
        return found

    cells = {standing.entry: columns(standing) for standing in board.standings}
    titles = [
        title
        for title in next(iter(cells.values()))
        if title == heading or any(row[title].text != NOTHING for row in cells.values())
    ]
    rows = _rows(board, lambda standing: [cells[standing.entry][title] for title in titles])
    if board.in_domain_mean is not None:
        reference = [_figure(board.in_domain_mean, digits, True), *[Figure("")] * (len(titles) - 1)]
        rows.append(Row(wording.IN_DOMAIN, reference, tags=["reference"]))
    signs = _SIGNS | {heading: board.view.measure.sign}
    table = Table("Ranking", titles, rows, brief=True)
    return table.with_best([signs.get(title, 0) for title in titles])


def _by_column(board: Board) -> Table:
    scope, digits = board.scope, wording.digits_of(board)
    own = {column: wording.digits_of(board, column) for column in scope.columns}
    brief = scope.across or board.view.among_themselves
    judged = scope.across and any(standing.p_holm is not None for standing in board.standings)

    def cells(standing: Standing) -> list[Figure]:
        entry = standing.entry
        mean = entry.mean if entry.one_version else None
        row = [_figure(mean, digits, entry.complete, spread=entry.spread())]
        row += [_verdict(board, standing)] * judged
        for column, some in scope.columns.items():
            whole = all(cell in entry.values for cell in some)
            versions = {entry.runs[cell].code_digest for cell in some if cell in entry.runs}
            value = entry.columns.get(column) if len(versions) == 1 else None
            row.append(_figure(value, own[column], whole, spread=entry.spread(some)))
        return row

    rows = _rows(board, cells)
    if board.in_domain_mean is not None:
        means = scope.by_column(board.in_domain)
        reference = [_figure(board.in_domain_mean, digits, True), *[Figure("")] * judged]
        reference += [_figure(means[column], own[column], True) for column in scope.columns]
        rows.append(Row(wording.IN_DOMAIN, reference, tags=["reference"]))
    sign, spread = board.view.measure.sign, any(row.figures[0].aside for row in rows)
    table = Table(
        f"{wording.heading(board)} on each {scope.unit}",
        ["Mean", *["Verdict"] * judged, *scope.columns],
        rows,
        len(scope.columns),
        brief=brief,
        note="± is the standard deviation over seeds." * spread,
    )
    return table.with_best([sign, *[0] * judged, *[sign] * len(scope.columns)])


def _by_metric(board: Board, measure: Measure) -> Table:
    scope = board.scope
    digits = {column: wording.digits_of(board, column) for column in scope.columns}

    def cells(standing: Standing) -> list[Figure]:
        values = figures(standing.entry.runs, measure) if standing.entry.one_version else {}
        means = scope.by_column(values)
        return [
            _figure(means.get(column), digits[column], all(cell in values for cell in some))
            for column, some in scope.columns.items()
        ]

    title = f"{measure.name} on each {scope.unit}"
    return Table(title, [*scope.columns], _rows(board, cells), len(scope.columns))


def _paper(paper: Paper, measure: Measure) -> Table:
    rows = [
        Row(
            method,
            [
                _figure(measure.of_error(error), 3, True)
                for error in (paper.means[method], *errors[: len(paper.tasks)])
            ],
        )
        for method, errors in paper.errors.items()
    ]
    return Table(
        paper.source,
        [f"Mean {measure.name}", *paper.tasks],
        rows,
        len(paper.tasks),
        corner="As published",
        ranks=False,
        note=paper.differences,
    )
