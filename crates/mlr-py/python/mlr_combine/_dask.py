"""Dask arrays. The Rust kernels run on each partition, and only merged statistics travel."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._inputs import Frame, Rows, floats, frames_of, items_of
from ._labels import Array, spell, with_codes
from ._options import Options, Reading

# Enough rows to settle how the columns are read, and to find the usual mistakes.
SAMPLE_ROWS = 4_096


def is_lazy(X: Any) -> bool:
    """Whether X is or holds a Dask collection. Dask is imported only if so."""
    items = list(X) if isinstance(X, list | tuple) else items_of(X) or [X]
    return any(hasattr(item, "__dask_graph__") and item.__dask_graph__() is not None for item in items)


def refuse(X: Any, what: str) -> None:
    if is_lazy(X):
        raise ValueError(f"{what} needs the rows in memory; call .compute() on a sample of them")


def _with_known_chunks(array: Any) -> Any:
    import dask.array as da

    if hasattr(array, "to_dask_array"):
        if array.ndim > 1:
            raise ValueError("pass Dask arrays with their columns in class order, not Dask data frames")
        array = array.to_dask_array()
    array = da.asarray(array)
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


class _Partitioned:
    """X as arrays that are all cut at the same rows."""

    def __init__(self, X: Any) -> None:
        is_one_array = not isinstance(X, Mapping | list | tuple)
        given = [X] if is_one_array else X.values() if isinstance(X, Mapping) else X
        self.arrays = [_with_known_chunks(array) for array in given]
        is_matrix = is_one_array and self.arrays[0].ndim != 3
        if is_one_array and not is_matrix:
            self.arrays = list(self.arrays[0])
        self.heights: tuple[int, ...] = self.arrays[0].chunks[0]
        # How the blocks of one partition make an X again: alone, as a list, or under these keys.
        self.form: list[str] | str = (
            [spell(key) for key in X] if isinstance(X, Mapping) else "matrix" if is_matrix else "list"
        )

    def cut(self, array: Any, what: str) -> list[Any]:
        if len(array) != sum(self.heights):
            raise ValueError(f"{what}: expected {sum(self.heights)} rows, found {len(array)}")
        return list(array.rechunk((self.heights, *array.shape[1:])).to_delayed().ravel())

    def partitions(self) -> list[tuple[Any, ...]]:
        return list(zip(*(self.cut(array, "X") for array in self.arrays), strict=True))


def _frames(blocks: Any, form: list[str] | str) -> list[Frame]:
    if form == "matrix":
        return frames_of(blocks[0])
    return frames_of(
        list(blocks) if form == "list" else dict(zip(form, blocks, strict=True)), is_split=form == "list"
    )


def _statistics(blocks: Any, y: Array, weights: Array | None, shared: tuple[Any, ...]) -> bytes:
    template, form, distinct, positions, options = shared
    truth = np.require(y, np.float64, "C") if distinct is None else positions[np.searchsorted(distinct, y)]
    weights = None if weights is None else np.require(weights, np.float64, "C")
    return _core.statistics(template, _frames(blocks, form), truth, weights, options)


def _merge(first: bytes, second: bytes) -> bytes:
    return _core.merge_statistics(first, second)


def fit(X: Any, y: Any, weights: Any, options: Options) -> "tuple[Rows, _core.FitResult]":
    """A sample of the rows, and the fit to them all."""
    import dask
    import dask.array as da

    if not _core.fits_from_statistics(options):
        raise ValueError(
            'only plain MLRCombiner(loss="quadratic") fits on Dask arrays: '
            "cross-entropy, validation and calibration need many passes over the rows"
        )
    table = _Partitioned(X)
    y = _with_known_chunks(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    targets = table.cut(y, "y")
    partitions = table.partitions()
    rows = np.sort(np.random.default_rng(0).choice(len(y), min(len(y), SAMPLE_ROWS), replace=False))
    blocks, truth, distinct = dask.compute(
        [array[rows] for array in table.arrays], y[rows], da.unique(y) if y.ndim == 1 else None
    )
    labels = (
        Frame("y", array=floats(truth))
        if distinct is None
        else with_codes("y", distinct, np.searchsorted(distinct, truth))
    )
    sample = Rows(_frames(blocks, table.form), labels)

    template = _core.template(sample, options)
    position_of = {label: at for at, label in enumerate(template.labels[1])}
    positions = (
        None if distinct is None else np.array([position_of[spell(label)] for label in distinct], np.uint32)
    )
    shared = dask.delayed(
        (template, table.form, distinct, positions, options._replace(progress=None)), traverse=False
    )
    masses = (
        [None] * len(targets) if weights is None else table.cut(_with_known_chunks(weights), "sample_weight")
    )
    parts = [
        dask.delayed(_statistics)(*piece, shared) for piece in zip(partitions, targets, masses, strict=True)
    ]
    # A fixed tree gives the same bits whichever worker finishes first.
    while len(parts) > 1:
        merged = [dask.delayed(_merge)(a, b) for a, b in zip(parts[::2], parts[1::2], strict=False)]
        parts = merged + parts[2 * len(merged) :]
    return sample, _core.fit_statistics(parts[0].compute(), sample, options)


def _predict(blocks: Any, shared: tuple[Any, ...]) -> Array:
    model, form, reading, n_jobs = shared
    return np.asarray(model.predict(_frames(blocks, form), reading, n_jobs))


def predict(X: Any, model: _core.Model, reading: Reading, n_jobs: int | None) -> Any:
    import dask
    import dask.array as da

    table = _Partitioned(X)
    classes = len(model.labels[1])
    shared = dask.delayed((model, table.form, reading, n_jobs), traverse=False)
    parts = [dask.delayed(_predict)(blocks, shared) for blocks in table.partitions()]
    return da.concatenate(
        [
            da.from_delayed(part, (height, classes), float)
            for part, height in zip(parts, table.heights, strict=True)
        ]
    )
