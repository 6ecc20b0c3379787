"""Combine classifiers' probabilities into one better estimate, to a certified optimum."""

from ._compare import Comparison, compare
from ._core import solvers
from ._crosscheck import CrossCheck, crosscheck
from ._estimators import AutoCombiner, MLRCombiner, load

__all__ = [
    "AutoCombiner",
    "Comparison",
    "CrossCheck",
    "MLRCombiner",
    "compare",
    "crosscheck",
    "load",
    "solvers",
]
