"""What a character does with its hands in the demos."""

from typing import NamedTuple

import numpy as np

from engine_plugin import (
    Attachment,
    Clip,
    Model,
    ProceduralPose,
    SkinnedMesh,
    SpringChain,
    bundled_character,
    retarget,
    spawn,
)
from engine_plugin.demos.support.props import lantern
from engine_plugin.demos.support.shapes import swing

_RIGHT_ARM = {
    "chest": 0.5,
    "left_shoulder": 0,
    "left_upper_arm": 0,
    "right_shoulder": 1,
    "right_upper_arm": 1,
}


class Wave(NamedTuple):
    clip: Clip
    mask: dict[str, float]


def wave_for(model: Model) -> Wave | None:
    """Our own character's wave, if the model is a humanoid."""
    roles = model.rig.humanoid
    if not {"hips", "left_upper_arm", "right_upper_arm", "left_upper_leg", "right_upper_leg"} <= roles.keys():
        return None
    mask = {role: weight for role, weight in _RIGHT_ARM.items() if role in roles}
    return Wave(retarget(bundled_character().clips["Wave"], model.rig), mask)


def hide_spare_gear(look: SkinnedMesh) -> SkinnedMesh:
    look.hide(*look.model.held_by("left_hand")[1:], *look.model.held_by("right_hand")[1:])
    return look


def give_lantern(model: Model, holder: int) -> int | None:
    """It swings from the left hand, if there is one and it is free."""
    if not {"left_hand", "left_lower_arm"} <= model.rig.humanoid.keys() or model.held_by("left_hand"):
        return None
    arm = model.rig.rest_pose.joint_position("left_hand") - model.rig.rest_pose.joint_position(
        "left_lower_arm"
    )
    grip, hanging = 0.09 * arm / (np.linalg.norm(arm) or 1), swing((0, -1, 0), arm)
    socket = Attachment(holder, "left_hand", position=grip, rotation=hanging, space="model")
    dangle = SpringChain("handle", frequency=0.6, damping=0.8, gravity=(0, -30, 0), max_angle=2.5)
    return spawn(lantern(), socket, ProceduralPose(dangle))
