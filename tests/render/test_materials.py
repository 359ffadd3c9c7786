"""Textures, alpha, sides, and an entity's own look, against pixels worked out by hand."""

import copy
import json
import math

import esper
import numpy as np
import pytest

from engine_plugin import Material, Model, Rig, SkinnedMesh, Transform, spawn
from engine_plugin.assets.immutable import replaced
from tests.support.pictures import BLACK, BLUE, GREEN, RED, UVS, WHITE, Stage, quad, srgb, texture, unit
from tests.support.rigs import Y, turn

R, G, B, W, K = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0)
QUARTERS = [[R, G], [B, W]]
PLACES = [(-0.5, 0.5), (0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)]  # in the same order
GREY = ((128 / 255 + 0.055) / 1.055) ** 2.4  # the byte 128


@pytest.fixture
def stage(window):
    return Stage(window)


def quarters(picture):
    return [tuple(picture.at(*place)) for place in PLACES]


def test_uv_zero_is_the_top_left_of_a_texture(stage):
    stage.add(quad(texture=texture(QUARTERS)))
    assert quarters(stage.shoot()) == [R, G, B, W]


def test_texture_colour_vertex_colour_and_tint_multiply_in_linear_light(stage):
    part = quad(texture=texture([[(128, 128, 128)]]), color=(0.5, 1, 1), colors=[(1, 0.25, 1)] * 4)
    stage.add(part, tint=(1, 1, 2))
    stage.shoot().expect(0, 0, GREY * np.array([0.5, 0.25, 2]))


def test_every_byte_of_a_texture_comes_back_unchanged(stage):
    shades = np.repeat(np.arange(256).reshape(16, 16, 1), 3, axis=2)
    stage.add(quad(texture=texture(shades)), lighting="unlit")
    assert np.abs(stage.shoot().pixels[::4, ::4] - shades).max() <= 1


def test_an_emissive_texture_shines_in_the_dark(stage):
    stage.add(quad(emissive=(1, 0.5, 0), emissive_texture=texture([[(128, 128, 128)]])))
    stage.light((0, 0, -1))
    stage.shoot().expect(0, 0, (GREY, GREY / 2, 0))


def test_magnification_blends_in_linear_light(stage):
    stage.add(quad(texture=texture([[K, W]], mag_filter="linear", wrap=("clamp", "clamp"))))
    picture = stage.shoot()
    picture.expect(1 / 64, 0, 0.5 + 1 / 64)
    picture.expect(-0.9, 0, BLACK)


@pytest.mark.parametrize("mip_filter", ["linear", "nearest", None])
def test_mipmaps_average_in_linear_light(stage, mip_filter):
    checks = 255 * np.repeat((np.indices((256, 256)).sum(axis=0) % 2)[..., None], 3, axis=2)
    stage.add(quad(texture=texture(checks, mip_filter=mip_filter)))
    pixels = stage.shoot().pixels
    if mip_filter:
        assert np.abs(pixels - srgb(0.5)).max() <= 1.5
    else:
        assert set(np.unique(pixels)) <= {0, 255}


@pytest.mark.parametrize(
    ("wrap", "wanted"), [("repeat", [R, G, R, G]), ("clamp", [R, G, G, G]), ("mirror", [R, G, G, R])]
)
def test_wrapping_along_each_axis(stage, wrap, wanted):
    along = (-0.75, -0.25, 0.25, 0.75)
    mesh = stage.add(quad(uvs=2 * np.array(UVS)), texture=texture([[R, G]], wrap=(wrap, "clamp")))
    assert [tuple(stage.shoot().at(x, 0)) for x in along] == wanted
    mesh.texture = texture([[R], [G]], wrap=("clamp", wrap))
    assert [tuple(stage.shoot().at(0, -y)) for y in along] == wanted


@pytest.mark.parametrize(
    ("transform", "wanted"),
    [
        ({"offset": (0.5, 0)}, [G, R, W, B]),
        ({"scale": (0.5, 1)}, [R, R, B, B]),
        ({"rotation": math.pi / 2}, [B, R, W, G]),  # KHR_texture_transform: (u, v) becomes (v, -u)
        ({"rotation": math.pi / 2, "scale": (1, 0.5), "offset": (0.5, 0)}, [W, G, W, G]),
    ],
)
def test_texture_transforms(stage, transform, wanted):
    stage.add(quad(texture=texture(QUARTERS, **transform)))
    assert quarters(stage.shoot()) == wanted


