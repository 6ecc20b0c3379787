"""examples/predict.py is written from docs/model.md alone, so these tests hold the product to that page."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from mlr_combine import MLRCombiner, load

ROOT = Path(__file__).parents[3]
VERSION_1 = sorted((ROOT / "tests/fixtures/version-1").glob("*.json"))
METHODS = "mlr pool auto log-pool two-step logistic mlp greedy mean best-single prior".split()

predict = runpy.run_path(str(ROOT / "examples/predict.py"))["predict"]


def sample(classes, seed=0, rows=300, classifiers=3):
    """Returns the P×N×Q probabilities of unequal classifiers, and unbalanced labels."""
    random = np.random.default_rng(seed)
    shares = np.linspace(2, 1, classes)
    y = random.choice(classes, size=rows, p=shares / shares.sum())
    skill = np.linspace(1, 1.5, classifiers)[:, None, None]
    odds = np.exp(random.normal(size=(classifiers, rows, classes)) + skill * np.eye(classes)[y])
    return odds / odds.sum(axis=2, keepdims=True), y


def new_rows(classes, classifiers=3):
    """Returns fresh probabilities, with exact zeros in the first half of the rows."""
    X, _ = sample(classes, seed=1, classifiers=classifiers)
    X[:, :150][X[:, :150] < 0.5 / classes] = 0
    return X / X.sum(axis=2, keepdims=True)


def as_values(X, kind):
    scale = np.random.default_rng(2).uniform(0.5, 3, size=(*X.shape[:2], 1))
    if kind == "logits":
        return np.log(X + 1e-30) + scale
    if kind == "scores":
        return X * scale
    if kind == "votes":
        return np.round(X * 7)
    return X.round(4)


def saved(combiner, path):
    combiner.save(path)
    return json.loads(path.read_text())


def loaded(model, path):
    path.write_text(json.dumps(model))
    return load(path)


def check(combiner, model, values):
    X = [block[:, 0] if block.shape[1] == 1 else block for block in values]
    names = model["layout"]["classifiers"]
    if isinstance(names, list):
        X = dict(zip(names, X, strict=True))
    probabilities, positions = predict(model, list(values))
    np.testing.assert_allclose(probabilities, combiner.predict_proba(X), rtol=0, atol=1e-9, equal_nan=False)
    np.testing.assert_array_equal(combiner.classes_[positions], combiner.predict(X))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("method", METHODS)
def test_every_method(method, classes, path):
    combiner = MLRCombiner(method=method).fit(*sample(classes))
    check(combiner, saved(combiner, path), new_rows(classes))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("method", ["mlr", "two-step", "mean"])
def test_a_temperature(method, classes, path):
    combiner = MLRCombiner(method=method, calibrate=True).fit(*sample(classes))
    model = saved(combiner, path)
    assert "tempered" in model["rule"]
    check(combiner, model, new_rows(classes))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize("has_mix", [False, True])
def test_a_stack_with_a_correction(has_mix, is_wide, classes, path):
    random = np.random.default_rng(3)
    model = saved(MLRCombiner(method="auto").fit(*sample(classes)), path)
    stack = model["rule"]["auto"]["stack"]
    width = (1 if classes == 2 else classes) * (3 if is_wide else 1)
    stack["classifiers"] = [0, 2]
    stack["pool"] = random.uniform(0, 0.5, size=2 * len(stack["transforms"]) + classes).tolist()
    stack["correction"] = random.normal(0, 0.2, size=classes * (1 + width)).tolist()
    mix = {
        "floor": 0.002,
        "powers": [0.7, 1.6],
        "weights": [0.3, 0.7],
        "shares": random.uniform(size=2 + classes).tolist(),
    }
    stack["mix"] = mix if has_mix else None
    model["rule"]["auto"]["held_out"]["loss_by_count"] = [0.6, 0.5]
    combiner = loaded(model, path)
    model = saved(combiner, path)
    assert len(model["rule"]["auto"]["stack"]["correction"]) == classes * (1 + width)
    assert bool(model["rule"]["auto"]["stack"]["mix"]) == has_mix
    check(combiner, model, new_rows(classes))


def test_a_fitted_correction(path):
    X, y = sample(5, rows=2000)
    X[2] = np.roll(X[2], 1, axis=1)
    combiner = MLRCombiner(method="auto", trust_input=True).fit(X, y)
    model = saved(combiner, path)
    assert model["rule"]["auto"]["stack"]["correction"]
    check(combiner, model, new_rows(5))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("kind", ["probabilities", "logits", "scores", "votes"])
def test_every_kind_of_values(kind, classes, path):
    X, y = sample(classes)
    combiner = MLRCombiner(method="log-pool", values=kind).fit(as_values(X, kind), y)
    model = saved(combiner, path)
    assert model["input"]["values"] == kind
    values = as_values(new_rows(classes), kind)
    if kind in ("votes", "logits"):
        values[0, :5] = 0
    check(combiner, model, values)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("kind", ["probabilities", "logits", "scores"])
def test_lone_columns(kind, positive, path):
    def lone(X):
        p = X[:, :, [positive]]
        if kind == "logits":
            return np.log(p + 1e-30) - np.log(1 - p + 1e-30)
        return p

    X, y = sample(2)
    combiner = MLRCombiner(method="logistic", values=kind, positive=positive, metric="f1")
    model = saved(combiner.fit(list(lone(X)[:, :, 0]), y), path)
    assert [entry["lone_class"] for entry in model["input"]["classifiers"]] == [positive] * 3
    check(combiner, model, lone(new_rows(2)))


@pytest.mark.parametrize(
    ("classes", "settings", "choice"),
    [
        (5, {"metric": "accuracy"}, "likeliest"),
        (2, {"metric": "f1"}, "threshold"),
        (5, {"metric": "f1"}, "weighted"),
        (2, {"metric": "balanced-accuracy"}, "threshold"),
        (5, {"metric": "balanced-accuracy"}, "weighted"),
        (2, {"metric": "quadratic-kappa"}, "nearest"),
        (5, {"metric": "quadratic-kappa"}, "nearest"),
        (2, {"costs": [[0, 1], [4, 0]]}, "cheapest"),
        (5, {"costs": np.arange(1, 26).reshape(5, 5) * (1 - np.eye(5))}, "cheapest"),
        (2, {"min_recall": 0.95}, "threshold"),
        (2, {"min_recall": 0.95, "positive": 0}, "threshold"),
        (2, {"min_precision": 0.95}, "threshold"),
    ],
)
def test_every_choice(classes, settings, choice, path):
    combiner = MLRCombiner(**settings).fit(*sample(classes))
    model = saved(combiner, path)
    assert choice in model["decision"]["choice"]
    check(combiner, model, new_rows(classes))


def test_ranks_that_differ_from_positions(path):
    model = saved(MLRCombiner(metric="quadratic-kappa").fit(*sample(5)), path)
    model["decision"]["goal"]["ranks"] = [2, 0, 4, 1, 3]
    check(loaded(model, path), model, new_rows(5))


@pytest.mark.parametrize("file", VERSION_1, ids=lambda file: file.stem)
def test_version_1(file):
    model = json.loads(file.read_text())
    assert model["version"] == 1
    X = new_rows(len(model["layout"]["classes"]), len(model["layout"]["classifiers"]))
    check(load(file), model, as_values(X, model["input"]["values"]))


def test_lone_columns_in_version_1():
    file = ROOT / "tests/fixtures/version-1/logits.json"
    check(load(file), json.loads(file.read_text()), np.random.default_rng(4).normal(size=(2, 50, 1)))
