"""MToon, by the formulas of its specification, and what is cut out or blended."""

import re

import numpy as np
import pytest
import trimesh

from engine_plugin import Material, Mesh, Toon, Transform, open_window
from engine_plugin.shaders import compose, read_shader
from tests.support.pictures import BLACK, BLUE, CORNERS, GREEN, RED, WHITE, Stage, quad, srgb, texture, unit

BYTE_RED, BYTE_BLUE, BYTE_WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


@pytest.fixture
def stage(window):
    return Stage(window)


@pytest.mark.parametrize("facing", [-0.9, -0.3, -0.1, 0.1, 0.9])
def test_light_steps_from_the_shade_colour_to_the_base_colour(stage, facing):
    color, shade = np.array([0.9, 0.6, 0.3]), np.array([0.2, 0.1, 0.4])
    toon = Toon(
        shade_color=shade, shift=0.1, sharpness=0.6, shift_texture=texture([[(51, 0, 0)]]), shift_scale=0.5
    )
    mesh = stage.add(quad(color=tuple(color), toon=toon, unlit=True))
    stage.light((np.sqrt(1 - facing**2), 0, facing), intensity=0.7, ambient=0.2)
    share = np.clip((facing + 0.2 + 0.4) / 0.8, 0, 1)
    wanted = 0.7 * (shade + (color - shade) * share) + 0.2 * color
    stage.shoot().expect(0, 0, wanted)
    mesh.tint = (0.5, 1, 1)
    stage.shoot().expect(0, 0, wanted * (0.5, 1, 1))
    mesh.lighting = "pixel"
    stage.shoot().expect(0, 0, color * (0.5, 1, 1))


def test_bright_lights_do_not_bleach_it_and_a_shadow_shows_the_shade(stage):
    stage.add(quad(color=(0.5, 0.2, 0.1), toon=Toon(shade_color=WHITE, shade_texture=texture([[BYTE_BLUE]]))))
    stage.add(quad(0.2, (2, 0, 1)))
    stage.light((2, 0, 1), intensity=3, shadows=True)
    picture = stage.shoot()
    picture.expect(-0.7, 0.7, (0.5, 0.2, 0.1)), picture.expect(0, 0, BLUE)


def test_the_rim_grows_to_the_edge_and_the_matcap_goes_by_the_normal(stage):
    matcap = texture([[BYTE_RED, (0, 0, 0)], [(0, 0, 0), (0, 0, 0)]])
    toon = Toon(
        rim_color=GREEN,
        rim_power=2,
        rim_lift=0.1,
        rim_lighting=0.5,
        matcap_texture=matcap,
        matcap_color=(0.8,) * 3,
    )
    stage.ambient.intensity = 0.5
    for x in -0.5, 0.5:
        stage.add(quad(0.3, (x, 0, 0), normals=[unit(2 * x, 1, 1)] * 4, color=BLACK, toon=toon))
    picture, rim = stage.shoot(), 0.75 * (1.1 - 1 / np.sqrt(3)) ** 2
    picture.expect(-0.5, 0, (0.6, rim, 0)), picture.expect(0.5, 0, (0, rim, 0))


@pytest.mark.parametrize(
    ("outline", "scale", "edge"),
    [
        ({"outline": "world"}, 1, 0.625),
        ({"outline": "world"}, -1.5, 0.9375),
        ({"outline": "screen"}, 1, 0.75),
        ({"outline": "screen", "outline_texture": texture([[(0, 128, 0)]])}, 1, 0.625),
        ({"outline": "none"}, 1, 0.5),
    ],
)
def test_an_outline_has_its_width_and_colour(stage, outline, scale, edge):
    toon = Toon(outline_width=0.125, outline_color=RED, outline_lighting=0, **outline)
    ball = Mesh.from_trimesh(
        trimesh.creation.icosphere(3, 0.5), colors=None, material=Material(color=BLUE, toon=toon)
    )
    stage.add(ball, transform=Transform(scale=scale))
    picture = stage.shoot()
    np.testing.assert_allclose(picture.extent(), (-edge, edge, -edge, edge), atol=0.02)
    picture.expect(0.4, 0, BLUE), picture.expect(edge - 0.05, 0, RED if edge > 0.5 else BLUE)


