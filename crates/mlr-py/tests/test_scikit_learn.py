"""What scikit-learn and the processes around it expect of an estimator."""

import multiprocessing

import numpy as np
import pandas as pd
import pytest
from mlr_combine import AutoCombiner, MLRCombiner, compare
from scipy.special import softmax
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.utils import check_array
from sklearn.utils.estimator_checks import parametrize_with_checks

NAMES = np.array(["ant", "bee", "cow"])
NOT_APPLICABLE = {
    "check_supervised_y_2d": "a column of labels is accepted without a warning",
}


class Fed:
    """The checks make up X, so this turns each of its columns into one classifier's probabilities."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.no_validation, tags.classifier_tags.poor_score, tags.input_tags.positive_only = True, True, False
        return tags

    def fit(self, X, y, sample_weight=None):
        X = check_array(X)
        super().fit(self.probabilities(X, max(2, len(np.unique(np.asarray(y))))), y, sample_weight)
        self.n_features_in_ = X.shape[1]
        return self

    def _frames(self, X):
        return super()._frames(self.probabilities(check_array(X), len(self.classes_)))

    @staticmethod
    def probabilities(X, classes):
        return softmax(-((X.T[:, :, None] - np.linspace(-1, 1, classes)) ** 2), axis=2)


class FedMLR(Fed, MLRCombiner):
    pass


class FedAuto(Fed, AutoCombiner):
    pass


def inapplicable(estimator):
    repeats = {"check_sample_weight_equivalence_on_dense_data": "auto does not count weights as repeats"}
    return NOT_APPLICABLE | (repeats if isinstance(estimator, AutoCombiner) else {})


@parametrize_with_checks([FedMLR(), FedAuto()], expected_failed_checks=inapplicable)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_classes_are_sorted_whatever_the_order_of_the_columns(problem):
    X, y = problem
    expected = MLRCombiner().fit(np.hstack(X), NAMES[y])
    order = [2, 0, 1]
    shuffled = np.hstack(X[:, :, order])
    model = MLRCombiner(classes=NAMES[order]).fit(shuffled, NAMES[y])
    assert list(model.classes_) == list(NAMES)
    np.testing.assert_allclose(model.predict_proba(shuffled), expected.predict_proba(np.hstack(X)), atol=1e-6)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-5)
    assert get_scorer("roc_auc_ovr")(model, shuffled, NAMES[y]) > 0.95


def test_another_width_is_refused(problem):
    X, y = problem
    lone = X[:2, :, 0].T
    model = MLRCombiner().fit(lone, y == 0)
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.predict_proba(np.column_stack([1 - lone[:, 0], lone[:, 0], 1 - lone[:, 1], lone[:, 1]]))


def test_vectors_and_single_rows(problem):
    X, y = problem
    table = pd.DataFrame({"a": X[0, :, 0], "b": X[1, :, 0]})
    model = MLRCombiner().fit(table, y == 0)
    expected = model.predict_proba(table)
    vectors = [table["a"].to_numpy(), table["b"]]
    np.testing.assert_allclose(
        MLRCombiner().fit(vectors, y == 0).predict_proba(vectors), expected, atol=1e-12
    )
    for row in table.iloc[3], table.iloc[3][::-1], table.iloc[3].to_dict():
        np.testing.assert_allclose(model.predict_proba(row), expected[3:4], atol=1e-12)


def test_splitters_and_random_states(problem):
    X, y = problem
    splitter, folds = StratifiedKFold(3, shuffle=True, random_state=0), np.zeros(600, int)
    for fold, (_, test) in enumerate(splitter.split(y, y)):
        folds[test] = fold
    scores = [compare(X, y, folds=given, methods="mlr")[0]["log_loss"] for given in (splitter, folds)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-12)
    groups = np.arange(600) % 7
    assert compare(X, y, folds=GroupKFold(3), groups=groups, methods="mean").advice
    assert compare(X, y, folds=TimeSeriesSplit(3), time_order=True, methods="mean").advice
    with pytest.raises(ValueError, match="both sides"), pytest.warns(UserWarning, match="groups"):
        compare(X, y, folds=KFold(3), groups=groups)
    fits = [
        MLRCombiner(method="mlp", random_state=np.random.RandomState(seed)).fit(X, y) for seed in (1, 1, 2)
    ]
    first, same, other = (model.predict_proba(X) for model in fits)
    assert (first == same).all() and (first != other).any()


def fit_large(n_jobs):
    random = np.random.default_rng(0)
    X, y = random.dirichlet(np.ones(10), (6, 40_000)), random.integers(10, size=40_000)
    return MLRCombiner(n_jobs=n_jobs).fit(X, y).predict_proba(X).sum(0).tolist()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_fit_and_any_n_jobs_gives_the_same_bits():
    expected = fit_large(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(fit_large, [2, None, 1, -1]).get(timeout=60) == [expected] * 4
