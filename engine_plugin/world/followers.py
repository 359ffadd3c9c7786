"""Who follows whom, both ways."""

from collections.abc import Hashable, Iterable


class Followers:
    """Entities, each with the things that it follows: other entities, or Transforms."""

    def __init__(self) -> None:
        self._followers: dict[Hashable, set[int]] = {}
        self._followed: dict[int, set[Hashable]] = {}

    def __contains__(self, followed: object) -> bool:
        return followed in self._followers

    def of(self, followed: Hashable) -> Iterable[int]:
        return self._followers.get(followed, ())

    def add(self, entity: int, followed: Hashable) -> None:
        self._followers.setdefault(followed, set()).add(entity)
        self._followed.setdefault(entity, set()).add(followed)

    def remove(self, entity: int) -> None:
        """It follows nothing from now on."""
        for followed in self._followed.pop(entity, ()):
            self._followers[followed].remove(entity)
            if not self._followers[followed]:
                del self._followers[followed]
