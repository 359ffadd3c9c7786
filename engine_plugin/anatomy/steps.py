"""Whether a clip takes steps, and when."""

import re

import numpy as np

from engine_plugin.anatomy.contacts import foot_contacts
from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.anatomy.sampling import joint_matrices
from engine_plugin.anatomy.travel import split_travel
from engine_plugin.assets.clip import Clip, Marker, curves_of
from engine_plugin.assets.immutable import derived

_STEP_NAME = re.compile("foot|step", re.IGNORECASE)
_LOW, _STRIDE, _FAR = 0.15, 0.1, 0.1  # These are shares of a rig's height.


def is_step(marker_name: str) -> bool:
    return bool(_STEP_NAME.search(marker_name))


def stances(clip: Clip) -> tuple[Marker, ...]:
    """The middle of each contact of a foot that steps, in order, named after the foot."""
    found = [
        Marker(side, (down + up) / 2 % clip.duration)
        for side, contacts in zip(SIDES, foot_contacts(clip), strict=False)
        for down, up in contacts
        if up - down < clip.duration
    ]
    return tuple(sorted(found, key=lambda marker: marker.time))


def takes_steps(clip: Clip) -> bool:
    """Whether its markers, its feet or its travel say that it is a gait."""
    return derived(clip, takes_steps, lambda: _takes_steps(clip))


def _takes_steps(clip: Clip) -> bool:
    rig = clip.rig
    if any(is_step(marker.name) for marker in clip.markers):
        return True
    if not len(rig):
        return False
    heights = rig.rest_pose.matrices[:, 1, 3]
    height = float(np.ptp(heights))
    travel = split_travel(clip, None, yaw=False, vertical=False)
    if travel and np.linalg.norm((travel.path[-1] - travel.path[0])[:3]) > _FAR * height:
        return True
    if foot_contacts(clip):
        return len({marker.name for marker in stances(clip)}) == 2
    # The feet of any other creature are its lowest tips.
    tips = np.setdiff1d(np.arange(len(rig)), rig.parents)
    feet = tips[heights[tips] <= heights[tips].min() + _LOW * height].tolist()
    places = joint_matrices(rig, curves_of(clip), feet, np.linspace(0, clip.duration, 24))[..., :3:2, 3]
    apart = places - places.mean(axis=1, keepdims=True)
    return bool(np.count_nonzero(np.ptp(apart, axis=0).max(axis=1) > _STRIDE * height) >= 2)
