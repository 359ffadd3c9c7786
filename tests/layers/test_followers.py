"""Constraints, and what they, faces and spring bones have in common with all layers."""

import copy
import json
import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    AimConstraint,
    Camera,
    CopyConstraint,
    Face,
    JointOffset,
    LevelOfDetail,
    ProceduralPose,
    SecondaryMotion,
    Skeleton,
    Transform,
    TwistConstraint,
    from_axis_angle,
    load_model,
)
from tests.layers.test_layers import FOLLOWING, gap, stroll
from tests.support import vrm_files
from tests.support.layer_helpers import (
    angle_between,
    character,
    humanoid,
    run,
    transform_of,
    turn_between,
    turned,
)

MODEL = load_model(vrm_files.avatar().glb())
MAKERS = {
    "Face": lambda: Face((3, 2, 4)),
    "SecondaryMotion": SecondaryMotion,
    "TwistConstraint": lambda: TwistConstraint("left_lower_arm", "left_hand"),
    "AimConstraint": lambda: AimConstraint("right_upper_arm", "left_fingers_2", axis=(-1, 0, 0)),
    "CopyConstraint": lambda: CopyConstraint("right_hand", "left_hand"),
}
every_layer = pytest.mark.parametrize("make", [MAKERS[name] for name in FOLLOWING], ids=FOLLOWING)


def with_bent_wrist(*layers):
    entity, skeleton = character(JointOffset("left_hand", (2, 1, 0), 0.8), *layers, model=MODEL)
    esper.remove_component(entity, SecondaryMotion)
    return entity, skeleton


@every_layer
def test_it_fades_to_nothing_and_ticks_of_no_time_change_nothing(make):
    (entity, skeleton), (_, bare) = with_bent_wrist(layer := make()), with_bent_wrist()
    stroll([entity], 10)
    before = skeleton.matrices
    for _ in range(5):
        esper.process(0)
    np.testing.assert_allclose(skeleton.matrices, before, atol=1e-6)
    whole = gap(skeleton, bare)
    layer.weight = 0.5
    esper.process(0)
    assert whole > 0.02 and 0.3 < gap(skeleton, bare) / whole < 0.8
    layer.fade(0, 0.2)
    stroll([entity], 7)
    assert gap(skeleton, bare) == 0


@every_layer
def test_a_copy_and_a_saved_state_go_on_with_the_same_poses(make):
    entity, skeleton = with_bent_wrist(layer := make())
    stroll([entity], 17)
    pose = esper.component_for_entity(entity, ProceduralPose)
    others = [with_bent_wrist(make())[0], with_bent_wrist(copy.deepcopy(layer))[0]]
    esper.component_for_entity(others[0], ProceduralPose).set_state(
        json.loads(json.dumps(pose.get_state(), allow_nan=False))
    )
    for other in others:
        transform_of(other).set_state(transform_of(entity).get_state())
    stroll([entity, *others], 100)
    assert [gap(esper.component_for_entity(other, Skeleton), skeleton) for other in others] == [0, 0]
    before = layer.get_state()
    for name in before.keys() - {"layer"}:
        with pytest.raises((ValueError, TypeError)):
            layer.set_state(before | {name: "junk"})
    assert layer.get_state() == before


@every_layer
def test_level_of_detail_holds_a_pose_without_piling_up(make):
    esper.create_entity(Camera(), Transform((0, 0, 1e4)))
    layers = make(), make()
    for layer in layers:
        layer.saccades = 0
    (far, skeleton), (_, near) = map(with_bent_wrist, layers)
    esper.add_component(far, LevelOfDetail())
    run(6, dt=1 / 30)
    assert gap(skeleton, near) < 2e-3


@pytest.mark.parametrize(
    "name", ["bundled", "disguised bundled", "z-up in centimetres", "mirrored", "arnaud"]
)
def test_a_twist_bone_takes_its_share_of_the_roll_and_none_of_the_bend(name):
    model = humanoid(name)
    rest, body = model.rig.rest_pose, model.rig.humanoid
    along = rest.joint_position("left_hand") - rest.joint_position("left_lower_arm")
    across = np.cross(along, body.forward)
    twist = {"space": "model"}
    _, rolled = character(
        JointOffset("left_hand", along, 1.0, **twist),
        TwistConstraint("left_lower_arm", "left_hand", weight=0.4),
        model=model,
    )
    _, bent = character(
        JointOffset("left_hand", across, 1.0, **twist),
        TwistConstraint("left_lower_arm", "left_hand"),
        model=model,
    )
    esper.process(0)
    assert angle_between(turned(rolled, "left_lower_arm", across), across) == pytest.approx(0.4, abs=2e-3)
    assert angle_between(turned(rolled, "left_hand", across), across) == pytest.approx(1.4, abs=2e-3)
    np.testing.assert_allclose(
        bent.joint_matrix("left_lower_arm"), rest.joint_matrix("left_lower_arm"), atol=2e-3 * body.size
    )


@pytest.mark.parametrize("name", ["bundled", "disguised bundled", "mirrored"])
def test_an_aimed_joint_keeps_pointing_at_its_source(name):
    model = humanoid(name)
    rest = model.rig.rest_pose
    _, skeleton = character(
        JointOffset("spine", (1, 0, 1), 0.9), AimConstraint("left_foot", "right_hand"), model=model
    )
    esper.process(0)
    at_rest = rest.joint_position("right_hand") - rest.joint_position("left_foot")
    now = skeleton.joint_position("right_hand") - skeleton.joint_position("left_foot")
    assert (
        angle_between(at_rest, now) > 0.1
        and angle_between(turned(skeleton, "left_foot", at_rest), now) < 1e-4
    )


def test_a_copy_repeats_the_turn_and_a_joint_cannot_follow_itself():
    _, skeleton = character(
        JointOffset("head", (0, 1, 0), 1.0), CopyConstraint("left_hand", "head", weight=0.25)
    )
    esper.process(0)
    assert turn_between(skeleton.joint_rotation("left_hand"), from_axis_angle((0, 1, 0), 0.25)) < 1e-5
    character(CopyConstraint("head", "head"))
    with pytest.raises(ValueError, match="'head' is its own source"):
        esper.process(math.pi)
