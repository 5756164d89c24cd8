"""Keep text in a CSV file from being run as a formula, and read it back as it was."""

import re

_NUMBER = r"[+-](?:[0-9.,][0-9.,' \u00a0\u202f]*+(?:e[+-]?[0-9]+)? ?%?|inf|infinity|nan)?"
# Full-width signs start a formula in East Asian locales.
FORMULA = re.compile(rf"'*+\s*+(?=[-=+@＝＋－＠])(?!{_NUMBER}\s*+\Z)", re.IGNORECASE)


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would evaluate.

    Numbers, with a sign, a decimal comma or an exponent, and a lone ``+`` or ``-`` are unchanged.
    A cell that looks guarded already gets a further apostrophe, so that `from_text` keeps its own.
    """
    return f"'{cell}" if FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell
