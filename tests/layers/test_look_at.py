import math

import esper
import numpy as np
import pytest

from engine_plugin import Idle, LookAt, Transform, from_axis_angle
from tests.support import corpus
from tests.support.layer_helpers import (
    ALL_FORMS,
    angle_between,
    character,
    humanoid,
    positions,
    run,
    transform_of,
    turn_between,
    turned,
)

_, UP, FORWARD = np.eye(3)


def miss(skeleton, target, joint="head"):
    """In degrees, for a model that faces +Z at rest."""
    towards = target - skeleton.joint_position(joint, "world")
    return math.degrees(angle_between(turned(skeleton, joint, FORWARD, "world"), towards))


def yaw_and_rise(skeleton):
    x, y, z = turned(skeleton, "head", FORWARD)
    return math.degrees(math.atan2(x, z)), math.degrees(math.asin(y))


def far_off(yaw, rise=0):
    yaw, rise = math.radians(yaw), math.radians(rise)
    return 1e5 * np.array([math.sin(yaw) * math.cos(rise), math.sin(rise), math.cos(yaw) * math.cos(rise)])


@pytest.mark.parametrize("name", ALL_FORMS)
def test_the_face_turns_to_the_target_and_the_legs_stay(name):
    model, look = humanoid(name), LookAt(smoothing=0)
    body = model.rig.humanoid
    (_, skeleton), (_, ahead) = (
        character(Idle(phase=0, depth=0), look, model=model),
        character(Idle(phase=0, depth=0), model=model),
    )
    esper.process(0)
    face = np.linalg.solve(ahead.joint_matrix("head")[:3, :3], body.forward)
    for left, up in ((1.5, 0.5), (-2, -0.8), (0, 0)):
        look.target = ahead.joint_position("head") + body.size * (
            left * body.left + up * body.up + 1.2 * body.forward
        )
        esper.process(0)
        head = skeleton.joint_matrix("head")
        assert math.degrees(angle_between(head[:3, :3] @ face, look.target - head[:3, 3])) < 0.5
        for role in (role for role in body if role.endswith(("leg", "foot", "toes"))):
            np.testing.assert_allclose(
                skeleton.joint_position(role), ahead.joint_position(role), atol=1e-5 * body.size
            )


def test_the_turn_is_spread_over_spine_neck_and_head():
    _, skeleton = character(LookAt(far_off(60), smoothing=0))
    esper.process(0)
    yaws = [
        math.degrees(angle_between(turned(skeleton, r, FORWARD), FORWARD))
        for r in ("hips", "spine", "chest", "neck", "head")
    ]
    assert yaws[0] == 0 and yaws[-1] == pytest.approx(60, abs=0.01)
    assert np.all(np.diff(yaws) > 3) and np.argmax(np.diff(yaws)) == 3


@pytest.mark.parametrize(
    ("asked", "shown"),
    [((20, 10), (20, 10)), ((100, 0), (40, 0)), ((-179, 0), (-40, 0)), ((60, -80), (40, -15))],
)
def test_limits(asked, shown):
    _, skeleton = character(LookAt(far_off(*asked), max_yaw=math.radians(40), max_pitch=math.radians(15)))
    run(3, dt=0.1)
    assert yaw_and_rise(skeleton) == pytest.approx(shown, abs=0.05)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 240])
def test_smoothing_takes_the_same_time_at_any_rate(dt):
    look = LookAt(far_off(20), smoothing=0.2)
    _, skeleton = character(look)
    run(0.2, dt)
    assert yaw_and_rise(skeleton)[0] == pytest.approx(20 * (1 - 1 / math.e), abs=0.2)
    run(2, dt)
    look.target = None
    run(0.2, dt)
    assert yaw_and_rise(skeleton)[0] == pytest.approx(20 / math.e, abs=0.2)
    run(3, dt)
    np.testing.assert_allclose(positions(skeleton), skeleton.rig.rest_pose.matrices[:, :3, 3], atol=1e-6)


def test_a_target_that_passes_behind_swings_the_head_round_the_front():
    look = LookAt(far_off(170))
    _, skeleton = character(look)
    run(1)
    look.target, yaws = far_off(-170), []
    for _ in range(60):
        esper.process(1 / 60)
        yaws.append(yaw_and_rise(skeleton)[0])
    assert np.all(np.diff(yaws) < 0) and np.abs(np.diff(yaws)).max() < 25 and yaws[-1] < -79


def test_it_aims_over_a_clip_from_a_moved_turned_and_scaled_entity_in_the_same_tick():
    ball = esper.create_entity(Transform((10, 2, 0), scale=2))
    entity, skeleton = character(
        LookAt(ball, offset=(0, 0.5, 0), smoothing=0),
        play="Run",
        position=(3, 0, 1),
        rotation=from_axis_angle((0, 1, 0), 1.2),
        scale=1.7,
    )
    for _ in range(30):
        transform_of(ball).position[2] += 0.2
        transform_of(entity).yaw += 0.01
        esper.process(1 / 30)
        assert miss(skeleton, transform_of(ball).position + UP) < 0.5


def test_it_follows_a_bare_transform():
    spot = Transform()
    _, skeleton = character(LookAt(spot, smoothing=0))
    esper.process(0)
    spot.position = 2, 2, 2
    esper.process(0)
    assert miss(skeleton, spot.position) < 0.5


def test_a_deleted_target_is_let_go():
    ball = esper.create_entity(Transform(far_off(45)))
    look = LookAt(ball)
    _, skeleton = character(look)
    run(1)
    esper.delete_entity(ball)
    esper.process(1 / 60)
    assert look.target is None and 30 < yaw_and_rise(skeleton)[0] < 45
    run(2)
    assert yaw_and_rise(skeleton)[0] == pytest.approx(0, abs=0.01)


def test_a_target_without_a_transform_is_reported_and_followed_once_it_has_one():
    ball = esper.create_entity("a ball")
    _, skeleton = character(LookAt(ball, smoothing=0))
    with pytest.warns(RuntimeWarning, match=f"entity {ball} has no Transform, so its LookAt"):
        esper.process(0)
    esper.add_component(ball, Transform((1, 2, 3)))
    esper.process(0)
    assert miss(skeleton, np.array([1, 2, 3])) < 0.5


def test_a_target_inside_the_head_does_no_harm():
    look = LookAt()
    _, skeleton = character(look)
    head = skeleton.joint_position("head")
    for look.target in (head, head + UP, head - FORWARD, head + 1e-20, (1e17, 0, 0)):
        run(0.1)
        assert np.abs(np.linalg.norm(skeleton.pose.rotations, axis=1) - 1).max() < 1e-5


def test_a_fox_looks_with_joints_of_your_choice():
    fox, target = corpus.load("gltf/Fox.glb"), np.array([150.0, 90.0, 200.0])
    _, chosen = character(LookAt(target, joints={"b_Neck_04": 1, "b_Head_05": 2}, smoothing=0), model=fox)
    _, named = character(LookAt(target, smoothing=0), model=fox.with_roles(head="b_Head_05"))
    esper.process(0)
    assert miss(chosen, target, "b_Head_05") < 0.5 and miss(named, target) < 0.5
    moved = turn_between(chosen.pose.rotations, fox.rig.rest_pose.rotations)
    neck, head = moved[moved > 1e-5]
    assert head == pytest.approx(2 * neck, rel=0.05)


def test_joints_that_are_no_chain_are_refused():
    character(LookAt(joints=["left_hand", "right_hand"]))
    with pytest.raises(ValueError, match="LookAt needs one chain"):
        esper.process(0)
