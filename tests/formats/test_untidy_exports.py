"""What tools leave in ordinary files, and what a move to another system does to their names."""

import gc
import re
import struct
import unicodedata

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine_plugin import ModelError, ModelWarning, load_model
from tests.support.fbx_files import SQUARE, Fbx, layer, record
from tests.support.gltf_files import Gltf, image_file
from tests.support.sample_files import gltf_sample


def textured_fbx(path, *layers, slots=("DiffuseColor",), content=None):
    file = Fbx()
    node = file.node("a")
    file.mesh(node, SQUARE, [(0, 1, 2, 3)], *layers)
    texture = file.add("Texture", "", "", record("FileName", path))
    if content:
        file.add("Video", "", "Clip", record("Content", content), to=texture)
    material = file.add("Material", "skin", to=node)
    for slot in slots:
        file.link(texture, material, slot)
    return file.binary()


@pytest.mark.parametrize(
    ("stored", "on_disk", "found"),
    [
        ("D:\\art\\Skin.psd", ["Textures/skin.png"], 0),
        ("skin.psd", ["skin.psd", "skin.png"], 1),
        ("skin.tga", ["skin.png", "maps/skin.tga"], 1),
        ("skin.tif", ["skin.jpg"], 0),
        ("/Users/artist/Hüfte.png", [unicodedata.normalize("NFD", "HÜFTE.png")], 0),
        ("\\\\studio\\share\\head\\skin.png", ["body/skin.png", "head/skin.png"], 1),
    ],
)
def test_a_texture_is_found_under_the_name_it_shipped_with(tmp_path, stored, on_disk, found):
    for number, name in enumerate(on_disk):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(image_file(color=(number, 0, 0, 255)))
    (tmp_path / "a.fbx").write_bytes(textured_fbx(stored))
    assert load_model(tmp_path / "a.fbx").meshes[0].material.texture.pixels[0, 0, 0] == found


def test_a_buffer_is_found_in_another_letter_case_but_not_in_another_folder(tmp_path):
    file = gltf_sample()
    (tmp_path / "Data").mkdir()
    (tmp_path / "Data" / "Scene.BIN").write_bytes(file.blob)
    (tmp_path / "a.gltf").write_bytes(file.text(" data/scene.bin\n"))
    assert load_model(tmp_path / "a.gltf").meshes
    (tmp_path / "a.gltf").write_bytes(file.text("scene.bin"))
    with pytest.raises(ModelError, match="not found"):
        load_model(tmp_path / "a.gltf")


def test_a_texture_name_that_the_system_cannot_spell_is_only_a_warning(tmp_path):
    file = Gltf()
    file.node(mesh=file.mesh(material=file.textured(uri="\ud800.png")))
    (tmp_path / "a.glb").write_bytes(file.glb())
    with pytest.warns(ModelWarning, match="plain colour"):
        assert load_model(tmp_path / "a.glb").meshes[0].material.texture is None


@pytest.mark.parametrize("spelling", [b"nan", b"-1.#IND", b"1.#QNAN0", b"-nan(ind)", b"1.#INF"])
def test_nan_normals_and_uvs_are_replaced_but_nan_positions_are_refused(spelling):
    file = Fbx()
    normals = layer("Normal", "Normals", [(np.nan, 0, 0), (0, 0, 0), (0, 1, 0), (0, 1, 0)], "ByVertice")
    uvs = layer("UV", "UV", [(np.nan, 0), (1, 0), (1, 1), (0, 1)], "ByVertice")
    file.mesh(file.node("a"), np.multiply(SQUARE, 7), [(0, 1, 2, 3)], normals, uvs)
    with pytest.warns(ModelWarning, match="are NaN"):
        (mesh,) = load_model(file.ascii().replace(b"nan", spelling)).meshes
    assert_allclose(mesh.normals, [(0, 0, 1), (0, 0, 1), (0, 1, 0), (0, 1, 0)])
    assert_allclose(mesh.uvs, [(0, 0), (1, 1), (1, 0), (0, 0)])
    with pytest.raises(ModelError, match=r"vertices.*NaN"):
        load_model(file.ascii().replace(b"7.0", spelling))


