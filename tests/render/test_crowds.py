"""Instancing, bounds, culling, and palettes of any size."""

import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    AnimationPlayer,
    Channel,
    Clip,
    Model,
    Morph,
    MorphTarget,
    Rig,
    SkinnedMesh,
    Transform,
    bundled_character,
    install,
    skinned_vertices,
    spawn,
    world_bounds,
)
from engine_plugin.assets.immutable import replaced
from tests.support import corpus
from tests.support.pictures import BLACK, EYE, GREEN, RED, WHITE, Stage, quad

ONE_JOINT = Rig(["root"], [-1], morphs=[Morph("away", 0)])
SKIN = {"joints": [[0]] * 4, "weights": [[1]] * 4}


@pytest.fixture
def stage(window):
    return Stage(window)


def mesh_of(entity):
    return esper.component_for_entity(entity, SkinnedMesh)


def test_draw_calls_grow_with_models_and_not_with_characters(stage):
    knight, random = corpus.load("gltf/Knight.glb"), np.random.default_rng(0)
    stage.light((1, 1, 1), shadows=True, shadow_resolution=64)

    def calls_with(count):
        for _ in range(count):
            entity = spawn(knight, play=0, position=random.uniform(-0.1, 0.1, 3), scale=0.2)
            mesh_of(entity).tint = random.random(3)
            mesh_of(entity).hide(random.choice(mesh_of(entity).parts))
        stage.shoot(0.1)
        return stage.plugin.stats.draw_calls, stage.plugin.stats.shadow_draw_calls

    spawn(knight, scale=0.2)
    few = calls_with(1)
    assert few[0] == 2  # one for the skinned parts and one for the rigid
    assert calls_with(12) == few
    assert stage.plugin.stats.drawn == 14
    stage.add(quad())
    assert calls_with(1)[0] == few[0] + 1


def test_the_count_of_draw_calls_is_that_which_gl_sees(stage, monkeypatch):
    from pyglet import gl

    seen, real = [], gl.glDrawElementsInstanced
    monkeypatch.setattr(gl, "glDrawElementsInstanced", lambda *args: (seen.append(args[-1]), real(*args)))
    model = Model(meshes=[quad(0.1), quad(0.1, color=RED), quad(0.1, unlit=True)])
    for x in np.linspace(-0.8, 0.8, 50):
        stage.add(model, transform=Transform((x, 0, 0)))
    stage.shoot()
    assert seen == [50, 50]
    assert stage.plugin.stats == (50, 0, 2, 0, 300)


def test_draw_calls_for_a_translucent_crowd_have_a_ceiling(stage):
    glass = [
        quad(0.1, (0, 0, z), color=(1, 1, 1, alpha), alpha_mode="blend")
        for z, alpha in ((0, 0.3), (0.001, 0.6))
    ]
    model = Model(meshes=glass)
    for z in np.linspace(-3, 3, 600):
        stage.add(model, transform=Transform((0, 0, z)))
    stage.shoot()
    assert stage.plugin.stats.draw_calls <= 128
    assert stage.plugin.stats.triangles == 600 * 4


def test_each_of_a_crowd_shows_its_own_pose_as_others_come_and_go(stage):
    rise = Clip("rise", ONE_JOINT, [Channel(0, "translation", [0, 1], [(0, -1, 0), (0, 1, 0)])])
    model, random, crowd = Model(ONE_JOINT, [quad(0.05, **SKIN)], [rise]), np.random.default_rng(0), {}
    for _ in range(12):
        for column in random.choice(16, 6, replace=False):
            if column in crowd:
                esper.delete_entity(crowd.pop(column)[0])
                continue
            player, time = AnimationPlayer(model.clips), (random.integers(16) + 0.5) / 16
            player.add_track("rise", time=time, speed=0)
            crowd[column] = spawn(model, player, position=((column + 0.5) / 8 - 1, 0, 0)), time
        wanted = np.zeros((16, 16), dtype=bool)
        for column, (_, time) in crowd.items():
            wanted[15 - int(16 * time), column] = True
        np.testing.assert_array_equal(stage.shoot(0.1).pixels[2::4, 2::4].any(axis=2), wanted)


@pytest.mark.parametrize("perspective", [False, True])
def test_what_is_out_of_view_is_culled(stage, perspective):
    stage.camera.far = 20
    if perspective:
        stage.camera.height, stage.camera.fov = None, 2 * math.atan(1 / EYE)
    inside = [(0, 0, 0), (1.15, 0, 0), (0, -1.15, 0), (0, 0, -14)]
    outside = [(1.25, 0, 0), (-1.25, 0, 0), (0, 1.25, 0), (0, -1.25, 0), (0, 0, 6), (0, 0, -16)]
    model = Model(meshes=[quad(0.2)])
    meshes = [stage.add(model, transform=Transform(place)) for place in inside + outside]
    stage.shoot().expect(0.98, 0, WHITE)
    assert [mesh.culled for mesh in meshes] == [False] * 4 + [True] * 6
    assert stage.plugin.stats[:2] == (4, 6)


