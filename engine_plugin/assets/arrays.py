"""Array types, and the checks that every number passes on its way in."""

import math
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from engine_plugin.assets.errors import ModelError

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Shape: TypeAlias = tuple[int | None, ...]  # None stands for any length

LARGEST = 1e18  # its square still fits a float32
ORIGIN, UNTURNED = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)

_Array = TypeVar("_Array", bound=NDArray[Any])


def frozen(array: _Array) -> _Array:
    """The same array, read-only."""
    array.flags.writeable = False
    return array


def _shaped(array: NDArray[Any], shape: Shape, what: str) -> NDArray[Any]:
    if array.shape == shape:
        return array
    if array.size == 0 and shape and not shape[0] and None not in shape[1:]:
        return array.reshape([size or 0 for size in shape])
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("n" if size is None else str(size) for size in shape)
        raise ModelError(f"{what} must have shape ({wanted}), not {array.shape}")
    return array


def float_array(values: ArrayLike, shape: Shape, what: str, dtype: DTypeLike = np.float32) -> Floats:
    """A read-only copy of asset data that has this shape and is finite, or else `ModelError`."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            array = np.array(values, dtype=dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ModelError(f"{what} must be an array of numbers: {error}") from None
    array = _shaped(array, shape, what)
    if array.size and not (array.min() >= -LARGEST and array.max() <= LARGEST):
        raise ModelError(f"{what} must be finite: found NaN, infinity or a value beyond {LARGEST:g}")
    return frozen(array)


def index_array(values: ArrayLike, shape: Shape, what: str, count: int, lowest: int = 0) -> Ints:
    """A read-only int32 copy of indices from `lowest` to below `count`, or else `ModelError`."""
    try:
        array = _shaped(np.asarray(values), shape, what)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{what} must be an array of integers: {error}") from None
    if array.size:
        if array.dtype.kind not in "iu":
            raise ModelError(f"{what} must be integers, not {array.dtype}")
        low, high = int(array.min()), int(array.max())
        if low < lowest or high >= count:
            found = low if low < lowest else high
            raise ModelError(f"{what}: index {found} is out of range ({lowest} to {count - 1})")
    return frozen(np.array(array, dtype=np.int32, order="C"))


_NUMBER = float, int, np.number


def finite(value: float, what: str, low: float = -LARGEST, high: float = LARGEST) -> float:
    """An argument as a float from `low` to `high`, or else an error that names it."""
    try:
        if low <= value <= high:
            return float(value)
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be a number, not {value!r}") from None
    if not abs(value) <= LARGEST:
        raise ValueError(f"{what} must be a finite number, not {value!r}")
    bound = f"at least {low:g}" if value < low else f"at most {high:g}"
    raise ValueError(f"{what} must be {bound}, not {value!r}")


def as_vector(value: ArrayLike, what: str, size: int = 3) -> tuple[float, ...]:
    """An argument as `size` finite floats. Takes sequences, arrays and `pyglet.math` vectors."""
    try:
        numbers = tuple(map(float, value))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be {size} numbers, not {value!r}") from None
    if len(numbers) != size or not sum(map(abs, numbers)) <= LARGEST:
        raise ValueError(f"{what} must be {size} finite numbers, not {value!r}")
    return numbers


def in_xyzw_order(value: Any) -> Any:
    """Reorders a `pyglet.math.Quaternion`, which is w first. Anything else passes through."""
    return (value.x, value.y, value.z, value.w) if hasattr(value, "w") else value


def as_quaternion(value: ArrayLike, what: str) -> tuple[float, ...]:
    """An argument as a unit quaternion, x y z w."""
    x, y, z, w = as_vector(in_xyzw_order(value), what, 4)
    length = math.hypot(x, y, z, w)
    if length < 1e-12:
        raise ValueError(f"{what} must not be all zeros: no rotation is (0, 0, 0, 1)")
    return x / length, y / length, z / length, w / length


def as_scale(scale: ArrayLike) -> tuple[float, ...]:
    """An argument of one number or three."""
    if isinstance(scale, _NUMBER):
        return (finite(float(scale), "scale"),) * 3
    return as_vector(scale, "scale")


def as_direction(value: ArrayLike, what: str) -> tuple[float, ...]:
    """An argument as a vector of length 1."""
    x, y, z = as_vector(value, what)
    length = math.hypot(x, y, z)
    if not length:
        raise ValueError(f"{what} must not be all zeros")
    return x / length, y / length, z / length


def sample_points(*coordinates: ArrayLike) -> list[NDArray[np.float64]]:
    """Coordinates as new arrays of one shape."""
    return [np.array(values, np.float64, order="C") for values in np.broadcast_arrays(*coordinates)]
