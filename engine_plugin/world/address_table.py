"""A dense table of addresses for a kernel to run over."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from engine_plugin.kernels.runtime.compiling import Table

_T = TypeVar("_T")


class Roster(Generic[_T]):
    """Rows come and go in constant time. Each has a member, which keeps the row's addresses alive."""

    def __init__(self, columns: int) -> None:
        self._spare: Table = np.zeros((16, columns), dtype=np.int64)
        self._rows: dict[object, int] = {}
        self._keys: list[object] = []
        self.members: list[_T] = []  # in row order
        self.table: Table = self._spare[:0]

    def __len__(self) -> int:
        return len(self.members)

    def get(self, key: object) -> _T | None:
        row = self._rows.get(key)
        return None if row is None else self.members[row]

    def rows(self, keys: Sequence[object]) -> Table:
        """A copy of some rows."""
        return self.table[[self._rows[key] for key in keys]]

    def row_of(self, key: int) -> int | None:
        return self._rows.get(key)

    def put(self, key: object, member: _T, values: Sequence[int]) -> None:
        row = self._rows.setdefault(key, len(self.members))
        if row == len(self._spare):
            self._spare = np.concatenate([self._spare, self._spare])
        self._spare[row] = values
        if row < len(self.members):
            self.members[row] = member
        else:
            self._keys.append(key)
            self.members.append(member)
            self.table = self._spare[: row + 1]

    def drop(self, key: object) -> _T | None:
        """Removes a row, if there is one, and returns its member. The last row takes its place."""
        row = self._rows.pop(key, None)
        if row is None:
            return None
        member, last = self.members[row], len(self.members) - 1
        if row < last:
            self._spare[row] = self._spare[last]
            self._keys[row], self.members[row] = self._keys[last], self.members[last]
            self._rows[self._keys[row]] = row
        self.table = self._spare[:last]
        del self._keys[last], self.members[last]
        return member
