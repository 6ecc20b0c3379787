"""The scikit-learn estimators: their parameters, and loading one from a file."""

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._combiner import _Combiner

RandomState = int | np.random.RandomState | np.random.Generator | None


class MLRCombiner(_Combiner):
    """The constrained linear regression of Guermeur, d'Alché-Buc and Gallinari.

    `loss` is "cross-entropy" or "quadratic", and `solver` is one of `solvers()`. `smoothing` is the
    uniform mass in each prediction, by default 1/(samples + 1). `classes` lists the classes in
    the order of X's columns, if that is not sorted order or y lacks one. The other parameters are the
    flags of `mlr-combine fit`, and `method` selects any of its methods.
    """

    def __init__(
        self,
        loss: str = "cross-entropy",
        solver: str = "gp",
        smoothing: float | None = None,
        *,
        method: str = "mlr",
        shrinkage: float | str | None = None,
        early_stopping: bool = False,
        max_classifiers: int | None = None,
        penalty: float | None = None,
        calibrate: bool = False,
        tol: float = 1e-9,
        max_iter: int | None = None,
        time_limit: float | None = None,
        time_order: bool = False,
        metric: str = "log-loss",
        costs: Any = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        classes: ArrayLike | None = None,
        positive: Any = None,
        values: str | None = None,
        missing: str = "error",
        columns: Sequence[Any] | None = None,
        ignore: Sequence[Any] | None = None,
        trust_input: bool = False,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.loss = loss
        self.solver = solver
        self.smoothing = smoothing
        self.method = method
        self.shrinkage = shrinkage
        self.early_stopping = early_stopping
        self.max_classifiers = max_classifiers
        self.penalty = penalty
        self.calibrate = calibrate
        self.tol = tol
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.time_order = time_order
        self.metric = metric
        self.costs = costs
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.classes = classes
        self.positive = positive
        self.values = values
        self.missing = missing
        self.columns = columns
        self.ignore = ignore
        self.trust_input = trust_input
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _parameters(self) -> dict[str, Any]:
        return vars_of(self)


class AutoCombiner(_Combiner):
    """The blend with the best held-out log-loss, with nothing to tune.

    With `time_order`, inner validation only predicts later rows from earlier ones.
    """

    def __init__(
        self,
        *,
        max_classifiers: int | None = None,
        time_limit: float | None = None,
        time_order: bool = False,
        metric: str = "log-loss",
        costs: Any = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        classes: ArrayLike | None = None,
        positive: Any = None,
        values: str | None = None,
        missing: str = "error",
        columns: Sequence[Any] | None = None,
        ignore: Sequence[Any] | None = None,
        trust_input: bool = False,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_classifiers = max_classifiers
        self.time_limit = time_limit
        self.time_order = time_order
        self.metric = metric
        self.costs = costs
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.classes = classes
        self.positive = positive
        self.values = values
        self.missing = missing
        self.columns = columns
        self.ignore = ignore
        self.trust_input = trust_input
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _parameters(self) -> dict[str, Any]:
        return {**vars_of(self), "method": "auto"}


def vars_of(estimator: _Combiner) -> dict[str, Any]:
    """Its parameters. `get_params` inspects the signature each time, which takes as long as a small fit."""
    return {name: value for name, value in vars(estimator).items() if name in PARAMETERS}


PARAMETERS = frozenset(MLRCombiner().get_params())


def load(path: str | os.PathLike[str]) -> MLRCombiner | AutoCombiner:
    """Open a model file from Python, `mlr-combine` or Rust. It reads X as it read its training input."""
    model = _core.load(path)
    overview = json.loads(model.overview())
    method = overview["method"]
    estimator = (
        AutoCombiner()
        if method == "auto"
        else MLRCombiner(overview["loss"] or "cross-entropy", method=method)
    )
    estimator._adopt(model)
    estimator._notices = []
    if model.width is not None:
        estimator.n_features_in_ = model.width
    return estimator
