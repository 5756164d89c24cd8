"""`dabench bounds` and `dabench plot`, which examine the candidate that a stored run chose."""

from contextlib import chdir
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from matplotlib.text import Text

from dabench.analysis.chosen import Chosen
from dabench.analysis.pictures import BLUE, ORANGE, RED, draw_grid, draw_sensitivity, lay_out
from dabench.boards.site.figures import site_figures
from dabench.cli import main
from dabench.execution.plan import plan_runs, task_refs
from dabench.execution.pool import InProcess
from dabench.options import FitOptions
from dabench.registry.lookup import Registry
from dabench.results.store import Store
from helpers import json_lines

TASK = "--task", "moons-30"


def dabench(*arguments, cwd, status=0):
    with chdir(cwd):
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


@pytest.fixture(scope="module")
def bounded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bounds")
    assumed = "--beta", "2", "--eta", "0.01", "--covariate-shift", "--json"
    rows = json_lines(dabench("bounds", "--method", "dalc,probcs", *TASK, *assumed, cwd=folder))
    records = {record.method: record for record in Store(folder / "results").records()}
    return folder, rows, records


def texts(figure):
    return {text.get_text() for text in figure.findobj(Text)}


@pytest.mark.slow
def test_the_measured_terms_add_up_to_the_runs_objective(bounded):
    _, (report, _), records = bounded
    measured, params = report["measured"], report["params"]
    objective = 300 * params["C"] * measured["target_disagreement"] + 2 * measured["kl"]
    objective += 300 * params["B"] * measured["source_joint_error"]
    assert objective == pytest.approx(records["dalc"].objective, rel=1e-4)


def test_bounds_show_their_terms_and_assumptions(bounded):
    _, (dalc, probcs), _ = bounded
    bounds, measured = {bound["name"]: bound for bound in dalc["bounds"]}, dalc["measured"]
    assert bounds["Corollary 7"]["terms"] == {
        "disagreement": measured["target_disagreement"],
        "joint_error": 4 * measured["source_joint_error"],
        "eta": 0.02,
    }
    assert bounds["Corollary 8"]["value"] == 2 * bounds["Theorem 6"]["value"]
    assert "Theorem 3, q=2" in bounds and measured["beta_q"] > 1
    assert dalc["assumptions"]["beta_inf"] == 2 and dalc["assumptions"]["covariate_shift"]
    (bound,) = probcs["bounds"]
    assert bound["vacuous"] and min(bound["terms"].values()) >= 0
    assert set(probcs["assumptions"]) == {"psi", "v", "C_R", "phi"}


def test_a_stored_run_is_reused_and_a_vacuous_bound_is_called_so(bounded):
    done = dabench("bounds", "--method", "dalc", *TASK, "--beta", "inf", cwd=bounded[0])
    assert "Computing" not in done.stderr and "β_q" not in done.stdout
    rows = [line for line in done.stdout.splitlines() if " ≤ " in line]
    assert len(rows) == 4 and all(row.endswith("vacuous") for row in rows)


@pytest.mark.parametrize("method", ["dalc", "probcs"])
def test_the_surface_drawn_is_the_runs_classifier(bounded, method):
    registry, record = Registry(), bounded[2][method]
    sources = task_refs(registry.tasks(["moons-30"]))
    (run,) = plan_runs(registry, [registry.method(method)], sources, FitOptions())
    task = run.ref.load()
    labels, _ = Chosen(run, record).surface(InProcess(), task, task.X_test)
    assert (labels != task.y_test).mean() == record.target_error


@pytest.mark.slow
def test_boundary_and_graph(bounded):
    folder = bounded[0]
    dabench("plot", "boundary", "--method", "dalc,probcs", *TASK, "--out", "a/b.png", cwd=folder)
    pixels = np.round(255 * imread(folder / "a/b.png")[..., :3])
    for colour in (BLUE, ORANGE, RED):
        assert (pixels == list(bytes.fromhex(colour[1:]))).all(axis=2).sum() > 200
    dabench("plot", "graph", *TASK, "--out", "graph.PDF", cwd=folder)
    assert (folder / "graph.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_the_grid_shows_test_errors_once_audited(bounded):
    folder = bounded[0]
    dabench("audit", "--method", "probcs", *TASK, "--selector", "reverse-cv", cwd=folder)
    dabench("plot", "grid", "--method", "probcs", *TASK, "--out", "grid.svg", cwd=folder)
    assert "oracle, by test labels" in (folder / "grid.svg").read_text("utf-8")
    assert not any("oracle" in text for text in texts(draw_grid(bounded[2]["probcs"])))


def test_a_grid_in_ratios_has_no_holes():
    layout = lay_out([{"k": "rbf", "B": B, "C": B * r} for B in (10, 1) for r in (0.1, 0.3)])
    assert (layout.row_name, layout.column_name, layout.columns) == ("B", "C / B", ["0.1", "0.3"])
    assert layout.cells == [(1, 0), (1, 1), (0, 0), (0, 1)]


def test_names_stay_text_and_odd_candidates_are_drawn(bounded, tmp_path):
    name = r"$\oops{$"
    candidates = [
        {"params": {name: name}, "risk": None, "collapsed": False},
        {"params": {name: [1]}, "risk": 0.5, "collapsed": True},
    ]
    record = replace(bounded[2]["dalc"], method=name, params={name: [1]}, candidates=candidates)
    figure = draw_grid(record, [None, 0.5])
    figure.savefig(tmp_path / "grid.png")
    assert {name, "failed", "collapsed to one class"} <= texts(figure)


def test_sensitivity_averages_tasks_and_a_method_without_the_parameter_is_level(bounded):
    record = bounded[2]["dalc"]
    swept = [
        replace(record, task=task, fixed_params={"B": B}, target_error=B / 10 + extra)
        for B in (2, 1)
        for task, extra in (("a", 0.0), ("b", 0.2))
    ]
    level = replace(record, method="level", target_error=0.5)
    (axes,) = draw_sensitivity([*swept, level], "B").axes
    means = [bars.lines[0].get_ydata().tolist() for bars in axes.containers]
    assert means == [pytest.approx([0.2, 0.3]), [0.5, 0.5]]


@pytest.mark.slow
def test_the_site_gets_what_its_records_allow(bounded):
    records = list(bounded[2].values())
    assert len(site_figures(records, [], Registry())) == 4
    old = [replace(record, method_revision="old") for record in records]
    assert len(site_figures(old, [], Registry())) == 2
    ((_, _, losses),) = site_figures([], [], Registry())
    assert "joint error, Φ(x)²" in texts(losses)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["plot", "losses", "--out", "losses.gif"], ".png, .svg or .pdf"),
        (["bounds", "--method", "dalc", *TASK, "--q", "1"], "above 1"),
    ],
)
def test_wrong_requests_are_refused_before_any_work(tmp_path, arguments, complaint):
    assert complaint in dabench(*arguments, cwd=tmp_path, status=2).stderr
    assert not any(tmp_path.iterdir())
