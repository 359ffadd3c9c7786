"""The mover on levels of triangles, on platforms, and among other movers."""

import copy
import itertools
import json
import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    BoxCollider,
    Channel,
    CharacterMover,
    Clip,
    CollisionBox,
    FootPlacement,
    MeshCollider,
    ProceduralPose,
    RootMotion,
    Skeleton,
    Transform,
    bundled_character,
    install_gameplay,
    spawn,
)
from tests.support import corpus
from tests.support.levels import (
    block,
    clearance,
    grid,
    ground,
    level,
    profile,
    ray_distances,
    run,
    sheet,
    stairs,
    triangles_of,
    walker,
)
from tests.support.rigs import BODY, Character


@pytest.fixture(autouse=True)
def world():
    return install_gameplay(floor=None)


def path_of(transform, seconds, rate=60):
    places = []
    for _ in range(round(seconds * rate)):
        esper.process(1 / rate)
        places.append(transform.position.copy())
    return np.array(places)


def assert_never_crosses(triangles, movers, random, ticks):
    """The ticks are short, since the chord of a long one may cut a corner that the mover went round."""
    for _ in range(ticks):
        before = [transform.position.copy() for _, transform in movers]
        for mover, _ in movers:
            if random.random() < 0.15:
                mover.wish = random.normal(size=3) * random.choice([1, 4, 12])
            if random.random() < 0.05:
                mover.jump(random.uniform(0.2, 3))
        dt = random.choice([0.004, 1 / 60, 1 / 60])
        esper.process(dt)
        for start, (_, transform) in zip(before, movers, strict=True):
            near = triangles[
                (triangles.min(axis=1) < start + 3).all(axis=1)
                & (triangles.max(axis=1) > start - 3).all(axis=1)
            ]
            for height in (0.7, 1.3):
                assert (
                    ray_distances(near, start + np.array([0, height, 0]), transform.position - start).min(
                        initial=9
                    )
                    > 1
                )


@pytest.mark.parametrize("seed", range(3))
def test_no_mover_crosses_a_triangle_of_a_heap(seed):
    random = np.random.default_rng(seed)
    heap = random.uniform((-5, 0, -5), (5, 2.5, 5), (60, 1, 3)) + random.normal(0, 0.9, (60, 3, 3))
    triangles = np.concatenate([heap, block((-6, 0, -6), (6, 9, 6))])
    level(triangles)
    movers = [walker(position=(x, 6, z), acceleration=60) for x, z in random.uniform(-5, 5, (6, 2))]
    assert_never_crosses(triangles, movers, random, 400)


def test_no_mover_crosses_a_triangle_of_a_real_level():
    model, random = corpus.load("level/testMap.glb"), np.random.default_rng(0)
    spawn(model, MeshCollider())
    names = "CircleStair", "Ramp45", "HalfCylinder0.3X8", "Seesaw", "RampU", "R1Ball"
    movers = [
        walker(position=model.rig.rest_pose.joint_position(name) + np.array([0.4, 12, 0.3]), acceleration=30)
        for name in names
    ]
    run(2)
    assert_never_crosses(triangles_of(model), movers, random, 200)


@pytest.mark.parametrize("seed", range(4))
def test_no_speed_or_tick_gets_a_mover_out_of_a_closed_cell(seed):
    """The cells are wedges with one-sided walls, a rough floor, and a roof that slopes down to it."""
    random = np.random.default_rng(seed)
    angles = np.radians([0, 20, 65, 160, 250])
    x, z = np.meshgrid(*[np.linspace(-9, 9, 30)] * 2)
    floor = grid(np.stack([x, random.normal(0, 0.04 + 0.08 * seed, x.shape), z], axis=-1))
    walls = [sheet((0, -2, 0), (13 * math.sin(a), 0, 13 * math.cos(a)), (0, 12, 0), 5) for a in angles]
    roof = sheet((-9, 0.5, -9), (18, 7, 0), (0, 0, 18), 3)
    level(floor, *walls, roof, block((-8, -3, -8), (8, 12, 8)))
    middles = (angles + np.append(angles[1:], math.tau)) / 2
    movers = [walker(position=(4 * math.sin(a), 0.6, 4 * math.cos(a)), acceleration=1e3) for a in middles]
    for _ in range(300):
        for mover, _ in movers:
            mover.wish = random.normal(size=3) * random.choice([2, 10, 60])
            mover.face = None if random.random() < 0.5 else 1.0
            if random.random() < 0.1:
                mover.push(random.normal(0, 15, 3))
        esper.process(random.uniform(0, 0.25))
        for cell, (_, transform) in enumerate(movers):
            x, y, z = transform.position
            assert (
                np.searchsorted(angles, math.atan2(x, z) % math.tau) == cell + 1 and max(abs(x), abs(z)) < 8
            )
            above = np.array([x + 1e-6, y + 0.35, z])  # The reference can slip through an edge.
            assert ray_distances(floor, above, np.array([0, -1, 0])).min() < np.inf
            assert y + 1.4 < 0.5 + 7 * (x + 9) / 18


