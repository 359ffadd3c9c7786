"""Visibility, levels of detail, and animated materials, as drawn from a file and from its baked copy."""

import io
import subprocess

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from engine_plugin import AnimationPlayer, Model, Morph, MorphTarget, Rig, SkinnedMesh, load_model, spawn
from engine_plugin.formats.writer.glb import glb_bytes
from tests.support import corpus, validator
from tests.support.fbx_files import CONSTANT, CUBIC_AUTO, SQUARE, Fbx, curve, layer, record
from tests.support.gltf_files import Gltf
from tests.support.pictures import BLACK, BLUE, CORNERS, FACES, RED, UVS, WHITE, Stage, quad, unit


@pytest.fixture(params=["as it is", "baked"])
def load(request):
    def loaded(given):
        model = given if isinstance(given, Model) else load_model(given)
        return load_model(glb_bytes(model, 1e-5)) if request.param == "baked" else model

    return loaded


def square(file, name, x=0.0, half=0.4, parent=None, material=None, **node):
    material = file.add("materials", extensions={"KHR_materials_unlit": {}}, **material or {})
    corners = (CORNERS * half + (x, 0, 0))[np.ravel(FACES)]
    uvs = {"TEXCOORD_0": file.array(np.array(UVS)[np.ravel(FACES)])}
    return file.node(name, parent, mesh=file.mesh(corners, material=material, attributes=uvs), **node)


def point_at(file, pointer, values, interpolation="LINEAR"):
    file.animate(0, "pointer", [0, 1], values, interpolation, name="clip")
    target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
    file.json["animations"][-1]["channels"][0]["target"] = target


def shown(stage, model, time=None):
    entity = spawn(model)
    if time is not None:
        esper.component_for_entity(entity, AnimationPlayer).play(model.clips[0], loop=False)
    picture = stage.shoot(time or 0)
    esper.delete_entity(entity, immediate=True)
    return picture


def test_a_hidden_node_hides_those_below_until_the_game_shows_them(window, load):
    file, stage = Gltf(), Stage(window)
    square(file, "body", -0.5)
    square(
        file, "proxy", 0.5, parent=file.node("group", extensions={"KHR_node_visibility": {"visible": False}})
    )
    mesh = esper.component_for_entity(spawn(load(file.glb())), SkinnedMesh)
    stage.shoot().expect(-0.5, 0, WHITE)
    stage.shoot().expect(0.5, 0, BLACK)
    mesh.show("proxy")
    stage.shoot().expect(0.5, 0, WHITE)


def test_gltf_keys_show_a_hidden_node(window, load):
    file, stage = Gltf(), Stage(window)
    square(file, "flash", extensions={"KHR_node_visibility": {"visible": False}})
    point_at(file, "/nodes/0/extensions/KHR_node_visibility/visible", [0, 1], "STEP")
    for time, color in (None, BLACK), (0.9, BLACK), (1.0, WHITE):
        shown(stage, load(file.glb()), time).expect(0, 0, color)


def test_fbx_hides_a_mesh_and_keys_another(window, load):
    file, stage = Fbx(), Stage(window)
    file.mesh(file.node("proxy", kind="Mesh", Visibility=0.0), np.subtract(SQUARE, (1, 0, 0)))
    file.mesh(blinking := file.node("flash", kind="Mesh"))
    file.animate(file.take(), blinking, "Visibility", Visibility=curve({0: 1, 0.3: 0, 0.6: 1}, CONSTANT))
    for time, is_shown in (None, True), (0.29, True), (0.31, False), (0.61, True):
        picture = shown(stage, load(file.binary()), time)
        picture.expect(-0.5, 0.5, BLACK)
        assert picture.at(0.5, 0.5).any() == is_shown


def test_mayas_blinking_cube(window, load):
    model, stage, counts = load(corpus.load("fbx/ufbx/maya_cube_blinky_7500_ascii.fbx")), Stage(window), []
    stage.camera.height = 20 * model.size
    for frame in range(40):
        shown(stage, model, (frame + 0.5) / 24)
        counts.append(stage.plugin.stats.triangles)
    # The keys are at frames 1, 10, 11, 20 and 30. The second and third hold the value that follows.
    assert counts == [12 * (frame == 10 or frame >= 30) for frame in range(1, 41)]


def test_one_level_of_detail_draws_at_a_time(window, load):
    file, stage = Gltf(), Stage(window)
    for level, color in enumerate([WHITE, RED, BLUE]):
        square(file, f"Body_LOD{level}", material={"pbrMetallicRoughness": {"baseColorFactor": [*color, 1]}})
    spawn(load(file.glb()))
    for stage.camera.height, color in (2, WHITE), (6, RED), (12, BLUE):
        stage.shoot().expect(0, 0, color)
        assert stage.plugin.stats.triangles == 2


def test_mayas_lod_group(window, load):
    model, stage, counts = load(corpus.load("fbx/ufbx/maya_lod_group_7500_binary.fbx")), Stage(window), []
    spawn(model)
    for stage.camera.height in 0.02, 0.035, 0.05, 0.1, 0.2:
        stage.shoot()
        counts.append(stage.plugin.stats.triangles)
    # One group has levels of 120, 58 and 26 triangles, and the other of 24, 12 and 6.
    assert counts == [120 + 24, 58 + 24, 58 + 12, 26 + 12, 26 + 6]


def test_dual_quaternion_skinning_is_mayas(load):
    model = load(corpus.load("fbx/ufbx/maya_dual_quaternion_7500_ascii.fbx"))
    lines = corpus.path("fbx/ufbx/maya_dual_quaternion.obj").read_text(encoding="utf-8").splitlines()
    mayas = np.array([line.split()[1:4] for line in lines if line.startswith("v ")], float) / 100
    apart = np.linalg.norm(mayas[:, None] - model.vertices(model.rig.rest_pose), axis=2)
    assert apart.min(axis=1).max() < 1e-3 * model.size
    assert SkinnedMesh(model).skinning == "dual_quaternion"


