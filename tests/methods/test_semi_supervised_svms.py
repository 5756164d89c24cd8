"""The warm-started solver, and TSVM and DASVM on top of it."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from dabench_datasets.moons.load import draw_moons
from dabench_methods import CODA, DASVM, SVM, TSVM
from dabench_methods.semi_supervised.space import joint_space
from dabench_methods.semi_supervised.tsvm import rows_to_switch
from dabench_methods.semi_supervised.warm_svm import WarmSVM
from helpers import skip_unless_ci

seeds = st.integers(0, 2**16)


def blobs(seed, n_source=60, n_target=40):
    """The first label is 1, so that the solver's +1 is the positive class."""
    rng = np.random.default_rng(seed)
    y, y_target = (np.arange(n_source) % 3 < 2) * 1, np.arange(n_target) % 3 < 2
    X_source = rng.normal(size=(n_source, 6)) + y[:, None] - 0.5
    return X_source / 2, y, (rng.normal(size=(n_target, 6)) + y_target[:, None] - 0.3) / 2


def moons(degrees):
    rng = np.random.default_rng(100)
    return *draw_moons(100, 0, rng), *draw_moons(100, degrees, rng)


def liblinear_scores(X, labels, costs, loss):
    used = costs > 0
    model = LinearSVC(loss=loss, tol=1e-8, max_iter=10**6, random_state=0)
    return model.fit(X[used], labels[used], sample_weight=costs[used]).decision_function(X)


def solves_of(model, *problem):
    """Fit, and return the labels, costs, scores and weights of every refit."""
    solves, solve = [], WarmSVM.solve

    def recording(svm, labels, costs, *tolerance):
        scores = solve(svm, labels, costs, *tolerance)
        solves.append((labels.copy(), costs.copy(), scores, svm.weights.copy()))
        return scores

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WarmSVM, "solve", recording)
        model.fit(*problem)
    return solves


@given(
    seeds,
    st.sampled_from(["hinge", "squared_hinge"]),
    st.sampled_from([sparse.csr_matrix, np.float32]),
)
def test_warm_starts_end_where_liblinear_does(seed, loss, form):
    rng = np.random.default_rng(seed)
    X, y, _ = blobs(seed)
    svm = WarmSVM(form(X), squared=loss != "hinge")
    for _ in range(3):
        labels = (2.0 * y - 1) * rng.choice([1, -1], len(y), p=[0.9, 0.1])
        costs = rng.choice([0, 0.1, 1], len(y))
        scores = svm.solve(labels, costs, 1e-7)
        np.testing.assert_allclose(scores, liblinear_scores(X, labels, costs, loss), atol=2e-3)


@pytest.mark.parametrize(("n", "tolerance"), [(50, 1e-5), (700, 1e-2)])
def test_the_rbf_space_reproduces_the_kernel(n, tolerance):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2 * n, 2))
    space = joint_space(X[:n], X[n:], "rbf", 3.0)
    rows = space.rows
    np.testing.assert_allclose(rows @ rows.T, rbf_kernel(X, gamma=3.0), atol=tolerance)
    assert (space.approximation is None) == (n == 50)
    weights = rng.normal(size=rows.shape[1] + 1)
    expected = rows @ weights[:-1] + weights[-1]
    np.testing.assert_allclose(space.classifier(weights, True).scores(X), expected, atol=1e-6)


@given(seeds)
def test_switching_finds_the_best_labels_with_that_many_positives(seed):
    rng = np.random.default_rng(seed)
    labels, scores = np.repeat([1.0, -1.0], [3, 5]), rng.uniform(-1, 1, 8)

    def loss(positives):
        return (
            np.maximum(0, 1 - np.where(np.isin(range(8), positives), 1, -1) * scores) ** 2
        ).sum()

    labels[rows_to_switch(labels, scores)] *= -1
    best = min(map(loss, combinations(range(8), 3)))
    assert loss(np.flatnonzero(labels > 0)) == pytest.approx(best)


@settings(max_examples=10)
@given(seeds, st.sampled_from([0.1, 1.0]))
def test_tsvm_keeps_the_share_descends_and_ends_at_its_labels_svm(seed, weight):
    X_source, y, X_target = blobs(seed, n_target=45)
    model = TSVM(C=2.0, target_weight=weight)
    solves = solves_of(model, X_source, y, X_target)
    assert {(labels[60:] > 0).sum() for labels, *_ in solves[1:]} == {30}

    def objective(labels, costs, scores, weights):
        return weights @ weights / 2 + costs @ np.maximum(0, 1 - labels * scores) ** 2

    for before, after in pairwise(solves[1:]):
        if (before[1] == after[1]).all():
            assert objective(*after) <= objective(*before) * 1.002

    X, labels = np.vstack([X_source, X_target]), np.r_[2 * y - 1, model.pseudo_labels_]
    costs = np.r_[np.full(60, 2.0), np.full(45, 2.0 * weight * 60 / 45)]
    expected = liblinear_scores(X, labels, costs, "squared_hinge")
    np.testing.assert_allclose(model.decision_function(X), expected, atol=5e-3)
    assert model.objective_ == pytest.approx(objective(*solves[-1]))
    assert model.converged_


