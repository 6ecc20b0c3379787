import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray
from distributed import Client, LocalCluster, get_task_stream
from mlr_combine import AutoCombiner, MLRCombiner
from sklearn.metrics import f1_score, log_loss

LOSSES = ["cross-entropy", "quadratic"]
NAMES = np.array(["a", "b", "c", "d"])


def generate(rows, seed=0):
    """Four classifiers of four uneven classes. They mistake one for the next, and the last is noise."""
    random = np.random.default_rng(seed)
    y = random.choice(4, rows, p=[0.55, 0.25, 0.15, 0.05])
    logits = 1.2 * np.eye(4)[y] + random.normal(size=(4, rows, 4))
    logits[:, y == 1, 2] += 1.5
    logits[3] = random.normal(size=(rows, 4))
    X = np.exp(logits, dtype=np.float32)
    return X / X.sum(2, keepdims=True), y


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("loss", LOSSES)
def test_every_form_matches_the_local_objective(problem, loss):
    X, y = problem
    labels, weights = np.array(["a", "b", "c"])[y], np.arange(600) % 4
    expected = MLRCombiner(loss).fit(X, labels, weights).objective_
    blocks = [da.from_array(block, (size, 2)) for block, size in zip(X, (100, 77, 600), strict=True)]
    for form in (
        da.from_array(X, (2, 130, 2)),
        blocks,
        dict(zip("xyz", blocks, strict=True)),
        da.hstack(blocks),
    ):
        model = MLRCombiner(loss).fit(form, da.from_array(labels, 250), weights)
        assert model.status_ == "optimal" and model.objective_ == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_one_column_a_classifier_with_a_class_absent_from_partitions(problem, loss):
    order = np.argsort(problem[1] == 0)
    X, y = problem[0][:2, order, 0].T, problem[1][order] == 0
    lazy, local = MLRCombiner(loss).fit(da.from_array(X, 50), y), MLRCombiner(loss).fit(X, y)
    assert lazy.objective_ == pytest.approx(local.objective_, abs=1e-9)


@pytest.mark.parametrize("estimator", [MLRCombiner(), MLRCombiner("quadratic"), AutoCombiner()])
def test_rows_are_never_gathered(client, estimator):
    rows = da.random.default_rng(0).random((400_000, 3), chunks=(50_000, 3))
    with get_task_stream(client) as stream:
        estimator.fit(rows, rows.mean(1) + rows[:, 0] * 997 % 0.4 > 0.7)
    # The largest result of any task is one partition.
    assert max(task["nbytes"] for task in stream.data) < 1.1 * 50_000 * 3 * 8
    assert len({task["worker"] for task in stream.data}) == 2


def test_any_model_predicts_lazily(problem):
    X, y = problem
    model, lazy = AutoCombiner().fit(X, np.array(["a", "b", "c"])[y]), da.from_array(X, (1, 97, 3))
    assert isinstance(model.predict_proba(lazy), da.Array)
    np.testing.assert_allclose(model.predict_proba(lazy).compute(), model.predict_proba(X), atol=1e-14)
    np.testing.assert_array_equal(model.predict(lazy).compute(), model.predict(X))


def scattered(client, array, chunks):
    """A Dask array that is on the workers, so that no round sends it again."""
    return client.persist(da.from_array(array, chunks))


@pytest.mark.parametrize("parameters", [{}, {"method": "pool"}, {"shrinkage": 0.05}, {"solver": "clarabel"}])
def test_cross_entropy_is_certified_on_rows_that_the_sample_lacks(client, parameters):
    X, y = generate(60_000)
    # Sorted by class, with empty partitions, and a few rows that the sample's optimum gives no probability.
    X, y = X[:, np.argsort(y)], np.sort(y)
    X[:, [10, 20_001, 59_999]] = np.eye(4, dtype=np.float32)[[3, 2, 0]]
    lazy = scattered(client, X, (4, (0, 9_000, 21_000, 0, 29_990, 10), 4))
    model, local = MLRCombiner(**parameters).fit(lazy, y), MLRCombiner(**parameters).fit(X, y)
    assert model.status_ == "optimal" and model.objective_ == pytest.approx(local.objective_, abs=1e-9)
    assert 3 < model.n_rounds_ < 40 and local.n_rounds_ is None
    np.testing.assert_allclose(model.predict_proba(lazy).compute(), local.predict_proba(X), atol=1e-4)


def test_a_class_with_no_rows_is_pinned(problem):
    X, y = problem
    X = np.pad(X, [(0, 0), (0, 0), (0, 1)])
    model, local = (MLRCombiner(classes=range(4)).fit(given, y) for given in (da.from_array(X, 250), X))
    assert model.objective_ == pytest.approx(local.objective_, abs=1e-9) and model.notices_ == local.notices_


def test_soft_targets(problem):
    X, y = problem
    soft = 0.9 * np.eye(3)[y] + 0.1 / 3
    model = MLRCombiner().fit(da.from_array(X, (3, 170, 3)), da.from_array(soft, 90))
    assert model.objective_ == pytest.approx(MLRCombiner().fit(X, soft).objective_, abs=1e-9)


