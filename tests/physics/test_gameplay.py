"""The character mover, box colliders and the follow camera, against closed forms."""

import copy
import json
import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    BoxCollider,
    CharacterMover,
    CollisionBox,
    FollowCamera,
    FollowCameraSystem,
    MovementSystem,
    Transform,
    from_axis_angle,
    install,
    install_gameplay,
)
from tests.support.levels import run, walker

X, Y = (1, 0, 0), (0, 1, 0)


@pytest.fixture
def world():
    return install_gameplay()


def solid(center, half_extents, rotation=(0, 0, 0, 1), *components):
    return esper.create_entity(BoxCollider(CollisionBox(center, half_extents, rotation)), *components)


def ramp(degrees):
    """Its top rises along +Z from the line z = 1 on the floor."""
    angle = math.radians(degrees)
    along, normal = np.array([0, np.sin(angle), np.cos(angle)]), np.array([0, np.cos(angle), -np.sin(angle)])
    solid(np.array([0, 0, 1]) + 10 * along - normal, (50, 1, 12), from_axis_angle(X, -angle))


def gap_to(box, points):
    """The distance from points to a box, by its matrix."""
    center, half, rotation = box
    own = (np.asarray(points) - center) @ Transform(rotation=rotation).matrix[:3, :3]
    return np.linalg.norm(np.maximum(np.abs(own) - half, 0), axis=-1)


@pytest.mark.parametrize("rate", [1, 30, 144])
def test_it_speeds_up_and_stops_as_its_acceleration_says(world, rate):
    mover, transform = walker((0, 0, 4), acceleration=8)
    run(2, rate)
    assert transform.position == pytest.approx([0, 0, 4 * 2 - 4**2 / (2 * 8)], abs=1e-3)
    assert mover.speed == pytest.approx(4) and mover.grounded
    mover.wish = 0, 0, 0
    run(1, rate)
    assert transform.position[2] == pytest.approx(8, abs=1e-3) and mover.speed == 0


def test_it_turns_smoothly_and_moves_the_way_it_faces(world):
    _, transform = walker((2, 0, 0), turn_time=0.2)
    for tick in range(1, 120):
        before = transform.position.copy()
        esper.process(1 / 120)
        step = transform.position - before
        assert transform.yaw == pytest.approx(math.pi / 2 * (1 - math.exp(-tick / 120 / 0.2)))
        assert step @ transform.forward > 0.998 * np.linalg.norm(step) > 0


@pytest.mark.parametrize(("dt", "speed"), [(1 / 60, 4), (5, 4), (1e9, 4), (1 / 60, 900), (3, 900)])
def test_a_thin_wall_stops_it_at_any_speed_and_frame_length(world, dt, speed):
    solid((0, 1, 3), (5, 1, 0.001))
    mover, transform = walker((0, 0, speed), acceleration=1e4)
    for _ in range(90 if dt < 1 else 2):
        esper.process(dt)
    assert transform.position == pytest.approx([0, 0, 2.699], abs=0.016) and mover.speed == 0


def test_it_slides_along_a_wall_and_faces_that_way(world):
    solid((0, 1, 2), (50, 1, 1))
    mover, transform = walker((1.2, 0, 1.6))
    run(3)
    assert transform.position[2] == pytest.approx(0.7, abs=0.016)
    assert (mover.speed, transform.yaw) == pytest.approx((1.2, math.pi / 2), abs=0.01)


def test_it_comes_to_rest_in_a_narrowing_gap(world):
    walls = [((side * 0.9, 1, 4), (0.1, 1, 4), from_axis_angle(Y, -side * 0.2)) for side in (-1, 1)]
    for wall in walls:
        solid(*wall)
    mover, transform = walker((0, 0, 4))
    run(4)
    assert min(gap_to(wall, transform.position + Y) for wall in walls) > 0.295
    assert 5 < transform.position[2] < 7 and mover.speed < 0.05


@pytest.mark.parametrize("degrees", [10, 30, 44])
def test_it_keeps_to_a_slope_up_and_down(world, degrees):
    ramp(degrees)
    mover, transform = walker()
    for wish in (3, -3):
        mover.wish = 0, 0, wish
        run(1.2)
        _, y, z = transform.position
        assert mover.grounded and y == pytest.approx(
            max(z - 1, 0) * math.tan(math.radians(degrees)), abs=0.01
        )
        assert wish < 0 or z > 3


@pytest.mark.parametrize("degrees", [47, 55, 70, 88])
def test_a_steep_slope_is_a_wall(world, degrees):
    ramp(degrees)
    mover, transform = walker((0, 0, 4))
    run(3)
    assert transform.position[1] < 0.02 and transform.position[2] < 1.02 and mover.speed < 0.05


def test_it_climbs_stairs_without_a_jolt_but_no_higher_step(world):
    for step in range(5):
        solid((0, 0, 6 + 0.35 * step), (1, 0.18 * (step + 1), 5))
    solid((0, 0, 6), (1, 0.9 + 0.33, 1))
    _, transform = walker((0, 0, 1.4))
    heights = []
    for _ in range(300):
        esper.process(1 / 60)
        heights.append(transform.position[1])
    assert heights[-1] == pytest.approx(0.9, abs=1e-4) and 4.6 < transform.position[2] < 5
    assert np.diff(heights).min() > -1e-9 and np.diff(heights).max() < 0.05


