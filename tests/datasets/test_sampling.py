"""The sampling and encoding that the real datasets share, on made-up rows."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from dabench import TaskRequest
from dabench.data.columns.embedding import CentredEmbedding
from dabench_datasets.common.declaring import Shift
from dabench_datasets.common.encoding import Columns
from dabench_datasets.common.posts import Posts
from dabench_datasets.common.sampling import WholeDataset, draw, sampled_task
from dabench_datasets.common.stored import stored

A_TO_C = Shift(("a",), "c")
SEEDS = st.integers(0, 2**32 - 1)


def made_up(n, n_values=10**9, n_groups=None):
    """Return three domains of n rows. With few values there are repeats, also across domains."""
    rng = np.random.default_rng(0)
    names = np.repeat(["a", "b", "c"], n)
    return WholeDataset(
        rng.integers(n_values, size=(3 * n, 1)).astype(float),
        rng.integers(2, size=3 * n),
        {name: names == name for name in "abc"},
        Columns(["x"]),
        None if n_groups is None else rng.integers(n_groups, size=3 * n),
    )


@given(SEEDS, st.integers(100, 1000), st.none() | st.integers(4, 30))
def test_no_repeat_or_group_of_a_test_row_is_trained_on(seed, n_values, n_groups):
    rows = made_up(80, n_values, n_groups)
    sources, target, test = draw(rows, Shift(("a", "b"), "c"), seed)
    trained_on = np.concatenate([*sources, target])
    assert len(target) and len(test) and rows.domains["c"][[*target, *test]].all()
    assert not set(rows.values[test, 0]) & set(rows.values[trained_on, 0])
    assert n_groups is None or not set(rows.groups[test]) & set(rows.groups[trained_on])


@pytest.mark.parametrize(
    ("n", "sources", "sizes"),
    [(123, "a", [123, 62, 61]), (2500, "a", [1000] * 3), (1500, "ab", [500, 500, 750, 750])],
)
def test_a_small_target_is_halved_and_a_large_domain_is_capped(n, sources, sizes):
    drawn, target, test = draw(made_up(n), Shift(tuple(sources), "c"), 0)
    assert [len(set(part)) for part in (*drawn, target, test)] == sizes


@given(SEEDS)
def test_the_seed_and_the_target_alone_decide_the_target_and_test_rows(seed):
    rows = made_up(60, n_values=200)
    expected = draw(rows, A_TO_C, seed)[1:]
    relabelled = replace(rows, labels=np.sort(rows.labels))
    for sources in ("a", "b", "ab", "c"):
        np.testing.assert_equal(draw(relabelled, Shift(tuple(sources), "c"), seed)[1:], expected)
    assert set(draw(rows, A_TO_C, seed + 1)[2]) != set(expected[1])


@pytest.mark.parametrize("shift", [A_TO_C, Shift(("c",), "c")])
def test_test_rows_do_not_reach_the_encoding(shift):
    rows, request = made_up(50), TaskRequest("any", 0)
    moved = rows.values.copy()
    moved[draw(rows, shift, 0)[2]] += 1e12
    task, other = (sampled_task(r, shift, request) for r in (rows, replace(rows, values=moved)))
    np.testing.assert_equal([task.X_source, task.X_target], [other.X_source, other.X_target])
    assert (other.X_test > task.X_test).all()


def test_columns_are_encoded_as_scikit_learn_would():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(5, 3, 40), np.ones(40), rng.integers(2, size=40)])
    values[::7, 0], values[-1, 2], values[-2, 2] = np.nan, 2, np.nan
    columns = Columns(["x", "constant", "kind"], {"kind": ["u", "v", "only in a test row"]})
    X, names, schema = columns.features(values, 30, TaskRequest("any", 0))
    oracle = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), [0, 1]),
        (OneHotEncoder(handle_unknown="ignore"), [2]),
    )
    np.testing.assert_allclose(
        schema.features(X), oracle.fit(values[:30]).transform(values) / np.sqrt(3)
    )
    # A level that only a test row has is as good as missing.
    missing = np.isnan(values) | (values == 2)
    np.testing.assert_equal(np.isnan(schema.cells(X)[0]), missing)
    assert names == ["x", "constant", "kind=u", "kind=v"]


def test_a_retweet_is_a_repeat():
    tweet = "The river has closed the old bridge until Monday http://example.org/1"
    retweet = "RT @someone: #flood the river has closed the old bridge un… http://example.org/2"
    fingerprint = Posts().fingerprint
    assert fingerprint(tweet) == fingerprint(retweet) != fingerprint("The river has opened again")


def test_stored_text_features_follow_the_texts_and_the_request(tmp_path, monkeypatch):
    monkeypatch.setenv("DABENCH_CACHE", str(tmp_path))

    def features(last="b c", n_fitted=3, kind="tfidf", width=9):
        texts = np.array(["a a b", "a b c", "a c", last], dtype=object)
        request = TaskRequest("any", 0, kind, {"max_features": width})
        return Posts().features(texts, n_fitted, request)[0].toarray().tobytes()

    changes = [{}, {"last": "a"}, {"n_fitted": 2}, {"kind": "log-tfidf"}, {"width": 2}]
    computed = [features(**change) for change in changes]
    assert len(set(computed)) == len(changes)
    assert [features(**change) for change in changes] == computed


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path, monkeypatch):
    monkeypatch.setenv("DABENCH_CACHE", str(tmp_path))
    calls = []

    def compute():
        calls.append(1)
        return sparse.identity(2, format="csr"), ["a", "é b"]

    def is_whole():
        X, names = stored(compute, ("key",))
        return X.toarray().tolist() == [[1, 0], [0, 1]] and names == ["a", "é b"]

    assert is_whole() and is_whole() and len(calls) == 1
    (kept,) = tmp_path.rglob("*.npz")
    kept.write_bytes(kept.read_bytes()[:100])
    assert is_whole() and len(calls) == 2
    monkeypatch.setenv("DABENCH_CACHE", str(kept))
    assert is_whole() and len(calls) == 3


def test_the_encoder_that_was_asked_for_is_fitted_without_test_rows(monkeypatch):
    fitted = []

    def fit(texts, encoder):
        fitted.append((texts, encoder))
        return SimpleNamespace(transform=lambda rows: np.ones((len(rows), 1)), names=["one"])

    monkeypatch.setattr(CentredEmbedding, "fit", fit)
    request = TaskRequest("any", 0, "embedding", {"max_features": 9, "encoder": "mine"})
    X, *_ = Posts().features(np.array(["source", "target", "test"], dtype=object), 2, request)
    assert fitted == [(["source", "target"], "mine")] and len(X) == 3
