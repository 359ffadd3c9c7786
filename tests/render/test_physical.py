"""glTF's metallic-roughness shading, against the specification in float64."""

import io

import esper
import numpy as np
import pytest
import trimesh
from PIL import Image

from engine_plugin import (
    Environment,
    Material,
    Mesh,
    Model,
    ModelError,
    Sky,
    Toon,
    Transform,
    load_model,
    open_window,
)
from tests.support import corpus
from tests.support.gltf_files import Gltf, image_file
from tests.support.pictures import BLACK, BLUE, GREEN, RED, UVS, WHITE, Stage, quad, srgb, texture, unit
from tests.support.validator import errors_in, needs_validator

EYE = np.array([0.0, 0.0, 1.0])


@pytest.fixture
def stage(window):
    return Stage(window)


def brdf(color, metallic, roughness, n, v, light):
    """As the specification's appendix B writes it."""
    h = (light + v) / np.linalg.norm(light + v, axis=-1, keepdims=True)
    nl, nv, nh, vh = (np.sum(a * b, axis=-1, keepdims=True) for a, b in ((n, light), (n, v), (n, h), (v, h)))
    a2 = roughness**4
    d = a2 / (np.pi * (nh**2 * (a2 - 1) + 1) ** 2)
    specular = d * 0.5 / (abs(nv) * np.sqrt(a2 + (1 - a2) * nl**2) + abs(nl) * np.sqrt(a2 + (1 - a2) * nv**2))
    fresnel = 0.04 + 0.96 * (1 - vh) ** 5
    dielectric = (1 - fresnel) * np.divide(color, np.pi) + fresnel * specular
    metal = specular * (color + (1 - np.asarray(color)) * (1 - vh) ** 5)
    return ((1 - metallic) * dielectric + metallic * metal) * (nl > 0)


def tilted(normal, **material):
    return quad(normals=[normal] * 4, **material)


@pytest.mark.parametrize("seed", range(40))
def test_a_light_is_reflected_by_the_brdf(stage, seed):
    random = np.random.default_rng(seed)
    color, metallic, roughness = random.random(3), (0, 1, random.random())[seed % 3], random.uniform(0.1, 1)
    normal = unit(*random.normal((0, 0, 1), (0.7, 0.7, 0)))
    toward = unit(*(2 * normal[2] * normal - EYE + random.normal(0, 0.1 if seed % 2 else 0.6, 3)))
    wanted = np.pi * brdf(color, metallic, roughness, normal, EYE, toward) * max(normal @ toward, 0)
    intensity = min(0.7 / (wanted.max() or 1), 50)
    stage.add(tilted(normal, color=tuple(color), metallic=metallic, roughness=roughness))
    stage.light(toward, intensity=intensity)
    stage.shoot().expect(0, 0, intensity * wanted)


def surround(stage, image, **options):
    stage.ambient.intensity = 0
    environment = Environment(image, **{"tone_mapping": None, "background": False} | options)
    esper.create_entity(environment)
    return environment


@pytest.mark.parametrize("source", ["image", "sky", "ambient"])
@pytest.mark.parametrize("metallic", [0, 0.5, 1])
@pytest.mark.parametrize("roughness", [0, 0.3, 0.6, 1])
def test_a_white_ball_vanishes_in_a_furnace(stage, source, metallic, roughness):
    material = Material(metallic=metallic, roughness=roughness)
    stage.add(Mesh.from_trimesh(trimesh.creation.icosphere(3, 0.95), colors=None, material=material))
    if source == "ambient":
        stage.ambient.intensity = 0.5
    else:
        esper.create_entity(Sky((0.5,) * 3, (0.5,) * 3))
        surround(stage, np.full((8, 16, 3), 0.5) if source == "image" else None, ground=WHITE)
    ball = stage.shoot().pixels[np.hypot(*(np.indices((64, 64)) - 31.5)) < 29]
    assert ball.max() <= srgb(0.5) + 1
    assert ball.min() >= srgb(0.5) - 1.5


