"""Exported graphs, under the ONNX checker and in onnxruntime."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from mlr_combine import AutoCombiner, MLRCombiner, load

METHODS = "mlr pool auto log-pool two-step logistic mlp greedy mean best-single prior".split()
OLD_MODELS = Path(__file__).parents[3] / "tests/fixtures/version-1"


def generate(rows, classes, seed=0, classifiers=3):
    """Classifiers that confuse neighbouring classes, with exact zeros on half of the rows."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    logits = np.log(2 * classes) * np.eye(classes)[y] + random.normal(size=(classifiers, rows, classes))
    X = np.exp(logits + 2 * np.roll(np.eye(classes), 1, 1)[y] * (y % 3 == 1)[:, None])
    X[:, ::2] *= X[:, ::2] > 0.2 * X[:, ::2].max(2, keepdims=True)
    return (X / X.sum(2, keepdims=True)).astype(np.float32), y


@pytest.fixture
def serve(tmp_path):
    """Checks a combiner's graph against its own predictions, and returns the session."""

    def check(combiner, X, feed=None):
        path = tmp_path / "blend.onnx"
        combiner.export(path)
        onnx.checker.check_model(path, full_check=True)
        assert {node.domain for node in onnx.load(path).graph.node} == {""}
        session = onnxruntime.InferenceSession(path)
        feed = feed or (X if isinstance(X, dict) else {str(at): block for at, block in enumerate(X)})
        feed = {port.name: np.asarray(feed[port.name], np.float32) for port in session.get_inputs()}
        probabilities, decided = session.run(["probabilities", "class"], feed)
        classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
        order = [classes.index(str(label)) for label in combiner.classes_]
        np.testing.assert_allclose(probabilities[:, order], combiner.predict_proba(X), rtol=0, atol=1e-6)
        # Rounding may break a tie either way.
        is_clear = np.diff(np.sort(probabilities)[:, -2:]).ravel() > 1e-6
        is_same = np.array(classes)[decided] == combiner.predict(X).astype(str)
        assert is_same[is_clear].all()
        for rows in 0, 1:
            few = session.run(None, {name: block[:rows] for name, block in feed.items()})
            assert few[0].shape == (rows, len(classes)) and few[1].shape == (rows,)
        return session

    return check


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method(serve, method, calibrate, classes):
    combiner = MLRCombiner(method=method, calibrate=calibrate).fit(*generate(900, classes))
    serve(combiner, generate(300, classes, seed=1)[0])


@pytest.mark.parametrize("classes, classifiers", [(2, 3), (6, 3), (30, 10)])
def test_each_form_of_the_correction(serve, tmp_path, classes, classifiers):
    X, y = generate(3000, classes, classifiers=classifiers)
    path = tmp_path / "model.json"
    AutoCombiner().fit(X, y).save(path)
    model = json.loads(path.read_text())
    stack = model["rule"]["auto"]["stack"]
    span = 1 if classes == 2 else classes
    for width in 1 + span, 1 + span * (1 + len(stack["classifiers"])):
        stack["correction"] = np.random.default_rng(0).normal(0, 0.05, width * classes).tolist()
        path.write_text(json.dumps(model))
        serve(load(path), X)


@pytest.mark.parametrize("method", ["mlr", "auto"])
@pytest.mark.parametrize(
    "classes, aim",
    [
        (2, {"metric": "f1", "positive": 0}),
        (2, {"min_recall": 0.99}),
        (5, {"metric": "balanced-accuracy"}),
        (5, {"metric": "quadratic-kappa"}),
        (3, {"costs": [[0, 1, 9], [5, 0, 1], [1, 1, 0]]}),
    ],
)
def test_every_decision(serve, method, classes, aim):
    X, y = generate(1500, classes)
    combiner = MLRCombiner(method=method, **aim).fit(X, y, np.where(y == 0, 0.2, 1.0))
    assert (combiner.predict(X) != combiner.predict_proba(X).argmax(1)).any()
    serve(combiner, X)


def test_every_kind_of_values(serve):
    X, y = generate(600, 4)
    votes = np.round(2 * X) * (np.arange(600) % 7 > 0)[:, None]
    with np.errstate(divide="ignore"):
        kinds = {"logits": np.log(X) + 3, "scores": 7 * X, "votes": votes, "probabilities": 1.01 * X}
    for values, given in kinds.items():
        given = given.astype(np.float32)
        serve(AutoCombiner(values=values).fit(given, y), given)


@pytest.mark.parametrize("positive", ["ham", "spam"])
@pytest.mark.parametrize("values", ["probabilities", "logits"])
def test_lone_columns(serve, values, positive):
    X, y = generate(600, 2)
    own = X[:, :, int(positive == "spam")].T
    own = np.log((own + 0.01) / (1.01 - own)) if values == "logits" else own
    table = pd.DataFrame(own, columns=["forest", "network", "bayes"])
    combiner = AutoCombiner(values=values, positive=positive).fit(table, np.array(["ham", "spam"])[y])
    session = serve(combiner, table, {name: table[[name]] for name in table})
    assert json.loads(session.get_modelmeta().custom_metadata_map["lone_columns"])["forest"] == positive


def test_inputs_have_the_needed_classifiers_names(serve):
    X, y = generate(900, 3, classifiers=4)
    named = dict(zip(["class", "v0", "é /x", "class_input"], X, strict=True))
    named["noise"] = np.roll(X[0], 1, 0)
    labels = np.array(["z", "a", "m"])[y]
    combiner = MLRCombiner(method="pool", classes=["z", "a", "m"]).fit(named, labels)
    session = serve(combiner, named, {**named, "class_input_input": named["class"]})
    assert [port.name for port in session.get_inputs()] == ["class_input_input", "v0", "é /x", "class_input"]


@pytest.mark.parametrize("method", ["mlr", "auto"])
def test_a_thousand_classes_stay_small(serve, tmp_path, method):
    X, y = generate(3000, 1000)
    serve(MLRCombiner(method=method).fit(X, y), X[:, :50])
    assert (tmp_path / "blend.onnx").stat().st_size < 300_000


@pytest.mark.parametrize("name", [*METHODS, "calibrated"])
def test_files_of_version_1(serve, name):
    path = OLD_MODELS / f"{name}.json"
    layout = json.loads(path.read_text())["layout"]
    X, _ = generate(100, len(layout["classes"]), classifiers=len(layout["classifiers"]))
    serve(load(path), dict(zip(layout["classifiers"], X, strict=True)))


@pytest.mark.skipif("MLR_COMMAND" not in os.environ, reason="needs MLR_COMMAND")
def test_the_command_writes_the_same_graph(tmp_path):
    combiner = AutoCombiner(metric="f1").fit(*generate(600, 3))
    combiner.save(tmp_path / "model.json")
    combiner.export(tmp_path / "python.onnx")
    command = [os.environ["MLR_COMMAND"], "export", "model.json", "-o", "command.onnx"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "command.onnx").read_bytes() == (tmp_path / "python.onnx").read_bytes()
