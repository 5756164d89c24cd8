"""The baselines against scikit-learn's own estimators, with and without weights."""

from pkgutil import resolve_name

import numpy as np
import pytest
from scipy import sparse, special
from sklearn import ensemble, linear_model, neighbors, svm

import dabench_methods as methods
from dabench import Problem
from dabench.deployment.model_file import dump_method, load_method
from dabench_methods import source_only
from dabench_methods.source_only import many_rows
from dabench_methods.source_only import svm as svm_module
from shifted import shifted_domains, thinned

each_baseline = pytest.mark.parametrize("spec", source_only.SPECS, ids=lambda spec: spec.name)


def numbers_for(X):
    return 100 + 30 * np.sin(X[:, 0]) + 10 * X[:, 1]


def few_trees(factory):
    model = factory()
    return model.set_params(n_estimators=5) if hasattr(model, "n_estimators") else model


@pytest.mark.parametrize("form", [np.asarray, thinned])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_trees_as_arrays_predict_what_scikit_learns_do(n_classes, form):
    X, y, T = shifted_domains(0, 80, n_classes=n_classes)
    X, T, settings = form(X), form(T), {"n_estimators": 7, "random_state": 0}
    shares = ensemble.ExtraTreesClassifier(**settings).fit(X, y).predict_proba(T)
    logs = np.log(shares + 0.5 / 7)
    expected = logs if n_classes > 2 else logs[:, 1] - logs[:, 0]
    ours = methods.Forest(**settings).fit(X, y, T)
    np.testing.assert_allclose(ours.decision_function(T), expected, atol=1e-5)

    theirs = ensemble.GradientBoostingClassifier(max_features="sqrt", **settings).fit(X, y)
    scores = methods.Boosting(**settings).fit(X, y, T).decision_function(T)
    scores = scores if n_classes > 2 else np.column_stack([0 * scores, scores])
    np.testing.assert_allclose(special.softmax(scores, 1), theirs.predict_proba(T), atol=1e-5)


def test_a_forest_is_cut_at_small_nodes():
    X, _, T = shifted_domains(0)
    y = numbers_for(X)
    np.testing.assert_allclose(methods.ForestRegressor(5).fit(X, y, T).predict(X), y, rtol=1e-5)
    stumps = methods.ForestRegressor(1, min_samples_split=40).fit(X, y, T)
    assert len(set(stumps.predict(X))) == 2
    roots = methods.ForestRegressor(5, min_samples_split=41).fit(X, y, T)
    np.testing.assert_allclose(roots.predict(T), y.mean(), rtol=1e-5)


