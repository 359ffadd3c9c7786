"""A game's mistakes, kept until every other character has had its tick."""

import warnings
from collections.abc import Callable
from typing import Any

from engine_plugin.anatomy.placing import misplacement
from engine_plugin.assets.errors import ModelWarning
from engine_plugin.assets.rig import identity_of
from engine_plugin.world.info import EntityInfo

_MOST_KEPT = 20  # in one tick


class Problems:
    def __init__(self) -> None:
        self.errors: list[Exception] = []
        self.excused: set[int] = set()  # Their model was reloaded in this tick, which is no game's mistake.
        self._placed: set[bytes] = set()

    def report(self, error: Exception) -> None:
        """Has an error raised at the end of the tick."""
        if len(self.errors) < _MOST_KEPT:
            self.errors.append(error)

    def complain(self, info: EntityInfo, error: Exception) -> None:
        """Reports a mistake in an entity's make-up, once."""
        if str(error) not in info.complaints:
            info.complaints.add(str(error))
            error.args = (f"entity {info.entity}: {error}",)
            if info.entity in self.excused:
                self._warn(f"since its model was reloaded, a component is left out of {error}", ModelWarning)
            else:
                self.report(error)

    def attempt(self, info: EntityInfo, action: Callable[..., object], *args: Any) -> bool:
        """Runs a step that a game's mistake can break. On failure it complains, and returns False."""
        try:
            action(*args)
        except (ValueError, LookupError, TypeError) as error:
            self.complain(info, error)
            return False
        return True

    def warn(self, info: EntityInfo, message: str) -> None:
        """Once for each entity and message."""
        if message not in info.complaints:
            info.complaints.add(message)
            self._warn(message, RuntimeWarning)

    def _warn(self, message: str, kind: type[Warning]) -> None:
        try:
            warnings.warn(message, kind, stacklevel=1)
        except kind as error:  # The game has turned warnings into errors.
            self.report(error)

    def note_missing(self, info: EntityInfo, kind: type, needed: type, effect: str = "does nothing") -> None:
        """Warns of a component that waits for another. That is no error, since components come and go."""
        if needed not in info.components:
            self.warn(info, f"entity {info.entity} has no {needed.__name__}, so its {kind.__name__} {effect}")

    def note_misplaced(self, info: EntityInfo, kind: type) -> None:
        """Warns once for each rig that would walk backwards, or off the ground."""
        if info.rig is not None and (rig := identity_of(info.rig)) not in self._placed:
            self._placed.add(rig)
            if fault := misplacement(info.rig):
                self.warn(
                    info,
                    f"the model of entity {info.entity} {fault}, as its {kind.__name__} expects. "
                    "Spawn model.fitted() instead, or bake that in with `esper-rig convert --fit`",
                )

    def note_waiting(self, info: EntityInfo, kind: type, other: int, needed: type) -> None:
        """Warns that something of an entity waits for another entity to get a component."""
        waiting = f"its {kind.__name__} from entity {info.entity}"
        self.warn(
            info,
            f"entity {other} has no {needed.__name__}, so {waiting} waits",
        )

    def raise_errors(self) -> None:
        """Raises the first, with notes on the others."""
        if self.errors:
            (first, *others), self.errors = self.errors, []
            for other in others:
                first.add_note(f"Also in this tick: {type(other).__name__}: {other}")
            raise first
