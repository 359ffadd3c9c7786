"""Capsules that fit the skin, and what rays find of them."""

import copy
import json
import math

import esper
import numpy as np
import pytest
import trimesh

from engine_plugin import (
    Attachment,
    BodyShapes,
    Camera,
    Capsule,
    Channel,
    Clip,
    FollowCamera,
    Model,
    Skeleton,
    Sphere,
    Transform,
    from_axis_angle,
    install_gameplay,
    skinned_vertices,
    spawn,
)
from engine_plugin.demos.support import props
from tests.support import levels
from tests.support.victims import BODIES, body, depth_inside, mass_of


@pytest.fixture
def level():
    return install_gameplay()


def arrays(capsules):
    return [np.array([getattr(capsule, name) for capsule in capsules]) for name in ("start", "end", "radius")]


# The first has its mesh off its bones. The vertices of the others are mostly in weapons or plumes.
@pytest.mark.parametrize(
    "name", [name for name in BODIES if name not in ("basic", "knight", "lumberjack", "phoenix")]
)
def test_capsules_keep_close_to_the_skin(name):
    model = body(name)
    depths = depth_inside(model.vertices(model.rig.rest_pose)[::7], *arrays(BodyShapes.fit(model)))
    size = np.ptp(model.bounds, axis=0).max()
    assert np.median(np.abs(depths)) < 0.03 * size and np.quantile(depths, 0.1) > -0.07 * size


@pytest.mark.parametrize("name", ["bundled", "arnaud", "quaternius", "rocketbox", "punk"])
def test_a_person_weighs_as_one_does(name):
    assert 50 < mass_of(body(name)) < 90
    assert mass_of(body(name).fitted(0.9)) == pytest.approx(mass_of(body(name)) / 8, rel=0.02)


def test_what_the_knight_holds_and_wears_does_not_count():
    knight = body("knight")
    held = knight.held_by("left_hand") + knight.held_by("right_hand")
    bare = Model(
        type(knight.rig)(
            knight.rig.names,
            knight.rig.parents,
            *(getattr(knight.rig.rest_pose, name) for name in ("translations", "rotations", "scales")),
            bones=knight.rig.bones.tolist(),
        ),
        [mesh for mesh in knight.meshes if mesh.name not in (*held, "Knight_Cape")],
    )
    for armed, unarmed in zip(BodyShapes.fit(knight), BodyShapes.fit(bare), strict=False):
        if "hand" in armed.joint:
            assert armed.radius == pytest.approx(unarmed.radius, abs=0.02)
    starts, ends, radii = arrays(BodyShapes.fit(knight))
    assert (np.maximum(starts, ends)[:, 2] + radii).max() < 0.6 < knight.bounds[1, 2]


def test_a_ray_finds_the_entity_and_the_joint_of_a_moving_body(level):
    model = body("bundled")
    entity = spawn(
        model, BodyShapes(), play="Run", position=(3, 1, -2), rotation=from_axis_angle((0, 1, 0), 1), scale=2
    )
    skeleton = esper.component_for_entity(entity, Skeleton)
    for _ in range(6):
        esper.process(0.1)
        for role, end in ("left_lower_leg", "left_foot"), ("left_lower_arm", "left_hand"), ("head", "head"):
            middle = (skeleton.joint_position(role, "world") + skeleton.joint_position(end, "world")) / 2 + (
                0,
                0.15 * (role == end),
                0,
            )
            way = np.array([-math.cos(1), 0, math.sin(1)])
            distance, found = hit = level.raycast(middle - 5 * way, way)
            assert (found, hit.joint) == (entity, model.rig.humanoid[role]) and 4.6 < distance < 5
            assert np.linalg.norm(skinned_vertices(entity) - hit.point, axis=1).min() < 0.15


