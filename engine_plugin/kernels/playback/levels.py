"""The rule by which priorities blend. Poses, root motion and procedural stances all follow it.

The tracks of one priority form a *level*, and are averaged by weight. That average is laid over the result
so far, and covers as much of it as the weights total, up to 1. Above priority 0 the player's
`priority_blend` scales that cover.
"""

from engine_plugin.kernels.records import TrackRecord, track_at
from engine_plugin.kernels.runtime.compiling import inlined
from engine_plugin.kernels.runtime.simd import Number, maximum, minimum
from engine_plugin.kernels.runtime.types import Address


@inlined
def ends_level(track: TrackRecord, following: Address) -> bool:
    return following == 0 or track_at(following).additive or track_at(following).priority != track.priority


@inlined
def level_reach(track: TrackRecord, priority_blend: float) -> float:
    """The most that the track's level can cover."""
    return priority_blend if track.priority else 1.0


@inlined
def level_shares(total: Number, reach: Number, one: Number) -> tuple[Number, Number]:
    """The factors for the result so far and for the level's weighted sum, as floats or as lanes."""
    return one - minimum(total, one) * reach, reach / maximum(total, one)