@pytest.mark.parametrize("gap", [0, 1e-5, 0.05])
def test_it_never_sticks_on_a_seam_of_flat_ground(gap):
    random = np.random.default_rng(0)
    level(
        *(sheet((x, 0, z), (1 - gap, 0, 0), (0, 0, 1 - gap), 1 + (x + z) % 3) for x, z in np.ndindex(20, 20))
    )
    for wish in [(3, 0, 0), (2, 0, 2), *random.uniform(0.5, 4, (4, 3))]:
        mover, transform = walker(wish, (1, 0, 1.5), acceleration=1e4, turn_time=0)
        for dt in random.uniform(0.001, 0.25, 25):
            before = transform.position.copy()
            esper.process(dt)
            assert mover.grounded
            np.testing.assert_allclose(transform.position - before, np.multiply(wish, (dt, 0, dt)), atol=2e-3)


def test_it_keeps_its_pace_along_a_wall_of_many_triangles():
    level(ground(), sheet((-5, 0, 1), (40, 0, 0), (0, 3, 0), 70))
    mover, transform = walker((1.5, 0, 2))
    run(2)
    steps = np.diff(path_of(transform, 3), axis=0)
    np.testing.assert_allclose(steps, np.tile((1.5 / 60, 0, 0), (len(steps), 1)), atol=4e-4)
    assert mover.speed == pytest.approx(1.5, abs=0.02)


@pytest.mark.parametrize("degrees", [8, 30, 90, 140])
@pytest.mark.parametrize("rate", [4, 60])
def test_it_rests_in_a_corner_and_walks_out_again(degrees, rate):
    x, z = 30 * math.sin(math.radians(degrees / 2)), -30 * math.cos(math.radians(degrees / 2))
    level(ground(), *(sheet((0, 0, 0), (side * x, 0, z), (0, 3, 0), 4) for side in (-1, 1)))
    mover, transform = walker((0.3, 0, 6), (0, 0, -8))
    run(5, rate)
    assert (
        transform.position[2] == pytest.approx(-0.3 * 30 / x, rel=0.06)
        and np.ptp(path_of(transform, 1, rate), axis=0).max() < 0.01
    )
    mover.wish = 0, 0, -3
    assert path_of(transform, 1.5, rate)[-1, 2] < -0.3 * 30 / x - 2.5


@pytest.mark.parametrize(
    ("rise", "tread", "bevel"), [(0.18, 0.3, 0), (0.2, 0.21, 0), (0.3, 0.32, 0), (0.17, 0.28, 0.04)]
)
@pytest.mark.parametrize("speed", [1.2, 5])
def test_it_climbs_and_descends_stairs_without_bouncing(rise, tread, bevel, speed):
    level(stairs(rise, tread, 10, bevel))
    mover, transform = walker()
    run(0.1)
    for way in (1, -1):
        mover.wish, mover.face, places = (0, 0, way * speed), 0.0, []
        for _ in range(round(60 * (5.2 / speed + 1.2 * (way < 0)))):
            esper.process(1 / 60)
            places.append(transform.position.copy())
            assert mover.grounded
        steps = way * np.diff(places, axis=0)
        on_stairs = (np.array(places)[1:, 2] > 1.5) & (np.array(places)[1:, 2] < 3)
        assert steps[on_stairs, 2].min() > 0.95 * speed / 60
        assert steps[on_stairs, 1].min() > -1e-6 and steps[:, 1].max() < 0.25 * rise + speed / 60
        mover.wish = 0, 0, 0
        run(1)
        assert transform.position[1] == pytest.approx(10 * rise * (way > 0), abs=1e-3)


