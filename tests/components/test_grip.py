"""Props in the hands of any humanoid."""

import copy
import functools
import json

import esper
import numpy as np
import pytest
import trimesh

from engine_plugin import (
    Aim,
    Grip,
    Idle,
    Locomotion,
    Model,
    ProceduralPose,
    Skeleton,
    Transform,
    TwoBoneIK,
    install,
    skinned_vertices,
    spawn,
)
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS, MORE_HUMANOIDS
from tests.support.counting import lines_run_by
from tests.support.layer_helpers import TAIL, angle_between, character, humanoid, run, transform_of

FILES = {name: file for name, file in (HUMANOIDS | MORE_HUMANOIDS).items() if name != "basic"}
FINGERED = "quaternius", "m2m", "arnaud", "rocketbox", "punk", "godette"
SWORD, CROSSBOW = "modular/kaykit/sword_1handed.gltf", "modular/kaykit/crossbow_2handed.gltf"


@functools.cache
def person(name):
    return (corpus.load(FILES[name]) if FILES[name] else humanoid()).fitted(1.8)


@functools.cache
def rod(radius=0.015):
    return Model(meshes=[trimesh.creation.cylinder(radius, segment=[(0, -0.25, 0), (0, 0.6, 0)])])


def axis_of(entity, column):
    way = transform_of(entity).matrix[:3, column]
    return way / np.linalg.norm(way)


def from_rod(prop, point):
    return np.linalg.norm(np.cross(point - transform_of(prop).position, axis_of(prop, 1)))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", FILES)
def test_a_sword_lies_in_the_hand_and_points_forward_from_a_hanging_arm(name, side):
    entity, skeleton = character(Idle(sway=0), model=person(name))
    sword = spawn(corpus.load(SWORD), Grip(entity, f"{side}_hand", size=0.5))
    esper.process(0)
    body, place = skeleton.rig.humanoid, np.array(transform_of(sword).position)
    assert axis_of(sword, 1)[2] > 0.75 and abs(axis_of(sword, 0)[1]) > 0.5  # Its edge leads the knuckles.
    assert np.ptp(skinned_vertices(sword) @ axis_of(sword, 1)) == pytest.approx(0.5 * body.size, rel=0.01)
    # The body's skin is all round the grip, at the far end of the arm.
    near = skinned_vertices(entity) - place
    near = near[np.linalg.norm(near, axis=1) < 0.3]
    assert (near.min(axis=0) < 0).all() and (near.max(axis=0) > 0).all()
    last = next(role for part in ("hand", "lower_arm", "upper_arm") if (role := f"{side}_{part}") in body)
    shoulder = skeleton.joint_position(f"{side}_upper_arm")
    assert np.linalg.norm(place - shoulder) > np.linalg.norm(skeleton.joint_position(last) - shoulder)


@pytest.mark.parametrize("name", ["disguised bundled", "z-up in centimetres", "mirrored", "facing back"])
def test_the_axes_and_the_facing_of_a_rig_do_not_matter(name):
    found = []
    for model in Model(humanoid("disguised bundled").rig), humanoid(name):
        entity, skeleton = character(model=model)
        prop = spawn(rod(), Grip(entity, size=0.4))
        esper.process(0)
        body = skeleton.rig.humanoid
        frame = np.array([body.left, body.up, body.forward])
        offset = (transform_of(prop).position - skeleton.joint_position("right_hand")) / body.size
        found.append([frame @ offset, frame @ axis_of(prop, 1)])
    np.testing.assert_allclose(*found, atol=2e-3)
    assert found[1][0][0] < -0.02 and found[1][1][2] > 0.95


def test_the_knight_holds_it_by_his_slot_as_he_does_his_own():
    model = corpus.load(FILES["knight"])
    entity, skeleton = character(model=model, play="1H_Melee_Attack_Chop")
    sword = spawn(corpus.load(SWORD), Grip(entity))
    for _ in range(8):
        run(0.1)
        slot = skeleton.joint_matrix("handslot.r")
        np.testing.assert_allclose(transform_of(sword).position, slot[:3, 3], atol=1e-5)
        assert angle_between(axis_of(sword, 1), skeleton.joint_matrix("1H_Sword")[:3, 1]) < 0.01


@pytest.mark.parametrize("name", FINGERED)
def test_fingers_close_round_the_handle_and_open_when_it_is_dropped(name):
    gaps = []
    for radius in 0.008, 0.016:
        entity, skeleton = character(model=person(name))
        prop = spawn(rod(radius), grip := Grip(entity))
        esper.process(0)
        knuckles = [
            skeleton.joint_position(f"right_middle_{bone}") for bone in ("proximal", "intermediate", "distal")
        ]
        gaps.append([from_rod(prop, point) for point in knuckles])
        assert radius < min(gaps[-1]) and max(gaps[-1]) < radius + 0.035
        assert angle_between(knuckles[1] - knuckles[0], knuckles[2] - knuckles[1]) > 0.5
        assert from_rod(prop, skeleton.joint_position("right_thumb_proximal")) < radius + 0.06
        dropped_at, grip.parent = np.array(transform_of(prop).position), None
        run(0.1)
        tip = skeleton.joint_matrix("right_middle_distal")
        np.testing.assert_allclose(
            tip, person(name).rig.rest_pose.joint_matrix("right_middle_distal"), atol=1e-3
        )
        np.testing.assert_array_equal(transform_of(prop).position, dropped_at)
    assert gaps[1][0] > gaps[0][0]