def test_a_texture_larger_than_the_driver_allows_is_shrunk(stage, monkeypatch):
    from engine_plugin.render.gl.hosts import current_device

    monkeypatch.setattr(current_device(stage.window), "largest_texture", 2)
    stage.add(quad(texture=texture(np.kron(QUARTERS, np.ones((3, 5, 1))))))
    assert quarters(stage.shoot()) == [R, G, B, W]


@pytest.mark.parametrize("tangents", [True, False])
@pytest.mark.parametrize("case", ["plain", "stronger", "mirrored uvs", "mirrored entity", "from behind"])
def test_normal_maps(stage, tangents, case):
    """The map leans the normal towards growing u, and towards the top of the image."""
    texel, options, place = np.array([191, 166, 230]), {}, Transform()
    normal, tangent = 2 * texel / 255 - 1, (1, 0, 0, 1)
    if case == "stronger":
        options["normal_scale"], normal = 2, normal * (2, 2, 1)
    elif case == "mirrored uvs":
        options["uvs"], tangent, normal = np.array(UVS) * (-1, 1), (-1, 0, 0, -1), normal * (-1, 1, 1)
    elif case == "mirrored entity":
        place.scale, normal = (-1, 1, 1), normal * (-1, 1, 1)
    elif case == "from behind":  # the front's normal is (-x, y, -z), and the back has its opposite
        options["double_sided"], place.rotation, normal = True, turn(Y, 180), normal * (1, -1, 1)
    part = quad(normal_texture=texture([[texel]]), tangents=[tangent] * 4 if tangents else None, **options)
    stage.add(part, transform=place)
    toward = [(1, 0, 1), (0, 1, 1), (0, 0, 1)]
    for direction, color in zip(toward, (RED, GREEN, BLUE), strict=True):
        stage.light(direction, color)
    stage.shoot().expect(0.2, 0.1, [unit(*normal) @ unit(*direction) for direction in toward])


@pytest.mark.parametrize(("mode", "cutoff", "kept"), [("mask", 0.5, 1), ("mask", 0.3, 2), ("opaque", 0.5, 2)])
def test_alpha_masks(stage, mode, cutoff, kept):
    stage.add(quad(texture=texture([[(*R, 150), (*R, 100)]]), alpha_mode=mode, alpha_cutoff=cutoff))
    stage.add(quad(at=(0, 0, -1), color=BLUE))
    assert quarters(stage.shoot())[:2] == [R, R if kept == 2 else B]


