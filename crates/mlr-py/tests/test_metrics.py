import numpy as np
import pandas as pd
import pytest
from mlr_combine import AutoCombiner, MLRCombiner, compare, load
from sklearn import metrics


@pytest.fixture
def rare(problem):
    """Two classifiers' probabilities of a class that one row in ten has."""
    X, y = problem
    labels = np.where((y == 0) & (np.arange(600) % 3 == 0), "fraud", "sound")
    return pd.DataFrame({"a": X[0, :, 0], "b": X[1, :, 0]}, index=[f"r{row}" for row in range(600)]), labels


def test_a_rule_survives_the_file_and_leaves_the_probabilities_alone(rare, tmp_path):
    X, y = rare
    plain, aimed = (AutoCombiner(positive="fraud", metric=metric).fit(X, y) for metric in ("log-loss", "f1"))
    aimed.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), plain.predict_proba(X))
    ours, likeliest = (metrics.f1_score(y, model.predict(X), pos_label="fraud") for model in (loaded, plain))
    assert ours > likeliest + 0.1 and loaded.held_out_score_ == pytest.approx(ours, abs=0.05)
    assert loaded.decision_.startswith('Predict "fraud" if') and set(loaded.worth_) == {"a", "b"}


def test_costs_in_any_form_and_a_new_prior(rare):
    X, y = rare
    matrix = [[0, 4], [1, 0]]
    frame = pd.DataFrame(matrix, index=["fraud", "sound"], columns=["fraud", "sound"]).iloc[::-1]
    for costs in matrix, frame, frame.to_dict("index"):
        model = AutoCombiner(positive="fraud", costs=costs).fit(X, y)
        np.testing.assert_array_equal(model.predict(X) == "fraud", model.predict_proba(X)[:, 0] > 0.2)
    expected = model.predict_proba(X) * [0.5 / np.mean(y == "fraud"), 0.5 / np.mean(y == "sound")]
    for prior in {"fraud": 0.5}, [1, 1]:
        np.testing.assert_allclose(model.predict_proba(X, prior), expected / expected.sum(1, keepdims=True))


def test_a_submission_follows_the_sample_by_index(rare, tmp_path):
    X, y = rare
    model = MLRCombiner(positive="fraud").fit(X, y)
    pd.DataFrame({"case": X.index[::-1], "risk": 0.5}).to_csv(tmp_path / "sample.csv", index=False)
    model.predict_like(X, tmp_path / "sample.csv", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", index_col="case")
    assert list(written.index) == list(X.index[::-1])
    np.testing.assert_allclose(written["risk"][::-1], model.predict_proba(X)[:, 0])


@pytest.mark.parametrize("metric", ["auc", "average-precision"])
def test_a_comparison_scores_its_held_out_probabilities_as_scikit_learn_does(metric, problem):
    X, y = problem
    weights = np.arange(600) % 4 + 0.5
    result = compare(X, y, sample_weight=weights, metric=metric, methods=["mean", "mlr"])
    score = metrics.roc_auc_score if metric == "auc" else metrics.average_precision_score
    assert result[0]["score"] == pytest.approx(
        score(np.eye(3)[y], result.held_out, sample_weight=weights), abs=1e-9
    )
