"""Turns the forms that X and y take into plain arrays. The Rust side checks the numbers and matches names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

Array = NDArray[Any]
Probabilities = ArrayLike | Sequence[ArrayLike] | Mapping[Any, ArrayLike]


class Inputs(NamedTuple):
    arrays: list[Array]
    classifiers: int | list[str]
    classes: int | list[str]


class Targets(NamedTuple):
    truth: Array
    weights: Array | None = None
    groups: Array | None = None


class Options(NamedTuple):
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
    random_state: int | None = 0


def names_of(values: Iterable[Any]) -> list[str]:
    """Spell classes as the model file does, in which 1.0 is the class "1"."""
    return [str(int(v)) if isinstance(v, float | np.floating) and v.is_integer() else str(v) for v in values]


def floats(values: Any) -> Array:
    """A row-major array. One that already is, in float32 or float64, is not copied."""
    if hasattr(values, "toarray") or np.iscomplexobj(values):
        raise ValueError("probabilities must be dense and real")
    array = np.asarray(values)
    return np.require(array, np.float32 if array.dtype == np.float32 else np.float64, ["C", "A"])


def blocks_of(X: Probabilities) -> list[Any] | None:
    """One item a classifier, unless X is a single array."""
    if isinstance(X, Mapping):
        return list(X.values())
    return list(X) if isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2 else None


def column_names(table: Any) -> list[Any] | None:
    """A data frame's columns, unless they are only its own count of them."""
    columns = list(getattr(table, "columns", ()))
    return None if columns == list(range(len(columns))) else columns


def factorise(values: ArrayLike, what: str) -> tuple[Array, Array]:
    """The sorted distinct values, and the position of each value among them."""
    array = np.asarray(values)
    if array.ndim != 1:
        raise ValueError(f"{what} must have one dimension, not the shape {array.shape}")
    # Counting is far faster than sorting, and labels are usually small integers.
    if array.dtype.kind == "i" and array.size and 0 <= array.min() and array.max() < 65_536:
        present = np.bincount(array) > 0
        codes = array if present.all() else (np.cumsum(present) - 1)[array]
        return np.flatnonzero(present).astype(array.dtype), np.require(codes, np.int64, ["C", "A"])
    try:
        distinct, codes = np.unique(array, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"{what} must be of one type, with none missing") from error
    if distinct.dtype.kind == "f" and np.isnan(distinct).any():
        raise ValueError(f"{what} must not hold NaN")
    return distinct, codes.astype(np.int64)


def choose_classes(X: Probabilities, labels: Array) -> Array:
    """The classes: named columns if there are any, and otherwise the labels in scikit-learn's order."""
    blocks = blocks_of(X)
    for block in blocks or ():
        if (columns := column_names(block)) is not None:
            return np.sort(np.asarray(columns))
    shape = np.shape(blocks[0] if blocks else X)  # type: ignore[arg-type]
    count = shape[-1] if len(shape) == (2 if blocks else 3) else len(labels)
    if count == len(labels):
        return labels
    if labels.dtype.kind in "iu" and len(labels) and labels[0] == 0 and labels[-1] < count:
        return np.arange(count)
    raise ValueError(
        f"X has {count} classes but y has {len(labels)}; list them in column order with classes="
    )


