"""IK for chains of any length."""

import math

import esper
import numpy as np
import pytest

from engine_plugin import ChainIK, Model, Rig, Transform, from_axis_angle
from tests.support.creatures import creature
from tests.support.layer_helpers import SPACES, TAIL, character, positions, turn_between
from tests.support.skeletons import disguised, transformed


def tentacle(bones):
    """It is one metre long, and points up."""
    return Model(
        Rig(list(map(str, range(bones + 1))), range(-1, bones), [(0, 0, 0), *[(0, 1 / bones, 0)] * bones])
    )


def bends(skeleton):
    return turn_between(skeleton.pose.rotations, skeleton.rig.rest_pose.rotations)


@pytest.mark.parametrize("bones", [2, 3, 6, 20, 100])
def test_it_reaches_whatever_is_in_range_and_keeps_its_bones(bones):
    random = np.random.default_rng(bones)
    _, skeleton = character(layer := ChainIK((0, bones), max_bend=math.pi), model=tentacle(bones))
    for way in random.normal(size=(40, 3)):
        layer.target = target = way / np.linalg.norm(way) * random.uniform(0.2, 0.98)
        esper.process(1 / 60)
        assert math.dist(positions(skeleton)[-1], target) < 1e-3
        np.testing.assert_allclose(
            np.linalg.norm(np.diff(positions(skeleton), axis=0), axis=1), 1 / bones, rtol=1e-4
        )


def test_a_straight_chain_curls_evenly_to_a_target_on_its_own_line():
    _, skeleton = character(ChainIK((0, 10), (0, 0.7, 0)), model=tentacle(10))
    esper.process(0)
    assert math.dist(positions(skeleton)[-1], (0, 0.7, 0)) < 1e-3
    assert bends(skeleton)[1:-1].max() < 2 * bends(skeleton)[1:-1].min()


def test_it_points_at_what_is_too_far():
    _, skeleton = character(ChainIK((0, 8), (30, 40, 0)), model=tentacle(8))
    esper.process(0)
    np.testing.assert_allclose(positions(skeleton)[-1], (0.6, 0.8, 0), atol=1e-3)


def test_limits_hold_and_the_other_joints_make_up_for_them():
    random, limits = np.random.default_rng(0), np.array([0, 0.1, *[0.5] * 6, 0])
    layer = ChainIK((0, 8), max_bend=0.5, limits={"0": 0, 1: 0.1})
    _, skeleton = character(layer, model=tentacle(8))
    for _ in range(30):
        layer.target = random.normal(size=3)
        esper.process(1 / 60)
        assert (bends(skeleton) < limits + 1e-4).all()
        angles = np.cumsum(limits[:-1]) * random.uniform(0.2, 0.9)  # An arc that the limits allow.
        layer.target = target = np.sin(angles).sum() / 8, np.cos(angles).sum() / 8, 0
        esper.process(1 / 60)
        assert math.dist(positions(skeleton)[-1], target) < 5e-3


@pytest.mark.parametrize("max_bend", [0.4, 1.2])
@pytest.mark.parametrize(
    "path",
    [
        lambda t: (0.6 * math.cos(t), 0.5, 0.6 * math.sin(t)),
        lambda t: (0.5 * math.cos(t), 0.6, 0),
        lambda t: (0.3, 0.8 + 0.5 * math.sin(t), 0),
        lambda t: (2 * math.sin(t), 2 * math.cos(t), 0.01),
    ],
    ids=["round it", "across its line", "in and out of reach", "behind its base"],
)
def test_a_moving_target_flips_nothing(path, max_bend):
    _, skeleton = character(layer := ChainIK((0, 8), max_bend=max_bend), model=tentacle(8))
    poses = []
    for time in np.arange(0, 7, 1 / 60):
        layer.target = path(time)
        esper.process(1 / 60)
        poses.append(positions(skeleton))
    assert np.abs(np.diff(poses, axis=0)).max() < 0.1


@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_axes_units_mirrors_and_the_transform_make_no_difference(space):
    model = Model(transformed(disguised(TAIL.rig), space))
    body = Transform((3, 1, 2), from_axis_angle((1, 2, 3), 1), 2)
    target = (body.matrix @ (*np.dot(space, (0.4, 1.3, -0.5)), 1))[:3]
    entity, skeleton = character(ChainIK(model.rig.names[-5:], target), model=model)
    esper.add_component(entity, body)
    esper.process(0)
    assert (
        math.dist(skeleton.joint_position(len(model.rig) - 1, "world"), target) < 2e-3 * np.abs(space).max()
    )


def test_a_horse_lowers_its_nose_while_it_walks():
    model = creature("horse")
    body = model.rig.anatomy
    target = model.rig.rest_pose.joint_position(body.head) + np.array([0.1, -0.3, -0.05])
    _, skeleton = character(ChainIK((body.spine[-1], body.head), target), model=model, play="Walk")
    for _ in range(10):
        esper.process(0.1)
        assert math.dist(skeleton.joint_position(body.head), target) < 0.01


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ChainIK("tip"), "two or more"),
        (lambda: ChainIK(("a", "tip"), max_bend=-1), "max_bend"),
        (lambda: ChainIK(("a", "tip"), limits={"b": math.nan}), "limit of 'b'"),
        (lambda: ChainIK(("tip", "a")), "each under the one before"),
        (lambda: ChainIK(("a", "a")), "each under the one before"),
        (lambda: ChainIK(("b", "tip"), limits={"a": 1}), "not in its chain"),
    ],
)
def test_mistakes_are_named(make, message):
    def start():
        character(make(), model=TAIL)
        esper.process(0)

    with pytest.raises(ValueError, match=message):
        start()
