"""The glTF rows of the import pitfalls, each on a file built here."""

import io
import os
import subprocess
import sys

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine_plugin import ModelError, ModelWarning, Transform, install, load_model, skinned_vertices, spawn
from tests.support.gltf_files import TRIANGLE, Gltf, image_file, turn
from tests.support.sample_files import gltf_sample, samples

FIRST_JOINT = {"joints": [(0, 0, 0, 0)] * 3, "weights": [(1, 0, 0, 0)] * 3}


def at_rest(model):
    return model.vertices(model.rig.rest_pose)


def corners(model):
    return at_rest(model)[model.meshes[0].triangles]


def test_every_ancestor_counts_but_not_the_skinned_nodes_own_transform():
    file = Gltf()
    armature = file.node("armature", rotation=turn("z", 90), scale=[2, 2, 2])
    hip = file.node("hip", armature, translation=[1, 0, 0])
    knee = file.node("knee", file.node("plain", hip, translation=[0, 1, 0]), translation=[0, 0, 1])
    file.node("body", mesh=file.mesh(**FIRST_JOINT), skin=file.skin([knee, hip]), translation=[50, 0, 0])
    assert_allclose(at_rest(load_model(file.glb())), [(-2, 2, 2), (-2, 4, 2), (-4, 2, 2)], atol=1e-6)


def test_unskinned_mesh_follows_its_joint():
    file = Gltf()
    hand = file.node("hand")
    file.node("sword", hand, mesh=file.mesh(), translation=[1, 0, 0])
    file.animate(hand, "rotation", [0, 1], [turn("z", 0), turn("z", 90)])
    model = load_model(file.glb())
    assert_allclose(model.vertices(model.clips[0].sample(1)), [(0, 1, 0), (0, 2, 0), (-1, 1, 0)], atol=1e-6)


def test_two_roots_and_two_skins_with_their_own_inverse_binds():
    file = Gltf()
    roots = [file.node("a", translation=[4, 0, 0]), file.node("b", translation=[0, 4, 0])]
    mesh = file.mesh(joints=[(0, 1, 0, 0)] * 3, weights=[(0.5, 0.5, 0, 0)] * 3)
    file.node(mesh=mesh, skin=file.skin(roots))
    file.node(mesh=mesh, skin=file.skin(roots, [(4, 0, 0), (0, 4, -2)]))
    expected = np.concatenate([np.add(TRIANGLE, (2, 2, 0)), np.add(TRIANGLE, (0, 0, 1))])
    assert_allclose(at_rest(load_model(file.glb())), expected)


def interleaved(file):
    rows = np.hstack([np.full((3, 1), 9), TRIANGLE, np.full((3, 2), 9)]).astype("f4")
    view = file.view(rows.tobytes(), byteStride=24)
    return file.add("accessors", bufferView=view, byteOffset=4, componentType=5126, count=3, type="VEC3")


def sparse(file, **base):
    patch = {
        "count": 2,
        "indices": {"bufferView": file.view(bytes([1, 2])), "componentType": 5121},
        "values": {"bufferView": file.view(np.array(TRIANGLE[1:], "f4").tobytes())},
    }
    return file.add("accessors", componentType=5126, count=3, type="VEC3", sparse=patch, **base)


@pytest.mark.parametrize(
    "positions",
    [
        interleaved,
        sparse,
        lambda file: sparse(file, bufferView=file.view(np.array([0] * 3 + [7] * 6, "f4").tobytes())),
        lambda file: file.array(TRIANGLE, "i2"),
        lambda file: file.array(np.multiply(TRIANGLE, 127), "i1", normalized=True),
        lambda file: file.array(np.multiply(TRIANGLE, 65535), "u2", normalized=True),
    ],
)
def test_every_accessor_form_gives_the_plain_mesh(positions):
    file = Gltf()
    file.node(mesh=file.mesh(attributes={"POSITION": positions(file)}))
    model = load_model(file.glb())
    assert_allclose(corners(model), [TRIANGLE])
    assert model.meshes[0].normals is None


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_keep_their_winding(mode, order):
    file = Gltf()
    square = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    file.node(mesh=file.mesh(square, indices=file.array(order, "u1"), mode=mode))
    a, b, c = corners(load_model(file.glb())).transpose(1, 0, 2)
    assert_allclose(np.cross(b - a, c - a), [(0, 0, 1)] * 2)


