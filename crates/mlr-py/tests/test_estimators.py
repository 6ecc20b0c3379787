import _thread
import pickle
import re
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlr_combine import AutoCombiner, MLRCombiner, compare, crosscheck, load, solvers
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

NAMES = np.array(["ant", "bee", "cow"])


def test_attributes_match_their_definitions(problem):
    X, y = problem
    model = MLRCombiner(smoothing=0).fit(X, y)
    expected = np.einsum("klm,lnm->nk", model.coef_, X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-14)
    constants = model.coef_.min(2)
    np.testing.assert_allclose(model.coef_.sum(0)[:, 0] - constants.sum(0), model.weights_, atol=1e-12)
    np.testing.assert_allclose(constants.sum(1), model.prior_, atol=1e-12)
    assert model.objective_ == pytest.approx(-np.log(expected[np.arange(600), y]).mean(), abs=1e-12)
    assert model.status_ == "optimal" and model.gap_ <= 1e-9
    assert model.score(X, y) == (expected.argmax(1) == y).mean()


def test_every_form_of_input_gives_the_same_fit(problem):
    X, y = problem
    expected = MLRCombiner().fit(X, y).predict_proba(X)
    frames = {name: pd.DataFrame(block, columns=NAMES) for name, block in zip("abc", X, strict=True)}
    frames["b"] = frames["b"][["cow", "ant", "bee"]]
    for form in list(X), X.tolist(), np.hstack(X), np.asfortranarray(X), frames, pd.DataFrame(np.hstack(X)):
        model = MLRCombiner().fit(form, NAMES[y])
        np.testing.assert_allclose(model.predict_proba(form), expected, atol=1e-9)
        assert list(model.predict(form)) == list(NAMES[expected.argmax(1)])
    for labels in y + 1, y * 2.0, np.eye(3)[y], pd.Series(NAMES[y], dtype="category"):
        np.testing.assert_allclose(MLRCombiner().fit(X, labels).predict_proba(X), expected, atol=1e-9)


def test_names_are_matched_at_prediction(problem):
    X, y = problem
    model = MLRCombiner().fit(dict(zip("abc", X, strict=True)), NAMES[y])
    shuffled = {"c": pd.DataFrame(X[2][:, ::-1], columns=NAMES[::-1]), "a": X[0], "b": X[1]}
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(ValueError, match='"b" is missing'):
        model.predict_proba({"a": X[0], "c": X[2]})
    with pytest.raises(ValueError, match="different indexes"):
        model.predict_proba(
            {name: pd.DataFrame(X[0]).sample(frac=1, random_state=ord(name)) for name in "abc"}
        )
    table = pd.DataFrame(np.hstack(X), columns=list("abcdefghi"))
    model = MLRCombiner().fit(table, y)
    np.testing.assert_array_equal(model.predict_proba(table.iloc[:, ::-1]), model.predict_proba(table))


def test_two_classes_as_pairs_or_as_one_column_each(problem):
    X, y = problem
    positive = X[:2, :, 0].T
    pairs = np.column_stack([1 - positive[:, 0], positive[:, 0], 1 - positive[:, 1], positive[:, 1]])
    single, paired = (MLRCombiner().fit(form, y == 0) for form in (positive, pairs))
    assert len(single.weights_) == len(paired.weights_) == 2
    np.testing.assert_allclose(single.predict_proba(positive), paired.predict_proba(pairs), atol=1e-12)
    # One row that happens to sum to one is still two classifiers.
    np.testing.assert_allclose(
        single.predict_proba([[0.3, 0.7]]), paired.predict_proba([[0.7, 0.3, 0.3, 0.7]])
    )


def test_weights_repeat_rows_and_a_class_may_be_absent(problem):
    X, y = problem
    weights = np.arange(600) % 3 * (y != 1)
    rows = np.repeat(np.arange(600), weights)
    weighted, repeated = (
        MLRCombiner().fit(X, y, sample_weight=weights),
        MLRCombiner().fit(X[:, rows], y[rows]),
    )
    assert weighted.objective_ == pytest.approx(repeated.objective_, abs=1e-9)
    assert list(repeated.classes_) == [0, 1, 2] and "No training samples" in repeated.notices_[0]


