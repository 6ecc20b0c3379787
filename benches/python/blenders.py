"""Other libraries' blends. As the peers of `mlr-bench blend`, it prints each one's held-out log-loss."""

import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from autogluon.core.metrics import get_metric
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
from common import Array, read, side_by_side
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

Blend = Callable[[Array], Array]

# AutoGluon's default.
ENSEMBLE_SIZE = 25


def loss_of(outputs: Array, labels: Array) -> float:
    return float(-np.log(np.take_along_axis(outputs, labels[:, None], 1).clip(1e-15)).mean())


def selection(probabilities: Array, labels: Array) -> Blend:
    is_binary = probabilities.shape[2] == 2
    problem = "binary" if is_binary else "multiclass"
    ensemble = EnsembleSelection(ENSEMBLE_SIZE, problem, get_metric("log_loss", problem))
    ensemble.fit([own[:, 1] if is_binary else own for own in probabilities], labels)
    return lambda new: np.einsum("l,lnq->nq", ensemble.weights_, new)


def tempered_selection(probabilities: Array, labels: Array) -> Blend:
    selected = selection(probabilities, labels)
    logits = np.log(selected(probabilities) + 1e-12)
    at_truth = np.take_along_axis(logits, labels[:, None], 1).mean()

    def loss(log_power: float) -> float:
        return float(special.logsumexp(np.exp(log_power) * logits, 1).mean() - np.exp(log_power) * at_truth)

    power = np.exp(optimize.minimize_scalar(loss, bounds=(-10, 10)).x)
    return lambda new: special.softmax(power * np.log(selected(new) + 1e-12), 1)


def stacker(probabilities: Array, labels: Array) -> Blend:
    regression = LogisticRegression().fit(side_by_side(probabilities), labels)
    return lambda new: regression.predict_proba(side_by_side(new))


def tuned_on_logarithms(probabilities: Array, labels: Array) -> Blend:
    def features(given: Array) -> Array:
        return np.asarray(np.log(side_by_side(given) + 1e-3))

    search = LogisticRegressionCV(Cs=[1e-4, 1e-3, 1e-2, 0.1, 1], cv=3, scoring="neg_log_loss", max_iter=200)
    search.fit(features(probabilities), labels)
    return lambda new: search.predict_proba(features(new))


def best_single(probabilities: Array, labels: Array) -> Blend:
    best = min(range(len(probabilities)), key=lambda at: loss_of(probabilities[at], labels))
    return lambda new: new[best]


def mean(probabilities: Array, labels: Array) -> Blend:
    return lambda new: new.mean(0)


BLENDERS = {
    "autogluon-greedy": selection,
    "autogluon-greedy-temperature": tempered_selection,
    "sklearn-stacking": stacker,
    "sklearn-tuned-on-logs": tuned_on_logarithms,
    "best-single": best_single,
    "mean": mean,
}


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    _, probabilities, labels = read(folder)
    folds = np.load(folder / "folds.npy")
    for name, blender in BLENDERS.items():
        outputs = np.empty(probabilities.shape[1:])
        for is_test in folds == np.unique(folds)[:, None]:
            outputs[is_test] = blender(probabilities[:, ~is_test], labels[~is_test])(
                probabilities[:, is_test]
            )
        print(json.dumps({"blender": name, "log_loss": loss_of(outputs, labels)}))


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