def test_weights_are_normalised_and_a_vertex_without_any_stays_on_the_model():
    file = Gltf()
    weights = [(0.49, 0.49, 0, 0), (0.88, 0.88, 0, 0), (0, 0, 0, 0)]
    joints = [file.node("a", translation=[0, 0, 2]), file.node("b")]
    file.node(mesh=file.mesh(joints=[(0, 1, 0, 0)] * 3, weights=weights), skin=file.skin(joints))
    install()
    entity = spawn(load_model(file.glb()))
    esper.add_component(entity, Transform(position=(100, 0, 0)))
    esper.process(0)
    assert_allclose(skinned_vertices(entity), [(100, 0, 1), (101, 0, 1), (100, 1, 0)], atol=1e-4)


def test_the_strongest_eight_of_twelve_weights_are_kept():
    file = Gltf()
    joints = [file.node(translation=[0, 0, n]) for n in range(12)]
    file.node(
        mesh=file.mesh(joints=[range(12)] * 3, weights=[np.arange(12) / 66] * 3), skin=file.skin(joints)
    )
    kept = np.arange(4, 12)
    assert_allclose(at_rest(load_model(file.glb()))[:, 2], (kept * kept).sum() / kept.sum(), rtol=1e-6)


def test_every_node_gets_a_name_and_a_skins_joint_keeps_the_plain_one():
    file = Gltf()
    prop = file.node("Head", translation=[1, 0, 0])
    joint = file.node("Head", prop, translation=[1, 0, 0])
    file.node("Head.1", translation=[3, 0, 0])
    unnamed = file.node(mesh=file.mesh(**FIRST_JOINT), skin=file.skin([joint]))
    file.animate(unnamed, "translation", [0], [(0, 4, 0)])
    model = load_model(file.glb())
    pose = model.clips[0].sample(0)
    found = {name: pose.joint_position(name).tolist() for name in model.rig.names}
    assert found == {"Head.2": [1, 0, 0], "Head": [2, 0, 0], "Head.1": [3, 0, 0], "node_3": [0, 4, 0]}


def test_only_the_default_scene_loads_and_lines_are_skipped_with_a_warning():
    file = Gltf()
    file.add("scenes", nodes=[file.node("other", mesh=file.mesh())])
    file.json["scene"] = file.add(
        "scenes", nodes=[file.node("shown", mesh=file.mesh()), file.node("wire", mesh=file.mesh(mode=1))]
    )
    with pytest.warns(ModelWarning, match="lines or points|outside the default scene"):
        model = load_model(file.glb())
    assert model.rig.names == ("shown", "wire")
    assert [mesh.name for mesh in model.meshes] == ["shown"]
    assert len(model.warnings) == 2


@pytest.mark.parametrize("sign", [1, -1])
def test_linear_keys_170_degrees_apart_turn_evenly_the_short_way(sign):
    file = Gltf()
    file.animate(file.node("a"), "rotation", [0, 1], [turn("y", 0), np.multiply(turn("y", 170), sign)])
    rotation = load_model(file.glb()).clips[0].sample(0.25).rotations[0]
    assert abs(rotation @ turn("y", 42.5)) == pytest.approx(1, abs=1e-10)


