"""An estimator's parameters, as plain values for Rust."""

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._labels import spell

BAR_WIDTH = 30


class Reading(NamedTuple):
    values: str | None = None
    positive: str | None = None
    classes: list[str] | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    missing: str = "error"
    trust_input: bool = False


class Options(NamedTuple):
    reading: Reading = Reading()
    progress: Callable[[str, float], None] | None = None
    n_jobs: int | None = None
    method: str = "mlr"
    loss: str = "cross-entropy"
    solver: str = "gp"
    smoothing: float | None = None
    shrinkage: float | str | None = None
    early_stopping: bool = False
    max_classifiers: int | None = None
    penalty: float | None = None
    calibrate: bool = False
    tol: float = 1e-9
    max_iter: int | None = None
    time_limit: float | None = None
    time_order: bool = False
    random_state: int = 0


class Bar:
    """One line on standard error, with the stage of the work and the time that is left."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.done = 0.0
        self.width = 0

    def __call__(self, stage: str, done: float) -> None:
        self.done = max(self.done, done)
        elapsed = time.monotonic() - self.started
        left = f", about {elapsed * (1 - self.done) / self.done:.0f}s left" if self.done > 0 else ""
        line = f"{'#' * round(BAR_WIDTH * self.done):-<{BAR_WIDTH}} {elapsed:.0f}s{left}: {stage}"
        print(f"{line:{self.width}}", end="\r", file=sys.stderr, flush=True)
        self.width = len(line)


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return random_state or 0


def names_of(given: Any) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else [spell(name) for name in given]


def options_of(parameters: Mapping[str, Any]) -> Options:
    """Takes any of the parameters of `MLRCombiner`."""
    rest = dict(parameters)
    positive = rest.pop("positive", None)
    classes = rest.pop("classes", None)
    reading = Reading(
        values=rest.pop("values", None),
        positive=None if positive is None else spell(positive),
        classes=None if classes is None else names_of(classes),
        columns=names_of(rest.pop("columns", None)),
        ignore=names_of(rest.pop("ignore", None)),
        missing=rest.pop("missing", "error"),
        trust_input=rest.pop("trust_input", False),
    )
    progress = Bar() if rest.pop("verbose", False) else None
    seed = seed_of(rest.pop("random_state", None))
    return Options(reading, progress, random_state=seed, **rest)