def test_a_damaged_tree_cannot_loop():
    X, y, T = shifted_domains(0)
    model = methods.Forest(2).fit(X, y, T)
    model.trees_.children[0] = 0
    with pytest.raises(ValueError, match="cycle"):
        model.predict(T)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_linear_models_are_scikit_learns_on_rows_of_unit_variance(form):
    X, y, T = shifted_domains(0, n_classes=3)
    variance = X.var(axis=0).sum()
    theirs = linear_model.LogisticRegression(C=3 / variance, tol=1e-8).fit(X, y)
    scores = methods.Logistic(3).fit(form(X), y, T).decision_function(T)
    np.testing.assert_allclose(special.softmax(scores, 1), theirs.predict_proba(T), atol=5e-3)
    expected = linear_model.Ridge(variance / 6).fit(X, numbers_for(X)).predict(T)
    ours = methods.RidgeRegressor(3).fit(form(X), numbers_for(X), T)
    np.testing.assert_allclose(ours.predict(T), expected, rtol=1e-3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_neighbours_are_scikit_learns(metric):
    X, y, T = shifted_domains(3)
    theirs = neighbors.KNeighborsClassifier(5, metric=metric).fit(X, y)
    np.testing.assert_array_equal(methods.KNN(5, metric).fit(X, y, T).predict(T), theirs.predict(T))
    expected = neighbors.KNeighborsRegressor(5, metric=metric).fit(X, numbers_for(X)).predict(T)
    ours = methods.KNNRegressor(5, metric).fit(X, numbers_for(X), T)
    np.testing.assert_allclose(ours.predict(T), expected, rtol=1e-5)


def test_the_constant_guesses():
    X = np.eye(5)
    assert set(methods.Majority().fit(X, list("abbcb"), X).predict(X)) == {"b"}
    assert set(methods.MedianRegressor().fit(X, [1, 2, 4, 8, 100], X).predict(X)) == {4}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_support_vector_regression_is_libsvms_on_standardised_labels(kernel):
    X, _, T = shifted_domains(0)
    y, unit = numbers_for(X), X.var(axis=0).sum() ** 0.5
    theirs = svm.SVR(kernel=kernel, gamma=1.0).fit(X / unit, (y - y.mean()) / y.std())
    ours = methods.SVMRegressor(kernel=kernel, rescale=True).fit(X, y, T)
    np.testing.assert_allclose(
        ours.predict(T), theirs.predict(T / unit) * y.std() + y.mean(), atol=0.3
    )


def test_newtons_method_finds_liblinears_optimum(monkeypatch):
    monkeypatch.setattr(many_rows, "TOLERANCE", 1e-9)
    X, y, _ = shifted_domains(1, 200, width=3)
    costs = np.random.default_rng(0).uniform(0.5, 5, 200)
    theirs = svm.LinearSVC(fit_intercept=False, tol=1e-9).fit(X, y, costs)
    w, converged = many_rows.squared_hinge(X, 2.0 * y - 1, costs, many_rows.scatter(X, costs))
    assert converged
    np.testing.assert_allclose(w, theirs.coef_[0], atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_many_rows_get_nearly_the_same_svm_and_are_told(kernel, monkeypatch):
    X, y, T = shifted_domains(0, 450, 200, width=3, n_classes=3)

    def fits():
        settings = {"kernel": kernel, "rescale": True, "C": 10}
        # The two losses agree only on labels that the model can fit.
        labels = numbers_for(X) if kernel == "rbf" else X @ [30, 10, 0]
        regressor = methods.SVMRegressor(**settings).fit(X, labels, T)
        return methods.SVM(**settings).fit(X, y, T), regressor

    exact, exact_numbers = fits()
    monkeypatch.setattr(svm_module, "MAX_EXACT_ROWS", 100)
    quick, quick_numbers = fits()
    assert exact.approximation_ is None and "squared loss" in quick.approximation_
    assert np.mean(exact.predict(T) == quick.predict(T)) > 0.93
    assert np.abs(exact_numbers.predict(T) - quick_numbers.predict(T)).mean() < 5


@each_baseline
@pytest.mark.parametrize("regression", [False, True])
def test_it_can_be_saved(spec, regression):
    X, y, T = shifted_domains(0, n_classes=3)
    problem = Problem(X, numbers_for(X) if regression else y, T, regression=regression)
    model = few_trees(resolve_name(spec.regressor if regression else spec.factory))
    model.fit(X, problem.y_source, T)
    loaded = load_method(spec, dump_method(spec, model, problem), problem.n_classes)
    np.testing.assert_array_equal(loaded.predict(T), model.predict(T))


@each_baseline
def test_predictions_follow_the_labels_units_however_large(spec):
    X, _, T = shifted_domains(0)
    y, model = numbers_for(X), few_trees(resolve_name(spec.regressor))
    expected = model.fit(X, y, T).predict(T)
    np.testing.assert_allclose(model.fit(X, y * 2.0**700, T).predict(T), expected * 2.0**700)
    np.testing.assert_allclose(model.fit(X, 0 * y + 7, T).predict(T), 7)


@each_baseline
def test_rows_without_weight_teach_nothing(spec):
    X, y, T = shifted_domains(0, 60)
    # Each row is there again with the wrong label, and those of class 1 once more.
    rows, labels = np.vstack([X, X, X]), np.r_[y, 1 - y, 1 - y]
    weights = np.r_[1.0 + y, np.full(120, 1e-6)]
    model = resolve_name(spec.factory)()
    predictions = model.fit(rows, labels, T, sample_weight=weights).predict(X)
    assert np.mean(predictions == (1 if spec.name == "majority" else y)) > 0.9
    assert np.mean(model.fit(rows, labels, T).predict(X) == y) < 0.6
