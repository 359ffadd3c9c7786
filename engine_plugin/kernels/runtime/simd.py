"""Sixteen floats as one value. LLVM maps it to the widest vector registers that the processor has."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from engine_plugin.kernels.runtime.compiling import inner
from engine_plugin.kernels.runtime.types import Singles


class Lanes(Protocol):
    """What kernels see. Arithmetic works lane by lane."""

    def __add__(self, other: "Lanes") -> "Lanes": ...
    def __sub__(self, other: "Lanes") -> "Lanes": ...
    def __mul__(self, other: "Lanes") -> "Lanes": ...
    def __truediv__(self, other: "Lanes") -> "Lanes": ...


Number = TypeVar("Number", Lanes, float)


def shuffler(order: Sequence[int]) -> Callable[[Lanes, Lanes], Lanes]:
    """A function for kernels that picks lanes from two values: 0 to 15 from one, 16 to 31 from the other."""
    return inner("shuffle", order)  # type: ignore[no-any-return]


load: Callable[[Singles, int], Lanes] = inner("load")
load_row: Callable[[Singles, int], Lanes] = inner("load_row")  # Four floats, repeated four times.
store: Callable[[Singles, int, Lanes], None] = inner("store")
splat: Callable[[float], Lanes] = inner("splat")
square_root: Callable[[Lanes], Lanes] = inner("square_root")
low_halves: Callable[[Lanes], Lanes] = inner("low_halves")  # Their low 16 bits, as a float's high ones.
lane_of: Callable[[Lanes, int], float] = inner("lane_of")
any_below: Callable[[Lanes, Lanes], bool] = inner("any_below")
# These two also take a pair of floats.
minimum: Callable[[Number, Number], Number] = inner("choose", "<")
maximum: Callable[[Number, Number], Number] = inner("choose", ">")
# The first argument, negated in the lanes where the second is below zero.
flip_where_negative: Callable[[Lanes, Lanes], Lanes] = inner("flip_where_negative")
