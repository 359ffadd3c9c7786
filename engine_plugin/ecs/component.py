"""What our components have in common."""

import copy
from typing import Self


class Component:
    """Owns the memory that kernels work on, so even a shallow copy must be a deep one."""

    __slots__ = ("__weakref__",)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)