def sphere_of(height):
    down, around = np.meshgrid(
        *((np.arange(n) + 0.5) * np.pi / height for n in (height, 2 * height)), indexing="ij"
    )
    ways = np.stack([-np.sin(down) * np.cos(around), np.cos(down), -np.sin(down) * np.sin(around)], axis=-1)
    return ways, np.sin(down)[..., None] * (np.pi / height) ** 2


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0.9), (0, 0.35), (1, 0.2), (1, 0.45)])
@pytest.mark.parametrize("normal", [(0, 0, 1), (0.5, 0.4, 1), (-0.9, -0.3, 1)])
def test_a_panorama_lights_a_surface_as_the_integral_says(stage, metallic, roughness, normal):
    ways, areas = sphere_of(180)
    image = (
        0.1
        + 0.8
        * np.maximum(ways @ np.transpose([unit(1, 0.3, 1), unit(0, 1, 0.3), unit(-1, -0.4, 0.4)]), 0) ** 2
    )
    normal, color = unit(*normal), (0.9, 0.7, 0.6)
    wanted = (
        brdf(color, metallic, roughness, normal, EYE, ways) * image * areas * (ways @ normal)[..., None]
    ).sum((0, 1))
    stage.add(tilted(normal, color=color, metallic=metallic, roughness=roughness))
    surround(stage, image)
    np.testing.assert_allclose(stage.shoot().at(0, 0), srgb(wanted), atol=9)


def test_a_panorama_turns_shows_behind_and_lights_blinn_phong_too(stage):
    image = np.where(sphere_of(32)[0][..., :1] > 0, RED, BLUE) * 0.5
    environment = surround(stage, image, background=True)
    stage.add(quad(0.2, normals=[(1, 0, 0)] * 4))
    picture = stage.shoot()
    picture.expect(0.8, 0.8, (0.5, 0, 0)), picture.expect(-0.8, 0.8, (0, 0, 0.5))
    np.testing.assert_allclose(picture.at(0, 0), srgb((0.5, 0, 0)), atol=3)
    environment.rotation, environment.intensity = np.pi / 2, 2  # +X goes to -Z, which is straight ahead.
    picture = stage.shoot()
    picture.expect(0.8, 0.8, RED), picture.expect(-0.8, 0.8, RED), picture.expect(0, 0, (0.5, 0, 0.5))


def test_a_mirror_shows_the_sky_above_and_the_ground_below(stage):
    esper.create_entity(sky := Sky(BLUE, (0.5, 0.5, 0)))
    surround(stage, None, ground=(1, 0, 0))
    for x, normal in (-0.5, unit(0, 1, 1)), (0.5, unit(0, -1, 1)):
        stage.add(quad(0.3, (x, 0, 0), normals=[normal] * 4, metallic=1, roughness=0))
    picture = stage.shoot()
    picture.expect(-0.5, 0, BLUE), picture.expect(0.5, 0, (0.5, 0, 0))
    sky.zenith = GREEN
    stage.shoot().expect(-0.5, 0, GREEN)


@pytest.mark.parametrize(
    ("curve", "light", "shown"),
    [
        (None, (0.1, 0.2, 0.4), (0.2, 0.4, 0.8)),
        (
            "neutral",
            (0.1, 0.2, 0.3),
            (0.16, 0.36, 0.56),
        ),  # Below 0.8 it only takes off the 4% that a surface mirrors.
        ("neutral", (2, 2, 2), (1 - 0.24**2 / (3.96 + 0.24 - 0.76),) * 3),
        ("aces", (0.5, 0.5, 0.5), (0.6 * (2.51 * 0.6 + 0.03) / (0.6 * (2.43 * 0.6 + 0.59) + 0.14),) * 3),
    ],
)
def test_exposure_and_tone_mapping_spare_what_is_unlit(stage, curve, light, shown):
    surround(stage, np.full((2, 4, 3), light), exposure=2, tone_mapping=curve)
    stage.add(quad(0.3, (-0.5, 0, 0)), quad(0.3, (0.5, 0, 0), color=(0.3, 0.3, 0.3), unlit=True))
    picture = stage.shoot()
    picture.expect(-0.5, 0, shown), picture.expect(0.5, 0, 0.3)


def radiance_file(pixels, packed):
    exponents = np.frexp(pixels.max(axis=-1, keepdims=True))[1]
    rows = np.concatenate([pixels * 256 / 2.0**exponents, exponents + 128], axis=-1).astype(np.uint8)
    height, width, _ = rows.shape
    data = b"#?RADIANCE\n# a comment\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % (height, width)
    for row in rows:
        runs = (
            bytes([128 + width, plane[0]]) if np.ptp(plane) == 0 else bytes([width, *plane])
            for plane in row.T
        )
        data += bytes([2, 2, 0, width]) + b"".join(runs) if packed else row.tobytes()
    return data


