"""How much of a pose each track and stance really gives, once masks and priorities have had their say."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.locomotion import Locomotion
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.database import Components
from engine_plugin.layers.idle import Stance
from engine_plugin.layers.layer import Layer
from engine_plugin.playback.track_data import TrackData


class Share(NamedTuple):
    """`share` is the mean over the joints that clips turn. Those that are not `is_added` total 1."""

    name: str
    share: float
    is_added: bool = False


def shares_of(components: Components, layers: list[Layer]) -> list[Share]:
    """It follows kernels/playback/levels.py."""
    rig, player = components[Skeleton].rig, components.get(AnimationPlayer)
    tracks = core_of(player).tracks if player else []
    joints = _keyed_by_any(rig, [*(player.clips if player else ()), *(track.cue.clip for track in tracks)])
    left, found, added = np.ones(len(rig)), dict[TrackData, Floats](), []
    for (is_added, priority), group in groupby(tracks, lambda track: track.cue.level):
        weights = {track: _weights(rig, track) for track in group}
        total, reach = (
            sum(weights.values(), np.zeros(len(rig))),
            player.priority_blend if player and priority else 1.0,
        )
        if is_added:
            added += [
                Share(t.cue.clip.name, reach * float(w[joints].mean()), True) for t, w in weights.items()
            ]
            continue
        kept = 1 - np.minimum(total, 1) * reach
        left, found = left * kept, {track: share * kept for track, share in found.items()}
        found |= {track: weight * reach / np.maximum(total, 1) for track, weight in weights.items()}
    shares = [Share(track.cue.clip.name, float(share[joints].mean())) for track, share in found.items()]
    for stance in (layer for layer in layers if isinstance(layer, Stance)):
        taken = np.minimum(left, stance.weight)
        mix = stance.mix if isinstance(stance, Locomotion) else {type(stance).__name__: 1.0}
        whole, left = sum(mix.values()) or 1, left - taken
        shares += [
            Share(name, float(taken[joints].mean()) * part / whole) for name, part in mix.items() if part
        ]
    return [
        one for one in (*shares, Share("rest pose", float(left[joints].mean())), *added) if one.share > 1e-3
    ]


def _keyed(rig: Rig, clip: Clip) -> Floats:
    turned = [group.targets for group in curves_of(clip) if group.path == "rotation"]
    return derived(clip, _keyed, lambda: 1.0 * np.isin(np.arange(len(rig)), np.concatenate([[-1], *turned])))


def _keyed_by_any(rig: Rig, clips: list[Clip]) -> Ints:
    keyed = sum((_keyed(rig, clip) for clip in clips if clip.rig.matches(rig)), np.zeros(len(rig)))
    return np.flatnonzero(keyed if keyed.any() else keyed + 1)


def _weights(rig: Rig, track: TrackData) -> Floats:
    mask = track.cue.mask
    return track.influence * _keyed(rig, track.cue.clip) * (mask.by_joint if mask else 1)
