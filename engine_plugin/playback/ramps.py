"""Numbers of a track or player that can change gradually."""

import math

from engine_plugin.kernels.records import PlayerRecord, RampRecord, TrackRecord
from engine_plugin.kernels.runtime.memory import address_of

_ADDRESS_FIELDS = {
    "speed": "speed_ramp",
    "weight": "weight_ramp",
    "time": "time_ramp",
    "priority_blend": "blend_ramp",
}


class Ramped:
    """Holds a record, and the ramps that are running on its fields."""

    __slots__ = ("_ramps", "_record")

    _record: TrackRecord | PlayerRecord
    _ramps: dict[str, RampRecord]

    def _start_ramp(self, field: str, ramp: RampRecord) -> None:
        self._ramps[field] = ramp
        setattr(self._record, _ADDRESS_FIELDS[field], address_of(ramp))

    def _drop_ramp(self, field: str) -> None:
        """Leaves the field at its present value."""
        if field in self._ramps:
            setattr(self._record, _ADDRESS_FIELDS[field], 0)
            del self._ramps[field]

    def _end_ramps(self, clock: float) -> None:
        for field, ramp in list(self._ramps.items()):
            if end_of(ramp) <= clock:
                self._drop_ramp(field)
                if field != "time":  # which has travelled there, and may have looped on arrival
                    setattr(self._record, field, ramp.target)

    def _next_due(self, clock: float) -> float:
        """When a ramp next ends, or takes the speed through zero."""
        due = min(map(end_of, self._ramps.values()), default=math.inf)
        speed = self._ramps.get("speed")
        if speed is not None and speed.origin * speed.target < 0:
            share = speed.origin / (speed.origin - speed.target)
            progress = 0.5 - math.sin(math.asin(1 - 2 * share) / 3) if speed.eased else share
            reversal = speed.start + progress * speed.duration
            if reversal > clock:
                return min(due, reversal)
        return due


def end_of(ramp: RampRecord) -> float:
    return ramp.start + ramp.duration
