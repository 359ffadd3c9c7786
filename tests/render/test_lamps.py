"""Point and spot lights, a game's and a file's."""

import copy
import json
import math

import esper
import numpy as np
import pytest
import trimesh

from engine_plugin import (
    Attachment,
    Camera,
    Material,
    Mesh,
    Model,
    ModelWarning,
    PointLight,
    Rig,
    SkinnedMesh,
    SpotLight,
    Transform,
    install,
    load_model,
    screenshot,
    spawn,
)
from tests.render.test_physical import EYE, brdf
from tests.support.counting import lines_run_by
from tests.support.gltf_files import Gltf
from tests.support.pictures import BLACK, RED, Stage, quad
from tests.support.validator import errors_in, needs_validator

MIDDLE = 1 / 64  # From a round place to the middle of its pixel.


@pytest.fixture
def stage(window):
    stage = Stage(window)
    stage.ambient.intensity = 0
    return stage


def falloff(place, x, y, reach=math.inf):
    """The strength at a pixel's middle, and the direction to the light."""
    way = np.subtract(place, (x + MIDDLE, y - MIDDLE, 0))
    distance = np.linalg.norm(way)
    return max(1 - (distance / reach) ** 4, 0) / distance**2, way / distance


@pytest.mark.parametrize("kind", ["phong", "physical"])
def test_a_point_light_falls_with_the_square_of_the_distance_to_its_range(stage, kind):
    stage.add(quad(**{"roughness": 0.7} if kind == "physical" else {}))
    esper.create_entity(PointLight((1, 0.5, 0), 0.2, range=1.2), Transform(place := (0.25, 0, 0.5)))
    picture = stage.shoot()
    for x, y in (0.25, 0), (-0.25, 0.25), (-0.625, 0), (-0.875, 0.75):
        strength, toward = falloff(place, x, y, 1.2)
        surface = np.pi * brdf((1, 1, 1), 0, 0.7, EYE, EYE, toward) if kind == "physical" else 1
        picture.expect(x, y, 0.2 * np.array([1, 0.5, 0]) * strength * toward[2] * surface)


def test_vertex_lighting_takes_lamps_too(stage):
    stage.add(quad(), lighting="vertex")
    esper.create_entity(PointLight(intensity=2, range=100), Transform((0, 0, 1)))
    stage.shoot().expect(0, 0, 2 / 3 / math.sqrt(3))


def test_a_spot_light_fades_between_its_angles(stage):
    stage.add(quad())
    esper.create_entity(
        SpotLight(intensity=0.8, angle=0.6, inner_angle=0.2), Transform((0, 0, 1), (0, 1, 0, 0))
    )
    picture = stage.shoot()
    for x in 0, 0.125, 0.375, 0.5, 0.75:
        strength, toward = falloff((0, 0, 1), x, 0)
        share = np.clip((toward[2] - math.cos(0.6)) / (math.cos(0.2) - math.cos(0.6)), 0, 1) ** 2
        picture.expect(x, 0, 0.8 * strength * toward[2] * share)


def test_48_lights_in_view_all_shine_among_many_out_of_it(stage):
    stage.add(quad())
    places = [(x / 4 - 0.875, y / 4 - 0.625, 0.0625) for x, y in np.ndindex(8, 6)]
    for place in places:
        esper.create_entity(PointLight(intensity=0.002, range=0.14), Transform(place))
    stage.shoot()
    few = lines_run_by(stage.shoot)
    for x in range(200):
        esper.create_entity(PointLight(intensity=100, range=1), Transform((5 + x, 0, 4)))
    picture = stage.shoot()
    for place in places:
        strength, toward = falloff(place, *place[:2], 0.14)
        picture.expect(*place[:2], 0.002 * strength * toward[2])
    assert lines_run_by(stage.shoot) == few


def test_a_light_follows_a_joint_and_turns_off_the_default_suns(window):
    plugin, rig = install(window), Rig(["root", "hand"], [-1, 0], [(0, 0, 0), (0.5, 0, 0)])
    esper.create_entity(Camera(height=2), Transform((0, 0, 5), (0, 1, 0, 0)))
    esper.create_entity(SkinnedMesh(Model(meshes=[quad(color=(0.5, 0.5, 0.5))])))
    holder = spawn(Model(rig), place := Transform())

    def reds():
        esper.process(0)
        plugin.draw()
        return np.asarray(screenshot(window))[32, :, 0].astype(int)

    by_default = reds()
    esper.create_entity(
        PointLight(RED, 0.02, offset=(0, 0, 0.2), range=0.4), Transform(), Attachment(holder, "hand")
    )
    assert reds()[:30].max() < by_default.min() - 20 and reds().argmax() in (47, 48)
    place.position = -1, 0, 0
    assert reds().argmax() in (15, 16)