def test_nan_tangents_are_left_out():
    file = Gltf()
    file.node(mesh=file.mesh(attributes={"TANGENT": file.array([(np.nan, 0, 0, 1)] * 3)}))
    with pytest.warns(ModelWarning, match="tangents"):
        assert load_model(file.glb()).meshes[0].tangents is None


@pytest.mark.parametrize(
    ("color", "slots", "is_kept"),
    [((1, 0, 0, 1), (), True), ((0, 0, 0, 1), (), False), ((1, 0, 0, 1), ("DiffuseColor",), False)],
)
def test_fbx_vertex_colours_neither_blacken_a_mesh_nor_tint_its_texture(color, slots, is_kept):
    colors = layer("Color", "Colors", [color], "AllSame")
    (mesh,) = load_model(textured_fbx("a.png", colors, slots=slots, content=image_file())).meshes
    assert (mesh.colors is not None) == is_kept


@pytest.mark.parametrize(("alpha", "mode", "double_sided"), [(0, "mask", True), (255, "opaque", False)])
def test_embedded_hair_cards_are_cut_out_and_seen_from_both_sides(alpha, mode, double_sided):
    image = image_file(color=(9, 9, 9, alpha))
    data = textured_fbx("hair.png", slots=("DiffuseColor", "TransparentColor"), content=image)
    material = load_model(data).meshes[0].material
    assert (material.alpha_mode, material.double_sided) == (mode, double_sided)


def test_gltf_integers_may_be_written_as_decimals():
    text = gltf_sample().text()
    decimal = re.sub(rb"(?m)(?<= )(\d+)(?=,?$)", rb"\1.0", text)
    assert b'"bufferView": 0.0' in decimal
    model, twin = load_model(text), load_model(decimal)
    assert_allclose(twin.vertices(twin.clips[0].sample(0.3)), model.vertices(model.clips[0].sample(0.3)))


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("accessors", "byteOffset", -12),
        ("accessors", "byteOffset", 12),
        ("accessors", "count", 1),
        ("accessors", "bufferView", -1),
        ("bufferViews", "byteOffset", -48),
        ("bufferViews", "byteLength", 12),
    ],
)
def test_the_short_cut_for_keys_checks_what_the_long_way_does(kind, field, value):
    file = Gltf()
    file.animate(file.node(mesh=file.mesh()), "scale", [0, 1], [(1, 1, 1), (2, 2, 2)], name="grow")
    file.view(bytes(64))
    file.json[kind][file.json["animations"][0]["samplers"][0]["output"]][field] = value
    with pytest.raises(ModelError, match="clip 'grow'"):
        load_model(file.glb())


def test_names_in_another_code_page_stay_distinct():
    frames = b"Frame A\x81 { Frame A\x8d { } }"
    assert load_model(b"xof 0303txt 0032 " + frames).rig.names == ("A\x81", "A\x8d")


@pytest.mark.parametrize(("order", "name"), [("<", "little"), (">", "big")])
def test_a_binary_ply_mixes_triangles_quads_and_more(order, name):
    points = [(0, 0), (1, 0), (1, 1), (0, 1), (2, 0), (2, 1), (3, 0), (3, 1), (2.5, 2)]
    faces = [(0, 1, 2, 3), (1, 4, 2), (4, 6, 7, 8, 5)]
    header = (
        f"ply\nformat binary_{name}_endian 1.0\nelement vertex 9\n"
        + "".join(f"property float {axis}\n" for axis in "xyz")
        + "element face 3\nproperty list uchar uint vertex_indices\nend_header\n"
    )
    data = header.encode() + b"".join(struct.pack(order + "3f", x, y, 0) for x, y in points)
    data += b"".join(struct.pack(f"{order}B{len(face)}I", len(face), *face) for face in faces)
    (mesh,) = load_model(data).meshes
    a, b, c = mesh.positions[mesh.triangles.T]
    assert np.cross(b - a, c - a)[:, 2].sum() / 2 == 3
    with pytest.raises(ModelError, match="truncated"):
        load_model(data[:-1])


@pytest.mark.parametrize("switch", [gc.enable, gc.disable])
def test_loading_leaves_the_garbage_collector_as_it_was(switch):
    try:
        switch()
        load_model(gltf_sample().glb())
        with pytest.raises(ModelError):
            load_model(b"{")
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()
