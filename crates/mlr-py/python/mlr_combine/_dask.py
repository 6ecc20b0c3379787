"""Dask arrays. The Rust kernels run on each partition, and only merged statistics travel."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._inputs import Array, Options, blocks_of, choose_classes, floats, inputs_of, training_data


def is_lazy(X: Any) -> bool:
    """Whether X is or holds a Dask array. Dask is imported only if so."""
    return any(hasattr(array, "__dask_graph__") for array in blocks_of(X) or [X])


def refuse(X: Any, what: str) -> None:
    if is_lazy(X):
        raise ValueError(f"{what} needs the rows in memory; call .compute() on a sample of them")


def _as_matrix(X: Any, classes: int) -> tuple[Any, list[str] | None, bool | None]:
    """X as N×PQ with whole rows in each chunk, its classifiers' names, and whether it holds pairs."""
    import dask.array as da

    names = [str(key) for key in X] if isinstance(X, Mapping) else None
    arrays = [_with_known_chunks(array) for array in blocks_of(X) or [X]]
    if blocks_of(X) is None and arrays[0].ndim == 2:
        return arrays[0].rechunk({1: -1}), None, None
    blocks = arrays if blocks_of(X) else list(arrays[0])
    if any(block.shape != (len(blocks[0]), classes) for block in blocks):
        raise ValueError(f"each classifier's probabilities must have the same rows, and {classes} columns")
    return da.concatenate(blocks, axis=1).rechunk({1: -1}), names, True


def _with_known_chunks(array: Any) -> Any:
    import dask.array as da

    if hasattr(array, "to_dask_array"):
        if array.ndim > 1:
            raise ValueError("pass Dask arrays with their columns in class order, not Dask data frames")
        array = array.to_dask_array()
    array = da.asarray(array)
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def _statistics(
    rows: Array, y: Array, weights: Array | None, classes: Array, names: Any, paired: bool
) -> bytes:
    _, inputs, targets = training_data(rows, y, classes, weights, paired=paired)
    return _core.statistics(inputs._replace(classifiers=names or inputs.classifiers), targets)


def _holds_pairs(rows: Array) -> bool:
    return _core.holds_pairs(floats(rows))


def _merge(first: bytes, second: bytes) -> bytes:
    return _core.merge_statistics(first, second)


def fit(
    X: Any, y: Any, classes: Any, weights: Any, options: Options
) -> tuple[Array, tuple[_core.Model, list[str]]]:
    import dask
    import dask.array as da

    if not _core.fits_from_statistics(options):
        raise ValueError(
            'only plain MLRCombiner(loss="quadratic") fits on Dask arrays: '
            "cross-entropy, validation and calibration need many passes over the rows"
        )
    y = _with_known_chunks(y)
    if classes is None:
        classes = choose_classes(X, da.unique(y).compute() if y.ndim == 1 else np.arange(y.shape[1]))
    classes = np.asarray(classes)
    matrix, names, paired = _as_matrix(X, len(classes))
    partitions = matrix.to_delayed().ravel()
    if paired is None:
        paired = len(classes) != 2 or all(dask.compute(*map(dask.delayed(_holds_pairs), partitions)))

    def split(values: Any, what: str) -> Any:
        if values is None:
            return [None] * len(partitions)
        values = _with_known_chunks(values)
        if len(values) != len(matrix):
            raise ValueError(f"{what}: expected {len(matrix)}, found {len(values)}")
        return values.rechunk((matrix.chunks[0], *values.shape[1:])).to_delayed().ravel()

    pieces = zip(partitions, split(y, "labels"), split(weights, "weights"), strict=True)
    parts = [dask.delayed(_statistics)(*piece, classes, names, paired) for piece in pieces]
    # A fixed tree gives the same bits whichever worker finishes first.
    while len(parts) > 1:
        merged = [dask.delayed(_merge)(a, b) for a, b in zip(parts[::2], parts[1::2], strict=False)]
        parts = merged + parts[2 * len(merged) :]
    return classes, _core.fit_statistics(parts[0].compute(), options)


def _predict(rows: Array, model: _core.Model, classes: Array, names: Any, paired: bool) -> Array:
    inputs = inputs_of(rows, classes, paired, model.positive)
    return model.predict(inputs._replace(classifiers=names or inputs.classifiers))


def predict(X: Any, model: _core.Model, classes: Array) -> Any:
    matrix, names, paired = _as_matrix(X, len(classes))
    paired = paired or matrix.shape[1] != len(model.classifiers)
    arguments = {"model": model, "classes": classes, "names": names, "paired": paired}
    chunks = (matrix.chunks[0], (len(classes),))
    return matrix.map_blocks(_predict, **arguments, chunks=chunks, meta=np.empty((0, 0)))
