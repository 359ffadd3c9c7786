"""Rays, spheres and heights among meshes and boxes."""

import copy
import pickle

import esper
import numpy as np
import pytest

from engine_plugin import (
    BoxCollider,
    CollisionBox,
    FollowCamera,
    Mesh,
    MeshCollider,
    Model,
    ModelError,
    SkinnedMesh,
    Transform,
    from_axis_angle,
    install_gameplay,
    spawn,
)
from engine_plugin.tables import collision_mesh
from tests.support import corpus
from tests.support.levels import (
    block,
    clearance,
    ground,
    level,
    model_of,
    ray_distances,
    run,
    sheet,
    triangles_of,
)
from tests.support.pictures import Stage, quad

DOWN = (0, -1, 0)


@pytest.fixture
def world():
    return install_gameplay(floor=None)


def unit_vectors(random, count):
    ways = random.normal(size=(count, 3))
    return ways / np.linalg.norm(ways, axis=1, keepdims=True)


def in_world(triangles, transform):
    return triangles @ transform.matrix[:3, :3].T + transform.matrix[:3, 3]


@pytest.mark.parametrize("scale", [1, (0.5, -2, 1.5)])
def test_rays_on_a_real_level_equal_the_reference(world, scale):
    model, random = corpus.load("level/testMap.glb"), np.random.default_rng(0)
    transform = Transform((3, -2, 5), from_axis_angle((1, 5, 2), 0.6), scale)
    entity = spawn(model, transform, MeshCollider())
    triangles = in_world(triangles_of(model), transform)
    ways = unit_vectors(random, 150)
    origins = triangles[random.integers(len(triangles), size=150)].mean(axis=1) + random.normal(
        0, 3, (150, 3)
    )
    hits = world.raycast_many(origins, 7 * ways)
    for origin, way, distance, found, point, normal in zip(origins, ways, *hits[:4], strict=True):
        distances = ray_distances(triangles, origin, way)
        assert distance == pytest.approx(distances.min(), abs=2e-3)
        one = world.raycast(origin, way)
        if distance == np.inf:
            assert one is None and found == -1 and np.isnan([point, normal]).all()
            continue
        a, b, c = triangles[distances.argmin()]
        wanted = np.cross(b - a, c - a) / np.linalg.norm(np.cross(b - a, c - a))
        assert one == (pytest.approx(distance), entity) and found == entity
        np.testing.assert_allclose([point, one.point], [origin + distance * way] * 2, atol=1e-9)
        np.testing.assert_allclose([normal, one.normal], [-np.sign(wanted @ way) * wanted] * 2, atol=2e-3)
    assert 60 < np.isfinite(hits.distances).sum() < 150


def test_no_ray_slips_through_an_edge_or_a_corner(world):
    level(ground(4, 0.1, cells=16))
    x, z = np.meshgrid(*[np.linspace(-4, 4, 65)] * 2)
    np.testing.assert_allclose(world.ground_height(x, z), 0.1, atol=1e-6)
    hits = world.raycast_many((0.3, 5, 0.1), np.stack([0.75 * x - 0.3, 0 * x - 4.9, 0.75 * z - 0.1], axis=-1))
    np.testing.assert_allclose(hits.points[..., 1], 0.1, atol=1e-6)


@pytest.mark.parametrize("kind", ["mesh", "box"])
def test_a_sphere_stops_where_it_first_touches(world, kind):
    random, transform = (
        np.random.default_rng(1),
        Transform((0.2, 0, 0.1), from_axis_angle((1, 2, 3), 1), (1, 0.6, 1.4)),
    )
    triangles = random.normal(0, 0.7, (12, 3, 3)) if kind == "mesh" else block((-1, -1, -1), (1, 1, 1))
    collider = (
        MeshCollider(model_of(triangles))
        if kind == "mesh"
        else BoxCollider(CollisionBox((0, 0, 0), (1, 1, 1)))
    )
    esper.create_entity(collider, transform)
    triangles, count = in_world(triangles, transform), 0
    for origin in 6 * unit_vectors(random, 40):
        way, radius = random.normal(0, 1.2, 3) - origin, random.uniform(0.05, 0.8)
        way /= np.linalg.norm(way)
        hit = world.spherecast(origin, way, radius)
        path = np.linspace(0, hit.distance if hit else 12, 25)
        assert min(clearance(triangles, origin + way * along) for along in path) > radius - 1e-5
        if hit:
            count += 1
            assert clearance(triangles, hit.point) < 1e-5
            np.testing.assert_allclose(
                hit.point + radius * hit.normal, origin + hit.distance * way, atol=1e-6
            )
            assert world.raycast_many(origin, [way], radius=radius).distances == pytest.approx([hit.distance])
    assert 15 < count < 40


