import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    FootPlacement,
    Idle,
    JointOffset,
    Model,
    ProceduralWalk,
    Rig,
    Transform,
    TwoBoneIK,
    from_axis_angle,
)
from tests.support import corpus
from tests.support.layer_helpers import (
    ALL_FORMS,
    SPACES,
    TAIL,
    angle_between,
    bone,
    character,
    humanoid,
    positions,
    run,
    transform_of,
    turn_between,
    turned,
)

ARM = "left_upper_arm", "left_lower_arm", "left_hand"
LEG = "right_upper_leg", "right_lower_leg", "right_foot"
UP = np.array([0.0, 1.0, 0.0])


def joints(skeleton, chain):
    return np.array([skeleton.joint_position(joint, "world") for joint in chain])


def lengths(skeleton, chain):
    return np.linalg.norm(np.diff(joints(skeleton, chain), axis=0), axis=1)


def unit(vector):
    return vector / np.linalg.norm(vector)


def check_reach(model, chain, given=None, tries=20, **options):
    ik, random = TwoBoneIK(given or chain, limits=False), np.random.default_rng(0)
    _, skeleton = character(ik, model=model, **options)
    esper.process(0)
    near, far = lengths(skeleton, chain)
    for reach in np.linspace(abs(near - far) + 0.02 * near, near + far, tries):
        ik.target = joints(skeleton, chain)[0] + unit(random.normal(size=3)) * reach
        ik.pole = random.normal(size=3) * near if random.random() < 0.5 else None
        esper.process(0)
        assert np.linalg.norm(joints(skeleton, chain)[2] - ik.target) < 1e-3 * (near + far)
        np.testing.assert_allclose(lengths(skeleton, chain), (near, far), rtol=1e-3)


@pytest.mark.parametrize("name", [name for name in ALL_FORMS if "soldier" not in name])
def test_hands_and_feet_reach_what_is_in_reach(name):
    for chain in (LEG,) if "robot" in name else (ARM, LEG):
        check_reach(humanoid(name), chain, chain[2], position=(1, 2, 3), rotation=(1, 2, 3, 4), scale=0.7)


def test_any_chain_of_three_reaches():
    check_reach(TAIL, ("a", "b", "c"))
    check_reach(TAIL, ("a", "d", "tip"))
    check_reach(humanoid(), ARM, play="Run")
    check_reach(corpus.load("gltf/Fox.glb"), ("b_LeftLeg01_015", "b_LeftLeg02_016", "b_LeftFoot01_017"))


def test_it_reaches_under_a_scale_that_differs_between_axes():
    rest = TAIL.rig.rest_pose
    scales = np.vstack([(1.3, 0.8, 1), rest.scales[1:]])
    squashed = Model(Rig(TAIL.rig.names, TAIL.rig.parents, rest.translations, None, scales))
    for model, scale in ((TAIL, (2, 1, 0.7)), (squashed, 1)):
        _, skeleton = character(TwoBoneIK("c", (0.2, 1.2, -0.1)), model=model, scale=scale)
        esper.process(0)
        np.testing.assert_allclose(skeleton.joint_position("c", "world"), (0.2, 1.2, -0.1), atol=5e-4)


def test_out_of_reach_it_points_at_the_target_and_stays_finite():
    ik = TwoBoneIK("left_hand")
    _, skeleton = character(ik)
    shoulder, _, hand = joints(skeleton, ARM)
    before = lengths(skeleton, ARM)
    for ik.pole in (None, shoulder, hand):
        for away in (3 * (hand - shoulder), 3 * (shoulder - hand), (0, 1e15, 0), (0, 0, 0), (0, 0, 1e-9)):
            ik.target = shoulder + away
            esper.process(0)
            np.testing.assert_allclose(lengths(skeleton, ARM), before, rtol=1e-5)
            if np.linalg.norm(away) > 1:
                expected = shoulder + unit(away) * before.sum()
                np.testing.assert_allclose(joints(skeleton, ARM)[2], expected, atol=1e-4)


def test_bones_without_length_stay_finite():
    point = Model(Rig(["a", "b", "c"], [-1, 0, 1]))
    crowd = character(TwoBoneIK("c", (1, 0, 0)), model=point), character(TwoBoneIK("left_hand", UP), scale=0)
    esper.process(0)
    assert all(np.isfinite(positions(skeleton)).all() for _, skeleton in crowd)


def test_the_middle_joint_points_to_the_pole():
    pole = esper.create_entity(Transform())
    _, skeleton = character(TwoBoneIK("left_hand", (0.3, 1.2, 0.25), pole=pole))
    for transform_of(pole).position in np.random.default_rng(0).normal(size=(10, 3)):
        esper.process(0)
        shoulder, elbow, hand = joints(skeleton, ARM)
        sides = (
            np.cross(hand - shoulder, point - shoulder) for point in (elbow, transform_of(pole).position)
        )
        assert angle_between(*sides) < 1e-3


