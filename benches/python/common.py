"""Data folders, timing and tables."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_RUNS = 7
# The seconds for which the last work's threads may spin, and take a core from the next.
REST = 0.15


def read(folder: Path) -> tuple[Array, Array, Array]:
    """The P×N×Q probabilities as stored, the same rescaled in float64 for a rival, and the labels."""
    stored = np.load(folder / "probs.npy")
    return stored, stored / stored.sum(2, np.float64, keepdims=True), np.load(folder / "labels.npy")


def side_by_side(probabilities: Array) -> Array:
    return np.hstack(list(probabilities))


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """The best of a few runs within about a second."""
    time.sleep(REST)
    runs: list[float] = []
    while len(runs) < MAX_RUNS and sum(runs) < 1:
        started = time.perf_counter()
        work(*arguments)
        runs.append(time.perf_counter() - started)
    return min(runs)


def row(*cells: object) -> None:
    """Prints one row of a Markdown table, with numbers to three digits."""
    shown = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def head(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))
