"""Whatever the bytes, reading gives a table or a message; and what was written is read back."""

import csv
import io
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from dabench import DabenchError
from dabench.data.domain_pair import DomainPair, DomainRows
from dabench.data.readers.cells import parse_number
from dabench.data.readers.formats import Snapshot, read_table
from dabench.data.readers.table import Table
from dabench.deployment.outputs import labelled_bytes
from dabench.deployment.predictions import LabelledRows
from dabench.options import ColumnOptions, DataOptions, ReadOptions

PIECES = [*",;\t|\"'\\:#{}[]-+.%( 019aé", "\n", "\r\n", "\r", "y", "1e999", "nan", "\0", "\ufeff"]
FRAME = pd.DataFrame({"x": [0.5, -2.0, 3.0, 1.0], "word": [*"abab"], "y": [0, 1, 0, 1]})


def saved(write, **options):
    write(stream := io.BytesIO(), **options)
    return stream.getvalue()


TEXTS = {
    "a.csv": FRAME.to_csv(index=False),
    "a.jsonl": FRAME.to_json(orient="records", lines=True),
    "a.svm": "1 1:0.5 3:2\n-1 qid:1 2:1 # c\n1 1:1\n-1 3:4\n",
}
BINARIES = {
    "a.parquet": saved(FRAME.to_parquet),
    "a.xlsx": saved(FRAME.to_excel),
    "a.npz": saved(np.savez, X=np.eye(4), y=FRAME.y),
    "a.mat": saved(savemat, mdict={"X": np.eye(4), "y": FRAME.y.to_numpy()}, do_compression=True),
}


def use(name, content):
    """Return a file's source labels, or None if it is refused with a message that names it."""
    try:
        domain = DomainRows("d", read_table(Snapshot(name, content), ReadOptions(), ["y"]))
        problem = (
            DomainPair(domain, domain, ColumnOptions(label_column="y"))
            .unlabelled(DataOptions(max_features=10))
            .problem
        )
    except DabenchError as error:
        assert name in str(error)
        return None
    assert np.isfinite(problem.X_target.sum())
    return problem.y_source.tolist()


def is_whole(name, content):
    return use(name, content) in ([0, 1, 0, 1], [1, 0, 1, 0])


def test_edited_text_is_read_or_refused():
    read = Counter()

    @settings(max_examples=200)
    @given(st.sampled_from(list(TEXTS)), st.data())
    def edit(name, data):
        text = TEXTS[name]
        for _ in range(data.draw(st.integers(1, 4))):
            at, cut = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 3))
            pieces = data.draw(st.lists(st.sampled_from(PIECES), max_size=4))
            text = text[:at] + "".join(pieces) + text[at + cut :]
        read[name, is_whole(name, text.encode())] += text != TEXTS[name]

    edit()
    # Some edits are harmless and some are not, in every format.
    assert all(read[name, whole] for name in TEXTS for whole in (True, False))


@settings(max_examples=40)
@given(st.sampled_from(list(BINARIES)), st.integers(0, 10**6), st.binary(max_size=4), st.booleans())
def test_damaged_binaries_are_read_or_refused(name, place, patch, truncated):
    content = BINARIES[name]
    assert is_whole(name, content)
    at = place % len(content)
    use(name, content[:at] + patch + (b"" if truncated else content[at + len(patch) :]))


@settings(max_examples=100)
@given(st.sampled_from(["a", *TEXTS]), st.binary(max_size=40))
def test_any_bytes_never_crash_and_are_harmless_in_a_comment(name, content):
    use(name, content)
    comment = content.decode("latin-1").translate(dict.fromkeys(range(32))).encode()
    assert is_whole("a.svm", b"# " + comment + b"\n" + TEXTS["a.svm"].encode())


@settings(max_examples=200)
@given(st.integers(-(10**13), 10**13), st.sampled_from([".,", ",.", ", ", ".'", "."]))
def test_numbers_are_read_as_they_were_formatted(cents, marks):
    text = f"{cents / 100:,.2f}".translate({ord("."): marks[0], ord(","): marks[1:]})
    assert parse_number(text, marks[0]) == cents / 100


@settings(max_examples=300)
@given(st.text("0123456789.eE+-", max_size=7))
def test_plain_numbers_agree_with_python(text):
    with suppress(ValueError):
        assert float(text) == parse_number(text, ".")


NUMBER_PIECES = [*"0019..eE+-_, x", "inf", "nan", "NA", "infinity", "(", ")"]


@settings(max_examples=300)
@example(["1", "nan()"])
@example(["1.5", "NA", "", ".", "-"])
@given(st.lists(st.lists(st.sampled_from(NUMBER_PIECES), max_size=4).map("".join), min_size=1))
def test_a_column_of_text_has_the_same_numbers_however_it_is_stored(cells):
    arrow, python = (
        Table("a", pd.DataFrame({"x": cells}, dtype=kind), ReadOptions()).numbers("x")
        for kind in ("string[pyarrow]", object)
    )
    for part in ("values", "unreadable", "ambiguous"):
        np.testing.assert_array_equal(getattr(arrow, part), getattr(python, part))


CELLS = st.text(st.sampled_from([*',;\t|"\n\r=+-@ab1é', " "]), max_size=6).map(str.lstrip)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_cells_survive_reading_and_writing(tmp_path_factory, cells, delimiter, encoding):
    rows = [[first, second, "k"] for first, second in cells]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([["p", "q", "y"], *rows])
    table = read_table(Snapshot("a.csv", text.getvalue().encode(encoding)), ReadOptions(), ["y"])
    assert table.frame.to_numpy().tolist() == rows

    out = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    labelled = LabelledRows(table, ["n", "p"], np.zeros(len(rows), int), np.zeros((len(rows), 2)))
    out.write_bytes(labelled_bytes(out, labelled))
    written = list(csv.reader(io.StringIO(out.read_bytes().decode(), newline="")))[1:]
    assert [[cell.removeprefix("'") for cell in row[:3]] for row in written] == rows
    assert not any(cell.strip().startswith(("=", "@")) for row in written for cell in row)
