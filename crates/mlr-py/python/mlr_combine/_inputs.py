"""Turns the forms that X and y take into arrays and named columns. Rust reads, matches and checks them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._labels import Array, Coded, factorise, plain, spell

Probabilities = ArrayLike | Sequence[ArrayLike] | Mapping[Any, ArrayLike]


class Frame(NamedTuple):
    """An array, or else named columns."""

    place: str
    name: str | None = None
    is_item: bool = False
    array: Array | None = None
    columns: Sequence[tuple[str, Array | list[str]]] = ()


class Rows(NamedTuple):
    """Predictions with what goes with them. A string names a column."""

    frames: list[Frame]
    labels: Coded | Frame | str
    weights: Frame | str | None = None
    groups: Coded | str | None = None
    folds: Coded | str | None = None


def floats(values: Any) -> Array:
    """A row-major array. One that already is, in float32 or float64, is not copied."""
    if hasattr(values, "toarray"):
        raise ValueError("sparse input is not supported; pass a dense array")
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    elif hasattr(values, "iloc") and np.asarray(values[:1]).dtype == object:
        values = values.astype("Float64").to_numpy(np.float64, na_value=np.nan)
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return plain(array, np.float32 if array.dtype == np.float32 else np.float64)


def column_names(table: Any) -> list[Any] | None:
    """A data frame's columns, unless they are only its own count of them."""
    columns = list(getattr(table, "column_names", getattr(table, "columns", ())))
    is_count = all(type(name) is int and name == at for at, name in enumerate(columns))
    return None if is_count else columns


def cells(column: Any) -> Array | list[str]:
    array = np.asarray(column)
    if array.dtype.kind in "fiu":
        return floats(array)
    is_missing = np.asarray(column.isna()) if hasattr(column, "isna") else [cell is None for cell in array]
    return ["" if gap else spell(cell) for cell, gap in zip(array, is_missing, strict=True)]


def frame_of(table: Any, place: str, name: str | None = None, is_item: bool = False) -> Frame:
    if (names := column_names(table)) is None:
        return Frame(place, name, is_item, floats(table))
    columns = table.items() if hasattr(table, "iloc") else ((name, table[name]) for name in names)
    return Frame(place, name, is_item, columns=[(spell(name), cells(column)) for name, column in columns])


def items_of(X: Any) -> list[Any] | None:
    """One item a classifier, if X is a dict or a list of tables."""
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):
        return list(X.values())
    is_list = isinstance(X, list | tuple) and len(X) > 0
    return list(X) if is_list and any(np.ndim(item) == 2 for item in X[:1] + X[-1:]) else None


def is_list_of_vectors(X: Any) -> bool:
    """Whether X could be a matrix's rows, or else one vector a classifier."""
    return isinstance(X, list | tuple) and len(X) > 0 and items_of(X) is None and np.ndim(X[0]) == 1


def holds_classifiers(X: Sequence[Any], could_be_rows: bool, could_be_classifiers: bool) -> bool:
    """Whether a list of vectors has one for each classifier. Nested lists are rows, as in scikit-learn."""
    if could_be_rows and could_be_classifiers and not isinstance(X[0], list | tuple):
        raise ValueError("X could hold a vector for each row or for each classifier; pass a matrix or a dict")
    return could_be_classifiers and not could_be_rows


def frames_of(X: Any, is_split: bool = False) -> list[Frame]:
    """X as frames. `is_split` says that a list of vectors has one for each classifier."""
    if getattr(getattr(X, "columns", None), "nlevels", 1) == 2:
        X = {name: X[name] for name in X.columns.unique(0)}
    items = list(X) if is_split else items_of(X)
    if items is None:
        return [frame_of(X, "X")]
    check_one_index(items)
    if not isinstance(X, Mapping):
        return [frame_of(item, f"X[{at}]", is_item=True) for at, item in enumerate(items)]
    return [frame_of(item, f"X[{key!r}]", spell(key), is_item=True) for key, item in X.items()]


def one_row(X: Any) -> Frame | None:
    """A Series or a dict of scalars, as a table of one row."""
    if hasattr(X, "iloc") and X.ndim == 1:
        return None if X.index.nlevels > 1 else frame_of(X.to_frame().T.infer_objects(), "X")
    if isinstance(X, Mapping) and X and all(np.ndim(value) == 0 for value in X.values()):
        return Frame("X", columns=[(spell(name), cells([value])) for name, value in X.items()])
    return None


def with_index_as_ids(X: Any) -> Any:
    """X with any pandas index of its own as a column of ids."""
    if getattr(getattr(X, "columns", None), "nlevels", 1) == 2:
        X = {name: X[name] for name in X.columns.unique(0)}
    if isinstance(X, Mapping):
        return {name: with_index_as_ids(item) for name, item in X.items()}
    if isinstance(X, list | tuple):
        return [with_index_as_ids(item) for item in X]
    if not hasattr(X, "iloc") or (X.index.name is None and list(X.index) == list(range(len(X)))):
        return X
    names = [
        name or ("id" if X.index.nlevels == 1 else f"level_{at}_id") for at, name in enumerate(X.index.names)
    ]
    ids = X.index.to_frame(index=False, name=names if len(names) > 1 else names[0]).astype(str)
    return ids.join(X.reset_index(drop=True).to_frame("p") if X.ndim == 1 else X.reset_index(drop=True))


def check_one_index(tables: list[Any]) -> None:
    """Rows are taken by position, so data frames whose indexes disagree would be misaligned."""
    indexes = [table.index for table in tables if hasattr(table, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise ValueError("the data frames have different indexes; reindex them, or pass arrays")


def check_same_order(X: Any, sides: list[Any]) -> None:
    """The same index in another order cannot be meant by position."""
    for table in [
        table for table in items_of(X) or (X if is_list_of_vectors(X) else [X]) if hasattr(table, "iloc")
    ][:1]:
        for side in sides:
            if hasattr(side, "iloc") and len(side.index.symmetric_difference(table.index)) == 0:
                check_one_index([table, side])


def labels_of(y: Any) -> Coded | Frame | str:
    """A two-dimensional y holds soft targets."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if isinstance(y, str):
        return y
    y = y if hasattr(y, "shape") else np.asarray(y)
    return frame_of(y, "y") if len(y.shape) == 2 and y.shape[1] > 1 else factorise(y, "y")


def rows_of(X: Probabilities, y: Any, weights: Any = None, groups: Any = None, folds: Any = None) -> Rows:
    def coded(values: Any, place: str) -> Coded | str | None:
        return values if values is None or isinstance(values, str) else factorise(values, place)

    given: Any = X
    labels = labels_of(y)
    check_same_order(given, [y, weights, groups, folds])
    is_split = is_list_of_vectors(given) and holds_classifiers(
        given, len(given) == len(y), len(given[0]) == len(y)
    )
    if weights is not None and not isinstance(weights, str):
        weights = Frame("sample_weight", array=floats(weights))
    return Rows(frames_of(given, is_split), labels, weights, coded(groups, "groups"), coded(folds, "folds"))