def test_a_sphere_that_starts_in_touch_may_move_along_and_away(world):
    entity = level(ground(cells=8))
    assert world.spherecast((0, 0.2, 0), (1, -0.1, 0), 0.5) == (0, entity)
    assert world.spherecast((0.5, 0.2, 2), (0, 1, 0), 0.5) is None
    assert world.raycast((0, 0.2, 0), (1, -0.1, 0), margin=0.5).distance == pytest.approx(
        np.hypot(2, 0.2) - 0.5
    )


def test_a_hit_is_still_a_pair(world):
    wall = level(sheet((-1, 0, 2.5), (2, 0, 0), (0, 2, 0)))
    hit = world.raycast((0, 1, 0), (0, 0, 1))
    distance, entity = hit
    assert hit == (distance, entity) == (2.5, wall) and hit.joint is None
    assert pickle.loads(pickle.dumps(hit)).normal.tolist() == [0, 0, -1]
    assert world.raycast((0, 1, 0), (0, 0, 1), max_distance=2.4) is None
    world.floor = -1
    assert world.raycast((0, 1, 0), DOWN).point.tolist() == [0, -1, 0]


def test_each_storey_has_its_ground(world):
    level(ground(), ground(2, 3), ground(1, 6))
    assert world.ground_height([0, 1.5, 9], 0) == pytest.approx([6, 3, 0])
    assert world.ground_height(0, 0, below=[1, 4, 7]) == pytest.approx([0, 3, 6])
    assert np.isnan(world.ground_height(0, 0, below=-1))


def test_layers_leave_things_out(world):
    water, floor = level(ground(height=1), layers=4), level(ground())
    glass = BoxCollider(CollisionBox((0, 2, 0), (1, 0.5, 1)), layers=2)
    pane = esper.create_entity(copy.deepcopy(glass))
    assert [world.raycast((0, 5, 0), DOWN, layers=bits).entity for bits in (-1, ~2, 1)] == [
        pane,
        water,
        floor,
    ]
    assert world.ground_height(0, 0, layers=5) == 1
    esper.component_for_entity(pane, BoxCollider).layers = 0
    assert world.raycast((0, 5, 0), DOWN).entity == water
    assert world.raycast((0, 5, 0), DOWN, layers=8) is None


