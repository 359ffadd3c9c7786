"""Poses and palettes of one size, side by side.

A crowd's kernels stream through them. Scattered over the heap, each would cost a miss in the page tables.
"""

import numpy as np

from engine_plugin.kernels.runtime.memory import CACHE_LINE, Record
from engine_plugin.kernels.runtime.types import Address, Singles

_FIRST_ROWS = 4
_LARGEST_SLAB = 1 << 24  # bytes; numpy asks the system for huge pages from a quarter of that


class Slot:
    """Floats that start on a cache line, and hold anything until written. Freed on collection."""

    __slots__ = ("_slabs", "address")

    def __init__(self, slabs: "Slabs") -> None:
        self._slabs = slabs
        self.address: Address = slabs.take()

    def __del__(self) -> None:
        if hasattr(self, "address"):
            self._slabs.free.append(self.address)  # atomic, so any thread may do it

    __reduce__ = Record.__reduce__

    @property
    def array(self) -> Singles:
        """A view for use on the spot. It must not outlive the slot, or reach a game."""
        return self._slabs.view(self.address)


class Slabs:
    def __init__(self, floats: int) -> None:
        self._floats = floats
        self._stride = max(1, -(-4 * floats // CACHE_LINE)) * CACHE_LINE
        self._slabs: list[tuple[Address, Singles]] = []
        self.free: list[Address] = []

    def take(self) -> Address:
        while True:  # Every step is atomic, so threads and forked children need no lock.
            try:
                return self.free.pop()
            except IndexError:
                rows = max(1, min(_FIRST_ROWS << 2 * len(self._slabs), _LARGEST_SLAB // self._stride))
                slab = np.zeros((rows * self._stride + CACHE_LINE) // 4, dtype=np.float32)
                self._slabs.append((slab.ctypes.data, slab))
                first = -(-slab.ctypes.data // CACHE_LINE) * CACHE_LINE
                self.free += reversed(range(first, first + rows * self._stride, self._stride))

    def view(self, address: Address) -> Singles:
        start, slab = next((start, slab) for start, slab in self._slabs if 0 <= address - start < slab.nbytes)
        return slab[(address - start) // 4 :][: self._floats]
