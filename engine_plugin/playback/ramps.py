"""Numbers of a track or player that can change gradually."""

import math

from engine_plugin.kernels.records import PlayerRecord, RampRecord, TrackRecord

_ADDRESS_FIELDS = {
    "speed": "speed_ramp",
    "weight": "weight_ramp",
    "time": "time_ramp",
    "priority_blend": "blend_ramp",
}


class Ramped:
    """Holds a record, and the ramps that are running on its fields."""

    __slots__ = ("ramps", "record")

    record: TrackRecord | PlayerRecord
    ramps: dict[str, RampRecord]

    def start_ramp(self, field: str, ramp: RampRecord) -> None:
        address = ramp.address
        _replaced, self.ramps[field] = self.ramps.get(field), ramp  # The old one outlives its address.
        setattr(self.record, _ADDRESS_FIELDS[field], address)

    def drop_ramp(self, field: str) -> None:
        """Leaves the field at its present value."""
        if field in self.ramps:
            setattr(self.record, _ADDRESS_FIELDS[field], 0)
            del self.ramps[field]

    def end_ramps(self, clock: float) -> None:
        for field, ramp in list(self.ramps.items()):
            if end_of(ramp) <= clock:
                self.drop_ramp(field)
                if field != "time":  # which has travelled there, and may have looped on arrival
                    setattr(self.record, field, ramp.target)

    def next_due(self, clock: float) -> float:
        """When a ramp next ends, or takes the speed through zero."""
        due = min(map(end_of, self.ramps.values()), default=math.inf)
        speed = self.ramps.get("speed")
        if speed is not None and speed.origin * speed.target < 0:
            share = speed.origin / (speed.origin - speed.target)
            progress = 0.5 - math.sin(math.asin(1 - 2 * share) / 3) if speed.eased else share
            reversal = speed.start + progress * speed.duration
            if reversal > clock:
                return min(due, reversal)
        return due


def end_of(ramp: RampRecord) -> float:
    return ramp.start + ramp.duration
