"""Labels of any type, as text with a type for the model file, and back."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core

Array = NDArray[Any]

PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: text.lower() == "true",
    "integer": int,
    "float": float,
    "text": str,
}


class Coded(NamedTuple):
    """Sorted distinct values, and the position of each row's among them."""

    place: str
    values: list[str]
    kind: str
    codes: Array
    distinct: Array


def spell(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def plain(values: Any, dtype: type) -> Array:
    """An aligned, row-major array, as Rust borrows them. One that already is so is not copied."""
    array: Array = np.asarray(values, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def kind_of(distinct: Array) -> str:
    dtype = np.asarray(distinct.tolist()).dtype if distinct.dtype == object else distinct.dtype
    return {"b": "boolean", "i": "integer", "u": "integer", "f": "float"}.get(dtype.kind, "text")


def with_codes(place: str, distinct: Array, codes: Array) -> Coded:
    codes = plain(codes, np.uint32)
    return Coded(place, [spell(value) for value in distinct], kind_of(distinct), codes, distinct)


def _distinct_objects(array: Array) -> tuple[Array, Array]:
    """Hashing every row is many times faster than sorting them."""
    values = array.tolist()
    positions = {value: at for at, value in enumerate(sorted(set(values)))}
    distinct = np.fromiter(positions, object, len(positions))
    return distinct, np.fromiter(map(positions.__getitem__, values), np.uint32, len(values))


def factorise(values: Any, place: str) -> Coded:
    array = np.asarray(values)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1:
        raise ValueError(f"{place} should be a 1d array, not of the shape {array.shape}")
    if array.dtype.kind in "iu" and (coded := _core.code_integers(plain(array, np.int64))):
        integers, positions = coded
        return Coded(place, list(map(str, integers)), "integer", positions, np.array(integers, array.dtype))
    try:
        distinct, codes = (
            _distinct_objects(array) if array.dtype == object else np.unique(array, return_inverse=True)
        )
        has_gaps = any(value is None or value != value for value in distinct)
    except TypeError as error:
        raise ValueError(f"{place} must be of one type, with none missing") from error
    if has_gaps:
        raise ValueError(f"{place} must not hold NaN or other missing values")
    return with_codes(place, distinct, codes)


def restore(kind: str, spellings: list[str], known: Iterable[Array] = ()) -> Array:
    """A model's labels as values. They keep the dtype of any of the `known` arrays that holds them all."""
    for values in known:
        positions = {spell(value): at for at, value in enumerate(values)}
        if all(spelling in positions for spelling in spellings):
            return values[[positions[spelling] for spelling in spellings]]
    return np.array([PARSERS[kind](spelling) for spelling in spellings])
