"""The corpus's creatures and the demo's, with model-labelled parts."""

import functools
from typing import NamedTuple

import numpy as np

from engine_plugin import Mesh, Model, Rig
from engine_plugin.assets import quaternions
from engine_plugin.demos.support import animals
from tests.support import corpus
from tests.support.planted import COURSE, creature_leg

FORWARDS = {name: COURSE[name] for name in ("stand", "stroll", "walk", "curve", "jog", "run", "bend", "stop")}


class Labels(NamedTuple):
    file: str | None
    head: str
    shins: tuple[str, ...]  # A joint of each left leg, from the front.
    wings: int = 0
    forward: tuple[int, int, int] = (0, 0, 1)


CREATURES = {
    "fox": Labels("gltf/Fox.glb", "b_Head_05", ("b_LeftForeArm_010", "b_LeftLeg02_016")),
    "dog": Labels("creatures/fox-dog.glb", "Head", ("Front_Leg_Lower_L", "Back_Leg_Lower_L")),
    "horse": Labels("creatures/horse-animations.glb", "head", ("front_leg_lower_l", "back_leg_lower_l")),
    "deer": Labels("creatures/Deer.glb", "Head", ("FrontLowerLeg.L", "BackLowerLeg.L")),
    "triceratops": Labels("creatures/Triceratops.glb", "Head", ("FrontLowLeg.L", "BackLowLeg.L")),
    "spider": Labels("creatures/spider-animations.glb", "head", tuple(f"leg_{row}_2_l" for row in "abcd")),
    "bird": Labels("creatures/bird-animations.glb", "head", ("AnkleLeg_L",), 2),
    "snake": Labels("creatures/snake-animations.glb", "head", ()),
    "shark": Labels("creatures/shark-animations.glb", "head", ()),
    "phoenix": Labels("gltf/phoenix_bird.glb", "b_Head_06", ("B_Left_Calf_036",), 2, (1, 0, 0)),
    "bison": Labels("x/Testwuson.X", "Neck", ("ForeLeg_L_03", "HindLeg_L_02")),
    "our pony": Labels(None, "joint_6", ("joint_11", "joint_19")),
    "our hound": Labels(None, "joint_5", ("joint_10", "joint_18")),
    "our raptor": Labels(None, "joint_5", ("joint_12",)),
    "our spider": Labels(None, "joint_3", ("joint_8", "joint_16", "joint_24", "joint_32")),
    "our snake": Labels(None, "joint_1", ()),
}
LEGGED = [name for name, labels in CREATURES.items() if labels.shins]


@functools.cache
def as_filed(name):
    return corpus.load(file) if (file := CREATURES[name].file) else getattr(animals, name.split()[1])()


@functools.cache
def creature(name, has_clips=True):
    """Fitted, with legs of 0.7 m or a length of 2.5 m."""
    model = as_filed(name).fitted()
    size = 0.7 / creature_leg(model.rig) if CREATURES[name].shins else 2.5 / np.ptp(model.bounds[:, 2])
    model = model.fitted(float(size * model.bounds[1, 1]))
    return model if has_clips else Model(model.rig, model.meshes)


def disguised(model, yaw=0.0, size=1.0, seed=0):
    """The same shape at rest, turned and resized, with numbers for names and random local axes."""
    rig, rest = model.rig, model.rig.rest_pose
    space = size * quaternions.to_matrix(quaternions.from_axis_angle((0, 1, 0), yaw))
    turns = quaternions.normalize(np.random.default_rng(seed).normal(size=(len(rig), 4)))
    placed = np.concatenate(
        [quaternions.compose(rest.matrices[:, :3, 3] @ space.T, turns, np.ones(3)), [np.eye(4)]]
    )
    local = quaternions.decompose(np.linalg.inv(placed[rig.parents]) @ placed[:-1])
    other = Rig(list(map(str, range(len(rig)))), rig.parents, *local, bones=rig.bones.tolist())
    meshes, points = [], model.vertices(rest) @ space.T
    for mesh in model.meshes:
        own, points = np.split(points, [len(mesh.positions)])
        if mesh.joints is None:
            joints, weights = np.full((len(own), 1), rig.index(mesh.node or 0)), np.ones((len(own), 1))
        else:
            joints, weights = mesh.skin.joints[mesh.joints] if mesh.skin else mesh.joints, mesh.weights
        meshes.append(Mesh(own, mesh.triangles, joints=joints, weights=weights))
    return Model(other, meshes)
