"""The cross-check. It is a list of rows, so `pandas.DataFrame(result)` works."""

import json
from typing import Any

from numpy.typing import ArrayLike

from . import _core, _dask
from ._inputs import Probabilities, rows_of
from ._options import options_of


class CrossCheck(list[dict[str, Any]]):
    """One row for each backend that took the problem."""

    disagreements: list[str]
    """Empty when the backends agree."""
    refused: dict[str, str]


def crosscheck(
    X: Probabilities,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    **parameters: Any,
) -> CrossCheck:
    """Solve one problem with every backend that takes it. Other keywords are parameters of `MLRCombiner`."""
    _dask.refuse(X, "crosscheck")
    result = json.loads(_core.crosscheck(rows_of(X, y, sample_weight), options_of(parameters)))
    table = CrossCheck(result["runs"])
    table.disagreements, table.refused = result["disagreements"], dict(result["refused"])
    return table