def test_it_falls_freely_and_lands_on_a_thin_board(world):
    solid((0, 2, 0), (1, 0.001, 1))
    mover, transform = walker(position=(0, 100, 0))
    run(1)
    assert transform.position[1] == pytest.approx(100 - 9.81 / 2) and not mover.grounded
    esper.process(10)
    assert transform.position[1] == pytest.approx(2.001) and mover.grounded


@pytest.mark.parametrize(("ceiling", "top"), [(9, 1), (2.25, 0.5)])
def test_a_jump_reaches_its_height_or_the_ceiling(world, ceiling, top):
    solid((0, ceiling + 0.01, 0), (3, 0.01, 3))
    mover, transform = walker()
    run(0.1)
    heights = []
    for tick in range(70):
        if tick < 10:
            mover.jump(1)
        esper.process(1 / 60)
        heights.append(transform.position[1])
    assert max(heights) == pytest.approx(top, abs=0.02) and heights[-1] == 0


def test_it_passes_under_a_beam_only_if_it_fits(world):
    solid((0, 1.7, 2), (9, 0.1, 0.1))
    (_, tall), (_, short) = walker((0, 0, 2)), walker((0, 0, 2), height=1.5)
    run(3)
    assert tall.position[2] < 1.9 < 5 < short.position[2]


def test_it_is_put_out_of_a_box_and_pushed_by_one_but_not_by_its_own(world):
    door = Transform((0.8, 0, 0))
    solid((0, 1, 0), (1, 1, 3), (0, 0, 0, 1), door)
    mover, transform = CharacterMover(), Transform()
    solid((0, 1, 0), (0.3, 1, 0.3), (0, 0, 0, 1), mover, transform)
    run(0.1)
    assert transform.position == pytest.approx([-0.5, 0, 0])
    for _ in range(20):
        door.position[0] -= 0.05
        esper.process(1 / 60)
    assert transform.position == pytest.approx([-1.5, 0, 0]) and mover.speed == 0


@pytest.mark.parametrize("seed", range(6))
def test_no_walk_among_random_boxes_ends_inside_one(world, seed):
    random = np.random.default_rng(seed)
    boxes = [
        (
            (x, 1, z),
            (*random.uniform(0.01, 0.9, 1), 3, *random.uniform(0.01, 0.9, 1)),
            from_axis_angle(Y, turn),
        )
        for x, z, turn in random.uniform(-6, 6, (40, 3))
        if math.hypot(x, z) > 1.7
    ]
    for box in boxes:
        solid(*box)
    mover, transform = walker()
    for _ in range(200):
        mover.wish = random.normal(0, 4, 3) - 0.5 * transform.position
        esper.process(random.choice([0.004, 0.03, 0.5]))
        assert min(gap_to(box, transform.position + Y) for box in boxes) > 0.29


def test_boxes_follow_their_transform_through_a_mirror(world):
    box = CollisionBox((1, 2, 3), (0.5, 1, 2), from_axis_angle((1, 2, 3), 0.7))
    transform = Transform((4, 5, 6), from_axis_angle((3, 1, 2), 1.1), (-2, 2, 2))
    entity = esper.create_entity(BoxCollider(box), transform)
    signs = np.array(list(np.ndindex(2, 2, 2))) * 2 - 1

    def corners(matrix, half):
        return np.sort((signs * half) @ matrix[:3, :3].T + matrix[:3, 3], axis=0)

    (center,), (half,), (rotation,) = world.boxes
    expected = corners(transform.matrix @ Transform(box.center, box.rotation).matrix, box.half_extents)
    assert corners(Transform(center, rotation).matrix, half) == pytest.approx(expected)
    esper.remove_component(entity, BoxCollider)
    assert len(world.boxes[0]) == 0


def test_heights_and_rays(world):
    crate, roof = solid((0, 0.1, 0), (1, 0.1, 1)), solid((0, 3, 0), (2, 0.5, 2))
    assert world.ground_height([0, 1.5, 9], 0) == pytest.approx([3.5, 3.5, 0])
    assert world.ground_height([0, 1.5], 0, below=2) == pytest.approx([0.2, 0])
    assert world.ground_height(0, 0, ignore=roof) == pytest.approx(0.2)
    assert world.raycast((0, 2, 0), (0, -5, 0)) == (pytest.approx(1.8), crate)
    assert world.raycast((0, 2, 0), Y, margin=0.1) == (pytest.approx(0.4), roof)
    assert world.raycast((5, 3, 0), (4, -3, 0)) == (pytest.approx(5), None)
    assert world.raycast((5, 3, 0), X) is None
    mover, _ = walker()
    run(0.1)
    assert mover.ground_height([0, 1.5], [0, 0]) == pytest.approx([0.2, 0])
    world.floor = None
    assert np.isnan(world.ground_height(9, 9)) and world.raycast((5, 3, 0), (4, -3, 0)) is None


