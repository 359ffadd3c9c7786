import math

import esper
import numpy as np
import pytest

from engine_plugin import AnimationPlayer, Breathing, Idle, Skeleton, skinned_vertices
from tests.support.layer_helpers import (
    ALL_FORMS,
    HUMANOIDS,
    angle_between,
    bone,
    character,
    humanoid,
    in_own_frame,
    positions,
    run,
    turn_between,
    turned,
)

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


@pytest.mark.parametrize("name", ALL_FORMS)
def test_breathing_never_moves_the_legs(name):
    _, skeleton = character(Breathing(depth=10, phase=FULL), model=humanoid(name))
    esper.process(0)
    body, rest = skeleton.rig.humanoid, Skeleton(skeleton.rig)
    for role in body:
        if role.endswith(("leg", "foot", "toes")):
            np.testing.assert_allclose(
                skeleton.joint_position(role), rest.joint_position(role), atol=1e-5 * body.size
            )
            assert turn_between(skeleton.joint_rotation(role), rest.joint_rotation(role)) < 1e-5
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


def test_rate_depth_phase_and_weight_belong_to_each_character():
    settings = [(1, 1, 0, 1), (2.5, 1, 0, 1), (1, 3, 0, 1), (1, 1, 2, 1), (1, 1, 0, 0.25)]
    crowd = [character(Breathing(rate=r, depth=d, phase=p, weight=w))[1] for r, d, p, w in settings]
    run(1.5)
    for skeleton, (rate, depth, phase, weight) in zip(crowd, settings, strict=True):
        breath = weight * depth * (math.sin(2 * rate * 1.5 + phase) + 1) / 2
        assert pitch_from_rest(skeleton, "chest") == pytest.approx(0.04 * breath, abs=1e-5)


def test_the_knight_breathes_with_the_joints_that_it_has():
    _, skeleton = character(Breathing(phase=FULL), model=humanoid("knight"))
    esper.process(0)
    pitches = [pitch_from_rest(skeleton, role) for role in ("hips", "spine", "chest", "head")]
    assert pitches == pytest.approx([0, 0.015, 0.04, 0.04], abs=1e-5)


def test_breathing_adds_to_a_clip():
    (_, breather), (_, bare) = character(Breathing(rate=0, phase=FULL), play="Run"), character(play="Run")
    run(0.4)
    turns = turn_between(breather.pose.rotations, bare.pose.rotations)
    stated = {"spine": 0.015, "chest": 0.025, "left_shoulder": 0.025, "right_shoulder": 0.025, "neck": 0.02}
    expected = np.zeros(len(bare.rig))
    expected[[bare.rig.index(role) for role in stated]] = list(stated.values())
    np.testing.assert_allclose(turns, expected, atol=1e-5)


@pytest.mark.parametrize("layer", [Breathing, Idle])
def test_a_crowd_does_not_breathe_in_step(layer):
    crowd = [character(layer())[1] for _ in range(12)]
    breaths = []
    for _ in range(16):
        esper.process(math.pi / 16)
        breaths.append([pitch_from_rest(skeleton, "spine") for skeleton in crowd])
    alike = np.corrcoef(np.transpose(breaths)) - np.eye(len(crowd))
    assert alike.max() < 0.97
    assert np.ptp(np.mean(breaths, axis=1)) < 0.15 * 0.015


def limb_bulge(skeleton, top, middle, end):
    """How far an elbow or knee is ahead of the line through its limb."""
    upper, chord = bone(skeleton, top, middle), bone(skeleton, top, end)
    return (upper - chord * (upper @ chord))[2]


@pytest.mark.parametrize("name", ALL_FORMS)
def test_idle_hangs_mirrored_arms_and_bends_elbows_and_knees_the_right_way(name):
    entity, skeleton = character(Idle(phase=EMPTY), model=humanoid(name))
    esper.process(0)
    body, arms = skeleton.rig.humanoid, []
    for side, sign in (("left", 1), ("right", -1)):
        shoulder, elbow, hand = (f"{side}_{part}" for part in ("upper_arm", "lower_arm", "hand"))
        leg = [f"{side}_{part}" for part in ("upper_leg", "lower_leg", "foot")]
        if elbow in body:
            arms.append(bone(skeleton, shoulder, elbow) * (sign, 1, 1))
            assert math.degrees(math.asin(-arms[-1][1])) == pytest.approx(75, abs=0.1)
        else:  # Kenney's soldier, whose arms stick straight out at rest
            arms.append(in_own_frame(skeleton, turned(skeleton, shoulder, sign * body.left)) * (sign, 1, 1))
            assert 50 < math.degrees(math.asin(-arms[-1][1])) < 80
        assert arms[-1][0] > 0 and arms[-1][2] > 0
        if elbow in body and hand in body:
            assert limb_bulge(skeleton, shoulder, elbow, hand) < -0.02
        if leg[1] in body:
            assert 0.03 < limb_bulge(skeleton, *leg) < 0.25
            assert bone(skeleton, leg[0], leg[2])[1] < -0.98
    np.testing.assert_allclose(*arms, atol=0.02)
    if name in HUMANOIDS and name != "basic":  # whose mesh does not line up with its joints
        model = humanoid(name)
        worn = [not m.name.endswith(("Shield", "Sword", "Offhand")) for m in model.meshes]
        points = skinned_vertices(entity)[np.repeat(worn, [len(m.positions) for m in model.meshes])]
        assert abs(points[:, 1].min()) < 0.015 * body.size


@pytest.mark.parametrize("name", [name for name in ALL_FORMS if "soldier" not in name])
def test_idle_shifts_its_weight_over_planted_feet(name):
    _, skeleton = character(Idle(sway=2), model=humanoid(name))
    body, paths = skeleton.rig.humanoid, []
    roles = [role for role in ("hips", "left_foot", "right_foot", "left_toes", "right_toes") if role in body]
    for _ in range(36):
        esper.process(0.5)
        paths.append([in_own_frame(skeleton, skeleton.joint_position(role)) for role in roles])
    hips, *feet = np.ptp(paths, axis=0) / body.leg_length
    assert 0.03 < hips[0] < 0.1
    assert np.max(feet) < 1e-3


def test_idle_fills_the_joints_that_a_masked_track_leaves():
    (entity, skeleton), (_, idler) = character(Idle(phase=0)), character(Idle(phase=0))
    _, waver = character(play="Wave")
    esper.component_for_entity(entity, AnimationPlayer).add_track("Wave", mask="right_upper_arm")
    run(0.7)
    for role, source in (("right_lower_arm", waver), ("left_upper_arm", idler), ("left_lower_leg", idler)):
        assert turn_between(*(s.joint_rotation(role, "parent") for s in (skeleton, source))) < 1e-4


def test_a_track_at_part_weight_blends_with_the_stance_as_with_another_clip():
    (entity, skeleton), (_, idler) = character(Idle(phase=0)), character(Idle(phase=0))
    _, runner = character(play="Run")
    esper.component_for_entity(entity, AnimationPlayer).add_track("Run", weight=0.3)
    run(0.2)
    for role in ("left_upper_arm", "right_lower_arm", "left_upper_leg"):
        mixed, stance, clip = (s.joint_rotation(role, "parent") for s in (skeleton, idler, runner))
        expected = 0.7 * stance + 0.3 * clip * np.sign(stance @ clip)
        assert turn_between(mixed, expected / np.linalg.norm(expected)) < 2e-3, role