@pytest.mark.parametrize("by", ["joint", "morph"])
def test_a_clip_that_carries_the_body_ten_metres_is_not_culled(stage, by):
    part = quad(0.5, morph_targets=[MorphTarget(0, [(10, 0, 0)] * 4)], **SKIN)
    ends = ("translation", [0, 1], [(0, 0, 0), (10, 0, 0)]) if by == "joint" else ("morph", [0, 1], [0, 1])
    model = Model(ONE_JOINT, [part], [Clip("leap", ONE_JOINT, [Channel(0, *ends)], duration=2)])
    entity = spawn(model, play="leap", position=(-10, 0, 0))
    stage.shoot().expect(0, 0, BLACK)
    assert mesh_of(entity).culled
    stage.shoot(1).expect(0, 0, WHITE)
    assert not mesh_of(entity).culled
    np.testing.assert_allclose(world_bounds(entity), [(-0.5, -0.5, 0), (0.5, 0.5, 0)], atol=1e-5)


def test_bounds_hold_the_pose_closely_and_need_no_window():
    install()
    entity = spawn(bundled_character(), play="Run", position=(100, 0, 3), rotation=(0, 0.6, 0, 0.8))
    for _ in range(8):
        esper.process(0.11)
        (low, high), points = world_bounds(entity), skinned_vertices(entity)
        assert (low <= points.min(axis=0) + 1e-5).all() and (high >= points.max(axis=0) - 1e-5).all()
        assert np.linalg.norm(high - low) < 1.25 * np.linalg.norm(np.ptp(points, axis=0))


def test_bounds_leave_out_hidden_parts():
    entity = spawn(Model(meshes=[quad(), quad(at=(9, 0, 0), name="lance")]))
    assert world_bounds(entity)[1, 0] == pytest.approx(10)
    mesh_of(entity).hide("lance")
    assert world_bounds(entity)[1, 0] == pytest.approx(1)


def test_more_palettes_than_one_row_or_one_texture_holds(stage):
    """Each entity has 6,000 texels. A row has 1,024, and the least texture that GL 3.3 allows 1,024 rows."""
    joints = 2000
    rig = Rig([f"j{j}" for j in range(joints)], [-1] * joints)
    specks = replaced(
        quad(0.01),
        positions=np.zeros((joints, 3), np.float32),
        normals=None,
        uvs=None,
        joints=np.arange(joints)[:, None],
        weights=np.ones((joints, 1), np.float32),
    )
    rise = Clip("rise", rig, [Channel(joints - 1, "translation", [0], [(0, 0.5, 0)])])
    model = Model(rig, [specks, quad(0.25, node=joints - 1)], [rise])
    crowd = [spawn(model, position=(100, 0, 0)) for _ in range(198)]
    crowd += [spawn(model, SkinnedMesh(model, tint=GREEN), position=(0.5, 0, 0), play="rise")]
    esper.component_for_entity(crowd[0], Transform).position = -0.5, 0, 0
    picture = stage.shoot()
    assert stage.plugin._drawables.palettes.used > 1024 * 1024
    for x, y, color in ((-0.5, 0, WHITE), (-0.5, 0.5, BLACK), (0.5, 0, BLACK), (0.5, 0.5, GREEN)):
        picture.expect(x, y, color)
    esper.component_for_entity(crowd[-1], AnimationPlayer).stop()
    stage.shoot().expect(0.5, 0, GREEN)


def test_a_scene_far_from_the_origin_keeps_its_precision(stage):
    stage.eye.position += (1e8, 0, 0)
    stage.add(quad(0.25), transform=Transform((1e8 + 0.5, 0, 0)))
    assert stage.shoot().extent() == (0.25, 0.75, -0.25, 0.25)


@pytest.mark.parametrize("mistake", [math.nan, math.inf, 1e30])
def test_one_broken_transform_does_not_spoil_the_others(stage, mistake):
    stage.light((0, 0, 1), shadows=True, shadow_resolution=64)
    stage.add(quad(0.5))
    stage.add(quad(), transform=(broken := Transform()))
    broken.position[0] = mistake
    stage.add(Model())
    stage.add(quad(), transform=Transform(scale=0))
    stage.shoot().expect(0, 0, WHITE)
    assert stage.plugin.stats[:2] == (1, 3)


def test_an_empty_world_draws_nothing(window):
    plugin = install(window)
    plugin.draw()
    assert plugin.stats == (0, 0, 0, 0, 0)
