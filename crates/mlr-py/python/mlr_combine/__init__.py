"""Combine classifiers' probabilities into one better estimate, to a certified optimum."""

from ._core import solvers
from ._estimators import AutoCombiner, MLRCombiner, load
from ._tables import Comparison, CrossCheck, compare, crosscheck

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