def test_any_model_can_be_switched_and_its_outline_has_no_cracks(stage):
    cube = trimesh.creation.box((1, 1, 1))
    cube.unmerge_vertices()
    far = quad(0.01, (40, 0, 0))  # The outline goes by the model's size.
    stage.add(
        Mesh.from_trimesh(cube, colors=None, material=Material(color=(0.8, 0.8, 0.8))), far, lighting="toon"
    )
    sun = stage.light((1, 0, 0.6), intensity=0.5, ambient=0.5)
    picture = stage.shoot()
    picture.expect(0, 0, 0.8)
    for x, y in (0.51, 0), (0.51, 0.51), (-0.51, -0.51):
        assert 0 < picture.at(x, y).max() < 100
    sun.color = BLACK
    stage.light((1, 0, -0.6), intensity=0.5, ambient=0.5)
    assert (stage.shoot().at(0, 0) < srgb(0.6)).all()


def test_a_texture_scrolls_with_time(stage):
    stage.add(quad(texture=texture([[BYTE_RED, BYTE_BLUE]]), toon=Toon(scroll_u=0.25)))
    stage.shoot().expect(-0.5, 0, RED)
    stage.shoot(2).expect(-0.5, 0, BLUE)


def test_blended_toon_parts_go_by_their_order_and_not_their_depth(stage):
    def card(color, z, order):
        return quad(at=(0, 0, z), color=(*color, 0.5), alpha_mode="blend", toon=Toon(order=order))

    stage.add(card(RED, 0, 2), card(BLUE, 0.5, -3))
    stage.shoot().expect(0, 0, encoded=(127.5, 0, 64))


@pytest.mark.parametrize("is_near_first", [True, False])
@pytest.mark.parametrize("alpha", [250, 230, 190])
def test_a_dense_card_hides_one_behind_it_in_the_same_part(stage, is_near_first, alpha):
    near, far = [(0, 1, 2), (0, 2, 3)], [(4, 5, 6), (4, 6, 7)]
    material = Material(
        texture=texture([[(255, 0, 0, alpha), (0, 0, 255, alpha)]]), alpha_mode="blend", unlit=True
    )
    uvs = [(0.25, 0.5)] * 4 + [(0.75, 0.5)] * 4
    stage.add(
        Mesh(
            [*(CORNERS + np.array([0, 0, 0.2])), *CORNERS],
            near + far if is_near_first else far + near,
            uvs=uvs,
            material=material,
        )
    )
    red, _, blue = stage.shoot().at(0, 0)
    assert red == pytest.approx(alpha, abs=1) and blue <= 256 - alpha


def test_a_cut_out_has_smooth_edges_under_multisampling(window):
    smooth = open_window(64, 64, headless=True, samples=4)
    try:
        stage = Stage(smooth)
        ramp = texture([[(*BYTE_WHITE, 0), (*BYTE_WHITE, 255)]], mag_filter="linear", wrap=("clamp", "clamp"))
        stage.add(
            quad(3, texture=ramp, alpha_mode="mask", unlit=True), transform=Transform(rotation=(0, 0, 0.1, 1))
        )
        greys = stage.shoot().pixels[..., 0]
    finally:
        smooth.close()
    between = (greys > 20) & (greys < 235)
    assert 32 < between.sum() <= 80 and greys.mean() == pytest.approx(127.5, abs=1.5)


def test_no_derivative_or_mipmap_is_taken_outside_the_file_that_runs_before_any_discard():
    whole, early = compose(read_shader("model.frag")), read_shader("sampling.glsl")

    def uses(source):
        return re.findall(r"\b(?:texture|dFdx|dFdy|fwidth)\(", re.sub("//.*", "", source))

    assert uses(whole) == uses(early) != [] and not re.search(r"\bdiscard;", early)
    assert re.search(r"vec4 base_color\(\) {\s*Surface surface = sampled_surface\(\);", whole)