@pytest.mark.parametrize("height", [0.32, 0.4, 0.6])
@pytest.mark.parametrize("speed", [1, 30])
def test_a_low_sheet_is_a_wall(height, speed):
    level(ground(), sheet((-30, 0, 2), (60, 0, 0), (0, height, 0)))
    _, transform = walker((0.3 * speed, 0, speed), acceleration=1e3)
    assert path_of(transform, 3 if speed == 1 else 1)[:, 2].max() < 2


def test_it_slides_off_what_is_too_steep():
    level(profile((-9, 0), (0, 0), (3, 3 * math.sqrt(3))))
    mover, transform = walker((0, 0, 0), (0, 2 * math.sqrt(3), 2))
    run(0.5)
    assert not mover.grounded and mover.ground_normal == pytest.approx([0, 0.5, -math.sqrt(0.75)])
    assert transform.position[1] == pytest.approx(2 * math.sqrt(3) - 9.81 * 0.75 * 0.5**2 / 2, abs=0.1)
    run(1)
    assert mover.grounded and transform.position[1] == 0 and mover.ground_normal == pytest.approx([0, 1, 0])


@pytest.mark.parametrize("slope", [1.3, 3, 12])
def test_it_can_walk_along_a_steep_groove_and_jump_in_it(slope):
    level(profile((-2, 2 * slope), (0, 0), (2, 2 * slope), half=20))
    mover, transform = walker((0, 0, 0), (0, 6, 0.1))
    run(2)
    mover.wish = 2, 0, 0
    run(2)
    assert transform.position[0] > 3 and transform.position[1] > -0.01 and mover.grounded
    mover.jump(1)
    assert np.ptp(path_of(transform, 0.6)[:, 1]) > 0.8


def test_it_walks_on_the_storey_that_it_is_on_and_stops_at_the_ceiling():
    level(ground(), ground(height=2.5, cells=40))
    (lower, below), (_, above) = walker((1, 0, 0)), walker((1, 0, 0), (0, 2.5, 0))
    run(0.5)
    assert lower.ground_height(0, 0) == pytest.approx(0, abs=1e-12)
    lower.jump(2)
    assert path_of(below, 1)[:, 1].max() == pytest.approx(0.75, abs=0.01)
    np.testing.assert_allclose(above.position - below.position, (0, 2.5, 0), atol=1e-4)


def test_a_ramp_does_not_squeeze_it_through_a_ceiling():
    level(profile((-9, 0), (0, 0), (10, 2)), ground(height=2.5))
    mover, transform = walker((0, 0, 5))
    run(3)
    assert transform.position[1] == pytest.approx(0.75, abs=0.02) and mover.speed < 0.05
    mover.wish = 0, 0, -2
    run(3)
    assert transform.position[1] == 0


@pytest.mark.parametrize(("thickness", "start"), [(0, 0), (0, 0.1), (0.2, 0.05), (1.5, 0.2), (1.5, -0.6)])
def test_a_start_inside_a_wall_ends_beside_it(thickness, start):
    wall = (
        block((-9, 0, -thickness / 2), (9, 3, thickness / 2))
        if thickness
        else sheet((-9, 0, 0), (18, 0, 0), (0, 3, 0))
    )
    level(ground(), wall)
    _, transform = walker(position=(0, 0, start))
    run(0.1)
    assert (
        abs(transform.position[2]) == pytest.approx(thickness / 2 + 0.3, abs=0.01)
        and transform.position[1] == 0
    )
    assert transform.position[2] * start >= 0


def test_a_start_sunk_in_the_ground_ends_on_it_and_a_room_is_no_wall():
    level(block((-2, 0.6, -2), (2, 4, 2)))
    _, transform = walker()
    run(0.5)
    assert transform.position == pytest.approx([0, 0.6, 0], abs=1e-3)