def test_a_morph_without_normals_changes_the_shading(window):
    stage, tilt = Stage(window), MorphTarget(0, CORNERS[:, :1] * (0, 0, 1))
    stage.light((-1, 0, 1))
    model = Model(Rig(["root"], [-1], morphs=[Morph("tilt", 0)]), [quad(node=0, morph_targets=[tilt])])
    mesh = esper.component_for_entity(spawn(model), SkinnedMesh)
    stage.shoot().expect(0, 0, unit(-1, 0, 1)[2])
    mesh.set_morph("tilt", 1)
    stage.shoot().expect(0, 0, WHITE)


def test_a_pointer_to_one_morph_weight(load):
    file = Gltf()
    targets = [{"POSITION": file.array([move] * 3)} for move in np.eye(3)[:2]]
    file.node(mesh=file.mesh(targets=targets), weights=[0.25, 0])
    point_at(file, "/nodes/0/weights/1", [0, 1])
    model = load(file.glb())
    assert_allclose(model.vertices(model.clips[0].sample(0.5))[0], (0.25, 0.5, 0), atol=1e-5)


def test_a_pointer_to_a_colour(window, load):
    file = Gltf()
    square(file, "a", material={"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}})
    point_at(file, "/materials/0/pbrMetallicRoughness/baseColorFactor", [(1, 0, 0, 1), (0, 0.5, 1, 1)])
    shown(Stage(window), load(file.glb()), 0.25).expect(0, 0, (0.75, 0.125, 0.25))


def test_a_pointer_to_a_texture_offset(window, load):
    file, stage = Gltf(), Stage(window)
    image = file.add("images", bufferView=file.view(halves()), mimeType="image/png")
    slot = {"index": file.add("textures", source=image)}
    square(file, "a", half=1, material={"pbrMetallicRoughness": {"baseColorTexture": slot}})
    transform = "/materials/0/pbrMetallicRoughness/baseColorTexture/extensions/KHR_texture_transform"
    point_at(file, f"{transform}/offset", [(0, 0), (1, 0)])
    for time, color in (0, RED), (0.5, BLUE):
        shown(stage, load(file.glb()), time).expect(-0.5, 0, color)


def halves():
    """Red on the left, and blue on the right."""
    image = Image.new("RGB", (16, 16), (255, 0, 0))
    image.paste((0, 0, 255), (8, 0, 16, 16))
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_an_fbx_texture_turns(window, load):
    file = Fbx()
    node = file.node("a", kind="Mesh")
    file.mesh(node, SQUARE, [(0, 1, 2, 3)], layer("UV", "UV", np.array(SQUARE)[:, :2], "ByVertice"))
    material = file.add("Material", "skin", "", record("ShadingModel", "lambert"), to=node)
    texture = file.add("Texture", to=material, on="DiffuseColor", Rotation=(0, 0, 90))
    file.add("Video", "", "Clip", record("Content", halves()), to=texture)
    picture = shown(Stage(window), load(file.binary()))
    for x in 0.25, 0.75:  # A quarter turn makes u of -v, which repeats as 1 - v.
        picture.expect(x, 0.25, BLUE)
        picture.expect(x, 0.75, RED)


@pytest.mark.parametrize(("bias", "slope"), [(0, 2), (100, 3), (500, 7), (600, 48), (700, 169)])
def test_the_bias_of_an_automatic_tangent(bias, slope):
    """The chords are 1 and 3. Beyond 500, the slope gains 40 times the square of the excess in hundreds."""
    file = Fbx()
    keys = curve({0: 0, 1: 1, 2: 4}, CUBIC_AUTO, [(0, 0, 0, 0), (bias, 0, 0, 0), (0, 0, 0, 0)])
    file.animate(file.take(stop=2), file.node("a"), "Lcl Translation", X=keys)
    # In the middle of a cubic, the slopes at its ends add an eighth of their difference.
    middle = load_model(file.binary()).clips[0].sample(1.5).joint_position("a")[0]
    assert middle == pytest.approx(2.5 + (slope - 3) / 8, abs=2e-3)


@pytest.mark.parametrize("name", ["2d_etc1s", "2d_uastc"])
def test_ktx2_images(name, load):
    pytest.importorskip("opengl_basisu")
    file = Gltf()
    image = file.add("images", bufferView=file.view(corpus.path(f"ktx2/{name}.ktx2").read_bytes()))
    slot = {"index": file.add("textures", extensions={"KHR_texture_basisu": {"source": image}})}
    square(file, "a", material={"pbrMetallicRoughness": {"baseColorTexture": slot}})
    pixels = load(file.glb()).meshes[0].material.texture.pixels
    # It has white letters in its upper half, on ochre.
    assert pixels.shape == (40, 40, 4)
    assert 100 < (pixels[:22, :, 2] > 100).sum() < 400
    assert_allclose(pixels[24:].mean(axis=(0, 1)), (186, 149, 0, 255), atol=6)


@validator.needs_validator
def test_gltfpack_costs_a_robot_no_role(tmp_path):
    source, packed = corpus.path("gltf/RobotExpressive.glb"), tmp_path / "packed.glb"
    command = ["node", "node_modules/gltfpack/cli.js", "-i", source, "-o", packed, "-cc"]
    subprocess.run(command, cwd=validator.FOLDER, check=True, capture_output=True)
    assert dict(load_model(packed).rig.humanoid) == dict(corpus.load("gltf/RobotExpressive.glb").rig.humanoid)