@pytest.mark.parametrize("parameters", [{}, {"max_classifiers": 2}, {"time_order": True}])
def test_auto_is_as_good_as_in_memory(client, parameters):
    (X, y), (new, truth) = generate(80_000), generate(40_000, seed=1)
    weights = 1e-3 * (1 + np.arange(len(y)) % 3)
    model = AutoCombiner(**parameters).fit(scattered(client, X, (4, 20_000, 4)), y, weights)
    local = AutoCombiner(**parameters).fit(X, y, weights)
    found, expected = (log_loss(truth, own.predict_proba(new)) for own in (model, local))
    assert model.status_ == "optimal" and found == pytest.approx(expected, rel=2e-3)
    assert model.n_rounds_ > 10 and "3" not in model.needed_


def test_auto_on_few_rows_is_the_fit_in_memory(problem):
    X, y = problem
    model = AutoCombiner().fit(da.from_array(X, (3, 100, 3)), y)
    np.testing.assert_array_equal(model.predict_proba(X), AutoCombiner().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("estimator", [MLRCombiner, AutoCombiner])
@pytest.mark.parametrize("rows", [3_000, 80_000])
def test_a_metric_gets_its_decision_rule(client, estimator, rows):
    (X, y), (new, truth) = generate(rows), generate(40_000, seed=1)
    model = estimator(metric="f1").fit(scattered(client, X, (4, rows // 3, 4)), y)
    local = estimator(metric="f1").fit(X, y)
    found, expected = (f1_score(truth, own.predict(new), average="macro") for own in (model, local))
    assert found == pytest.approx(expected, abs=0.005)
    assert model.held_out_score_ == pytest.approx(found, abs=0.04)


def test_data_frames_and_every_kind_of_labels():
    X, y = generate(5_000)
    frames = {
        name: pd.DataFrame(block, columns=NAMES).iloc[:, ::-1] for name, block in zip("wxyz", X, strict=True)
    }
    wide = pd.concat([frame.add_prefix(f"{name}_") for name, frame in frames.items()], axis=1)
    labels = pd.Series(NAMES[y], name="label")
    local = MLRCombiner().fit(frames, labels)
    lazy = {
        name: dd.from_pandas(frame, npartitions=2 + at) for at, (name, frame) in enumerate(frames.items())
    }
    lazy_wide = dd.from_pandas(wide, npartitions=3)
    for given, truth in [
        (lazy, dd.from_pandas(labels, npartitions=4)),
        (lazy, dd.from_pandas(labels.astype("category"), npartitions=2)),
        (lazy_wide, dd.from_pandas(labels.to_frame(), npartitions=3)),
        (lazy_wide, da.from_array(NAMES[y, None], 700)),
        (lazy_wide, list(labels)),
        (dd.from_pandas(wide.assign(label=labels), npartitions=3), "label"),
    ]:
        model = MLRCombiner().fit(given, truth)
        assert model.objective_ == pytest.approx(local.objective_, abs=1e-9)
        assert list(model.classes_) == list(NAMES) and model.members_ == list("wxyz")
        np.testing.assert_allclose(
            model.predict_proba(given).compute(), local.predict_proba(frames), atol=1e-4
        )
    none = lazy_wide[lazy_wide["w_a"] > 2]
    assert model.predict_proba(none).compute().shape == (0, 4)


def test_only_a_lazy_xarray_is_taken_for_dask(problem):
    X, y = problem
    local, lazy = (
        MLRCombiner().fit(given, y) for given in (xarray.DataArray(X), xarray.DataArray(X).chunk(200))
    )
    assert local.n_rounds_ is None and isinstance(local.predict_proba(xarray.DataArray(X)), np.ndarray)
    assert lazy.n_rounds_ and lazy.objective_ == pytest.approx(local.objective_, abs=1e-9)


@pytest.mark.parametrize(
    "estimator", [MLRCombiner(method="mlp"), MLRCombiner(shrinkage="cv"), MLRCombiner(max_classifiers=1)]
)
def test_what_needs_the_rows_is_refused(estimator, problem):
    with pytest.raises(ValueError, match="needs the rows in memory"):
        estimator.fit(da.from_array(problem[0]), problem[1])


def test_groups_are_refused_where_they_would_matter(problem):
    with pytest.raises(ValueError, match="groups needs the rows in memory"):
        AutoCombiner().fit(da.from_array(problem[0]), problem[1], groups=np.arange(600) // 6)


def test_a_bad_row_outside_the_sample_is_an_error():
    X, y = generate(50_000)
    X[1, 31_000:31_002] = 0.5
    with pytest.raises(ValueError, match="sum to 2"):
        MLRCombiner().fit(da.from_array(X, (4, 10_000, 4)), y)


def test_a_worker_may_die_during_a_fit(client, tmp_path):
    def read(block, folder):
        """The seventh reading of any partition, which is in the middle of the solve, ends its process."""
        with open(os.path.join(folder, "readings"), "a") as readings:
            readings.write(".")
            count = readings.tell()
        if count >= 7 * 4 and not os.path.exists(os.path.join(folder, "died")):
            os.mkdir(os.path.join(folder, "died"))
            os._exit(1)
        return block

    X, y = generate(40_000)
    matrix = da.from_array(np.hstack(X), (10_000, -1))
    model = MLRCombiner().fit(matrix.map_blocks(read, str(tmp_path), meta=matrix._meta), y)
    assert (tmp_path / "died").exists()
    assert model.objective_ == MLRCombiner().fit(matrix, y).objective_
    assert model.objective_ == pytest.approx(MLRCombiner().fit(X, y).objective_, abs=1e-9)
    client.wait_for_workers(2)
