import math

import esper
import numpy as np
import pytest

from engine_plugin import Channel, Clip, JointOffset, Model, Rig, Skeleton, SpringChain
from tests.support import corpus
from tests.support.layer_helpers import (
    SPACES,
    TAIL,
    angle_between,
    bone,
    character,
    humanoid,
    in_own_frame,
    positions,
    run,
    transform_of,
    turn_between,
    turned,
)
from tests.support.rigs import X, Y, Z, turn

REST = TAIL.rig.rest_pose.matrices[:, :3, 3]
STICK = Model(Rig(["base", "stick"], [-1, 0], [(0, 0, 0), (0, 0, -1)]))  # one spring, whose tip is at z = -2


def sideways(skeleton):
    return skeleton.joint_position("tip")[0]


def test_a_chain_at_rest_or_at_a_steady_speed_keeps_its_pose():
    entity, skeleton = character(SpringChain("a"), model=TAIL)
    run(0.5)
    np.testing.assert_allclose(positions(skeleton), REST, atol=1e-7)
    for _ in range(300):
        transform_of(entity).position[0] += 0.05
        esper.process(1 / 60)
    np.testing.assert_allclose(positions(skeleton), REST, atol=1e-4)


@pytest.mark.parametrize("dt", [1 / 20, 1 / 60, 1 / 500])
def test_a_bone_swings_as_a_damped_spring_does_at_any_rate(dt):
    entity, skeleton = character(SpringChain("stick", frequency=2, damping=0.2), model=STICK)
    esper.process(0)
    speed, omega = 0.1, 2 * math.tau
    ringing = omega * math.sqrt(1 - 0.2**2)
    for time in dt * np.arange(1, round(0.8 / dt)):
        transform_of(entity).position[0] = speed * time
        esper.process(dt)
        lag = -speed / ringing * math.exp(-0.2 * omega * time) * math.sin(ringing * time)
        assert turned(skeleton, "stick", -Z)[0] == pytest.approx(lag, abs=1e-5)


def test_gravity_droops_it_drag_streams_it_and_max_angle_holds_it():
    chains = [SpringChain("a", gravity=(0, -9.8, 0)), SpringChain("a", drag=5)]
    chains.append(SpringChain("a", gravity=(0, -1e4, 0), max_angle=0.3))
    crowd = [character(chain, model=TAIL) for chain in chains]
    for _ in range(240):
        for entity, _ in crowd:
            transform_of(entity).position[0] += 0.05
        esper.process(1 / 60)
    drooping, streaming, held = (skeleton for _, skeleton in crowd)
    slopes = [bone(drooping, a, b)[1] for a, b in ("ab", "bc", "cd")]
    assert slopes[0] < 0 and np.all(np.diff(slopes) < 0)
    assert sideways(streaming) < -0.05
    assert 0.25 < angle_between(bone(held, "d", "tip"), -Z) <= 0.3 + 1e-6


def test_it_trails_a_clip_too():
    wag = Clip(
        "wag", TAIL.rig, [Channel("base", "rotation", [0, 0.2], [turn(Y, 0), turn(Y, -40)])], duration=9
    )
    model = TAIL.with_clips(wag)
    (_, soft), (_, stiff) = character(SpringChain("a"), model=model, play=0), character(model=model, play=0)
    run(0.1)
    assert 0 < sideways(soft) < 0.7 * sideways(stiff)
    run(5)
    np.testing.assert_allclose(positions(soft), positions(stiff), atol=1e-4)


@pytest.mark.parametrize(
    "settings", [{}, {"frequency": 1000, "damping": 0}, {"frequency": 0.01, "drag": 1e6}]
)
def test_it_is_stable_at_any_dt(settings):
    entity, skeleton = character(SpringChain("a", gravity=(0, -9.8, 0), **settings), model=TAIL)
    random, transform = np.random.default_rng(0), transform_of(entity)
    for _ in range(400):
        transform.position += random.normal(size=3) * random.choice([0, 0.01, 0.3, 1e5])
        transform.yaw = random.normal()
        esper.process(random.choice([0, 1e-12, 1e-6, 1e-3, 1 / 60, 0.3, 5, 3600]))
        bones = np.diff(positions(skeleton)[1:], axis=0)
        np.testing.assert_allclose(np.linalg.norm(bones, axis=1), 0.25, atol=1e-5)
        assert max(angle_between(one, -Z) for one in bones) < math.radians(70) + 1e-5


@pytest.mark.parametrize("dt", [1, 60, 3600])
def test_long_ticks_calm_it(dt):
    entity, skeleton = character(SpringChain("a"), model=TAIL)
    for _ in range(5):
        transform_of(entity).position[0] += 0.1
        esper.process(1 / 60)
    assert sideways(skeleton) < -0.1
    run(3 * dt, dt)
    np.testing.assert_allclose(positions(skeleton), REST, atol=1e-4)


@pytest.mark.parametrize("leap", [(3, 0, 0), (1e6, 0, -1e6)])
@pytest.mark.parametrize("yaw", [0, 2.5])
def test_a_teleport_does_not_whip_it(leap, yaw):
    entity, skeleton = character(SpringChain("a"), model=TAIL)
    run(0.2)
    transform_of(entity).position, transform_of(entity).yaw = leap, yaw
    for _ in range(30):
        esper.process(1 / 60)
        np.testing.assert_allclose(positions(skeleton), REST, atol=1e-5)


def test_reset_stills_it():
    chain = SpringChain("a")
    entity, skeleton = character(chain, model=TAIL)
    esper.process(0)
    transform_of(entity).position[0] += 0.1
    esper.process(1 / 60)
    assert sideways(skeleton) < -0.05
    chain.reset()
    run(0.1)
    np.testing.assert_allclose(positions(skeleton), REST, atol=1e-6)


