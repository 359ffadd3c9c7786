"""Lights, fog and shadows, against pixels worked out by hand."""

import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    AmbientLight,
    Camera,
    Channel,
    Clip,
    DirectionalLight,
    Fog,
    Model,
    Rig,
    SkinnedMesh,
    Sky,
    Transform,
    bundled_character,
    install,
    screenshot,
    spawn,
)
from tests.support.pictures import BLACK, BLUE, EYE, GREEN, RED, WHITE, Stage, quad, srgb, texture, unit
from tests.support.rigs import Y, turn

COLOR = np.array([0.8, 0.4, 0.2])


@pytest.fixture
def stage(window):
    return Stage(window)


@pytest.mark.parametrize("lighting", ["vertex", "pixel"])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_skinned_quad(stage, count, lighting):
    """Four joints turn about Y and move. Their blend is again a turn, with a shrinking of X, and a move."""
    weights, angles = np.array([0.4, 0.3, 0.2, 0.1]), np.radians([0, 60, -45, 80])
    moves = np.array([(0, 0, 0), (0.7, 0, 0), (0, 0.9, 0), (-1.5, 1.2, 0)])
    rig = Rig(list("abcd"), [-1] * 4)
    channels = [Channel(j, "rotation", [0], [turn(Y, math.degrees(angles[j]))]) for j in range(4)]
    channels += [Channel(j, "translation", [0], [moves[j]]) for j in range(4)]
    part = quad(0.5, color=COLOR, joints=[range(4)] * 4, weights=[weights] * 4)
    model = Model(rig, [part], [Clip("pose", rig, channels)])
    spawn(model, SkinnedMesh(model, weights_per_vertex=count, lighting=lighting), play="pose")
    stage.light((2, 0, 1), intensity=0.9, ambient=0.1)
    picture = stage.shoot()

    share = weights[:count] / weights[:count].sum()
    cos, sin, (x, y, _) = (
        share @ np.cos(angles[:count]),
        share @ np.sin(angles[:count]),
        share @ moves[:count],
    )
    picture.expect(x, y, COLOR * (0.1 + 0.9 * unit(sin, 0, cos) @ unit(2, 0, 1)))
    assert picture.extent() == pytest.approx((x - cos / 2, x + cos / 2, y - 0.5, y + 0.5), abs=1 / 64 + 1e-3)


@pytest.mark.parametrize(("lighting", "middle"), [("vertex", 0.5), ("pixel", 1.0), ("unlit", 1.0)])
def test_where_light_is_computed(stage, lighting, middle):
    """The normals lean 60 degrees outwards, and meet as (0, 0, 1) in the middle."""
    left, right = unit(-(3**0.5), 0, 1), unit(3**0.5, 0, 1)
    stage.add(quad(color=COLOR, normals=[left, right, right, left]), lighting=lighting)
    stage.light((0, 0, 1))
    stage.shoot().expect(0, 0, COLOR * middle)


def test_an_unlit_material_ignores_lights(stage):
    stage.add(quad(color=COLOR, unlit=True))
    stage.light((0, 0, -1))
    stage.shoot().expect(0, 0, COLOR)


@pytest.mark.parametrize("lighting", ["vertex", "pixel"])
def test_three_lights_ambient_specular_and_emission_add_up(stage, lighting):
    specular, emissive = np.array([0.3, 0.2, 0.5]), np.array([0.02, 0.0, 0.1])
    stage.add(quad(color=COLOR, specular=specular, shininess=12, emissive=emissive), lighting=lighting)
    lights = [((1, 0, 2), RED), ((0, 1, 1), GREEN), ((-1, -1, 3), BLUE)]
    wanted = 0.05 * COLOR + emissive
    for toward, color in lights:
        stage.light(toward, color, 0.7, ambient=0.05)
        half = unit(*(unit(*toward) + np.array([0, 0, 1])))
        wanted = wanted + 0.7 * np.array(color) * (COLOR * unit(*toward)[2] + specular * half[2] ** 12)
    stage.light((0, 0, 1), WHITE, 0.1, ambient=0.05)  # the fourth and dimmest is left out
    stage.shoot().expect(0.3, -0.2, wanted)


def test_ambient_light_comes_from_the_sky_and_the_ground(stage):
    esper.add_component(stage.fixtures, AmbientLight(BLUE, 1, ground=RED))
    stage.add(quad(normals=[(0, 0.6, 0.8)] * 4))
    stage.shoot().expect(0, 0, (0.2, 0, 0.8))


@pytest.mark.parametrize("lighting", ["vertex", "pixel"])
def test_a_mesh_without_normals_has_flat_faces(stage, lighting):
    stage.add(quad(normals=None), transform=Transform(rotation=turn(Y, 30)), lighting=lighting)
    stage.light((1, 0, 0))
    stage.shoot().expect(0, 0, 0.5)


@pytest.mark.parametrize(("depth", "share"), [(1, 0), (3, 0.25), (5, 0.75), (9, 1)])
@pytest.mark.parametrize("lighting", ["vertex", "pixel", "unlit"])
def test_fog(stage, depth, share, lighting):
    esper.create_entity(Fog(BLUE, start=2, end=6))
    stage.add(quad(at=(0, 0, EYE - depth), color=COLOR), lighting=lighting)
    stage.shoot().expect(0, 0, (1 - share) * COLOR + share * np.array(BLUE))


