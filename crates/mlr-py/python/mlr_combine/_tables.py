"""Comparisons and cross-checks. Each is a list of rows, so `pandas.DataFrame(result)` works."""

import html
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _dask
from ._inputs import Options, Probabilities, factorise, training_data

Row = dict[str, Any]


class Comparison(list[Row]):
    """Held-out scores: the methods and then the classifiers, each best first. A notebook shows its report."""

    advice: str
    """What to use, in a sentence."""
    notices: list[str]
    report: str
    """The self-contained HTML page."""

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.report)}" style="width:100%;height:700px"></iframe>'
        )


class CrossCheck(list[Row]):
    """One row for each backend that took the problem."""

    disagreements: list[str]
    """Empty when the backends agree."""
    refused: dict[str, str]


def compare(
    X: Probabilities,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    folds: int | ArrayLike = 5,
    methods: Sequence[str] | None = None,
    classes: ArrayLike | None = None,
    **parameters: Any,
) -> Comparison:
    """Score methods on held-out rows. `folds` is a count, or each row's fold.

    `difference` is the log-loss minus the best classifier's, with its 95% interval from `low` to
    `high`. Other keywords are parameters of `MLRCombiner`.
    """
    _dask.refuse(X, "compare")
    _, inputs, targets = training_data(X, y, classes, sample_weight, groups)
    split = (
        max(int(folds), 0) if isinstance(folds, int | np.integer) else factorise(folds, "folds")[1].tolist()
    )
    chosen = None if methods is None else [methods] if isinstance(methods, str) else list(methods)
    text, report = _core.compare(inputs, targets, Options(**parameters), chosen, split)
    result = json.loads(text)
    table = Comparison(
        _row(entrant, kind) for kind in ("method", "classifier") for entrant in result[kind + "s"]
    )
    table.advice, table.notices, table.report = result["advice"], result["notices"], report
    return table


def _row(entrant: Row, kind: str) -> Row:
    scores = {name: entrant[name] for name in ("log_loss", "accuracy", "brier", "calibration_error")}
    interval = entrant["vs_best_classifier"]["log_loss"]
    return {"name": entrant["name"], "kind": kind, **scores, "difference": interval.pop("mean"), **interval}


def crosscheck(
    X: Probabilities,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    **parameters: Any,
) -> CrossCheck:
    """Solve one problem with every backend that takes it. Other keywords are parameters of `MLRCombiner`."""
    _dask.refuse(X, "crosscheck")
    _, inputs, targets = training_data(X, y, classes, sample_weight)
    result = json.loads(_core.crosscheck(inputs, targets, Options(**parameters)))
    table = CrossCheck(result["runs"])
    table.disagreements, table.refused = result["disagreements"], dict(result["refused"])
    return table
