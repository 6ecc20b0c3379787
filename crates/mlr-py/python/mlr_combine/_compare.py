"""Comparisons. Each is a list of rows, so `pandas.DataFrame(result)` works."""

import html
import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from . import _core, _dask
from ._inputs import Probabilities, rows_of
from ._labels import Array, restore
from ._options import options_of

Row = dict[str, Any]


class Comparison(list[Row]):
    """Held-out scores: the methods and then the classifiers, each best first. A notebook shows its report."""

    advice: str
    """What to use, in a sentence."""
    notices: list[str]
    read: str
    """How the input was read."""
    held_out: Array
    """The best method's out-of-fold probabilities, with the classes sorted. Untested rows are NaN."""
    report: str
    """The self-contained HTML page."""

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.report)}" style="width:100%;height:700px"></iframe>'
        )


def compare(
    X: Probabilities,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    folds: Any = 5,
    methods: Sequence[str] | None = None,
    **parameters: Any,
) -> Comparison:
    """Score methods on held-out rows. `folds` is a count, each row's fold, or a scikit-learn splitter.

    `score` is the metric, and `difference` is that minus the score of `best-single`, with its 95% interval
    from `low` to `high`. Other keywords are parameters of `MLRCombiner`.
    """
    _dask.refuse(X, "compare")
    if "method" in parameters:
        raise ValueError("compare takes methods=, not method=")
    is_count = isinstance(folds, int | np.integer)
    is_splitter = hasattr(folds, "get_n_splits")
    rows = rows_of(X, y, sample_weight, groups, None if is_count or is_splitter else folds)
    splits = _splits(folds, y, groups) if is_splitter else max(int(folds), 0) if is_count else 0
    chosen = None if methods is None else [methods] if isinstance(methods, str) else list(methods)
    options = options_of(parameters)
    if is_splitter and options.reading.missing == "drop":
        raise ValueError("a splitter counts the rows that would be dropped; pass each row's fold")
    text, report, outputs = _core.compare(rows, options, chosen, splits)
    result = json.loads(text)
    if result["ending"]:
        warnings.warn(
            "the comparison reached its time limit; see its notices", ConvergenceWarning, stacklevel=2
        )
    table = Comparison(
        _row(entrant, kind) for kind in ("method", "classifier") for entrant in result[kind + "s"]
    )
    table.advice = result["advice"]
    table.notices = [notice["message"] for notice in result["notices"]]
    table.read = result["read"]
    table.report = report
    order = np.argsort(restore(result["labels"]["type"], result["labels"]["values"]))
    table.held_out = _in_own_rows(outputs, result["tested"], result["samples"], order)
    return table


def _in_own_rows(outputs: Array, tested: list[int], samples: int, order: Array) -> Array:
    """The outputs in their own rows, with the classes in order. They are copied only if they must be."""
    if (order[1:] < order[:-1]).any():
        outputs = outputs.take(order, axis=1)
    if np.array_equal(tested, np.arange(samples)):
        return outputs
    held_out = np.full((samples, outputs.shape[1]), np.nan)
    held_out[tested] = outputs
    return held_out


def _splits(splitter: Any, y: Any, groups: Any) -> list[tuple[list[int], list[int]]]:
    labels = np.asarray(y)
    labels = labels.argmax(axis=1) if labels.ndim == 2 and labels.shape[1] > 1 else labels.ravel()
    return [(sorted(train), sorted(test)) for train, test in splitter.split(labels, labels, groups)]


def _row(entrant: Row, kind: str) -> Row:
    scores = {
        name: entrant[name] for name in ("score", "log_loss", "accuracy", "auc", "brier", "calibration_error")
    }
    interval = entrant["vs_best_classifier"]["score"]
    return {"name": entrant["name"], "kind": kind, **scores, "difference": interval.pop("mean"), **interval}
