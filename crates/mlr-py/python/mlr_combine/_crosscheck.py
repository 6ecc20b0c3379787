"""The cross-check. It is a list of rows, so `pandas.DataFrame(result)` works."""

import json
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _core, _dask
from ._inputs import Probabilities, rows_of
from ._options import options_of


class CrossCheck(list[dict[str, Any]]):
    """One row for each backend that took the problem."""

    verdict: Literal["agree", "disagree", "inconclusive"]
    """They agree only if at least two backends converged, and nothing was found wrong."""
    disagreements: list[str]
    """One line for each fault."""
    refused: dict[str, str]
    """Why each of these backends does not take the problem."""
    left_out: list[str]
    """The backends that were not run, because they would take far longer than the rest."""
    unfinished: list[str]
    """The backends that the time limit left without an audited answer."""


def crosscheck(
    X: Probabilities,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    all_backends: bool = False,
    **parameters: Any,
) -> CrossCheck:
    """Solve one problem with several backends, and audit their answers against the rows.

    `all_backends` also runs the slow ones. Other keywords are parameters of `MLRCombiner`.
    """
    _dask.refuse(X, "crosscheck")
    result = json.loads(_core.crosscheck(rows_of(X, y, sample_weight), options_of(parameters), all_backends))
    table = CrossCheck(result["runs"])
    table.verdict = result["verdict"]
    table.disagreements = result["disagreements"]
    table.refused = dict(result["refused"])
    table.left_out = result["left_out"]
    table.unfinished = result["unfinished"]
    return table
