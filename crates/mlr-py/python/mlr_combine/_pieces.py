"""Dask arrays and data frames as pieces that are all cut at the same rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._inputs import Frame, frames_of
from ._labels import spell

# How the tables of one partition make an X again: alone, as a list, or under these keys.
Form = list[str] | str


class Pieces(NamedTuple):
    """The delayed pieces of one array, series or data frame."""

    parts: list[Any]
    heights: list[int]
    width: int

    def cut(self, heights: Sequence[int], what: str) -> list[Any]:
        """Its rows in pieces of these heights, none of which is zero."""
        import dask

        if sum(self.heights) != sum(heights):
            raise ValueError(f"{what}: expected {sum(heights)} rows, found {sum(self.heights)}")
        starts = np.cumsum([0, *self.heights])
        cuts = np.cumsum([0, *heights])
        pieces = []
        for first, end in zip(cuts[:-1], cuts[1:], strict=True):
            touched = range(starts.searchsorted(first, "right") - 1, starts.searchsorted(end))
            own = [
                self._rows(at, max(first - starts[at], 0), min(end - starts[at], self.heights[at]))
                for at in touched
                if self.heights[at]
            ]
            pieces.append(own[0] if len(own) == 1 else dask.delayed(join)(own))
        return pieces

    def _rows(self, at: int, first: int, end: int) -> Any:
        import dask

        is_whole = end - first == self.heights[at]
        return self.parts[at] if is_whole else dask.delayed(take)(self.parts[at], slice(first, end))


def take(table: Any, rows: Any) -> Any:
    return table.iloc[rows] if hasattr(table, "iloc") else table[rows]


def join(tables: Sequence[Any]) -> Any:
    if not hasattr(tables[0], "iloc"):
        return np.concatenate(tables)
    import pandas as pd

    return pd.concat(tables)


def _is_lazy_frame(table: Any) -> bool:
    return hasattr(table, "map_partitions")


def _as_array(table: Any) -> Any:
    # A collection that wraps a Dask array, as xarray's does, holds it as its data.
    is_wrapper = hasattr(table, "dims") and hasattr(table, "data")
    array = table.data if is_wrapper else table
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def pieces_of(table: Any, heights: Sequence[int] = ()) -> Pieces:
    """A table that is in memory is cut at `heights` first, so that each task is sent only its own rows."""
    import dask

    if _is_lazy_frame(table):
        parts = list(table.to_delayed())
        lengths = list(dask.compute(*(dask.delayed(len)(part) for part in parts)))
        return Pieces(parts, lengths, len(table.columns) if table.ndim == 2 else 1)
    if not dask.is_dask_collection(table):
        table = table if hasattr(table, "iloc") else np.asarray(table)
        lengths = list(heights) if sum(heights) == len(table) else [len(table)]
        cuts = np.cumsum([0, *lengths])
        parts = [dask.delayed(take(table, slice(*cuts[at : at + 2]))) for at in range(len(lengths))]
        return Pieces(parts, lengths, int(np.prod(table.shape[1:])))
    array = _as_array(table)
    parts = list(array.rechunk((array.chunks[0], *array.shape[1:])).to_delayed().ravel())
    return Pieces(parts, list(array.chunks[0]), int(np.prod(array.shape[1:])))


class Partitioned:
    """X, partition by partition. The first of its Dask collections sets the cuts."""

    def __init__(self, X: Any) -> None:
        import dask

        self.form: Form = "list"
        if isinstance(X, Mapping):
            self.form, tables = [spell(key) for key in X], list(X.values())
        elif isinstance(X, list | tuple):
            tables = list(X)
        elif X.ndim == 3:
            tables = list(_as_array(X))
        else:
            self.form, tables = "alone", [X]
        leader = next(table for table in tables if dask.is_dask_collection(table))
        first = pieces_of(leader)
        self.heights = [height for height in first.heights if height]
        pieces = [first if table is leader else pieces_of(table, self.heights) for table in tables]
        self.width = sum(piece.width for piece in pieces)
        self.partitions = list(zip(*(piece.cut(self.heights, "X") for piece in pieces), strict=True))

    def beside(self, values: Any, what: str) -> list[Any]:
        """Something with a value for each row, partition by partition."""
        return pieces_of(values, self.heights).cut(self.heights, what)


def frames_in(tables: Sequence[Any], form: Form) -> list[Frame]:
    if form == "alone":
        return frames_of(tables[0])
    if form == "list":
        return frames_of(list(tables), is_split=True)
    return frames_of(dict(zip(form, tables, strict=True)))
