"""What a kernel can take besides int, float and bool. Arrays are C-contiguous."""

from typing import Annotated, Any, Protocol, Self, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

LANES = 16  # The floats in one value of simd.py.

Address: TypeAlias = Annotated[int, "address"]  # 0 stands for "none".
Longs: TypeAlias = NDArray[np.int64]
Singles: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]

_Row = TypeVar("_Row", covariant=True)


class Rows(Protocol[_Row]):
    """A numpy array of records. A kernel reads `rows[i].skeleton`, and Python `rows["skeleton"]`."""

    def __len__(self) -> int: ...

    def copy(self) -> Self: ...

    @overload
    def __getitem__(self, key: int) -> _Row: ...
    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice | list[int] | NDArray[np.integer[Any]]) -> Self: ...