def test_cubic_rotation_keys_120_degrees_apart_follow_the_hermite_curve():
    file = Gltf()
    a, b, out, into = np.array([turn("x", 0), turn("x", 120), (0, 0.5, 0, 0), (0, 0, 0.25, 0)])
    file.animate(file.node("a"), "rotation", [0, 2], [[0] * 4, a, out, into, b, [0] * 4], "CUBICSPLINE")
    hermite = (27 * a + 2 * 4.5 * out + 5 * b - 2 * 1.5 * into) / 32  # a quarter of the way
    rotation = load_model(file.glb()).clips[0].sample(0.5).rotations[0]
    assert_allclose(rotation, hermite / np.linalg.norm(hermite), atol=1e-6)


@pytest.mark.parametrize("uri", ["my%20data/b%C3%BC.bin", "my data\\bü.bin", "./my data/bü.bin"])
def test_paths_as_tools_write_them(tmp_path, uri):
    file = gltf_sample()
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data" / "bü.bin").write_bytes(file.blob)
    (tmp_path / "HERO.GLTF").write_bytes(b"\xef\xbb\xbf" + file.text(uri))
    assert "Hüfte" in load_model(tmp_path / "HERO.GLTF").rig.names
    with open(tmp_path / "HERO.GLTF", "rb") as opened:
        assert load_model(opened).name == "HERO"


def test_a_locale_that_is_not_utf8(tmp_path):
    (tmp_path / "hero.vrm").write_bytes(samples()["text.gltf"])
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    locale |= {"PYTHONIOENCODING": "ascii"} if sys.platform == "win32" else {}  # It has no such locale.
    command = [sys.executable, "-m", "engine_plugin", "inspect", tmp_path / "hero.vrm"]
    assert (
        b"H\\xfcfte *"
        in subprocess.run(command, env=os.environ | locale, capture_output=True, check=True).stdout
    )


def test_bytes_and_file_objects_load_and_other_sources_are_named():
    data = samples()["binary.glb"]
    assert load_model(io.BytesIO(data)).rig == load_model(bytearray(data)).rig
    with pytest.raises(ModelError, match='mode "rb"'):
        load_model(io.StringIO("{}"))
    with pytest.raises(TypeError, match="source must be a path"):
        load_model(7)


@pytest.mark.parametrize("content", [None, b"no image", image_file(size=(64, 64))[:-40]])
def test_a_missing_or_damaged_texture_leaves_a_plain_colour(tmp_path, content):
    file = Gltf()
    file.node(mesh=file.mesh(material=file.textured(uri="skin.png")))
    (tmp_path / "a.glb").write_bytes(file.glb())
    if content:
        (tmp_path / "skin.png").write_bytes(content)
    with pytest.warns(ModelWarning, match=r"a\.glb: .*skin\.png"):
        assert load_model(tmp_path / "a.glb").meshes[0].material.texture is None


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "TGA", "BMP", "DDS"])
def test_texture_formats(kind):
    file = Gltf()
    file.node(
        mesh=file.mesh(material=file.textured(bufferView=file.view(image_file(kind, (200, 100, 50, 255)))))
    )
    pixels = load_model(file.glb()).meshes[0].material.texture.pixels
    assert_allclose(pixels, np.tile([200, 100, 50, 255], (4, 4, 1)), atol=3)


