"""Finding where each track stands in its clip, and which tracks count."""

from engine_plugin.kernels.records import PlayerRecord, clip_at, track_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import doubles_at
from engine_plugin.kernels.runtime.types import Doubles


@inlined
def find_row(times: Doubles, time: float, guess: int) -> tuple[int, float]:
    """The last row that starts by `time`, and how far it is to the next. Quick just after `guess`."""
    low, high = 0, len(times) - 2
    if guess <= high and times[guess] <= time:
        low = guess
        if guess + 4 <= high and time < times[guess + 4]:
            high = guess + 3
    while low < high:
        middle = (low + high + 1) >> 1
        passed = times[middle] <= time
        low, high = (middle if passed else low), (high if passed else middle - 1)
    span = times[low + 1] - times[low]
    return low, min((time - times[low]) / span, 1.0) if span > 0 else 1.0


@compiled
def find_keys(player: PlayerRecord) -> None:
    """Links the tracks that have influence, and notes whether the pose will differ from the last."""
    changed, moves, last, address = player.stale, 0, 0, player.first
    player.first_active = 0
    while address:
        track = track_at(address)
        influence = track.weight * track.share if track.enabled else 0.0
        changed |= influence != track.influence
        track.influence, track.next_active = influence, 0
        if influence > 0:
            clip = clip_at(track.clip)
            row, fraction = find_row(doubles_at(clip.times, clip.rows), track.time, track.row)
            changed |= (row != track.row) | (fraction != track.fraction)
            track.row, track.fraction = row, fraction
            moves |= clip.moves
            if last:
                track_at(last).next_active = address
            else:
                player.first_active = address
            last = address
        address = track.next
    player.moves, player.stale = moves, False
    player.changed |= changed