def inputs_of(
    X: Probabilities, classes: Array, paired: bool | None = None, positive: int | None = None
) -> Inputs:
    """X with its columns in the order of `classes`.

    `paired` says whether a two-class matrix has two columns a classifier. By default its sums tell.
    A lone column is the class at `positive`, or else the second.
    """
    names = names_of(classes)
    named = len(names) if names == [str(position) for position in range(len(names))] else names
    if (blocks := blocks_of(X)) is not None:
        check_one_index(blocks)
        arrays = [block_of(block, names, positive) for block in blocks]
        return Inputs(arrays, [str(key) for key in X] if isinstance(X, Mapping) else len(arrays), named)
    array = floats(X)
    if array.ndim == 3:
        return Inputs([array], len(array), named)
    if array.ndim != 2:
        raise ValueError(f"X must be P×N×Q, N×PQ, a list or a dict, but it has the shape {array.shape}")
    if len(names) == 2 and not (_core.holds_pairs(array) if paired is None else paired):
        array = with_complements(array, positive)
    if len(names) > 1 and array.shape[1] % len(names):
        problem = f"X has {array.shape[1]} columns, which is no multiple of {len(names)} classes"
        raise ValueError(f"{problem}; if y lacks a class, list them all with classes=")
    return Inputs([array], array.shape[1] // max(len(names), 1), named)


def with_complements(lone: Array, positive: int | None) -> Array:
    """Two columns for each column of probabilities of one class."""
    lone = lone.astype(np.float64, copy=False)
    pair = [lone, 1 - lone] if positive == 0 else [1 - lone, lone]
    return np.stack(pair, axis=-1).reshape(len(lone), 2 * lone.shape[1])


def by_classifier(X: Any, are_lone_columns: bool) -> Any:
    """A wide data frame as a dict, if its columns say which classifier they belong to."""
    if getattr(getattr(X, "columns", None), "nlevels", 1) == 2:
        return {name: X[name] for name in X.columns.unique(0)}
    return {name: X[name] for name in X.columns} if are_lone_columns and column_names(X) else X


def block_of(block: Any, classes: list[str], positive: int | None = None) -> Array:
    array, columns = floats(block), column_names(block)
    if array.ndim == 1 and len(classes) == 2:
        return with_complements(array[:, None], positive)
    if array.ndim != 2:
        raise ValueError(f"each classifier's probabilities must be N×Q, not {array.shape}")
    if columns is None or len(columns) != len(classes) or names_of(columns) == classes:
        return array
    return floats(array[:, _core.locate_classes(classes, names_of(columns))])


def check_one_index(tables: Iterable[Any]) -> None:
    """Rows are taken by position, so data frames whose indexes disagree would be misaligned."""
    indexes = [table.index for table in tables if hasattr(getattr(table, "index", None), "equals")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise ValueError("the data frames have different indexes; reindex them, or pass arrays")


def positions_of(distinct: Array, codes: Array, classes: Array) -> Array:
    """Each label's position among the classes."""
    if np.array_equal(distinct, classes):
        return codes
    return np.array(_core.locate_classes(names_of(distinct), names_of(classes)), np.int64)[codes]


def training_data(
    X: Probabilities,
    y: ArrayLike,
    classes: ArrayLike | None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    paired: bool | None = None,
) -> tuple[Array, Inputs, Targets]:
    """The classes, and the arrays that a fit takes. A two-dimensional y holds soft targets."""
    X = by_classifier(X, False)
    labelled: Any = y
    if hasattr(y, "reindex"):
        frames: list[Any] = [table for table in blocks_of(X) or [X] if hasattr(table, "reindex")]
        # The same rows in another order cannot be meant by position.
        if frames and len(labelled.index.symmetric_difference(frames[0].index)) == 0:
            check_one_index([frames[0], y])
    given, truth = None if classes is None else np.asarray(classes), np.asarray(y)
    if truth.ndim == 2 and truth.shape[1] > 1:
        columns = column_names(y)
        labels = np.arange(truth.shape[1]) if columns is None else np.sort(np.asarray(columns))
        found = choose_classes(X, labels) if given is None else given
        truth = block_of(y, names_of(found)).astype(np.float64, copy=False)
    else:
        distinct, codes = factorise(truth.ravel() if truth.ndim == 2 else truth, "y")
        found = choose_classes(X, distinct) if given is None else given
        truth = positions_of(distinct, codes, found)
        # Columns that spell the labels another way, such as "1" for 1, give way to the labels.
        if given is None and len(distinct) == len(found) and found.dtype.kind != distinct.dtype.kind:
            found, truth = distinct, codes
    if len(found) == 2 and column_names(X):
        X = by_classifier(X, not _core.holds_pairs(floats(X)))
    weights = None if sample_weight is None else np.require(sample_weight, np.float64, ["C", "A"]).ravel()
    grouped = None if groups is None else factorise(groups, "groups")[1].astype(np.uint32)
    return found, inputs_of(X, found, paired), Targets(truth, weights, grouped)
