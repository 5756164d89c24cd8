"""Pages as LaTeX tables, which need only the booktabs package."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from dabench.boards.tables.page import Figure, Page, Row, Table, printable
from dabench.boards.tables.wording import NOT_RANKED

_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "±": r"$\pm$",
    "→": r"$\!\to\!$",
    "–": "--",
    "ß": r"\ss{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))
_STACKED = ("Seed SD", "Transfer loss", "Mean rank", "Mean error", "Gap closed", "Worst dataset")
_HEADERS = {title: r"\shortstack[r]{" + title.replace(" ", r"\strut\\") + "}" for title in _STACKED}
_LEFT_OUT = ("CPU s", "Worse", "Verdict")
# Widths in points: an article's text, the least that long names wrap in, and between columns.
TEXT_WIDTH, NAME_WIDTH, GAP = 345, 76, 2
ROWS_ON_A_PAGE = 36
# A letter of the tables' type, of an aside's, and how much wider the next size of type is.
LETTER, SMALL_LETTER, LARGER = 4.1, 3.5, 1.15
_SHARES_OF_A_LETTER = {
    **dict.fromkeys(" .,-()[]ijlft", 0.62),
    **dict.fromkeys("mw+±%", 1.55),
    **dict.fromkeys(ascii_uppercase, 1.42),
    **dict.fromkeys("MW", 2.0),
    "→": 1.45,
}


def escape(text: object) -> str:
    """Return text that pdflatex prints as it is, or by number where it has no such letter."""
    return "".join(map(_character, re.sub("-(?=-)", "-\0", printable(text))))


def as_latex(pages: Sequence[Page]) -> str:
    tables = [table for page in pages for table in _tables(page)]
    return "\n".join(["% Needs \\usepackage{booktabs}.", *tables])


def _character(character: str) -> str:
    if character == "\0":
        return "{}"
    if character in _SPECIAL or character.isascii():
        return _SPECIAL.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return f"\\{_ACCENTS[mark]}{{{letter}}}"
    return f"{{[U+{ord(character):04X}]}}"


def _tables(page: Page) -> Iterator[str]:
    marks = [note for note in page.notes if note[0] in "†‡"]
    for table in page.tables:
        caption = f"{table.title}, {page.title}: {page.summary}"
        notes = page.remarks([table]) if table is page.tables[0] else [table.note, *marks]
        for rows in _short(table.without(_LEFT_OUT)):
            yield from (_table(part, caption, notes) for part in _narrow(rows))
    for paper in page.papers:
        for part in _narrow(paper):
            yield _table(part, f"{paper.title}.", [NOT_RANKED, paper.note])


def _short(table: Table) -> Iterator[Table]:
    """A float cannot break across pages, so a long table is set in parts of equal length."""
    count = max(1, math.ceil(len(table.rows) / ROWS_ON_A_PAGE))
    for run in np.array_split(range(len(table.rows)), count):
        yield replace(table, rows=[table.rows[place] for place in run])


def _narrow(table: Table) -> Iterator[Table]:
    """Shorten the task names, and split a table into as few parts as fit a page."""
    table, columns = replace(table, headers=table.short_headers), range(len(table.headers))
    # Each part of a table of tasks repeats the columns before them.
    first = min(len(columns) - table.tasks, 1) if table.tasks else 0
    for count in range(1, max(2, len(columns) - first + 1)):
        runs = np.array_split(columns[first:], count)
        parts = [table.only([*columns[:first], *run.tolist()]) for run in runs]
        if min(map(_room_for_names, parts)) >= min(_names_width(table), NAME_WIDTH):
            break
    yield from parts


def _room_for_names(table: Table) -> float:
    """Estimate, a little too low, the points of a page that the other columns leave."""
    widths = [2 * LETTER] * table.ranks
    for column, header in enumerate(table.headers):
        lines = header.split() if header in _STACKED else [header]
        figures = (row.figures[column] for row in table.rows)
        cells = (_figure_width(figure, bare=table.tasks > 0) for figure in figures)
        widths.append(max(*(LETTER * _letters(line) for line in lines), *cells, 0))
    return TEXT_WIDTH - sum(widths) - GAP * len(widths)


def _names_width(table: Table) -> float:
    return LETTER * max(map(_letters, [table.corner, *(row.name for row in table.rows)]))


def _figure_width(figure: Figure, bare: bool) -> float:
    text, aside = (_letters(_shortened(part, bare)) for part in (figure.text, figure.aside))
    return LETTER * text * (LARGER if figure.best else 1) + SMALL_LETTER * aside


def _letters(text: str) -> float:
    by_number = len("[U+0000]") + 2
    return sum(
        _SHARES_OF_A_LETTER.get(letter, by_number if "[U+" in _character(letter) else 1)
        for letter in text
    )


def _table(table: Table, caption: str, notes: Sequence[str]) -> str:
    def line(row: Row) -> str:
        figures = (_figure(figure, bare=table.tasks > 0) for figure in row.figures)
        *rank, name = map(escape, table.start(row))
        cells = " & ".join([*rank, r"\raggedright " * (names != "l") + name, *figures])
        return r"\midrule " * row.is_reference + cells + r" \\"

    needed, room = _names_width(table), max(_room_for_names(table), NAME_WIDTH)
    names = "l" if needed <= room else f"p{{{room:.0f}pt}}"
    sides = "r" * table.ranks + names + "r" * len(table.headers)
    headers = ["#"] * table.ranks + [table.corner, *table.headers]
    is_roomy = LARGER * (TEXT_WIDTH - room + needed) < TEXT_WIDTH
    size = r"\footnotesize" if is_roomy else r"\scriptsize"
    note = escape(" ".join(filter(None, notes)))
    lines = [
        r"\begin{table*}",
        rf"\caption{{{escape(caption)}}}",
        rf"\smallskip\centering{size}\setlength{{\tabcolsep}}{{1pt}}",
        rf"\begin{{tabular*}}{{\textwidth}}{{@{{\extracolsep{{\fill}}}}{sides}@{{}}}}",
        r"\toprule",
        " & ".join(_HEADERS.get(title, escape(title)) for title in headers) + r" \\",
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular*}",
        *([rf"\par\smallskip\raggedright {note}"] if note else []),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _figure(figure: Figure, bare: bool) -> str:
    text, aside = (_number(part, bare) for part in (figure.text, figure.aside))
    return (rf"\textbf{{{text}}}" if figure.best else text) + (aside and rf"\,{{\tiny {aside}}}")


def _number(text: str, bare: bool) -> str:
    return re.sub(r"(?<!\w)([+-])(?=[.\d])", r"$\1$", escape(_shortened(text, bare)))


def _shortened(text: str, bare: bool) -> str:
    """To save room, signed figures and ``bare`` ones lose the leading zero."""
    return re.sub(r"(?<![\d.])0\." if bare else r"(?<=[+-])0\.", ".", text)