@settings(max_examples=10)
@given(seeds)
def test_each_dasvm_iteration_follows_the_algorithm(seed):
    model = DASVM(C=10.0, rho=0.05, floor=0.1, tau=0.5, ramp=6)
    solves, ages = solves_of(model, *blobs(seed)), np.zeros(40)
    assert len(solves) > 5
    for i, (before, after) in enumerate(pairwise(solves[:-1]), start=1):
        (old_labels, old_costs, f, _), (labels, costs, *_) = before, after
        source, was_in, is_in = np.arange(100) < 60, old_costs > 0, costs > 0
        added, deleted = is_in & ~was_in, source & was_in & ~is_in
        assert not added[source].any()
        assert (labels[added] == np.sign(f[added])).all()
        assert ((was_in & ~is_in) == (was_in & (old_labels * f < 0)))[~source].all()
        for side in (f > 0, f < 0):
            pool = np.sort(np.abs(f[side & ~source & ~was_in & (np.abs(f) <= 1)]))
            assert np.sort(np.abs(f[side & added])).tolist() == pool[-3:].tolist()
            left = sorted(np.abs(f[side & source & was_in]), reverse=True)
            count = (side & added).sum() if added.any() else 3
            assert sorted(np.abs(f[side & deleted]), reverse=True) == left[:count]
        ages = np.minimum(ages + 1, 6) * is_in[60:]
        np.testing.assert_allclose(costs[:60][is_in[:60]], max(10 - 9 * i**2 / 36, 1))
        np.testing.assert_allclose(costs[60:], is_in[60:] * (1 + 4 * (ages - 1) ** 2 / 25))
    if model.converged_:
        assert set(solves[-1][1][:60]) == {0}
        assert set(solves[-1][1][60:]) - {0} == {5}


@pytest.mark.parametrize("model", [TSVM(C=10, kernel="rbf"), DASVM(C=10, kernel="rbf", gamma=2.0)])
def test_rbf_forms_follow_turned_moons_where_the_svm_cannot(model):
    X_source, y, X_target, y_target = moons(30)
    plain = SVM(C=10, kernel="rbf", gamma=model.gamma).fit(X_source, y, X_target)
    assert (plain.predict(X_target) != y_target).mean() > 0.05
    assert (model.fit(X_source, y, X_target).predict(X_target) != y_target).mean() < 0.02


def test_dasvm_agrees_with_skadas():
    try:
        from skada import DASVMClassifier
    except ImportError:
        skip_unless_ci("skada is not installed")
    X_source, y, X_target, _ = moons(32)
    theirs = DASVMClassifier(SVC(C=100, gamma=2.0), k=3).fit(
        np.vstack([X_source, X_target]),
        np.r_[y, np.full(200, -1)],
        sample_domain=np.repeat([1, -2], 200),
    )
    # skada's has no cost schedules: these settings switch ours off.
    ours = DASVM(C=100, rho=3 / 200, floor=1, tau=1, kernel="rbf", gamma=2.0)
    plain = SVM(C=100, kernel="rbf", gamma=2.0)
    expected = theirs.predict(X_target)
    assert (plain.fit(X_source, y, X_target).predict(X_target) != expected).mean() > 0.03
    assert (ours.fit(X_source, y, X_target).predict(X_target) != expected).mean() <= 0.01


def test_dasvm_keeps_its_last_svm_when_a_class_would_vanish():
    X_source, y = np.array([[1.0], [2.0], [-1.0]]), np.array([1, 1, 0])
    model = DASVM(C=100, rho=1).fit(X_source, y, np.array([[50.0], [60.0]]))
    assert not model.converged_
    assert (model.predict(X_source) == y).all()


@pytest.mark.parametrize("method", [TSVM, DASVM, CODA])
def test_scores_ignore_the_storage_and_flip_with_the_labels(method):
    X_source, y, X_target = blobs(0)
    X_source[3], X_target[5], X_target[6] = 0, 0, X_target[7]
    scores = method().fit(X_source, y, X_target).decision_function(X_target)
    flipped = method().fit(sparse.csr_matrix(X_source), 1 - y, sparse.csr_matrix(X_target))
    np.testing.assert_allclose(flipped.decision_function(X_target), -scores, atol=1e-12)


@pytest.mark.parametrize(
    "model", [TSVM(), DASVM(), CODA(), TSVM(kernel="rbf"), DASVM(kernel="rbf")]
)
@pytest.mark.parametrize("n_target", [1, 30])
def test_rows_without_information_give_finite_scores(model, n_target):
    X = np.zeros((30, 3))
    assert np.isfinite(model.fit(X, np.arange(30) < 1, X[:n_target]).decision_function(X)).all()