@pytest.mark.parametrize("packed", [True, False])
def test_a_radiance_file_is_read_and_a_damaged_one_is_named(tmp_path, packed):
    pixels = np.random.default_rng(0).uniform(0.5, 1, (8, 16, 3)) * 4.0 ** np.arange(-3, 5)[:, None, None]
    (path := tmp_path / "sky.hdr").write_bytes(data := radiance_file(pixels, packed))
    np.testing.assert_allclose(Environment(path).image.pixels, pixels, rtol=0.01)
    for bad in data[:-9], data[:20], data.replace(b"-Y 8", b"-Y 99999999"), b"v/1\x01", b"junk":
        path.write_bytes(bad)
        with pytest.raises(ModelError, match=r"sky\.hdr"):
            Environment(str(path))
    path.write_bytes(image_file(color=(188, 0, 255, 255)))
    np.testing.assert_allclose(Environment(path).image.pixels[0, 0], (0.5, 0, 1), atol=0.01)


def mapped_file():
    """A quad whose occlusion is dark on the left of its second UVs, which are mirrored."""
    file = Gltf()

    def slot(pixels, **more):
        Image.fromarray(np.array(pixels, np.uint8)).save(data := io.BytesIO(), "PNG")
        image = file.add("images", bufferView=file.view(data.getvalue()), mimeType="image/png")
        return {
            "index": file.add("textures", source=image, sampler=file.add("samplers", magFilter=9728)),
            **more,
        }

    material = file.add(
        "materials",
        pbrMetallicRoughness={
            "baseColorFactor": [0.8, 0.4, 0.2, 1],
            "roughnessFactor": 0.75,
            "metallicRoughnessTexture": slot([[(0, 204, 255)], [(0, 102, 0)]]),
        },
        occlusionTexture=slot([[(0, 9, 9), (255, 9, 9)]], texCoord=1, strength=0.75),
        emissiveFactor=[0, 0, 0.02],
        extensions={"KHR_materials_emissive_strength": {"emissiveStrength": 5}},
    )
    square = quad()
    attributes = {"NORMAL": square.normals, "TEXCOORD_0": UVS, "TEXCOORD_1": np.subtract((1, 1), UVS)}
    attributes = {name: file.array(values) for name, values in attributes.items()}
    indices = file.array(square.triangles.ravel(), "u2")
    file.node(mesh=file.mesh(square.positions, attributes=attributes, indices=indices, material=material))
    return file


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_maps_of_a_file_are_drawn_also_after_saving(stage, tmp_path, is_saved):
    model = load_model(mapped_file().glb())
    if is_saved:
        model.save(tmp_path / "saved.glb")
        model = load_model(tmp_path / "saved.glb")
    stage.add(model)
    sun = stage.light(toward := unit(0.3, 0.2, 1), intensity=0.2)
    picture, glow = stage.shoot(), np.array([0, 0, 0.1])
    for x in -0.5, 0.5:  # Occlusion leaves direct light alone.
        for y, metallic, roughness in (0.5, 1, 0.6), (-0.5, 0, 0.3):
            picture.expect(
                x,
                y,
                glow + 0.2 * np.pi * toward[2] * brdf((0.8, 0.4, 0.2), metallic, roughness, EYE, EYE, toward),
            )
    sun.intensity, stage.ambient.intensity = 0, 1
    open_side = stage.shoot().at(-0.5, -0.5)
    stage.ambient.intensity = 4
    stage.shoot().expect(0.5, -0.5, encoded=open_side)


@needs_validator
def test_what_is_saved_is_valid_and_keeps_its_kind(tmp_path):
    materials = [
        Material(specular=WHITE),
        Material(transmission=0.5, roughness=0.1),
        Material(toon=Toon(shift=0.2)),
    ]
    Model(meshes=[quad(material=material) for material in materials]).save(tmp_path / "a.glb")
    load_model(mapped_file().glb()).save(tmp_path / "b.glb")
    corpus.load("pbr/lumberjack.glb").save(tmp_path / "c.glb")
    assert errors_in(*tmp_path.glob("*.glb")) == []
    kept = [
        (m.metallic, m.roughness, m.transmission, bool(m.toon))
        for m in (one.material for one in load_model(tmp_path / "a.glb").meshes)
    ]
    assert kept == [(None, None, 0, False), (0, 0.1, 0.5, False), (None, None, 0, True)]
    first, second = (
        one.meshes[0].material for one in (corpus.load("pbr/lumberjack.glb"), load_model(tmp_path / "c.glb"))
    )
    np.testing.assert_array_equal(
        first.metallic_roughness_texture.pixels, second.metallic_roughness_texture.pixels
    )