@pytest.mark.parametrize(
    ("file", "root"),
    [("Fox", "b_Tail01_012"), ("Knight", "Knight_Cape")],
)
def test_a_tail_and_a_cape_of_one_piece_trail_behind(file, root):
    model = corpus.load(f"gltf/{file}.glb")
    entity, skeleton = character(SpringChain(root), model=model)
    for _ in range(6):
        esper.process(1 / 60)
        transform_of(entity).position[0] += 0.02 * model.rig.humanoid.size
    moved = (model.vertices(skeleton.pose) - model.vertices(model.rig.rest_pose))[
        :, 0
    ] / model.rig.humanoid.size
    assert moved.min() < -0.02 and moved.max() < 0.01


def test_an_offset_goes_on_top_of_a_clip_and_never_piles_up():
    offset = JointOffset("head", Y, 0.5, position=(0, 0.1, 0), scale=2)
    (_, skeleton), (_, bare) = character(offset, play="Walk"), character(play="Walk")
    _, still = character(JointOffset("head", Y, 0.5))
    for dt in [0.1, 0, 0, 0.3] * 5:
        esper.process(dt)
        expected = bare.joint_matrix("head")
        expected[:3, :3] = (
            2
            * np.array([[math.cos(0.5), 0, math.sin(0.5)], Y, [-math.sin(0.5), 0, math.cos(0.5)]])
            @ expected[:3, :3]
        )
        expected[1, 3] += 0.1
        np.testing.assert_allclose(skeleton.joint_matrix("head"), expected, atol=1e-5)
        assert angle_between(turned(still, "head", Z), Z) == pytest.approx(0.5, abs=1e-5)


def test_an_override_replaces_only_what_it_is_given():
    override = JointOffset("hips", X, 0.4, space="parent", override=True)
    (_, skeleton), (_, bare) = character(override, play="Run"), character(play="Run")
    run(0.3)
    assert angle_between(turned(skeleton, "hips", Y), (0, math.cos(0.4), math.sin(0.4))) < 1e-5
    np.testing.assert_allclose(skeleton.joint_position("hips"), bare.joint_position("hips"), atol=1e-6)
    override.angle, override.position = 0, (0, 0, 0)
    esper.process(0)
    np.testing.assert_allclose(
        skeleton.joint_matrix("hips"), Skeleton(bare.rig).joint_matrix("hips"), atol=1e-6
    )


@pytest.mark.parametrize("name", ["cesium", "disguised rocketbox", *SPACES])
def test_character_space_means_the_same_on_every_rig(name):
    model = humanoid(name)
    body, rest = model.rig.humanoid, Skeleton(model.rig)
    _, skeleton = character(JointOffset("head", X, 0.5, position=(0.1 * body.size, 0, 0)), model=model)
    esper.process(0)
    crown = in_own_frame(skeleton, turned(skeleton, "head", body.up))
    np.testing.assert_allclose(crown, (0, math.cos(0.5), math.sin(0.5)), atol=1e-4)
    moved = in_own_frame(skeleton, skeleton.joint_position("head") - rest.joint_position("head"))
    np.testing.assert_allclose(moved / body.size, (0.1, 0, 0), atol=1e-5)


@pytest.mark.parametrize(("space", "axis"), [("world", X), ("model", -Z), ("parent", Y), ("joint", Z)])
def test_spaces(space, axis):
    """`axis` is where the x of each space points in the world."""
    model = Model(Rig(["hull", "turret"], [-1, 0], None, [(0.5, 0.5, 0.5, 0.5), turn(Y, 90)]))
    place = {"model": model, "rotation": turn(Y, 90)}
    _, skeleton = character(JointOffset("turret", X, 0.7, position=X, space=space), **place)
    _, bare = character(**place)
    esper.process(0)
    np.testing.assert_allclose(skeleton.joint_position("turret", "world"), axis, atol=1e-6)
    change = skeleton.joint_matrix(1, "world")[:3, :3] @ bare.joint_matrix(1, "world")[:3, :3].T
    np.testing.assert_allclose(change @ axis, axis, atol=1e-6)
    assert np.trace(change) == pytest.approx(1 + 2 * math.cos(0.7))


def test_a_rotation_is_the_same_as_its_axis_and_angle():
    _, skeleton = character(JointOffset("a", rotation=-turn(Y, 100), weight=0.5), model=TAIL)
    esper.process(0)
    assert turn_between(skeleton.joint_rotation("a"), turn(Y, 50)) < 1e-6


@pytest.mark.parametrize(("metres", "dt"), [(0.4, 1 / 60), (0.2, 1 / 240), (0.6, 1 / 20), (1.5, 0.5), (4, 2)])
@pytest.mark.parametrize("speed", [0, 3])
def test_a_short_or_slow_teleport_changes_nothing(metres, dt, speed):
    (entity, skeleton), (other, steady) = (character(SpringChain("a"), model=TAIL) for _ in range(2))
    for tick, step in enumerate([1 / 60] * 20 + [dt] + [1 / 60] * 20):
        transform_of(entity).position += (metres * (tick == 20), 0, speed * step)
        transform_of(other).position += (0, 0, speed * step)
        esper.process(step)
        np.testing.assert_allclose(positions(skeleton), positions(steady), atol=1e-5)


def test_a_dash_is_no_teleport():
    entity, skeleton = character(SpringChain("a"), model=TAIL)
    run(0.1)
    for _ in range(3):
        transform_of(entity).position[0] += 0.5
        esper.process(1 / 60)
    assert sideways(skeleton) < -0.05
