"""Dask collections. The Rust kernels run on each partition, and only sums and a bounded sample travel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._inputs import Frame, Rows, column_names, floats, frame_of, items_of
from ._labels import Array, Coded, factorise, plain, spell, with_codes
from ._options import Options, Request
from ._pieces import Form, Partitioned, frames_in, join, take

# The answers that one task adds up.
FAN_IN = 8


class Partition(NamedTuple):
    frames: list[Frame]
    truth: Array
    weights: Array | None
    sampled: Array


class Reader(NamedTuple):
    """What turns a partition's tables into rows that agree with the sample's."""

    template: _core.Model
    form: Form
    options: Options
    # Each label's position among the template's classes, unless the targets are soft.
    positions: dict[str, int] | None


def is_lazy(X: Any) -> bool:
    """Whether X is or holds a Dask collection. Dask is imported only if so."""
    items = list(X) if isinstance(X, list | tuple) else items_of(X) or [X]
    return any(hasattr(item, "__dask_graph__") and item.__dask_graph__() is not None for item in items)


def refuse(X: Any, what: str) -> None:
    if is_lazy(X):
        raise ValueError(f"{what} needs the rows in memory; call .compute() on a sample of them")


def _is_soft(y: Any) -> bool:
    return bool(y.ndim == 2 and y.shape[1] > 1)


def _distinct(y: Any) -> Array | int:
    """A partition's labels, or else the number of columns of its soft targets."""
    return int(y.shape[1]) if _is_soft(y) else factorise(y, "y").distinct


def _sample(tables: Sequence[Any], rows: Array) -> list[Any]:
    return [None if table is None else take(table, rows) for table in tables]


def _in_class_order(targets: Any, classes: list[str]) -> Any:
    if (names := column_names(targets)) is None:
        return targets
    if sorted(map(spell, names)) != sorted(classes):
        raise ValueError(f"on partitions, the columns of y must be named as the classes are: {classes}")
    return targets.rename(columns=spell)[classes]


def _answer(question: str, tables: Sequence[Any], sampled: Array, reader: Reader) -> Array:
    *predictions, y, weights = tables
    if reader.positions is None:
        truth = plain(_in_class_order(y, reader.template.labels[1]), np.float64)
    else:
        labels = factorise(y, "y")
        truth = np.array([reader.positions[label] for label in labels.values], np.uint32)[labels.codes]
    weights = None if weights is None else plain(weights, np.float64).ravel()
    partition = Partition(frames_in(predictions, reader.form), truth, weights, sampled.copy())
    return _core.answer(question, partition, reader.template, reader.options)


def _total(parts: list[Any]) -> Array:
    """A fixed tree gives the same bits whichever worker finishes first."""
    import dask

    while len(parts) > 1:
        parts = [dask.delayed(sum)(parts[at : at + FAN_IN]) for at in range(0, len(parts), FAN_IN)]
    return plain(parts[0].compute(), np.float64)


def _take_columns(X: Any, sides: list[Any]) -> tuple[Any, list[Any]]:
    """X without the columns that any of the sides name, and the sides with those columns for the names."""
    names = [side for side in sides if isinstance(side, str)]
    if missing := [name for name in names if name not in getattr(X, "columns", ())]:
        raise ValueError(f"X is not one data frame with the column {missing[0]!r}")
    columns = [X[side] if isinstance(side, str) else side for side in sides]
    return X.drop(columns=names) if names else X, columns


def _labels(y: Any, distinct: Array | None) -> Coded | Frame:
    """The sample's labels, among those of all the rows."""
    if distinct is None:
        return frame_of(y, "y")
    own = factorise(y, "y")
    return with_codes("y", distinct, np.searchsorted(distinct, own.distinct)[own.codes])


def fit(X: Any, y: Any, weights: Any, groups: Any, options: Options) -> "tuple[Rows, _core.FitResult]":
    """A sample of the rows, and the fit to them all."""
    import dask

    _core.check_partitioned(options)
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    X, (y, weights, groups) = _take_columns(X, [y, weights, groups])
    table = Partitioned(X)
    if not table.heights:
        raise ValueError("X has no rows")
    targets = table.beside(y, "y")
    masses = [None] * len(targets) if weights is None else table.beside(weights, "sample_weight")
    partitions = [[*own, *sides] for own, *sides in zip(table.partitions, targets, masses, strict=True)]

    found = dask.compute(*map(dask.delayed(_distinct), targets))
    distinct = None if isinstance(found[0], int) else factorise(np.concatenate(found), "y").distinct
    classes = found[0] if distinct is None else len(distinct)
    starts = np.cumsum([0, *table.heights]).astype(np.uintp)
    rows = _core.sample_rows(int(starts[-1]), table.width, classes, options)
    split = np.split(rows, rows.searchsorted(starts[1:-1]))
    sampled = [own - start for own, start in zip(split, starts, strict=False)]
    pieces = dask.compute(*map(dask.delayed(_sample), partitions, sampled))
    *predictions, truth, mass = (None if own[0] is None else join(own) for own in zip(*pieces, strict=True))
    sample = Rows(
        frames_in(predictions, table.form),
        _labels(truth, distinct),
        None if mass is None else Frame("sample_weight", array=floats(mass)),
        # No fit on partitions uses the groups, and one that would need to is refused.
        None if groups is None else factorise(np.zeros(len(rows), int), "groups"),
    )

    template = _core.template(sample, options)
    positions = None if distinct is None else {label: at for at, label in enumerate(template.labels[1])}
    has_names = any(frame.array is None for frame in sample.frames)
    reading = options.reading._replace(columns=(), ignore=()) if has_names else options.reading
    reader = Reader(template, table.form, options._replace(progress=None, reading=reading), positions)
    shared = dask.delayed(reader, traverse=False)

    def ask(question: str) -> Array:
        asked = dask.delayed(question, traverse=False)
        answer = dask.delayed(_answer)
        return _total([answer(asked, own, at, shared) for own, at in zip(partitions, sampled, strict=True)])

    return sample, _core.fit_partitioned(sample, options, ask)


def _serve(tables: Any, shared: tuple[Any, ...]) -> Array:
    model, ability, form, request = shared
    return np.asarray(getattr(model, ability)(request._replace(frames=frames_in(tables, form))))


def serve(X: Any, model: _core.Model, ability: str, request: Request) -> Any:
    """The lazy result of the model's `predict` or `decide` on each partition."""
    import dask
    import dask.array as da

    table = Partitioned(X)
    width, dtype = ([len(model.labels[1])], float) if ability == "predict" else ([], np.uintp)
    shared = dask.delayed((model, ability, table.form, request), traverse=False)
    parts = [
        da.from_delayed(dask.delayed(_serve)(tables, shared), (height, *width), dtype)
        for tables, height in zip(table.partitions, table.heights, strict=True)
    ]
    return da.concatenate(parts) if parts else da.zeros((0, *width), dtype=dtype)