@pytest.mark.parametrize("radius", [0, 0.1])
def test_rays_and_spheres_agree_with_marching(radius):
    level, random = install_gameplay(floor=None), np.random.default_rng(3)
    for place in range(4):
        spawn(body("bundled"), BodyShapes(), play="Walk", position=(0.5 * place, 0, 0.3 * place))
    esper.process(0.3)
    origins = 4 * random.normal(size=(200, 3)) + (0.7, 6, 0)
    ways = random.normal((0.7, 1, 0.4), 0.4, (200, 3)) - origins
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    starts, ends, radii = level.capsules()
    marched = np.zeros(200)
    for _ in range(400):
        marched = np.minimum(
            marched - depth_inside(origins + marched[:, None] * ways, starts, ends, radii + radius), 99
        )
    hits = level.raycast_many(origins, ways, radius=radius)
    np.testing.assert_allclose(np.minimum(hits.distances, 99), marched, atol=2e-3)
    met = hits.entities > 0
    assert 40 < met.sum() < 190 and (hits.joints[met] >= 0).all() and (hits.joints[~met] == -1).all()
    np.testing.assert_allclose(
        hits.points[met] + radius * hits.normals[met], (origins + marched[:, None] * ways)[met], atol=2e-3
    )


def test_walls_layers_and_ignoring_hide_a_body(level):
    near, far = (
        spawn(body("bundled"), BodyShapes(layers=bit), position=(0, 0, z)) for bit, z in ((2, 2), (4, 4))
    )
    ray = (0, 1.2, 0), (0, 0, 1)
    assert level.raycast(*ray).entity == near and level.raycast(*ray, max_distance=1) is None
    assert level.raycast(*ray, ignore=near).entity == level.raycast(*ray, layers=4).entity == far
    wall = levels.level(levels.block((-1, 0, 1), (1, 2, 1.1)))
    assert (level.raycast(*ray).entity, level.raycast(*ray).joint) == (wall, None)
    esper.delete_entity(wall, immediate=True)
    esper.remove_component(near, BodyShapes)
    esper.component_for_entity(far, Transform).position[2] = 40
    assert level.raycast(*ray).distance == pytest.approx(39.9, abs=0.1)
    esper.switch_world("another")
    assert level.raycast(*ray).entity == far and esper.current_world == "another"


def test_a_follow_camera_does_not_shy_from_bodies(level):
    spawn(body("bundled"), BodyShapes(), position=(0, 0, -1))
    esper.create_entity(
        eye := Transform(), Camera(), FollowCamera(None, 4, offset=(0, 1.2, 0), yaw=0, pitch=0)
    )
    esper.process(0.1)
    assert eye.position[2] == pytest.approx(-4) and level.raycast((0, 1.2, 0), (0, 0, -1)).distance < 1


def test_a_clip_that_walks_off_takes_the_capsules_along(level):
    model = body("bundled")
    away = Clip("away", model.rig, [Channel("root", "translation", [0, 1], [(0, 0, 0), (30, 0, 0)])])
    entity = spawn(model.with_clips(away), BodyShapes(), play="away")
    esper.process(0.9)
    assert level.raycast((27, 1.2, -5), (0, 0, 1)).entity == entity


def test_a_swing_finds_a_limb_that_lies_between_two_places_of_the_blade(level):
    entity = spawn(
        body("bundled"), BodyShapes([Capsule("head", (0, 1.5, 0), (0, 1.8, 0), 0.02)]), position=(0, 0, 0.95)
    )

    def blade(angle, height=1.6):
        return (0, height, 0), (math.sin(angle), height, math.cos(angle))

    hit = level.sweep(blade(-1.5), blade(0.5))  # The tip's chord passes well short of it.
    assert (hit.entity, hit.joint) == (entity, "head") and hit.distance == pytest.approx(
        (1.5 - 0.04) / 2, abs=0.01
    )
    assert math.dist(hit.point, (0, 1.6, 0.95)) < 0.025
    assert (
        level.sweep(blade(-1.5), blade(-0.2))
        is level.sweep(blade(-1, 1), blade(1, 1))
        is level.sweep(blade(1), blade(1))
        is None
    )
    assert level.sweep(blade(-1), blade(1), ignore=entity) is None
    assert level.sweep(blade(2, 0.5), blade(2, -0.5)) == (pytest.approx(0.48), None)
    with pytest.raises(ValueError, match="two points"):
        level.sweep((0, 0, 0), (1, 1, 1))


