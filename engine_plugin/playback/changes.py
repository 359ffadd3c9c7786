"""A scheduled change."""

from typing import TYPE_CHECKING

from engine_plugin.kernels.records import RampRecord
from engine_plugin.playback.ramps import Ramped

if TYPE_CHECKING:
    from engine_plugin.playback.track import Track


class Change:
    """What `schedule` returns."""

    __slots__ = ("_at", "_cancelled", "_duration", "_ease", "_started", "_targets", "_track")

    def __init__(
        self, track: "Track | None", targets: dict[str, float], at: float, duration: float, ease: bool
    ) -> None:
        self._track = track  # None for the player itself
        self._targets = targets
        self._at = at
        self._duration = duration
        self._ease = ease
        self._cancelled = False
        self._started: list[tuple[Ramped, str, RampRecord]] = []

    def cancel(self) -> None:
        """A change that has not begun never will. One that is running stops at its present value."""
        self._cancelled = True
        for holder, field, ramp in self._started:
            if holder._ramps.get(field) is ramp:
                holder._drop_ramp(field)