@pytest.mark.parametrize("name", ["bundled", "disguised rocketbox", "disguised basic", "cesium", *SPACES])
def test_without_a_pole_a_straight_knee_bends_forward_and_an_elbow_back(name):
    leg, arm = TwoBoneIK(LEG), TwoBoneIK(ARM)
    _, skeleton = character(leg, arm, model=humanoid(name))
    for ik, chain in ((leg, LEG), (arm, ARM)):
        top, _, end = joints(skeleton, chain)
        ik.target = top + 0.7 * (end - top)
    esper.process(0)
    assert bone(skeleton, *LEG[:2])[2] > 0.5 and bone(skeleton, *ARM[:2])[2] < -0.3


def test_weight_takes_the_end_part_of_the_way_and_keep_rotation_keeps_it_level():
    target = np.array([0.3, 1.2, 0.25])
    _, skeleton = character(TwoBoneIK("left_hand", target, keep_rotation=True, weight=0.25), play="Walk")
    _, bare = character(play="Walk")
    run(0.2)
    expected = 0.75 * bare.joint_position("left_hand") + 0.25 * target
    np.testing.assert_allclose(skeleton.joint_position("left_hand"), expected, atol=1e-4)
    assert turn_between(skeleton.joint_rotation("left_hand"), bare.joint_rotation("left_hand")) < 1e-5


@pytest.mark.parametrize("chain", [("left_hand", "head", "hips"), ("a", "b"), 0])
def test_what_is_no_chain_is_refused(chain):
    with pytest.raises(ValueError, match="three joints"):
        character(TwoBoneIK(chain))
        esper.process(0)


def rises(skeleton, flat, roles=("left_foot", "right_foot")):
    return joints(skeleton, roles) - joints(flat, roles)


@pytest.mark.parametrize("name", [name for name in ALL_FORMS if "soldier" not in name])
def test_each_foot_finds_its_step_and_the_pelvis_follows_the_lower(name):
    model = humanoid(name)
    body = model.rig.humanoid
    upright = from_axis_angle((1, 0, 0), -math.pi / 2 * body.up[2])
    step = 0.15 * body.leg_length * 2
    place = {"model": model, "position": (5, 3, 0), "rotation": upright, "scale": 2}
    _, skeleton = character(Idle(phase=0), FootPlacement(lambda x, z: 3 + step * np.sign(x - 5)), **place)
    _, flat = character(Idle(phase=0), **place)
    esper.process(0)
    sides = np.sign(joints(flat, ("left_foot", "right_foot"))[:, 0] - 5)
    np.testing.assert_allclose(rises(skeleton, flat), np.outer(sides, step * UP), atol=0.01 * step)
    np.testing.assert_allclose(rises(skeleton, flat, ["hips", "head"]), [-step * UP] * 2, atol=0.01 * step)


def test_feet_tilt_to_a_slope_up_to_a_limit():
    def slope(x, z):
        return 0.2 * x + 0.3 * z

    rotation = from_axis_angle(UP, 0.8)
    _, free = character(Idle(), FootPlacement(slope), rotation=rotation)
    _, limited = character(Idle(), FootPlacement(slope, max_tilt=0.1), rotation=rotation)
    esper.process(0)
    for foot in ("left_foot", "right_foot"):
        assert angle_between(turned(free, foot, UP, "world"), (-0.2, 1, -0.3)) < 1e-3
        assert angle_between(turned(limited, foot, UP, "world"), UP) == pytest.approx(0.1, abs=1e-3)
        x, y, z = free.joint_position(foot, "world")
        above = (y - slope(x, z)) * unit([-0.2, 1, -0.3])[1]
        assert above == pytest.approx(free.rig.rest_pose.joint_position(foot)[1], abs=1e-3)


@pytest.mark.parametrize("ground", [lambda x, z: 0, lambda x, z: x * math.nan, lambda x, z: x * 0 - 50])
def test_level_absent_or_distant_ground_leaves_a_clip_as_it_is(ground):
    (_, placed), (_, bare) = character(FootPlacement(ground), play="Run"), character(play="Run")
    for _ in range(20):
        esper.process(1 / 30)
        np.testing.assert_allclose(positions(placed), positions(bare), atol=1e-4)


def test_a_walk_over_hills_keeps_its_height_above_them():
    def hills(x, z):
        return 0.25 * np.sin(z) + 0.15 * x

    entity, skeleton = character(ProceduralWalk(1.2, phase=0), FootPlacement(hills, smoothing=0))
    _, flat = character(ProceduralWalk(1.2, phase=0))
    for tick in range(100):
        transform_of(entity).position = 0, hills(0, 0.04 * tick), 0.04 * tick
        esper.process(1 / 30)
        for foot in ("left_foot", "right_foot"):
            x, y, z = skeleton.joint_position(foot, "world")
            assert y - hills(x, z) == pytest.approx(flat.joint_position(foot)[1], abs=0.01)


