"""What the estimators share: fitting, predicting and the fitted attributes."""

import json
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from . import _core, _dask
from ._inputs import (
    Frame,
    Probabilities,
    column_names,
    frames_of,
    holds_classifiers,
    is_list_of_vectors,
    items_of,
    one_row,
    rows_of,
    with_index_as_ids,
)
from ._labels import Array, Coded, restore, spell
from ._options import Reading, Request, options_of

Self = TypeVar("Self", bound="_Combiner")
Prior = Any


class _Combiner(ClassifierMixin, BaseEstimator):
    """What both estimators share. Fitted attributes are read from `model_`."""

    classes: ArrayLike | None
    values: str | None
    missing: str
    n_jobs: int | None
    classes_: Array
    model_: _core.Model
    _notices: Iterable[str]
    read_: str
    n_rounds_: int | None
    n_features_in_: int
    feature_names_in_: Array

    def _parameters(self) -> dict[str, Any]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.dict = True
        tags.input_tags.positive_only = self.values != "logits"
        tags.input_tags.allow_nan = self.missing != "error"
        return tags

    def fit(
        self: Self,
        X: Probabilities,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit on held-out probabilities.

        X is a P×N×Q array, a list or dict of N×Q arrays or data frames, or an N×PQ matrix or data
        frame. y holds labels of any type, or N×Q soft targets. Any inner validation keeps `groups` whole.
        """
        options = options_of(self._parameters())
        if _dask.is_lazy(X):
            rows, result = _dask.fit(X, y, sample_weight, groups, options)
        else:
            rows = rows_of(X, y, sample_weight, groups)
            result = _core.fit(rows, options)
        known = [rows.labels.distinct] if isinstance(rows.labels, Coded) else []
        known += [] if self.classes is None else [np.asarray(self.classes)]
        self._adopt(result["model"], known)
        self._remember_features(rows.frames[0])
        self._ending = result["ending"]
        self._fitted_positive = options.reading.positive
        self._notices = result["notices"]
        self.read_ = result["read"]
        self.n_rounds_ = result["rounds"]
        if result["skipped"] and not (options.reading.columns or options.reading.ignore):
            message = f"the columns {result['skipped']} were not blended; choose with columns= or ignore="
            warnings.warn(message, stacklevel=2)
        for message in result["unconverged"]:
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _adopt(self, model: _core.Model, known: Sequence[Array] = ()) -> None:
        """The model keeps the classes in the order of its input, and `classes_` is sorted."""
        labels = restore(*model.labels, known)
        self.model_ = model
        self._labels = labels
        self._order = np.argsort(labels, kind="stable")
        self.classes_ = labels[self._order]

    def _remember_features(self, frame: Frame) -> None:
        for name in "n_features_in_", "feature_names_in_":
            if name in vars(self):
                delattr(self, name)
        if frame.is_item:
            return
        if frame.array is None:
            self.feature_names_in_ = np.array([name for name, _ in frame.columns], dtype=object)
            self.n_features_in_ = len(frame.columns)
        elif frame.array.ndim == 2:
            self.n_features_in_ = frame.array.shape[1]

    def _frames(self, X: Any) -> list[Frame]:
        width = getattr(self, "n_features_in_", None)
        if row := one_row(X):
            frames = [row]
        elif is_list_of_vectors(X):
            count = self._model().classifiers
            could_be_rows = len(X[0]) in ([width] if width else [count, count * len(self.classes_)])
            is_as_fitted = width is None and not isinstance(X[0], list | tuple)
            frames = frames_of(
                X, len(X) == count and (is_as_fitted or holds_classifiers(X, could_be_rows, True))
            )
        else:
            frames = frames_of(X)
        matrix = frames[0].array if frames and not frames[0].is_item else None
        if matrix is not None and width is not None and matrix.shape[1:] != (width,) and matrix.ndim < 3:
            found = f"{matrix.shape[1]} features" if matrix.ndim == 2 else "one dimension"
            advice = "" if matrix.ndim == 2 else ". Reshape your data"
            raise ValueError(
                f"X has {found}, but {type(self).__name__} is expecting {width} features as input{advice}"
            )
        return frames

    def _request(self, frames: list[Frame], prior: Prior) -> Request:
        has_names = any(frame.array is None for frame in frames)
        if prior is not None and not hasattr(prior, "items"):
            prior = dict(zip(self.classes_, np.asarray(prior), strict=True))
        shares = None if prior is None else [(spell(label), share) for label, share in prior.items()]
        return Request(frames, self._reading(has_names), self.n_jobs, shares)

    def _serve(self, ability: str, X: Probabilities, prior: Prior) -> Any:
        model = self._model()
        if _dask.is_lazy(X):
            has_names = any(column_names(table) for table in items_of(X) or [X])
            request = self._request([], prior)._replace(reading=self._reading(has_names))
            return _dask.serve(X, model, ability, request)
        return getattr(model, ability)(self._request(self._frames(X), prior))

    def _reading(self, has_names: bool) -> Reading:
        """What the parameters say of new X, beyond what the model remembers and can check."""
        reading = options_of({**self._parameters(), "random_state": None}).reading
        if reading.positive == vars(self).get("_fitted_positive"):
            reading = reading._replace(positive=None)
        return reading._replace(classes=None, columns=(), ignore=()) if has_names else reading

    def predict_proba(self, X: Probabilities, prior: Prior = None) -> Array:
        """N×Q probabilities in the order of `classes_`. Dask arrays give a Dask array.

        `prior` corrects them for a new balance of the classes, such as `{"ham": 0.99, "spam": 0.01}`.
        """
        outputs: Array = self._serve("predict", X, prior)
        is_sorted = (self._order[1:] > self._order[:-1]).all()
        return outputs if is_sorted else outputs[:, self._order]

    def predict(self, X: Probabilities, prior: Prior = None) -> Array:
        """The class of each row: by the rule for `metric` or `costs`, and otherwise the likeliest."""
        best = self._serve("decide", X, prior).astype(np.intp)
        if _dask.is_lazy(best):
            return best.map_blocks(self._labels.take, dtype=self._labels.dtype)  # type: ignore[no-any-return]
        return np.asarray(self._labels.take(best))

    def predict_like(
        self,
        X: Probabilities,
        sample: str | os.PathLike[str],
        path: str | os.PathLike[str],
        *,
        prior: Prior = None,
        wants: str | None = None,
    ) -> None:
        """Write a CSV file with the columns, names and row order of a sample submission.

        Rows are matched by X's id column or index, or else by position. `wants` is "class" or "probability".
        """
        _dask.refuse(X, "predict_like")
        model = self._model()
        if warning := model.write_like(
            self._request(self._frames(with_index_as_ids(X)), prior), sample, path, wants
        ):
            warnings.warn(warning, stacklevel=2)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `mlr-combine` and the Rust library also read."""
        self._model().save(path)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write an ONNX graph. Its classes are in the order of X's columns, as its metadata lists them."""
        self._model().export(path)

    def report(self) -> str:
        """A self-contained HTML page with the weights, mixing matrices and convergence."""
        return self._model().report()

    def _model(self) -> _core.Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet")
        return self.model_

    def _fact(self, name: str, default: Any = None) -> Any:
        """A field of what `mlr-combine inspect --json` prints."""
        value = json.loads(self._model().overview())[name]
        return default if value is None else value

    @property
    def notices_(self) -> list[str]:
        """Sentences on the choices that were made, and on any doubts about the input."""
        self._model()
        return list(self._notices)

    @property
    def members_(self) -> list[str]:
        """The classifiers' names, followed by those of any members derived from them."""
        return self._model().members

    @property
    def weights_(self) -> Array | None:
        """Each member's own weight, as the command shows it. With `prior_` they sum to one."""
        weights = self._fact("weights")
        return None if weights is None else np.array([weights[name] for name in self.members_])

    @property
    def prior_(self) -> Array | None:
        """The constant term of each class."""
        prior = self._fact("prior")
        return None if prior is None else np.array(prior)[self._order]

    @property
    def needed_(self) -> list[str]:
        """The classifiers that prediction needs."""
        return list(self._fact("needed"))

    @property
    def worth_(self) -> dict[str, float] | None:
        """For `auto`: how much the held-out log-loss rises without each classifier."""
        worth: dict[str, float] | None = self._fact("worth")
        return worth

    @property
    def decision_(self) -> str | None:
        """The rule by which `predict` chooses a class, in plain words, if there is a metric."""
        decision: str | None = self._fact("decision")
        return decision

    @property
    def held_out_score_(self) -> float | None:
        """The metric on held-out rows, if there is one."""
        score: float | None = self._fact("held_out_score")
        return score

    @property
    def coef_(self) -> Array | None:
        """`coef_[k, l, m]` is the weight of member l's output m in class k."""
        coefficients = self._model().coefficients
        return None if coefficients is None else coefficients[self._order][:, :, self._order]

    @property
    def temperature_(self) -> float | None:
        """The temperature, if one was fitted."""
        temperature: float | None = self._fact("temperature")
        return temperature

    @property
    def status_(self) -> str:
        """It is "optimal" only when `gap_` is within the tolerance."""
        return str(vars(self).get("_ending") or self._fact("status"))

    @property
    def objective_(self) -> float:
        """The training objective, before smoothing."""
        return float(self._fact("objective", np.nan))

    @property
    def gap_(self) -> float:
        """A proven bound on `objective_` minus the optimum."""
        return float(self._fact("gap", np.nan))

    @property
    def n_iter_(self) -> int:
        """The solver's iterations."""
        return int(self._fact("iterations", 0))
