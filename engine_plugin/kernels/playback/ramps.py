"""Values that change over a stretch of a player's clock."""

from engine_plugin.kernels.records import RampRecord, TrackRecord, ramp_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.types import Address


@inlined
def _progress(ramp: RampRecord, clock: float) -> float:
    return min(max((clock - ramp.start) / ramp.duration, 0.0), 1.0)


@compiled
def ramped(address: Address, clock: float, steady: float) -> float:
    """A ramp's value at `clock`, or `steady` if there is no ramp."""
    if address == 0:
        return steady
    ramp = ramp_at(address)
    u = _progress(ramp, clock)
    return ramp.origin + (ramp.target - ramp.origin) * (u * u * (3 - 2 * u) if ramp.eased else u)


@compiled
def own_travel(track: TrackRecord, clock: float, step: float) -> float:
    """How far a track plays in `step` seconds from `clock`: the exact integral of its speed."""
    if track.time_ramp:
        moved = ramped(track.time_ramp, clock + step, step) - ramped(track.time_ramp, clock, step)
        return -moved if track.backwards else moved
    if track.speed_ramp == 0:
        return track.speed * step
    # Simpson's rule is exact for both shapes of ramp.
    ends = ramped(track.speed_ramp, clock, step) + ramped(track.speed_ramp, clock + step, step)
    return step * (ends + 4 * ramped(track.speed_ramp, clock + step / 2, step)) / 6


@inlined
def influence_at(track: TrackRecord, clock: float) -> float:
    return ramped(track.weight_ramp, clock, track.weight) * track.share if track.enabled else 0.0