def test_material_sampler_and_texture_transform():
    file = Gltf()
    sampler = file.add("samplers", wrapS=33071, wrapT=33648, magFilter=9728, minFilter=9985)
    image = file.add("images", bufferView=file.view(image_file("WEBP")))
    texture = file.add("textures", sampler=sampler, extensions={"EXT_texture_webp": {"source": image}})
    slot = {"index": texture, "extensions": {"KHR_texture_transform": {"scale": [2, 3], "texCoord": 1}}}
    extensions = {
        "KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": [0.5, 1, 1, 0.5], "diffuseTexture": slot},
        "KHR_materials_emissive_strength": {"emissiveStrength": 4},
        "KHR_materials_unlit": {},
    }
    material = file.add("materials", extensions=extensions, emissiveFactor=[1, 0, 0], alphaMode="MASK")
    uvs = {"TEXCOORD_0": file.array([(0, 0)] * 3), "TEXCOORD_1": file.array([(0.5, 1)] * 3)}
    file.node(mesh=file.mesh(attributes=uvs, material=material))
    (mesh,) = load_model(file.glb()).meshes
    look, texture = mesh.material, mesh.material.texture
    assert (look.color, look.emissive, look.alpha_mode, look.unlit) == (
        (0.5, 1, 1, 0.5),
        (4, 0, 0),
        "mask",
        True,
    )
    assert (texture.wrap, texture.scale) == (("clamp", "mirror"), (2, 3))
    assert (texture.mag_filter, texture.min_filter, texture.mip_filter) == ("nearest", "linear", "nearest")
    assert mesh.uvs[0].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    "extension",
    [
        {
            "VRM": {
                "humanoid": {"humanBones": [{"bone": "leftUpperArm", "node": 1}, {"bone": "jaw", "node": 0}]}
            }
        },
        {"VRMC_vrm": {"humanoid": {"humanBones": {"leftUpperArm": {"node": 1}, "jaw": {"node": 0}}}}},
    ],
)
def test_vrm_bone_maps_become_roles(extension):
    file = Gltf()
    file.node("b", file.node("a"))
    file.json["extensions"] = extension
    assert load_model(file.glb()).rig.declared_roles == {"left_upper_arm": "b", "jaw": "a"}


def test_a_sheared_matrix_and_gpu_instances_place_their_vertices():
    file = Gltf()
    instances = {
        "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": file.array([(0, 0, 0), (0, 1, 0)])}}
    }
    file.node(
        mesh=file.mesh(), extensions=instances, matrix=[-1, 0, 0, 0, 2, 1, 0, 0, 0, 0, 1, 0, 0, 0, 3, 1]
    )
    expected = [(0, 0, 3), (-1, 0, 3), (2, 1, 3), (2, 1, 3), (1, 1, 3), (4, 2, 3)]
    assert_allclose(at_rest(load_model(file.glb())), expected, atol=1e-6)


def test_joints_that_deform_come_first_then_those_that_move():
    file = Gltf()
    file.node("camera")
    file.animate(file.node("control"), "scale", [0], [(1, 1, 1)])
    hand = file.node("hand")
    file.json["nodes"][file.node("root")]["children"] = [hand]
    file.node("body", mesh=file.mesh(**FIRST_JOINT), skin=file.skin([hand]))
    assert load_model(file.glb()).rig.names == ("root", "hand", "control", "camera", "body")


@pytest.mark.parametrize(
    "name", ["mixamorig:Hips", "mixamorig1:Hips", "Armature_Hips", "Armature|Hips", "Hips_01", "HIPS"]
)
def test_decorated_names_are_found_but_the_exact_one_wins(name):
    file = Gltf()
    file.node(name)
    assert load_model(file.glb()).rig.index("Hips") == 0
    file.node("Hips")
    assert load_model(file.glb()).rig.index("Hips") == 1


def test_an_ambiguous_name_lists_the_candidates():
    file = Gltf()
    file.node("b:Hand", file.node("a:Hand"))
    with pytest.raises(KeyError, match="'a:Hand', 'b:Hand'"):
        load_model(file.glb()).rig.index("Hand")


@pytest.mark.parametrize(("name", "module"), [("draco.glb", "DracoPy"), ("meshopt.glb", "meshopt")])
def test_compressed_files_load_or_name_the_extra(name, module, monkeypatch):
    data = samples()[name]
    model = load_model(data)
    assert_allclose(model.bounds, [(0, 0, 5), (1, 1, 5)], atol=1e-5)
    a, b, c = corners(model).transpose(1, 0, 2)
    assert_allclose(np.cross(b - a, c - a), [(0, 0, 1)] * 2, atol=1e-5)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModelError, match=r"esper-rig\[compressed\]"):
        load_model(data)
