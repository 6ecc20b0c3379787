"""The scikit-learn estimators."""

import os
import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from . import _core, _dask
from ._inputs import (
    Array,
    Options,
    Probabilities,
    blocks_of,
    by_classifier,
    column_names,
    inputs_of,
    training_data,
)

Self = TypeVar("Self", bound="_Combiner")


class _Combiner(ClassifierMixin, BaseEstimator):
    """What both estimators share. Fitted attributes are read from `model_`."""

    classes: ArrayLike | None
    classes_: Array
    model_: _core.Model
    notices_: list[str]

    def _options(self) -> Options:
        raise NotImplementedError

    def fit(
        self: Self,
        X: Probabilities,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit on held-out probabilities.

        X is a P×N×Q array, a list or dict of N×Q arrays or data frames, or an N×PQ matrix. y holds
        labels of any type, or N×Q soft targets. Any inner validation keeps `groups` whole.
        """
        options = self._options()
        if _dask.is_lazy(X):
            classes, (model, notices) = _dask.fit(X, y, self.classes, sample_weight, options)
        else:
            classes, inputs, targets = training_data(X, y, self.classes, sample_weight, groups)
            model, notices = _core.fit(inputs, targets, options)
        self.classes_, self.model_, self.notices_ = classes, model, notices
        for name in "n_features_in_", "feature_names_in_":
            if hasattr(self, name):
                delattr(self, name)
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2:
            self.n_features_in_: int = shape[1]
            if hasattr(X, "columns"):
                self.feature_names_in_ = np.asarray(X.columns, dtype=object)
        if (record := model.record) and record[0] != "optimal" and not options.early_stopping:
            message = f"the fit ended short of the tolerance ({record[0]}), with a gap of {record[2]:.1e}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict_proba(self, X: Probabilities) -> Array:
        """N×Q probabilities in the order of `classes_`. Dask arrays give a Dask array."""
        model = self._model()
        if _dask.is_lazy(X):
            return _dask.predict(X, model, self.classes_)  # type: ignore[no-any-return]
        given: Any = by_classifier(X, False)
        if hasattr(self, "feature_names_in_"):
            given = self._in_training_order(given)
        if model.has_names and (columns := column_names(given)):
            if len(self.classes_) != 2 or not set(map(str, columns)) & set(model.classifiers):
                raise ValueError("the columns of X do not name classifiers; pass a dict of data frames")
            given = by_classifier(given, True)
        is_matrix = blocks_of(given) is None and np.ndim(given) == 2
        paired = np.shape(given)[1] != len(model.classifiers) if is_matrix else None
        return model.predict(inputs_of(given, self.classes_, paired, model.positive))

    def _in_training_order(self, X: Any) -> Any:
        names = self.feature_names_in_
        if not hasattr(X, "columns") or list(X.columns) == list(names):
            return X
        if missing := [name for name in names if name not in X.columns]:
            raise ValueError(f"X lacks the columns {missing}")
        return X[list(names)]

    def predict(self, X: Probabilities) -> Array:
        """The likeliest class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        if _dask.is_lazy(best):
            return best.map_blocks(self.classes_.take, dtype=self.classes_.dtype)  # type: ignore[no-any-return]
        return np.asarray(self.classes_.take(best))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `mlr-combine` and the Rust library also read."""
        self._model().save(path)

    def report(self) -> str:
        """A self-contained HTML page with the weights, mixing matrices and convergence."""
        return self._model().report()

    def _model(self) -> _core.Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet")
        return self.model_

    def _record(self) -> tuple[str, float, float, int, str | None]:
        return self._model().record or ("uncertified", np.nan, np.nan, 0, None)

    @property
    def members_(self) -> list[str]:
        """The classifiers' names, followed by those of any members derived from them."""
        return self._model().members

    @property
    def weights_(self) -> Array | None:
        """Each member's weight. They sum to one."""
        return None if (weights := self._model().weights) is None else np.array(weights)

    @property
    def coef_(self) -> Array | None:
        """`coef_[k, l, m]` is the weight of member l's output m in class k."""
        return self._model().coefficients

    @property
    def temperature_(self) -> float | None:
        """The temperature, if one was fitted."""
        return self._model().temperature

    @property
    def status_(self) -> str:
        """It is "optimal" only when `gap_` is within the tolerance."""
        return self._record()[0]

    @property
    def objective_(self) -> float:
        """The training objective, before smoothing."""
        return self._record()[1]

    @property
    def gap_(self) -> float:
        """A proven bound on `objective_` minus the optimum."""
        return self._record()[2]

    @property
    def n_iter_(self) -> int:
        """The solver's iterations."""
        return self._record()[3]


class MLRCombiner(_Combiner):
    """The constrained linear regression of Guermeur, d'Alché-Buc and Gallinari.

    `loss` is "cross-entropy" or "quadratic", and `solver` is one of `solvers()`. `smoothing` is the
    uniform mass in each prediction, by default 1/(samples + 1). `classes` lists the classes in
    column order, which is needed only when y lacks one. The other parameters are the flags of
    `mlr-combine fit`, and `method` selects any of its methods.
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
        classes: ArrayLike | None = None,
        random_state: int | None = 0,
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
        self.classes = classes
        self.random_state = random_state

    def _options(self) -> Options:
        return Options._make([getattr(self, name) for name in Options._fields])


class AutoCombiner(_Combiner):
    """The blend with the best held-out log-loss, with nothing to tune.

    With `time_order`, inner validation only predicts later rows from earlier ones.
    """

    def __init__(
        self, *, time_order: bool = False, classes: ArrayLike | None = None, random_state: int | None = 0
    ) -> None:
        self.time_order = time_order
        self.classes = classes
        self.random_state = random_state

    def _options(self) -> Options:
        return Options(method="auto", time_order=self.time_order, random_state=self.random_state)


def load(path: str | os.PathLike[str]) -> MLRCombiner | AutoCombiner:
    """Open a model file from Python, `mlr-combine` or Rust. Classes that are all integers become integers."""
    model = _core.load(path)
    if model.values != "probabilities":
        warnings.warn(f"this model was fitted on {model.values}; convert them to probabilities", stacklevel=2)
    loss = (model.record and model.record[4]) or "cross-entropy"
    estimator = AutoCombiner() if model.method == "auto" else MLRCombiner(loss, method=model.method)
    names = model.classes
    are_integers = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names)
    estimator.classes_ = np.array([int(name) for name in names] if are_integers else names)
    estimator.model_, estimator.notices_ = model, []
    return estimator