@pytest.mark.parametrize("one_model", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_blended_parts_are_drawn_far_to_near(stage, order, one_model):
    """Blending works on the bytes of the framebuffer."""
    panes = [quad(at=(0, 0, z), color=(*c, 0.5), alpha_mode="blend") for z, c in ((1, RED), (0, GREEN))][
        ::order
    ]
    for parts in [panes] if one_model else [[pane] for pane in panes]:
        stage.add(*parts)
    stage.add(quad(at=(0, 0, -1), color=BLUE))
    stage.add(quad(0.2, (0.7, 0.7, 2), color=WHITE))
    picture = stage.shoot()
    picture.expect(0, 0, encoded=(127.5, 63.75, 63.75))
    picture.expect(0.7, 0.7, WHITE)


def test_opaque_texels_of_a_blended_part_do_not_cover_nearer_glass(stage):
    """The slanted wall's middle is nearer than the glass, but the piece of it in view is behind."""
    stage.add(quad(0.5, color=(1, 0, 0, 0.5), alpha_mode="blend"))
    wall = Transform((-3, 0, 2), turn(Y, 45), 8)
    stage.add(quad(color=BLUE, alpha_mode="blend"), transform=wall)
    stage.shoot().expect(0, 0, encoded=(127.5, 0, 127.5))


@pytest.mark.parametrize("lighting", ["vertex", "pixel"])
@pytest.mark.parametrize("double_sided", [False, True])
def test_the_back_shows_only_if_double_sided_and_is_lit_as_a_front(stage, double_sided, lighting):
    stage.add(quad(double_sided=double_sided), transform=Transform(rotation=turn(Y, 180)), lighting=lighting)
    stage.light((0, 3, 4))
    stage.shoot().expect(0, 0, 0.8 * double_sided)


@pytest.mark.parametrize("double_sided", [False, True])
@pytest.mark.parametrize("entity_x", [1, -1])
@pytest.mark.parametrize("joints_x", [(1, 1), (-1, -1), (1, -1)])
def test_negative_and_uneven_scale_keep_winding_and_normals(stage, entity_x, joints_x, double_sided):
    """Each of two joints carries a front and, beside it, a back. The joints lie above each other."""
    scales = [(x / 2, 1, 1) for x in joints_x]
    rig = Rig(["up", "down"], [-1, -1], [(0, 0.5, 0), (0, -0.5, 0)], scales=scales)
    parts = []
    for node in (0, 1):
        front = quad(0.4, (1, 0, 0), normals=[unit(1, 0, 1)] * 4, node=node, double_sided=double_sided)
        back = quad(0.4, (-1, 0, 0), normals=[unit(1, 0, -1)] * 4, node=node, double_sided=double_sided)
        parts += front, replaced(back, triangles=back.triangles[:, ::-1])
    spawn(Model(rig, parts), scale=(entity_x, 1, 1))
    stage.light((1, 0, 3))
    picture = stage.shoot()
    for y, joint_x in zip((0.5, -0.5), joints_x, strict=True):
        side = joint_x * entity_x
        picture.expect(0.5 * side, y, unit(2 * side, 0, 1) @ unit(1, 0, 3))
        picture.expect(-0.5 * side, y, double_sided * unit(-2 * side, 0, 1) @ unit(1, 0, 3))


class TestOwnLook:
    """Two entities of one model, left and right. Its parts are a sword at the top and a shield below."""

    @pytest.fixture(autouse=True)
    def set_up(self, stage):
        parts = quad(0.4, (0, 0.5, 0), name="sword"), quad(0.4, (0, -0.5, 0), name="shield", color=(1, 1, 0))
        self.model = Model(meshes=parts)
        self.left, self.right = (stage.add(self.model, transform=Transform((x, 0, 0))) for x in (-0.5, 0.5))
        self.plain = [W, W, (255, 255, 0), (255, 255, 0)]

    def test_a_hidden_part(self, stage):
        assert self.left.parts == ("sword", "shield")
        self.left.hide("sword")
        assert quarters(stage.shoot()) == [K, *self.plain[1:]]
        self.right.hide("sword")
        assert quarters(stage.shoot()) == [K, K, *self.plain[2:]]
        assert stage.plugin.stats.triangles == 4
        self.left.show("sword")
        self.right.show("sword")
        assert quarters(stage.shoot()) == self.plain

    def test_tints_cost_no_draw_call(self, stage):
        self.left.tint = "#ff0000"
        self.right.tint_part("sword", GREEN)
        self.right.tint_part("shield", BLUE, replace=True)
        assert quarters(stage.shoot()) == [R, G, R, B]
        assert stage.plugin.stats.draw_calls == 1

    def test_a_tint_with_alpha_fades(self, stage):
        self.left.tint = (1, 1, 1, 0.25)
        self.right.tint_part("shield", (1, 1, 1, 0.5))
        picture = stage.shoot()
        for place, wanted in zip(PLACES, (63.75, 255, (63.75, 63.75, 0), (127.5, 127.5, 0)), strict=True):
            picture.expect(*place, encoded=wanted)

    def test_another_texture_and_another_material(self, stage):
        self.left.texture = texture([[G]])
        self.right.set_material("shield", Material(color=BLUE))
        assert quarters(stage.shoot()) == [G, W, G, B]
        self.left.texture = None
        self.right.set_material("shield", None)
        assert quarters(stage.shoot()) == self.plain

    def test_a_change_after_the_tick_is_drawn(self, stage, monkeypatch):
        stage.shoot()
        monkeypatch.setattr(esper, "process", lambda dt: None)
        self.left.tint = RED
        esper.delete_entity(
            next(e for e, mesh in esper.get_component(SkinnedMesh) if mesh is self.right), True
        )
        assert quarters(stage.shoot()) == [R, K, R, K]

    @pytest.mark.parametrize("how", ["state", "copy"])
    def test_a_look_can_be_saved_or_copied(self, stage, how):
        self.left.tint = GREEN
        self.left.hide("shield")
        if how == "state":
            self.right.set_state(json.loads(json.dumps(self.left.get_state())))
        else:
            self.right.visible = False
            esper.create_entity(copy.deepcopy(self.left), Transform((0.5, 0, 0)))
        assert quarters(stage.shoot()) == [G, G, K, K]