def test_they_can_be_edited_copied_and_saved(level):
    model = body("bundled")
    entity = spawn(model, shapes := BodyShapes())
    ray = (0.35, 1.7, -3), (0, 0, 1)
    assert level.raycast(*ray) is None
    shapes.capsules = [c._replace(radius=0.4) if c.joint == "head" else c for c in BodyShapes.fit(model)]
    assert level.raycast(*ray).joint == "head"
    (loaded := BodyShapes()).set_state(json.loads(json.dumps(shapes.get_state())))
    assert loaded.capsules == copy.deepcopy(shapes).capsules == shapes.capsules
    with pytest.raises(ValueError, match="get_state"):
        loaded.set_state(shapes.get_state() | {"capsules": [["head", 1]]})
    assert loaded.capsules == shapes.capsules
    shapes.capsules = [Sphere(None, (0, 5, 0), 1)]
    assert level.raycast((0, 9, 0), (0, -1, 0)) == (3, entity)


def test_mistakes_are_named(level):
    with pytest.raises(ValueError, match="radius of the shape on 'head'"):
        BodyShapes([Sphere("head", (0, 0, 0), -1)])
    with pytest.raises(TypeError, match="Capsule or a Sphere"):
        BodyShapes(["head"])
    for model, capsules, message in (
        (props.crate(), None, "humanoids and creatures"),
        (body("bundled"), [Sphere("haed", (0, 0, 0), 1)], "haed"),
    ):
        spawn(model, BodyShapes(capsules))
        assert level.raycast((0, 1, -3), (0, 0, 1)) is None
        with pytest.raises((ValueError, LookupError), match=message):
            esper.process(0)


def test_a_held_blade_meets_each_body_once_in_a_swing_and_never_its_holder(level):
    post = [Capsule("head", (0, 0.5, 0), (0, 1.8, 0), 0.05)]
    holder, near, far, beyond = (
        spawn(body("bundled"), BodyShapes(post), position=(0, 0, z)) for z in (0, 0.5, 0.9, 1.3)
    )
    blade = Model(meshes=[trimesh.creation.cylinder(0.01, segment=[(0, -0.1, 0), (0, 0.5, 0)])])
    sword = spawn(
        blade, Attachment(holder, position=(0, 1, 0), scale=2, rotation=from_axis_angle((1, 0, 0), 1.57))
    )
    transform = esper.component_for_entity(holder, Transform)

    def attack():
        met = []
        for transform.yaw in (-1.2, -0.5, 0.03, 0.6, -0.6):
            esper.process(1 / 60)
            met += [hit.entity for hit in level.swing(sword)]
        esper.process(1 / 60)
        return sorted(met)

    assert attack() == attack() == [near, far] and beyond not in attack()
    with pytest.raises(ValueError, match="prop must be an entity with a Transform and a SkinnedMesh"):
        level.swing(99)


@pytest.mark.parametrize("name", ["knight", "fox"])
def test_a_hit_has_the_role_and_the_mass_of_any_body(level, name):
    model = body(name)
    entity = spawn(model, BodyShapes(), scale=2)
    esper.process(0)
    skeleton, foot = esper.component_for_entity(entity, Skeleton), model.rig.anatomy.legs[0]
    from_above = level.raycast(
        skeleton.joint_position(model.rig.anatomy.head, "world") + np.array((0, 9, 0.1)), (0, -1, 0)
    )
    from_left = level.raycast(skeleton.joint_position(foot[1], "world") + np.array((9, -0.1, 0)), (-1, 0, 0))
    assert (from_above.role, from_left.role) == ("head", "left_front" if name == "fox" else "left_lower_leg")
    assert from_above.mass == pytest.approx(8 * sum(capsule.mass for capsule in BodyShapes.fit(model)))
    assert level.raycast((9, 1, 9), (0, -1, 0)).role is None
