"""A scheduled change."""

from dataclasses import dataclass, field

from engine_plugin.ecs.lock import locked
from engine_plugin.kernels.records import RampRecord
from engine_plugin.playback.ramps import Ramped
from engine_plugin.playback.track_data import TrackData


@dataclass(eq=False, slots=True)
class ScheduledChange:
    track: TrackData | None  # None stands for the player itself.
    targets: dict[str, float]
    at: float
    duration: float
    ease: bool
    cancelled: bool = False
    started: list[tuple[Ramped, str, RampRecord]] = field(default_factory=list)


class Change:
    """What `schedule` returns."""

    __slots__ = ("_scheduled",)

    def __init__(self, scheduled: ScheduledChange) -> None:
        self._scheduled = scheduled

    @locked
    def cancel(self) -> None:
        """A change that has not begun never will. One that is running stops at its present value."""
        self._scheduled.cancelled = True
        for holder, name, ramp in self._scheduled.started:
            if holder.ramps.get(name) is ramp:
                holder.drop_ramp(name)