def test_a_broken_transform_harms_nothing_else(world):
    broken = Transform()
    solid((0, 1, 1), (1, 1, 0.1), (0, 0, 0, 1), broken)
    (_, lost), (_, sound) = walker((0, 0, 1)), walker((0, 0, 1))
    broken.position[0] = lost.position[1] = np.nan
    run(2)
    assert sound.position[2] > 1.9 and world.ground_height(0, 1) == 0


def test_a_saved_mover_goes_on_alike(world):
    mover, transform = walker((1, 0, -3), (0, 9, 0))
    run(0.2)
    loaded, twin = CharacterMover(), copy.deepcopy(transform)
    loaded.set_state(json.loads(json.dumps(copy.copy(mover).get_state())))
    esper.create_entity(loaded, twin)
    run(1)
    assert twin.get_state() == transform.get_state()


def camera_on(target, *args, **options):
    follow, eye = FollowCamera(target, *args, **options), Transform()
    esper.create_entity(follow, eye)
    return follow, eye


def test_the_camera_orbits_and_zooms_within_its_limits(world):
    follow, eye = camera_on(esper.create_entity(Transform((1, 0, 2))), 4, pitch=0, smoothing=0)
    follow.orbit(math.pi / 2, math.pi / 6)
    follow.zoom(0.5)
    esper.process(0)
    assert eye.position == pytest.approx([1 - math.sqrt(3), 2.2, 2])
    assert eye.position + 2 * eye.forward == pytest.approx([1, 1.2, 2])
    assert follow.direction(0, 1) == pytest.approx(X)
    assert follow.direction(1, 0) == pytest.approx(np.cross(X, Y))
    follow.orbit(0, 9)
    follow.zoom(1e6)
    assert (follow.pitch, follow.distance) == (follow.max_pitch, follow.max_distance)


@pytest.mark.parametrize("rate", [30, 144])
def test_the_camera_trails_by_its_smoothing(world, rate):
    target = Transform()
    _, eye = camera_on(esper.create_entity(target), smoothing=0.1)
    for _ in range(2 * rate):
        target.position[0] += 3 / rate
        esper.process(1 / rate)
    assert eye.position[0] == pytest.approx(6 - 3 * 0.1)


def test_the_camera_stays_out_of_walls_and_the_floor(world):
    wall = (0, 2, 3), (2, 2, 1), from_axis_angle(Y, 0.3)
    solid(*wall)
    mover = CharacterMover()
    mover.wish = 0.5, 0, 2
    hero = solid((0, 1, 0), (0.3, 1, 0.3), (0, 0, 0, 1), mover, Transform())
    follow, eye = camera_on(hero, 6, pitch=-0.3)
    lengths = []
    for _ in range(400):
        follow.orbit(0.05, 0.002)
        esper.process(1 / 60)
        aim = esper.component_for_entity(hero, Transform).position + follow.offset
        lengths.append(np.linalg.norm(eye.position - aim))
        assert gap_to(wall, eye.position) > 0.05 and eye.position[1] > 0.199
        assert gap_to(wall, np.linspace(eye.position, aim, 30)).min() > 0
    assert min(lengths) < 1 and max(lengths) > 5.9


def test_the_camera_stays_when_its_target_goes(world):
    target = esper.create_entity(Transform((5, 0, 5)))
    follow, eye = camera_on(target)
    run(0.1)
    before = eye.position.copy()
    esper.delete_entity(target)
    run(0.5)
    assert follow.target is None and eye.position == pytest.approx(before)


def test_the_systems_come_with_one_call_and_go_with_the_plugin():
    plugin = install()
    assert esper.get_processor(MovementSystem) is None
    assert install_gameplay() is install_gameplay(floor=-2)
    _, transform = walker()
    run(1)
    assert transform.position[1] == -2
    plugin.uninstall()
    assert esper.get_processor(MovementSystem) is esper.get_processor(FollowCameraSystem) is None


@pytest.mark.parametrize("component", [CharacterMover, FollowCamera])
def test_a_missing_transform_is_pointed_out(world, component):
    esper.create_entity(component())
    with pytest.warns(RuntimeWarning, match=f"no Transform, so its {component.__name__}"):
        esper.process(0.1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: CharacterMover(radius=0), "radius must be at least"),
        (lambda: CharacterMover(max_slope=45), "max_slope must be at most"),
        (lambda: walker((math.nan, 0, 0)), "wish must be 3 finite"),
        (lambda: CharacterMover().set_state({}), "CharacterMover.get_state"),
        (lambda: BoxCollider([CollisionBox(X, X)]), r"\*model.collision_boxes"),
        (lambda: BoxCollider(CollisionBox(X, (1, -1, 1))), "half_extents"),
        (lambda: FollowCamera(Transform()), "target must be an entity"),
        (lambda: FollowCamera(pitch=30), "pitch must be at most"),
        (lambda: install_gameplay(floor=math.nan), "floor"),
        (lambda: install_gameplay().raycast(X, (0, 0, 0)), "direction"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()