@pytest.mark.parametrize("name", FILES)
def test_a_crossbow_is_carried_level_with_both_hands_through_a_run(name):
    install()
    skeleton = Skeleton(person(name).rig)
    entity = spawn(person(name), Locomotion(), skeleton, place := Transform())
    bow = spawn(corpus.load(CROSSBOW), Grip(entity, other_hand=True, size=0.42))
    probe = spawn(rod(0.03), Grip(entity, "left_hand", fingers=False))  # It shows where that palm is.
    has_wrists, spots, aims = "left_hand" in skeleton.rig.humanoid, [], []
    for tick in range(90):
        place.position += 0, 0, 2.5 / 60
        esper.process(1 / 60)
        spots.append(np.linalg.solve(transform_of(bow).matrix, [*transform_of(probe).position, 1])[:3])
        if tick > 30:
            aims.append((axis_of(bow, 2)[2], axis_of(bow, 1)[1]))
    assert np.min(aims) > 0.45 and np.mean(aims, axis=0).min() > 0.75  # It swings with the chest.
    if has_wrists:
        assert np.ptp(spots[30:], axis=0).max() < 0.12
        points = corpus.load(CROSSBOW).vertices(corpus.load(CROSSBOW).rig.rest_pose)
        assert spots[-1][2] > 0.1 and np.linalg.norm(points - spots[-1], axis=1).min() < 0.2


def test_the_other_hand_takes_a_given_point_and_leaves_a_pose_that_has_the_hands_together():
    model = person("quaternius")
    together = TwoBoneIK("right_hand", (-0.03, 1.5, 0.3)), TwoBoneIK("left_hand", (0.05, 1.45, 0.3))
    entity, skeleton = character(*together, model=model)
    prop = spawn(rod(), grip := Grip(entity, other_hand=(0, -0.12, 0)))
    probe = spawn(rod(), Grip(entity, "left_hand", fingers=False))
    run(0.5)
    np.testing.assert_allclose(skeleton.joint_position("right_hand"), (-0.03, 1.5, 0.3), atol=1e-3)
    grip.carry = 1
    run(1)
    assert skeleton.joint_position("right_hand")[1] < 1.35
    wanted = transform_of(prop).matrix @ (0, -0.12, 0, 1)
    np.testing.assert_allclose(transform_of(probe).position, wanted[:3], atol=2e-3)
    assert angle_between(axis_of(prop, 1), axis_of(probe, 1)) < 0.01


def test_an_aim_turns_the_carried_prop_and_the_other_hand_stays_on():
    entity, _ = character(Idle(), aim := Aim((5, 3, 4), axis=(0, 0, 1)), model=person("bundled"))
    aim.prop = bow = spawn(corpus.load(CROSSBOW), Grip(entity, other_hand=(0, 0, 0.25), size=0.42))
    probe = spawn(rod(0.03), Grip(entity, "left_hand", fingers=False))
    run(2)
    assert angle_between(axis_of(bow, 2), np.subtract((5, 3, 4), transform_of(bow).position)) < 0.02
    np.testing.assert_allclose(
        transform_of(probe).position, (transform_of(bow).matrix @ (0, 0, 0.25, 1))[:3], atol=0.02
    )


def test_an_offset_is_along_the_prop_and_follows_the_holder():
    entity, _ = character(scale=2, rotation=(0, 1, 0, 1), position=(3, 0, 1))
    plain, moved = (
        spawn(rod(), Grip(entity, size=1)),
        spawn(rod(), Grip(entity, size=1, position=(0, 0.1, 0))),
    )
    esper.process(0)
    np.testing.assert_allclose(
        transform_of(moved).position, (transform_of(plain).matrix @ (0, 0.1, 0, 1))[:3], atol=1e-6
    )


def test_a_grip_is_saved_copied_and_changes_hands():
    (entity, skeleton), (other, twin) = character(Idle(phase=0)), character(Idle(phase=0))
    prop = spawn(
        rod(), grip := Grip(entity, "left_hand", other_hand=(0, 0.2, 0), size=0.5, delete_with_parent=True)
    )
    grip.fade(0.5, 1)
    spawn(rod(), restored := Grip(other))
    run(0.3)
    restored.set_state(json.loads(json.dumps(grip.get_state())))
    run(0.3)
    np.testing.assert_allclose(skeleton.matrices, twin.matrices, atol=1e-6)
    assert copy.deepcopy(grip).get_state() == grip.get_state()
    with pytest.raises(ValueError, match="size"):
        restored.set_state(grip.get_state() | {"size": -1})
    grip.hand, grip.other_hand = "right_hand", False
    run(0.1)
    assert transform_of(prop).position[0] < -0.1
    esper.delete_entity(entity)
    run(0.1)
    assert not esper.entity_exists(prop)


def test_mistakes_are_named():
    with pytest.raises(KeyError, match="'right_hand'"):
        Grip(1, "right")
    entity, _ = character(model=TAIL)
    spawn(rod(), Grip(entity))
    with pytest.raises(ValueError, match="Grip needs the humanoid role right_upper_arm"):
        esper.process(0)
    esper.process(0)


def test_a_crowd_with_props_adds_no_python():
    def lines(count):
        esper.clear_database()
        install()
        for _ in range(count):
            spawn(rod(), Grip(spawn(humanoid(), ProceduralPose(Idle())), other_hand=True))
        run(0.1)
        return lines_run_by(lambda: run(0.1))

    lines(1)
    assert lines(50) == lines(2)