def test_it_sidesteps_and_backs_up_while_it_faces_one_way():
    level(ground())
    mover, transform = walker((2, 0, 0), acceleration=8)
    mover.face = 0, 5, 1
    run(1)
    assert transform.position == pytest.approx([2 - 2**2 / 16, 0, 0]) and transform.yaw == mover.face == 0
    mover.wish, mover.face = (0, 0, -2), 0.5
    run(2)
    assert mover.velocity == pytest.approx([0, 0, -2]) and transform.yaw == pytest.approx(0.5)
    mover.face = None
    run(1 / 60)
    assert mover.velocity == pytest.approx([0, 0, -2], abs=0.3)
    run(2)
    assert mover.velocity == pytest.approx([0, 0, -2], abs=1e-4) and abs(transform.yaw) == pytest.approx(
        math.pi, abs=1e-4
    )


def test_a_push_dies_away_on_the_ground_and_at_a_wall():
    level(ground(), sheet((-9, 0, 1), (18, 0, 0), (0, 3, 0)))
    mover, transform = walker(acceleration=8)
    run(0.1)
    mover.push((4, 0, 0))
    run(1)
    assert transform.position == pytest.approx([4**2 / 16, 0, 0]) and transform.yaw == 0
    mover.push((0, 0, 50))
    run(0.1)
    assert transform.position[2] == pytest.approx(0.7, abs=1e-3) and not mover.velocity.any()


def test_a_landing_is_raised_once_with_its_speed():
    level(ground())
    landings = []

    def on_landing(entity, speed):
        landings.append((entity, speed))

    esper.set_handler("mover_landed", on_landing)
    walker()
    mover, _ = walker(position=(5, 2, 0))
    run(0.5)
    assert mover.velocity == pytest.approx([0, -9.81 / 2, 0])
    esper.process(0.25)
    assert mover.landing_speed == pytest.approx(math.sqrt(2 * 9.81 * 2), abs=0.17)
    run(1)
    assert landings == [(3, pytest.approx(6.26, abs=0.17))] and mover.landing_speed == 0


def platform(kind, *parts):
    transform = Transform()
    if kind == "box":
        return esper.create_entity(BoxCollider(CollisionBox((0, -0.1, 0), (3, 0.1, 3))), transform), transform
    return level(ground(3), *parts, transform=transform), transform


@pytest.mark.parametrize("kind", ["box", "mesh"])
@pytest.mark.parametrize("rate", [4, 144])
def test_a_platform_carries_it_as_it_moves_and_turns(kind, rate):
    entity, deck = platform(kind, sheet((-3, 0, 2.5), (6, 0, 0), (0, 2, 0)))
    mover, transform = walker(position=(1, 0, 2))
    run(1, rate)
    for tick in range(1, 3 * rate):
        time = tick / rate
        deck.position, deck.yaw = (9 * time, 4 * math.sin(3 * time), -2 * time), 2 * time
        esper.process(1 / rate)
        np.testing.assert_allclose(transform.position, (deck.matrix @ (1, 0, 2, 1))[:3], atol=1e-6)
        np.testing.assert_allclose(transform.forward, deck.forward, atol=1e-6)
        assert mover.grounded and mover.speed == 0 and mover.ground_entity == entity


def test_a_jump_on_a_moving_platform_lands_on_the_same_spot_and_a_saved_rider_goes_on_alike():
    _, deck = platform("mesh")
    (mover, transform), twins = walker(), []
    for tick in range(120):
        if tick == 20:
            twins = CharacterMover(), copy.deepcopy(transform)
            twins[0].set_state(json.loads(json.dumps(mover.get_state())))
            esper.create_entity(*twins)
            assert mover.velocity == pytest.approx([6, 1.2, 0])
        if tick == 30:
            mover.jump(1), twins[0].jump(1)
        deck.position += 0.1, 0.02, 0
        esper.process(1 / 60)
        if tick == 2:
            spot = transform.position - deck.position
        if twins:
            assert twins[1].get_state() == transform.get_state()
    assert mover.grounded and transform.position - deck.position == pytest.approx(spot, abs=0.01)


