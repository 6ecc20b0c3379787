import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from mlr_combine import AutoCombiner, MLRCombiner


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


def test_every_form_matches_the_local_objective(problem):
    X, y = problem
    labels, weights = np.array(["a", "b", "c"])[y], np.arange(600) % 4
    expected = MLRCombiner("quadratic").fit(X, labels, weights).objective_
    blocks = [da.from_array(block, (size, 2)) for block, size in zip(X, (100, 77, 600), strict=True)]
    for form in (
        da.from_array(X, (2, 130, 2)),
        blocks,
        dict(zip("xyz", blocks, strict=True)),
        da.hstack(blocks),
    ):
        model = MLRCombiner("quadratic").fit(form, da.from_array(labels, 250), weights)
        assert model.status_ == "optimal" and model.objective_ == pytest.approx(expected, abs=1e-9)


def test_one_column_a_classifier_with_a_class_absent_from_partitions(problem):
    order = np.argsort(problem[1] == 0)
    X, y = problem[0][:2, order, 0].T, problem[1][order] == 0
    lazy, local = MLRCombiner("quadratic").fit(da.from_array(X, 50), y), MLRCombiner("quadratic").fit(X, y)
    assert lazy.objective_ == pytest.approx(local.objective_, abs=1e-9)


def test_rows_are_never_gathered(client):
    rows = da.random.default_rng(0).random((1_000_000, 3), chunks=(50_000, 3))
    with get_task_stream(client) as stream:
        MLRCombiner("quadratic").fit(rows, rows.mean(1) > 0.5)
    # The largest result of any task is one partition.
    assert max(task["nbytes"] for task in stream.data) < 1.1 * 50_000 * 3 * 8
    assert len({task["worker"] for task in stream.data}) == 2


def test_any_model_predicts_lazily(problem):
    X, y = problem
    model, lazy = AutoCombiner().fit(X, np.array(["a", "b", "c"])[y]), da.from_array(X, (1, 97, 3))
    assert isinstance(model.predict_proba(lazy), da.Array)
    np.testing.assert_allclose(model.predict_proba(lazy).compute(), model.predict_proba(X), atol=1e-14)
    np.testing.assert_array_equal(model.predict(lazy).compute(), model.predict(X))


@pytest.mark.parametrize("estimator", [MLRCombiner(), AutoCombiner()])
def test_cross_entropy_is_refused(estimator, problem):
    with pytest.raises(ValueError, match="quadratic"):
        estimator.fit(da.from_array(problem[0]), problem[1])