def test_many_colliders_come_go_and_move(world):
    random, model = np.random.default_rng(2), model_of(cube := block((-0.5,) * 3, (0.5,) * 3))
    solids = {}
    for _ in range(12):
        for _ in range(15):
            transform = Transform(random.uniform(-6, 6, 3), random.normal(size=4), random.uniform(0.5, 2, 3))
            collider = MeshCollider(model) if random.random() < 0.5 else BoxCollider(*model.collision_boxes)
            solids[esper.create_entity(collider, transform)] = transform
        for entity in random.choice(list(solids), 5, replace=False).tolist():
            esper.delete_entity(entity, immediate=True)
            del solids[entity]
        for _ in range(3):
            for transform in list(solids.values())[::3]:
                transform.position += random.normal(0, 3, 3)
            triangles = np.concatenate([in_world(cube, transform) for transform in solids.values()])
            for way in unit_vectors(random, 4):
                distances, hit = ray_distances(triangles, -90 * way, way), world.raycast(-90 * way, way)
                wanted = pytest.approx(distances.min()), list(solids)[distances.argmin() // 12]
                assert hit == (wanted if distances.min() < np.inf else None)


def test_flawed_meshes_and_transforms_work(world):
    line, point = np.array([[(0, 1, 0), (1, 1, 1), (2, 1, 2)]]), np.ones((1, 3, 3))
    transform = Transform()
    level(line, point, np.tile(ground(), (300, 1, 1)), ground()[:, ::-1], transform=transform)
    assert world.raycast((1, 5, 1), DOWN).distance == 5 == world.raycast((1, -5, 1), (0, 1, 0)).distance
    transform.scale = 1, 0, 1
    assert world.raycast((1, 5, 1), DOWN).distance == pytest.approx(5)
    for transform.scale[:] in (0, np.nan, np.inf):
        assert world.raycast((1, 5, 1), DOWN) is None
    transform.scale = 1
    assert world.ground_height(1, 1) == 0


def test_a_model_is_built_once_for_all_its_colliders(world, monkeypatch):
    model, built, build = model_of(ground()), [], collision_mesh.build_tree
    monkeypatch.setattr(collision_mesh, "build_tree", lambda *args: built.append(build(*args)))
    for height in (1, 2):
        spawn(model, MeshCollider(), position=(0, height, 0))
    esper.create_entity(MeshCollider(model))
    assert world.ground_height(0, 0, below=[0.5, 1.5, 2.5]).tolist() == [0, 1, 2] and len(built) == 1


def test_a_model_without_a_surface_is_refused(world, monkeypatch):
    with pytest.raises(ModelError, match="'empty' cannot be a MeshCollider: it has no triangles"):
        MeshCollider(Model(name="empty"))
    with pytest.raises(ModelError, match="none of its triangles has any area"):
        MeshCollider(model_of(np.ones((2, 3, 3))))
    spawn(Model(name="empty"), MeshCollider())
    with pytest.raises(ModelError, match="entity 1: model 'empty' cannot be"):
        esper.process(0)
    esper.create_entity(MeshCollider())
    with pytest.warns(RuntimeWarning, match="no SkinnedMesh, so its MeshCollider needs a model"):
        esper.process(0)
    monkeypatch.setattr(collision_mesh, "MOST_ITEMS", 1)
    with pytest.raises(ModelError, match=r"too many triangles in the MeshCollider .* the limit is 1"):
        MeshCollider(model_of(ground()))


def test_the_camera_keeps_inside_a_room_of_triangles(world):
    room = block((-2, 0, -2), (2, 3, 2))
    level(room)
    level(sheet((-9, 0, -0.5), (18, 0, 0), (0, 9, 0)), layers=2)
    follow, eye = FollowCamera(esper.create_entity(Transform()), 8, collides_with=1), Transform()
    esper.create_entity(follow, eye)
    depths = []
    for _ in range(90):
        follow.orbit(0.1, 0.01)
        run(1 / 60)
        assert np.abs(eye.position - (0, 1.5, 0)).max() < 2 and clearance(room, eye.position) > 0.199
        depths.append(eye.position[2])
    assert min(depths) < -1.7


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda world: MeshCollider("castle.glb"), "model must be a Model"),
        (lambda world: MeshCollider(layers="water"), "layers must be a whole number"),
        (lambda world: world.raycast(DOWN, DOWN, layers=1 << 40), "layers must fit in 32 bits"),
        (lambda world: world.spherecast(DOWN, DOWN, -1), "radius"),
        (lambda world: world.raycast_many(np.ones((2, 3)), np.ones((3, 3))), r"not \(2, 3\), \(3, 3\)"),
        (lambda world: world.raycast_many(np.ones((2, 1)), DOWN), r"must be \(n, 3\)"),
        (lambda world: world.raycast_many(DOWN, [DOWN, (0, 0, 0)]), "directions must not be all zeros"),
        (lambda world: world.raycast_many([(0, np.nan, 0)], DOWN), "origins must be finite"),
    ],
)
def test_mistakes_are_named(world, mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake(world)


@pytest.mark.parametrize("height", [None, 6], ids=["perspective", "orthographic"])
def test_a_screen_ray_hits_what_its_pixel_shows(window, height):
    stage, world = Stage(window), install_gameplay(floor=None)
    stage.camera.height, stage.eye.position = height, (2, 1, 5)
    stage.eye.look_at((0, 0, 0))
    tile = Model(meshes=[quad(0.6, (0.9, 0.5, 0))])
    entity = esper.create_entity(SkinnedMesh(tile), MeshCollider())
    shown = stage.shoot().pixels.any(axis=2)[::-1]
    hits = [world.raycast(*stage.plugin.screen_ray(x + 0.5, y + 0.5)) for y, x in np.ndindex(shown.shape)]
    found = np.reshape([hit is not None and hit.entity == entity for hit in hits], shown.shape)
    assert shown.sum() > 100 and (found != shown).sum() <= 2


@pytest.mark.parametrize("seed", range(6))
def test_the_ground_by_columns_is_that_of_a_ray(seed):
    """The triangles are of all sizes, with a heap that crowds its columns and some far outside the grid."""
    random = np.random.default_rng(seed)
    middles = random.normal(size=(900, 1, 3)) * random.choice(
        [0.05, 5, 60], (900, 1, 1), p=[0.3, 0.696, 0.004]
    )
    corners = middles + random.normal(size=(900, 3, 3)) * 10 ** random.uniform(-1.5, 0.8, (900, 1, 1))
    model = Model(meshes=[Mesh(corners.reshape(-1, 3), np.arange(2700).reshape(-1, 3))])
    transform = Transform((3, 1, 2), from_axis_angle((0, 1, 0), seed), (1, (-1) ** seed * 0.5, 2))
    level = install_gameplay(floor=None)
    esper.create_entity(MeshCollider(model), transform)
    x, _, z = (corners.mean(axis=1) @ transform.matrix[:3, :3].T + transform.position).T
    origins = np.column_stack([x, np.full(900, 500), z])
    wanted = 500 - level.raycast_many(origins, np.tile((0, -1, 0), (900, 1))).distances
    np.testing.assert_allclose(level.ground_height(x, z), wanted, atol=1e-6)
