"""A dense table of addresses for a kernel to run over."""

from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from engine_plugin.kernels.runtime.memory import Owner, Record, declared_fields, row_dtype
from engine_plugin.kernels.runtime.types import Address, Rows

_Row = TypeVar("_Row", bound=Record)
_Other = TypeVar("_Other", bound=Record)
_Member = TypeVar("_Member")


class AddressTable(Generic[_Row, _Member]):
    """Rows of one declared kind, which come and go in constant time. Each has a key and a Python `member`.

    It keeps the owner of every address alive for as long as the row stands.
    """

    def __init__(self, kind: type[_Row]) -> None:
        self._kind = kind
        self._fields = [(name, declared is Address) for name, declared in declared_fields(kind).items()]
        self._spare = np.zeros(16, row_dtype(kind))
        self._places: dict[object, int] = {}
        self._kept: list[list[Any]] = []  # For each row, its key and then its owners.
        self.members: list[_Member] = []  # They are in the order of the rows.
        self.rows = cast(Rows[_Row], self._spare[:0])

    def __len__(self) -> int:
        return len(self.members)

    def get(self, key: object) -> _Member | None:
        place = self._places.get(key)
        return None if place is None else self.members[place]

    def place_of(self, key: object) -> int | None:
        return self._places.get(key)

    def put(self, key: object, member: _Member, source: object = None, **given: Any) -> None:
        """Adds or replaces a row. An `Address` field takes an `Owner` or None, and another field a number.

        A field that is not given is the attribute of that name of `source`, or else 0.
        """
        kept, numbers = [key], []
        for name, is_address in self._fields:
            value = given.pop(name) if given and name in given else getattr(source, name, None)
            if value is None:
                value = 0
            elif is_address:
                kept.append(value)
                value = value.address
            numbers.append(value)
        if given:
            raise TypeError(f"{self._kind.__name__} has no field {next(iter(given))!r}")
        # No call lies between the writes of a row and of its owners, so Ctrl-C cannot part them.
        row, place = tuple(numbers), self._places.get(key)
        if place is not None:
            self._spare[place], self._kept[place], self.members[place] = row, kept, member
            return
        place = len(self._kept)
        if place == len(self._spare):
            self._spare = np.concatenate([self._spare, self._spare], dtype=self._spare.dtype)
        self._kept += [kept]
        self.members += [member]
        self._spare[place], self._places[key], self.rows = row, place, self._spare[: place + 1]  # type: ignore[assignment]

    def drop(self, key: object) -> _Member | None:
        """Removes a row, if there is one, and returns its member. The last row takes its place."""
        place, last = self._places.get(key), len(self._kept) - 1
        if place is None:
            return None
        member, kept = self.members[place], self._kept[last]
        self._spare[place], self._kept[place], self.members[place] = (
            self._spare[last],
            kept,
            self.members[last],
        )
        self._places[kept[0]], self.rows = place, self._spare[:last]  # type: ignore[assignment]
        del self._places[key], self._kept[last], self.members[last]
        return member

    def snapshot(self, kind: type[_Other]) -> tuple[Rows[_Other], object]:
        """A copy of the fields that `kind` declares, and an object that keeps their addresses alive."""
        rows = np.empty(len(self), row_dtype(kind))
        for name in declared_fields(kind):
            rows[name] = self.rows[name]
        return cast(Rows[_Other], rows), self._kept.copy()

    def frozen(self) -> Owner:
        """A snapshot for a record to point to."""
        rows, owners = self.snapshot(self._kind)
        return _Frozen(np.asarray(rows).ctypes.data, rows, owners)


class _Frozen(NamedTuple):
    address: Address
    rows: object
    owners: object