@pytest.mark.parametrize("kind", [PointLight, SpotLight])
@pytest.mark.parametrize(
    "turned",
    [(0, 0, 0, 1), (0, 1, 0, 0), (1, 0, 0, 1), (-1, 0, 0, 1), (0, 1, 0, 1), (0, -1, 0, 1), (1, 2, 3, 4)],
)
def test_a_shadow_falls_where_geometry_says_on_every_side_of_a_lamp(stage, kind, turned):
    frame = Transform(rotation=turned).matrix[:3, :3]
    stage.eye.position = frame @ (0, 0, 0.3)
    stage.eye.rotation = (-turned[2], turned[3], turned[0], -turned[1])  # Half a turn about its own y.
    stage.camera.near = 0.01
    stage.add(quad(), transform=Transform(rotation=turned))
    caster = stage.add(quad(0.125, (0.25, 0, 0.5)), transform=Transform(rotation=turned))
    light = kind(
        intensity=0.8, shadows=True, **{"angle": 1.5, "inner_angle": 1.4} if kind is SpotLight else {}
    )
    esper.create_entity(light, Transform(frame @ (0, 0, 1), stage.eye.rotation))
    picture = stage.shoot()
    for x, y, is_lit in (
        (0.5, 0, 0),
        (0.3125, 0.1875, 0),
        (0.6875, -0.1875, 0),
        (0.1875, 0, 1),
        (0.8125, 0, 1),
        (0.5, 0.3125, 1),
        (-0.875, 0.875, 1),
    ):
        strength, toward = falloff((0, 0, 1), x, y)
        picture.expect(x, y, is_lit * 0.8 * strength * toward[2])
    for light.shadows, caster.cast_shadows in (False, True), (True, False):
        assert stage.shoot().at(0.5, 0).min() > 100


def test_four_lights_cast_shadows_and_none_from_within_its_radius(stage):
    stage.add(quad())
    stage.camera.near, stage.eye.position = 0.01, (0, 0, 0.2)
    lights = [PointLight(intensity=0.1, shadows=True, radius=0.02) for _ in range(5)]
    cage = Mesh.from_trimesh(trimesh.creation.box((0.2, 0.2, 0.2)), material=Material())
    stage.add(cage, transform=Transform((0, 0, 1)))
    for light in lights[:4]:
        esper.create_entity(light, Transform((0, 0, 1)))
    stage.shoot().expect(0, 0, BLACK)
    lights[1].radius = 0.15
    stage.shoot().expect(0, 0, 0.1)
    esper.create_entity(lights[4], Transform((0, 0, 1.05)))  # The faintest goes without a shadow.
    lights[4].intensity *= 0.5 * 1.05**2
    stage.shoot().expect(0, 0, 0.15)


def lit_file(light, generator=""):
    file = Gltf()
    file.json["asset"]["generator"] = generator
    file.json["extensions"] = {"KHR_lights_punctual": {"lights": [light]}}
    square = quad()
    file.node(
        "floor",
        mesh=file.mesh(
            square.positions,
            indices=file.array(square.triangles.ravel(), "u2"),
            material=file.add("materials"),
        ),
    )
    file.node("bulb", translation=[0, 0, 1], extensions={"KHR_lights_punctual": {"light": 0}})
    return file.glb()


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize(
    ("light", "aside"),
    [
        ({"type": "point"}, 0.5 / 1.5625**1.5),
        ({"type": "spot", "spot": {"outerConeAngle": 0.5}}, 0),
        ({"type": "directional"}, 0.5),
    ],
)
def test_the_lights_of_a_file_shine_also_after_saving_at_another_size(
    window, tmp_path, light, aside, is_saved
):
    stage = Stage(window)
    stage.ambient.intensity = 0
    for entity, _ in esper.get_component(type(stage.light((0, 0, 1), intensity=0))):
        esper.delete_entity(entity, immediate=True)
    esper.create_entity(PointLight(intensity=0))
    model = load_model(
        lit_file(light | {"intensity": math.pi / 2, "color": [1, 0, 0]}), scale=3 if is_saved else 1
    )
    if is_saved:
        model.save(tmp_path / "saved.glb")
        model, stage.camera.height = load_model(tmp_path / "saved.glb"), 6
    stage.add(model, lighting="pixel").set_material("floor", Material())
    picture = stage.shoot()
    picture.expect(0, 0, (0.5, 0, 0))
    np.testing.assert_allclose(picture.at(0.75, 0)[0], 255 * aside ** (1 / 2.2), atol=5)


@needs_validator
def test_blenders_lumens_are_undone_and_a_damaged_light_is_a_warning(tmp_path):
    model = load_model(
        lit_file({"type": "spot", "intensity": 683 * math.pi, "range": 4}, "Khronos glTF Blender I/O")
    )
    assert (model.lights[0].intensity, model.lights[0].joint) == (pytest.approx(1), "bulb")
    Model(model.rig, model.meshes, lights=model.lights * 2).save(tmp_path / "a.glb")
    assert errors_in(tmp_path / "a.glb") == [] and load_model(tmp_path / "a.glb").lights == model.lights * 2
    with pytest.warns(ModelWarning, match="light of node 'bulb' is damaged"):
        assert load_model(lit_file({"type": "laser"})).lights == ()


def test_a_light_is_saved_copied_and_checked():
    light, other = SpotLight("#ff8800", 3, angle=0.3, range=5, offset=(1, 2, 3), shadows=True), SpotLight()
    other.set_state(json.loads(json.dumps(light.get_state())))
    assert other.get_state() == copy.copy(light).get_state() == light.get_state()
    for name, value in ("intensity", -1), ("range", 0), ("angle", 45), ("color", "orange"):
        with pytest.raises(ValueError, match=name):
            other.set_state(light.get_state() | {"radius": 9, name: value})
    assert other.radius == light.radius