def test_the_pixel_mode_shows_a_physical_material_as_blinn_phong(stage):
    toward, material = unit(1, 0, 2), {"color": (0.5, 0.2, 0.1), "specular": (0.3,) * 3, "shininess": 8}
    mesh = stage.add(quad(metallic=1, occlusion_texture=texture([[BLACK]]), **material))
    stage.light(toward, ambient=0.2)
    assert mesh.lighting == "auto" and stage.add(quad(at=(9, 0, 0))).lighting == "pixel"
    for mesh.lighting in "pixel", "vertex":
        stage.shoot().expect(
            0, 0, np.multiply(material["color"], 0.2 + toward[2]) + 0.3 * unit(*(toward + EYE))[2] ** 8
        )
    plain = stage.add(quad(at=(0, 0, 1), color=RED), lighting="physical")
    stage.ambient.intensity = 0
    stage.shoot().expect(0, 0, np.pi * toward[2] * brdf(RED, 0, 1, EYE, EYE, toward))
    assert plain.lighting == "physical"


def test_glass_shows_what_is_behind_and_keeps_its_highlight(stage):
    stage.add(quad(at=(0, 0, -1), color=GREEN, unlit=True), quad(0.5, roughness=0.4, transmission=1))
    stage.ambient.intensity = 0
    red, green, _ = stage.shoot().at(0, 0)
    assert red == 0 and 210 < green < 240
    stage.light(EYE, RED)
    assert stage.shoot().at(0, 0)[0] > 25


def test_normal_maps_without_tangents_look_like_the_geometry_beside_them(window):
    """Each of the file's 15 tiles has a real dome, and to its right a flat square with a normal map."""
    large = open_window(480, 480, headless=True, samples=0)
    try:
        stage, model = Stage(large), corpus.load("pbr/NormalTangentTest.glb")
        stage.camera.height = 2.4
        stage.add(model)
        stage.light((-1, 2, 2), intensity=0.3)
        surround(stage, 0.5 + 0.5 * sphere_of(32)[0])  # The metal tiles need something to mirror.
        pixels, points = stage.shoot().pixels, model.vertices(model.rig.rest_pose)
    finally:
        large.close()
    tops = points[points[:, 2] > points[:, 2].max() - 1e-3]
    centres = np.unique(np.round(tops[:, :2], 2), axis=0)
    assert len(centres) == 15
    for x, y in centres:
        row, column = round(240 - 200 * y), round(240 + 200 * x)
        dome = pixels[row - 10 : row + 10, column - 10 : column + 10]
        gaps = [
            np.abs(pixels[row - 10 : row + 10, column - 10 + n : column + 10 + n] - dome).mean()
            for n in range(50, 70)
        ]
        assert min(gaps) < 0.3 * np.abs(dome[::-1] - dome).mean()


def test_the_reference_panel_is_lit_from_the_side_of_the_light_and_glows(stage):
    stage.add(corpus.load("pbr/Material_07.gltf"), transform=Transform(scale=2))
    sun = stage.light((0, 3, 1))
    picture = stage.shoot()
    assert (
        picture.at(-0.5, -0.25).sum() > 2 * picture.at(-0.5, -0.8).sum()
    )  # The pyramid's upper and lower face.
    sun.intensity = 0
    dark = stage.shoot().pixels
    assert dark[32:, 32:, 0].max() > 150 and not dark[:28].any()


def test_a_share_out_of_range_is_named():
    with pytest.raises(ModelError, match="roughness must be from 0 to 1"):
        Material(roughness=50)
    with pytest.raises(KeyError, match="tone mapping"):
        Environment(tone_mapping="filmic")


def test_a_materials_colours_may_be_hex():
    material = Material(color="#ff800080", emissive="#808080", toon=Toon(shade_color="#000080"))
    grey = ((128 / 255 + 0.055) / 1.055) ** 2.4
    got = *material.color, *material.emissive, *material.toon.shade_color
    assert got == pytest.approx((1, grey, 0, 128 / 255, grey, grey, grey, 0, 0, grey))
