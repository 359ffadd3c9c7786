import math

import esper
import numpy as np
import pytest
from layer_helpers import HUMANOIDS, angle_between, bone, character, humanoid, positions, run, turn_between

from engine_plugin import AnimationPlayer, Breathing, Idle, Skeleton

FULL, EMPTY = math.pi / 2, -math.pi / 2  # phases


def pitch_from_rest(skeleton, role):
    body = skeleton.rig.humanoid
    turn = skeleton.joint_matrix(role)[:3, :3] @ np.linalg.inv(
        Skeleton(skeleton.rig).joint_matrix(role)[:3, :3]
    )
    return math.atan2(turn @ body.up @ body.forward, turn @ body.up @ body.up)


@pytest.mark.parametrize("layer", [Breathing, Idle])
@pytest.mark.parametrize("time", [0, 0.4, math.pi / 4, 2.0])
def test_a_breath_pitches_the_trunk_by_the_stated_angles(layer, time):
    _, skeleton = character(layer())
    esper.process(time)
    breath = (math.sin(2 * time) + 1) / 2
    totals = {"hips": 0, "spine": 0.015, "chest": 0.04, "left_shoulder": 0.065, "right_shoulder": 0.065}
    for role, total in {**totals, "neck": 0.02}.items():
        assert pitch_from_rest(skeleton, role) == pytest.approx(total * breath, abs=1e-5), role


def test_idle_arms_hang_sway_and_bend_by_the_stated_angles():
    (_, empty), (_, full) = character(Idle(phase=EMPTY)), character(Idle(phase=FULL))
    esper.process(0)
    for side, sign in (("left", 1), ("right", -1)):
        shoulder, elbow, hand = (f"{side}_{part}" for part in ("upper_arm", "lower_arm", "hand"))
        out, up, forward = bone(empty, shoulder, elbow)
        assert math.degrees(math.asin(-up)) == pytest.approx(75, abs=0.01)
        assert math.degrees(math.atan2(forward, sign * out)) == pytest.approx(15, abs=0.01)
        sway = turn_between(*(skeleton.joint_rotation(shoulder, "parent") for skeleton in (empty, full)))
        assert sway == pytest.approx(0.04, abs=1e-5)
        for skeleton, breath in ((empty, 0), (full, 1)):
            bend = angle_between(bone(skeleton, shoulder, elbow), bone(skeleton, elbow, hand))
            assert bend == pytest.approx(math.radians(5) + 0.015 * breath, abs=1e-4)


@pytest.mark.parametrize("name", HUMANOIDS)
def test_breathing_never_moves_the_legs(name):
    _, skeleton = character(Breathing(depth=10, phase=FULL), model=humanoid(name))
    esper.process(0)
    body, rest = skeleton.rig.humanoid, Skeleton(skeleton.rig)
    for role in body:
        if role.endswith(("leg", "foot", "toes")):
            np.testing.assert_allclose(
                skeleton.joint_position(role), rest.joint_position(role), atol=1e-5 * body.size
            )
    assert np.linalg.norm(skeleton.joint_position("head") - rest.joint_position("head")) > 0.005 * body.size


def test_a_clip_hides_idle_and_stop_brings_it_back_without_raising_the_arms():
    entity, skeleton = character(Idle(phase=0), play="Walk")
    (_, bare), (_, idler) = character(play="Walk"), character(Idle(phase=0))
    run(0.3)
    np.testing.assert_allclose(positions(skeleton), positions(bare), atol=1e-5)
    esper.component_for_entity(entity, AnimationPlayer).stop(fade=0.5)
    for _ in range(32):
        esper.process(1 / 60)
        outward = [bone(s, "left_upper_arm", "left_lower_arm")[0] for s in (skeleton, bare, idler)]
        assert outward[0] < max(outward[1:]) + 0.02
    np.testing.assert_allclose(positions(skeleton), positions(idler), atol=1e-5)