@pytest.mark.parametrize("estimator", [MLRCombiner(loss="quadratic"), AutoCombiner()])
def test_clone_pickle_and_the_model_file(estimator, problem, tmp_path):
    X, y = problem
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    model = clone(estimator).fit(X, NAMES[y], groups=np.arange(600) // 10)
    model.save(tmp_path / "model.json")
    for copy in pickle.loads(pickle.dumps(model)), load(tmp_path / "model.json"):
        assert type(copy) is type(model) and list(copy.classes_) == list(NAMES) and copy.gap_ == model.gap_
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("final", [MLRCombiner(), AutoCombiner()])
def test_as_the_final_estimator_of_a_stack(classes, final):
    X, y = make_classification(400, n_informative=4, n_classes=classes, class_sep=2, random_state=0)
    stack = StackingClassifier([("a", LogisticRegression()), ("b", GaussianNB())], final_estimator=final)
    assert stack.fit(X, NAMES[y]).score(X, NAMES[y]) > 0.8
    assert stack.final_estimator_.members_[:2] == ["0", "1"] and stack.final_estimator_.status_ == "optimal"


def test_model_selection_on_the_matrix_form(problem):
    X, y = np.hstack(problem[0]), problem[1]
    pipeline = make_pipeline(FunctionTransformer(), MLRCombiner())
    search = GridSearchCV(pipeline, {"mlrcombiner__smoothing": [0.9, None]}, scoring="neg_log_loss").fit(X, y)
    assert search.best_params_ == {"mlrcombiner__smoothing": None}
    assert cross_val_score(AutoCombiner(), X, y).mean() > 0.85


def test_bad_input_is_a_value_error(problem):
    X, y = problem
    for form, labels, message in [
        (np.where(X > 0.9, np.nan, X), y, "empty or NaN"),
        (X * 2, y, "sum to"),
        (X, y[1:], "599 rows"),
        (X, np.arange(600) % 4, "classes="),
        ([X[0], X[1][1:]], y, "599 rows"),
        ([X[0], X[1].reshape(-1, 2)], y, "columns"),
        (X[0, :, 0], y, "needs two classes"),
        (X[:, :0], y[:0], "classes"),
        (X, np.where(y == 0, None, y), "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            MLRCombiner().fit(form, labels)
    for parameters in (
        {"loss": "hinge"},
        {"solver": "simplex"},
        {"smoothing": 2},
        {"max_iter": -1},
        {"tol": -1},
    ):
        with pytest.raises(ValueError):
            MLRCombiner(**parameters).fit(X, y)


def test_an_uncertified_fit_warns(problem):
    with pytest.warns(ConvergenceWarning, match="gap"):
        assert MLRCombiner(max_iter=0).fit(*problem).status_ == "iteration-limit"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arrays_are_not_copied(dtype, problem):
    X, y = np.tile(problem[0], (10, 20, 1)).astype(dtype), np.tile(problem[1], 20)
    for form in X, list(X), np.hstack(X):
        tracemalloc.start()
        MLRCombiner().fit(form, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < X[0].nbytes


def test_a_long_fit_releases_the_gil_and_answers_ctrl_c():
    random = np.random.default_rng(0)
    X, y = random.dirichlet(np.full(20, 0.1), (10, 20_000)), random.integers(20, size=20_000)
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    model = MLRCombiner(solver="gp-euclidean", tol=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert not hasattr(model, "model_")


def test_tables_go_into_pandas_and_the_report_into_a_notebook(problem):
    X, y = problem
    result = compare({"<b>": X[0], "other": X[1]}, y, methods=["mlr", "prior"], folds=np.arange(600) % 3)
    table = pd.DataFrame(result).set_index("name")
    assert table.loc["<b>", "log_loss"] == pytest.approx(-np.log(X[0][np.arange(600), y]).mean())
    assert table.loc["mlr", "high"] < 0 and result.advice.startswith("Use mlr")
    assert result._repr_html_().startswith("<iframe") and "<b>" not in result.report
    check = crosscheck(X, y, loss="quadratic")
    assert list(pd.DataFrame(check)["solver"]) == solvers() and check.disagreements == []
    assert check.verdict == "agree" and check.left_out == []
    assert crosscheck(X, y, max_iter=0, all_backends=True).verdict == "inconclusive"


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for example in re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs/python.md").read_text(), re.S
    ):
        exec(example, scope)
    assert scope["stack"].final_estimator_.status_ == "optimal"


def test_wide_frames_are_matched_by_name_or_refused(problem):
    X, y = problem
    lone = {"a": X[0, :, 0], "b": X[1, :, 0]}
    backwards = dict(reversed(lone.items()))
    for model in MLRCombiner().fit(pd.DataFrame(lone), y == 0), MLRCombiner().fit(lone, y == 0):
        for form in backwards, pd.DataFrame(backwards):
            np.testing.assert_array_equal(model.predict_proba(form), model.predict_proba(lone))
    frames = {name: pd.DataFrame(block) for name, block in zip("abc", X, strict=True)}
    model = MLRCombiner().fit(frames, y)
    wide = pd.concat(dict(reversed(frames.items())), axis=1)
    np.testing.assert_array_equal(model.predict_proba(wide), model.predict_proba(X))
    assert model.predict_proba({name: frame[:0] for name, frame in frames.items()}).shape == (0, 3)
    with pytest.raises(ValueError, match="missing"):
        model.predict_proba(wide.set_axis(list("rstuvwxyz"), axis=1))
    with pytest.raises(ValueError, match="different indexes"):
        MLRCombiner().fit(frames, pd.Series(y)[::-1])


def test_a_lone_column_follows_the_positive_class(problem, tmp_path):
    X, y = problem
    lone, labels = {"a": X[0, :, 0], "b": X[1, :, 0]}, np.where(y == 0, "fraud", "sound")
    with pytest.raises(ValueError, match='positive="fraud"'):
        MLRCombiner().fit(lone, labels)
    MLRCombiner(positive="fraud").fit(lone, labels).save(tmp_path / "model.json")
    expected = MLRCombiner().fit(lone, y == 0).predict_proba(lone)[:, ::-1]
    np.testing.assert_allclose(load(tmp_path / "model.json").predict_proba(lone), expected, atol=1e-6)


def test_the_command_and_python_share_one_policy(problem):
    X, y = problem
    suspects = {
        "a": X[0],
        "b": X[1],
        "leaked": 0.4 * X[2] + 0.6 * np.eye(3)[y],
        "permuted": X[2][:, [1, 2, 0]],
    }
    notices = " ".join(MLRCombiner().fit(suspects, y).notices_)
    assert '"leaked" is right on 100.0%' in notices and '"permuted" look permuted' in notices

    gappy = X.copy()
    gappy[0, :100] = np.nan
    with pytest.raises(ValueError, match='missing="drop"'):
        MLRCombiner().fit(gappy, y)
    dropped = MLRCombiner(missing="drop").fit(gappy, y)
    assert dropped.objective_ == pytest.approx(MLRCombiner().fit(X[:, 100:], y[100:]).objective_, abs=1e-9)
    filled = np.where(np.isnan(gappy), X[0, 100:].mean(0), X)
    np.testing.assert_allclose(
        dropped.set_params(missing="mean").predict_proba(gappy), dropped.predict_proba(filled)
    )

    table = pd.DataFrame(np.hstack(X[:2]), columns=[f"{name}_{k}" for name in "ab" for k in range(3)]).assign(
        y=y, weight=1.5
    )
    with pytest.warns(UserWarning, match="weight"):
        model = MLRCombiner().fit(table, "y")
    assert model.members_ == ["a", "b"] and 'skipped "weight"' in model.read_
    with pytest.raises(ValueError, match="mlr or pool"):
        crosscheck(X, y, method="auto")
    with pytest.warns(ConvergenceWarning, match="logistic"):
        assert MLRCombiner(method="logistic", max_iter=1).fit(X, y).status_ == "iteration-limit"


def test_notices_describe_the_rows_as_they_were_and_a_pickle_holds_no_rows(problem):
    X, y = problem
    X[1] = X[0]
    model = MLRCombiner().fit(X, y)
    X[1] = X[2]
    stored = pickle.dumps(model)
    assert len(stored) < X.nbytes / 4
    assert '"1" is a copy of "0".' in model.notices_ and pickle.loads(stored).notices_ == model.notices_


def test_a_comparison_that_runs_out_of_time_warns(problem):
    with pytest.warns(ConvergenceWarning, match="time limit"):
        table = compare(*problem, time_limit=0)
    assert [row["name"] for row in table] == ["best-single"] and "allow more time" in table.advice


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i8", "u8"])
def test_integer_labels_with_gaps_keep_their_values_and_type(problem, dtype):
    X, y = problem
    labels = np.array([2, 5, 64], dtype)
    model = MLRCombiner().fit(X, np.repeat(labels[y], 2)[::2])
    assert model.classes_.dtype == labels.dtype
    assert np.array_equal(model.predict(X), labels[MLRCombiner().fit(X, y).predict(X)])
