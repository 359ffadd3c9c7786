"""Aim."""

import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    Aim,
    Attachment,
    Idle,
    LookAt,
    ProceduralPose,
    Skeleton,
    Transform,
    bundled_character,
    from_axis_angle,
    install,
    spawn,
)
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS


@pytest.fixture(autouse=True)
def plugin():
    return install()


def miss(start, way, target):
    """In degrees."""
    wanted = np.subtract(target, start)
    return math.degrees(math.atan2(np.linalg.norm(np.cross(way, wanted)), np.dot(way, wanted)))


def targets(transform, count=12):
    yaws, pitches, distances = np.random.default_rng(0).uniform((-1.2, -0.6, 2), (1.2, 0.8, 30), (count, 3)).T
    points = np.column_stack(
        [np.sin(yaws) * np.cos(pitches), np.sin(pitches), np.cos(yaws) * np.cos(pitches)]
    )
    return (points * distances[:, None] + (0, 1.3, 0)) @ transform.matrix[:3, :3].T + transform.position


def character(model, *layers, **options):
    transform = Transform((3, 1, -2), from_axis_angle((0, 1, 0), 2))
    entity = spawn(model, transform, ProceduralPose(*layers), **options)
    return entity, transform, esper.component_for_entity(entity, Skeleton)


@pytest.mark.parametrize("name", ["bundled", "knight", "arnaud", "rocketbox", "robot"])
def test_an_arm_points_at_the_target_and_the_legs_stay(name):
    model = (corpus.load(HUMANOIDS[name]) if HUMANOIDS[name] else bundled_character()).fitted(1.8)
    aim, end = Aim(smoothing=0), "right_hand" if "right_hand" in model.rig.humanoid else None
    _, transform, skeleton = character(model, Idle(depth=0, sway=0), aim)
    esper.process(0.1)
    foot = skeleton.joint_position("left_foot")
    for aim.target in targets(transform):
        esper.process(0.1)
        shoulder, hand = (
            skeleton.joint_position(role, "world") for role in ("right_upper_arm", end or "right_lower_arm")
        )
        assert miss(shoulder, hand - shoulder, aim.target) < (0.05 if end else 8)
        assert skeleton.joint_position("left_foot") == pytest.approx(foot, abs=1e-5)


def test_a_held_prop_points_through_the_spine_so_both_hands_stay_on_it():
    model, aim = corpus.load(HUMANOIDS["quaternius"]), Aim(smoothing=0)
    hero, transform, skeleton = character(model, aim, play="Pistol_Aim_Neutral")
    gun = Transform()
    aim.prop = esper.create_entity(gun, Attachment(hero, "right_hand", position=(0, 0.1, 0.05)))
    esper.process(0.1)
    hands = math.dist(skeleton.joint_position("left_hand"), skeleton.joint_position("right_hand"))
    for aim.target in targets(transform):
        esper.process(0.1)
        assert miss(gun.position, gun.matrix[:3, 1], aim.target) < 0.05
        assert math.dist(
            skeleton.joint_position("left_hand"), skeleton.joint_position("right_hand")
        ) == pytest.approx(hands, abs=0.005)


def test_an_axis_of_a_joint_points_at_an_entity():
    enemy = esper.create_entity(Transform((5, 0, -9)))
    _, _, skeleton = character(
        bundled_character(),
        Aim(enemy, "left_hand", axis=(1, 0, 0), offset=(0, 1, 0), smoothing=0),
        play="Walk",
    )
    esper.process(0.3)
    matrix = skeleton.joint_matrix("left_hand", "world")
    assert miss(matrix[:3, 3], matrix[:3, 0], (5, 1, -9)) < 0.05


def test_it_keeps_to_its_limits_and_eases_in_and_out():
    aim = Aim(max_yaw=1.0)
    skeleton = esper.component_for_entity(
        spawn(bundled_character(), ProceduralPose(Idle(depth=0, sway=0), aim)), Skeleton
    )
    hands = []
    for tick in range(180):
        aim.target = (-50, 1.4, -50) if 5 < tick < 90 else None
        esper.process(1 / 60)
        hands.append(skeleton.joint_position("right_hand") - skeleton.joint_position("right_upper_arm"))
    assert math.atan2(hands[88][0], hands[88][2]) == pytest.approx(-1, abs=0.02)
    assert np.linalg.norm(np.diff(hands, axis=0), axis=1).max() < 0.2 and hands[-1] == pytest.approx(
        hands[0], abs=1e-3
    )


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="prop must be an entity"):
        Aim(prop=(0, 0, 1))
    character(bundled_character(), Aim(joint="left_foot"))
    with pytest.raises(ValueError, match="spine or an arm carries, not 'left_foot'"):
        esper.process(0.1)


def test_a_look_does_not_spoil_the_aim_whichever_comes_first():
    aim, look = Aim((9, 2, -6), smoothing=0), LookAt((0, 1, -9), smoothing=0)
    _, _, skeleton = character(bundled_character(), Idle(), aim, look)
    esper.process(0.1)
    shoulder, hand = (skeleton.joint_position(role, "world") for role in ("right_upper_arm", "right_hand"))
    assert miss(shoulder, hand - shoulder, aim.target) < 0.05