def test_smoothing_softens_an_edge():
    level = [0.0]
    _, skeleton = character(FootPlacement(lambda x, z: level[0] * (x > 0), smoothing=0.1))
    run(0.1)
    start, level[0] = skeleton.joint_position("left_foot")[1], 0.2
    run(0.1)
    assert skeleton.joint_position("left_foot")[1] - start == pytest.approx(0.2 * (1 - 1 / math.e), abs=1e-3)


def test_a_crowd_asks_its_ground_once_and_a_function_of_numbers_serves_too():
    calls = []

    class Terrain:
        def height(self, x, z):
            calls.append(x)
            return 0.1 * np.sin(3 * x)

    terrain = Terrain()
    crowd = [character(FootPlacement(terrain.height), position=(x, 0, 0))[1] for x in range(5)]
    _, plain = character(FootPlacement(lambda x, z: 0.1 * math.sin(3 * x)), position=(4, 0, 0))
    run(2 / 60)
    assert len(calls) == 2
    np.testing.assert_allclose(positions(plain), positions(crowd[4]), atol=1e-6)


@pytest.mark.parametrize(
    ("ground", "error"), [(lambda x, z: 1 / 0, ZeroDivisionError), (lambda x, z: [1, 2], ValueError)]
)
def test_a_ground_that_fails_is_reported_after_the_others_have_had_their_tick(ground, error):
    character(FootPlacement(ground))
    _, other = character(FootPlacement(lambda x, z: 0.1))
    with pytest.raises(error) as caught:
        esper.process(0)
    assert "FootPlacement" in caught.value.__notes__[0]
    assert other.joint_position("hips")[1] == pytest.approx(
        other.rig.rest_pose.joint_position("hips")[1] + 0.1
    )


@pytest.mark.parametrize("chain", [ARM, LEG])
@pytest.mark.parametrize("clip", [None, "Wave"])
def test_without_a_pole_the_middle_joint_never_jumps(chain, clip):
    random, ik = np.random.default_rng(0), TwoBoneIK(chain)
    _, skeleton = character(ik, play=clip)
    esper.process(0)
    top, _, end = joints(skeleton, chain)
    for _ in range(6):
        way, miss = unit(np.cross(end - top, random.normal(size=3))), random.normal(size=3) * 0.005
        middles = []
        for along in np.linspace(-0.15, 0.15, 61):
            ik.target = top - 0.7 * (end - top) + along * way + miss
            esper.process(1 / 60)
            middles.append(joints(skeleton, chain)[1])
        assert np.linalg.norm(np.diff(middles, axis=0), axis=1).max() < 0.03


def test_the_elbow_comes_back_to_where_a_fresh_layer_has_it():
    ik, place = TwoBoneIK(ARM), (0.3, 1.2, 0.3)
    (_, skeleton), (_, fresh) = character(ik), character(TwoBoneIK(ARM, place))
    top = joints(skeleton, ARM)[0]
    for angle in np.linspace(0, 20, 200):
        ik.target = top + np.array([-0.35, 0.02 * np.cos(angle), 0.02 * np.sin(angle)])
        esper.process(1 / 60)
    for target in np.linspace(ik.target, place, 60):
        ik.target = target
        esper.process(1 / 60)
    np.testing.assert_allclose(joints(skeleton, ARM), joints(fresh, ARM), atol=1e-5)


@pytest.mark.parametrize("name", ["bundled", "quaternius", "knight", "arnaud"])
@pytest.mark.parametrize("chain", [ARM, LEG])
def test_a_knee_or_elbow_folds_to_150_degrees_and_reaches_all_beyond(name, chain):
    ik, random = TwoBoneIK(chain), np.random.default_rng(0)
    _, skeleton = character(ik, model=humanoid(name))
    near, far = lengths(skeleton, chain)
    least, top = (
        np.sqrt(near**2 + far**2 + 2 * near * far * np.cos(np.radians(150))),
        joints(skeleton, chain)[0],
    )
    for reach in np.linspace(0.01, 1, 20) * (near + far):
        way = unit(random.normal(size=3))
        ik.target = top + way * reach
        esper.process(0)
        assert np.linalg.norm(joints(skeleton, chain)[2] - top - way * max(reach, least)) < 1e-3 * (
            near + far
        )


@pytest.mark.parametrize("degrees", [10, 25, 60])
def test_a_knee_that_the_pose_bends_backwards_folds_forwards(degrees):
    ik = TwoBoneIK(LEG)
    _, skeleton = character(JointOffset(LEG[1], (1, 0, 0), -np.radians(degrees)), ik)
    ik.target = joints(skeleton, LEG)[0] - 0.5 * UP
    esper.process(0)
    assert bone(skeleton, *LEG[:2])[2] > 0.5