def test_the_sky_fills_only_the_background_and_takes_the_fog_colour(stage):
    esper.create_entity(Sky(None), Fog(GREEN, 50, 60))
    stage.add(quad(0.5, color=RED))
    picture = stage.shoot()
    picture.expect(0, 0, RED)
    picture.expect(0.9, 0.9, GREEN)


class TestShadows:
    """The light comes from (1, 0, 1), so a caster at z = 1 shades the wall one unit to its left."""

    LIT, SHADED = 0.2 + 0.8 * 0.5**0.5, 0.2

    @pytest.fixture(autouse=True, params=["orthographic", "perspective"])
    def set_up(self, stage, request):
        if request.param == "perspective":
            stage.camera.height, stage.camera.fov = None, 2 * math.atan(1 / EYE)
        self.sun = stage.light((1, 0, 1), intensity=0.8, ambient=0.2, shadows=True, shadow_resolution=512)
        stage.add(quad())

    @pytest.mark.parametrize("lighting", ["vertex", "pixel"])
    def test_a_shadow_follows_the_skinned_pose(self, stage, lighting):
        for _, wall in esper.get_component(SkinnedMesh):
            wall.lighting = lighting
        rig = Rig(["root"], [-1])
        rise = Clip("rise", rig, [Channel(0, "translation", [0, 2], [(0, 0, 0), (0, 2, 0)])])
        part = quad(0.3, (0.5, -0.5, 1), joints=[[0]] * 4, weights=[[1]] * 4)
        spawn(Model(rig, [part], [rise]), play="rise")
        for dt, y in ((0, -0.5), (1, 0.5)):
            picture = stage.shoot(dt)
            picture.expect(-0.5, y, self.SHADED)
            picture.expect(-0.5, -y, self.LIT)
            picture.expect(0.55, y, self.LIT)  # the caster does not shade itself

    def test_they_can_be_turned_off(self, stage):
        caster = stage.add(quad(0.3, (0.5, 0, 1)))
        for owner, setting in ((self.sun, "shadows"), (caster, "cast_shadows"), (caster, "visible")):
            stage.shoot().expect(-0.5, 0, self.SHADED)
            setattr(owner, setting, False)
            stage.shoot().expect(-0.5, 0, self.LIT)
            assert (stage.plugin.stats.shadow_draw_calls == 0) == (owner is self.sun)
            setattr(owner, setting, True)
        caster.hide("quad")
        stage.shoot().expect(-0.5, 0, self.LIT)

    def test_a_caster_out_of_view_still_casts(self, stage):
        caster = stage.add(quad(0.3, (30, 0, 30)))
        stage.shoot().expect(0, 0, self.SHADED)
        assert caster.culled

    def test_masked_texels_cast_nothing(self, stage):
        holed = texture([[(255, 255, 255, 255)], [(255, 255, 255, 0)]])
        stage.add(quad(0.45, (0.5, 0, 1), texture=holed, alpha_mode="mask"))
        picture = stage.shoot()
        picture.expect(-0.5, 0.22, self.SHADED)
        picture.expect(-0.5, -0.22, self.LIT)

    def test_a_lit_wall_has_no_speckles(self, stage):
        assert np.abs(stage.shoot().pixels - srgb(self.LIT)).max() <= 1.5


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_with_no_camera_or_light_a_model_of_any_size_is_shown(window, scale):
    plugin = install(window)
    spawn(bundled_character(), scale=scale, position=(50 * scale, 0, 0))
    plugin.draw()
    pixels = np.asarray(screenshot(window))
    rows, columns = np.nonzero(pixels.any(axis=2))
    assert 0 < rows.min() < 16 and 48 < rows.max() < 63 and columns.min() > 0 and columns.max() < 63
    assert pixels[rows, columns].max(axis=1).mean() > 90


def test_the_newest_active_camera_is_used_unless_one_is_named(stage):
    stage.add(quad(0.5, color=RED))
    behind, camera = Transform((0, 0, -EYE)), Camera(height=2)
    esper.create_entity(behind, camera)
    stage.shoot().expect(0, 0, BLACK)
    stage.shoot(camera=stage.fixtures).expect(0, 0, RED)
    camera.active = False
    stage.shoot().expect(0, 0, RED)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Camera(60), "radians"),
        (lambda: Camera(near=0), "Camera.near"),
        (lambda: DirectionalLight((255, 200, 0)), "DirectionalLight.color"),
        (lambda: AmbientLight("red"), "#ff8800"),
        (lambda: Fog(start=math.nan), "Fog.start"),
        (lambda: SkinnedMesh(Model(), weights_per_vertex=3), "weights_per_vertex"),
        (lambda: SkinnedMesh(Model(), lighting="phong"), "lighting"),
        (lambda: SkinnedMesh(Model(meshes=[quad(name="sword")])).hide("swrod"), "Did you mean 'sword'"),
    ],
)
def test_bad_settings_are_refused_where_they_are_made(make, message):
    with pytest.raises(ValueError, match=message):
        make()