def test_a_wall_scrapes_a_rider_off_and_a_fast_door_takes_it_along():
    _, deck = platform("box")
    level(sheet((1, 0.1, -9), (0, 0, 18), (0, 3, 0)), ground(height=-1))
    door = Transform((-9, -1, -2))
    level(sheet((-1, 0, 0), (2, 0, 0), (0, 3, 0)), transform=door)
    (_, rider), (_, hit) = walker(), walker(position=(-9, -1, 0))
    run(0.1)
    for _ in range(4):
        deck.position[0] += 0.6
        door.position[2] += 1.3
        esper.process(0.1)
    assert rider.position == pytest.approx([0.7, 0, 0], abs=1e-3)
    assert hit.position == pytest.approx([-9, -1, door.position[2] + 0.3], abs=1e-3)


def test_it_minds_only_its_layers():
    level(ground())
    level(sheet((-9, 0, 1), (18, 0, 0), (0, 3, 0)), layers=2)
    (_, ghost), (_, body) = walker((0, 0, 2), collides_with=~2), walker((0, 0, 2))
    run(2)
    assert body.position[2] < 0.71 < 3 < ghost.position[2]


@pytest.mark.parametrize("rate", [4, 60])
def test_movers_that_keep_apart_do_so_within_the_walls(rate):
    random = np.random.default_rng(0)
    level(block((-3, 0, -3), (3, 3, 3)))
    crowd = [
        walker(position=(0, 0, 0) if n < 3 else (x, 0, z), keep_apart=True)
        for n, (x, z) in enumerate(random.uniform(-2, 2, (20, 2)))
    ]
    for tick in range(4 * rate):
        for mover, transform in crowd:
            mover.wish = 0.5 * ((3, 0, 3) - transform.position)
        esper.process(1 / rate)
        places = [transform.position for _, transform in crowd]
        assert np.abs(places).max() < 2.701
        assert tick < rate or min(itertools.starmap(math.dist, itertools.combinations(places, 2))) > 0.54


def test_head_on_they_stop_and_one_without_the_option_is_not_moved():
    level(ground())
    (one, first), (_, second) = walker((0, 0, 5), (0, 0, -3), keep_apart=True), walker()
    _, upstairs = walker(position=(0, 9, 0), gravity=0, keep_apart=True)
    run(2, 4)
    assert first.position[2] == pytest.approx(-0.6, abs=1e-3) and one.speed < 0.01
    assert not second.position.any() and upstairs.position.tolist() == [0, 9, 0]


@pytest.mark.parametrize("rate", [4, 60])
def test_root_motion_walks_the_level(rate):
    level(profile((-9, 0), (1, 0), (3, 0.5), (9, 0.5)), sheet((-9, 0, 5), (18, 0, 0), (0, 3, 0)))
    roll = Clip("roll", BODY, [Channel("root", "translation", [0, 1], [(0, 1, 0), (0, 1, 4)])])
    character = Character(roll, extra=[RootMotion(), mover := CharacterMover()])
    character.player.play("roll")
    run(0.5, rate)
    assert character.transform.position == pytest.approx(
        [0, 0.25, 2], abs=1e-3
    ) and mover.speed == pytest.approx(4)
    assert (
        path_of(character.transform, 2, rate)[:, 2].max() == pytest.approx(4.7, abs=1e-3)
        and mover.speed < 1e-3
    )


def test_feet_find_the_mesh_of_their_own_storey():
    slope = sheet((-2, -0.6, -2), (4, 1.2, 0), (0, 0, 4))
    level(slope, ground(height=3))
    mover = CharacterMover()
    hero = spawn(bundled_character(), mover, ProceduralPose(FootPlacement(mover.ground_height)))
    run(0.5)
    left, right = (
        esper.component_for_entity(hero, Skeleton).joint_position(f"{side}_foot", "world")
        for side in ("left", "right")
    )
    assert (left[1] - right[1]) / (left[0] - right[0]) == pytest.approx(0.3, abs=0.01)
    assert clearance(slope, left) < 0.15
