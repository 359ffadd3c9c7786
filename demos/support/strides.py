"""Reads from a clip how fast it covers the ground, and when its feet land."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from engine_plugin import Channel, Clip, Model

_SAMPLES = 48
# Shares of the model's height: that of a foot that touches the ground, of a sole, and of all that may step.
_TOUCHING, _SOLE, _LEGS = 0.012, 0.05, 0.4


class Foot(NamedTuple):
    joint: int
    sole: Any  # x y z 1, in the joint's space
    landings: list[float]  # times in the clip


@lru_cache(maxsize=4)
def _paths(model: Model, clip: Clip) -> tuple[Any, Any, Any]:
    """The times, which vertices come near the ground, and their (times, vertices, 3) places."""
    times = np.linspace(0, clip.duration, _SAMPLES + 1)
    first = model.vertices(clip.sample(0))
    low = np.flatnonzero(first[:, 1] <= first[:, 1].min() + _LEGS * np.ptp(first[:, 1]))
    return times, low, np.array([model.vertices(clip.sample(time))[low] for time in times])


def sole_velocity(model: Model, clip: Clip, backward: bool = False) -> Any:
    """How the ground must slide under a clip that plays on the spot: as its lowest point mostly does.

    With `backward`, only points on their way to -Z count, since a foot may scuff the ground as it swings.
    """
    times, _, places = _paths(model, clip)
    heights, velocities = (places[1:, :, 1] + places[:-1, :, 1]) / 2, np.diff(places, axis=0) / times[1]
    ground = max(np.quantile(heights.min(axis=1), 0.2), model.bounds[0, 1])  # a gallop may dip below it
    near = ground + _TOUCHING * np.ptp(places[0, :, 1]) / _LEGS
    if backward:
        heights[velocities[:, :, 2] >= 0] = np.inf
    grounded = velocities[np.arange(_SAMPLES), heights.argmin(axis=1)][heights.min(axis=1) <= near]
    return np.median(grounded, axis=0) * (1, 0, 1) if len(grounded) else np.zeros(3)


def find_feet(model: Model, clip: Clip, legs: int) -> dict[str, Foot]:
    """By the name of a marker, such as "footstep_left". The model faces +Z, and has two or four legs."""
    times, chosen, places = _paths(model, clip)
    height, (x, _, z) = np.ptp(places[0, :, 1]) / _LEGS, places.mean(axis=0).T
    near = places[:, :, 1].min(axis=0) <= places[:, :, 1].min() + _SOLE * height
    front = z > (z[near].min() + z[near].max()) / 2
    ends = {"": near} if legs == 2 else {"_front": near & front, "_hind": near & ~front}
    feet = {}
    for side, on_side in ("left", x > 0), ("right", x <= 0):
        for end, on_end in ends.items():
            if (sole := np.flatnonzero(on_side & on_end)).size:
                lift = places[:-1, sole, 1].min(axis=1)
                down = int(lift.argmin())
                joint = _strongest_joint(model, int(chosen[sole[places[down, sole, 1].argmin()]]))
                to_joint = np.linalg.pinv(clip.sample(times[down]).joint_matrix(joint))
                middle = to_joint @ np.append(places[down, sole].mean(axis=0), 1)
                landings = times[_landings(lift / (height or 1), places[:-1, sole, 2].mean(axis=1))].tolist()
                feet[f"footstep_{side}{end}"] = Foot(joint, middle, landings)
    return feet


def delayed(clip: Clip, delay: float) -> Clip:
    """The same loop, with everything in it `delay` seconds later. Morphs and markers are left out."""
    times = np.linspace(0, clip.duration, 2 * _SAMPLES + 1)
    poses = [clip.sample((time - delay) % clip.duration) for time in times]
    keyed = {(int(keys.target), keys.path) for keys in clip.channels if keys.path != "morph"}
    channels = [
        Channel(joint, path, times, [getattr(pose, f"{path}s")[joint] for pose in poses])
        for joint, path in sorted(keyed)
    ]
    return Clip(clip.name, clip.rig, channels)


def _landings(lift: Any, ahead: Any) -> list[int]:
    """The samples of a loop at which a foot that has swung forward is down, and on its way back."""
    found, swung, middle = [], False, (ahead.min() + ahead.max()) / 2
    down = lift <= max(lift.min() + _TOUCHING, np.quantile(lift, 0.2))
    for sample in range(-len(lift), len(lift)):
        now, then = ahead[sample], ahead[(sample + 1) % len(lift)]
        if swung and then < now and down[sample]:
            found.append(sample)
            swung = False
        swung |= now < middle <= then
    return [sample for sample in found if sample >= 0]


def _strongest_joint(model: Model, vertex: int) -> int:
    for mesh in model.meshes:
        if vertex < len(mesh.positions):
            break
        vertex -= len(mesh.positions)
    if mesh.joints is None:
        return model.rig.index(mesh.node or 0)
    return int(mesh.skin.joints[mesh.joints[vertex, 0]] if mesh.skin else mesh.joints[vertex, 0])
