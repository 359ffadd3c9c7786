"""DirectX .x, BVH and scenery, and the ways in which people save text."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine_plugin import ModelWarning, load_model
from tests.support.gltf_files import Gltf, image_file, turn
from tests.support.sample_files import BVH, OBJ, X_TEXT, samples, x_binary, x_zipped

X_BYTES = X_TEXT.encode()
X_ENCODINGS = [
    X_BYTES,
    x_binary(X_TEXT),
    x_binary(X_TEXT, "d"),
    x_zipped(X_BYTES),
    x_zipped(x_binary(X_TEXT)),
]
RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: text.replace("\n ", "\n\t").replace(" 0 ", "\t0\t").replace(", ", ",\t").encode(),
    "trailing space": lambda text: text.replace("\n", " \n").encode() + b"\n\n",
    "no final newline": lambda text: text.rstrip().encode(),
}


def areas(mesh):
    a, b, c = mesh.positions[mesh.triangles.T]
    return np.cross(b - a, c - a)[:, 2] / 2


@pytest.mark.parametrize("data", X_ENCODINGS, ids=["text", "binary", "doubles", "tzip", "bzip"])
def test_x_becomes_right_handed_with_separate_or_matrix_keys(data):
    model = load_model(data)
    assert_allclose(model.rig.rest_pose.joint_position("Knie"), (0, 1, -3))
    (mesh,) = model.meshes
    assert_allclose(areas(mesh), 0.5)
    assert_allclose(mesh.normals, [(0, 0, 1)] * 5)
    assert mesh.material.color == (1, 0, 0, 1)
    tip = mesh.positions[:, 0].argmax()
    assert (mesh.uvs[tip].tolist(), mesh.colors[tip].tolist()) == ([1, 1], [0, 1, 0, 1])
    assert [(clip.name, clip.duration) for clip in model.clips] == [("Turn", 0.5), ("Matrices", 0.5)]
    for clip in model.clips:  # the last matrix key takes +Z to +X
        assert_allclose(clip.sample(0.25).joint_position("Knie"), (0.5**0.5, 1, -2 - 0.5**0.5), atol=1e-6)
        vertices = model.vertices(clip.sample(0.5))
        assert_allclose(vertices[[0, tip]], [(-2, 0, -2), (2, 0, 0)], atol=1e-6)


@pytest.mark.parametrize(
    ("block", "rate"),
    [("AnimTicksPerSecond { 4800; }", 4800), ("", 4800), ("AnimTicksPerSecond fps {6;}", 6)],
)
def test_x_ticks(block, rate):
    assert (
        load_model(X_TEXT.replace("AnimTicksPerSecond { 24; }", block).encode()).clips[0].duration
        == 12 / rate
    )


def test_x_weights_on_an_absent_frame_stay_where_they_were_bound():
    with pytest.warns(ModelWarning, match="'Gone'"):
        model = load_model(X_TEXT.replace('"Hüfte"', '"Gone"').encode())
    assert_allclose(model.vertices(model.clips[0].sample(0.5)), model.meshes[0].positions, atol=1e-6)


def test_x_names_as_3ds_max_writes_them_and_meshes_by_reference(tmp_path):
    (tmp_path / "wood.bmp").write_bytes(image_file("BMP"))
    (tmp_path / "a.X").write_text(
        """xof 0302txt 0064
        # a comment
        Material Material #25 { 1;1;1;1;; 0; 0;0;0;; 0;0;0;; TextureFileName { "D:\\\\maps\\\\wood.bmp"; } }
        Mesh Tri { 3; 0;0;0;, 1;0;0;, 0;1;0;; 1; 3;0,1,2;; MeshMaterialList { 1; 1; 0;; { Material #25 } } }
        Frame Bip01 L Thigh { {Tri} }
        Frame // another
        { { Tri } }"""
    )
    model = load_model(tmp_path / "a.X")
    assert model.rig.names == ("Bip01 L Thigh", "node_1")
    assert [mesh.material.texture.name for mesh in model.meshes] == ["wood.bmp"] * 2


def test_bvh_applies_rotations_in_the_order_of_its_channels():
    model = load_model(BVH.encode())
    pose = model.clips[0].sample(0.5)
    assert (model.clips[0].duration, model.clips[0].frame_rate, len(model.rig.bones)) == (0.5, 2, 2)
    assert_allclose(model.rig.rest_pose.joint_position("Left Knee_end"), (1, 3, 0))
    assert_allclose([pose.joint_position(j) for j in range(3)], [(3, 4, 5), (3, 4, 4), (3, 6, 4)], atol=1e-6)


def test_obj_with_a_concave_polygon_relative_indices_and_materials(tmp_path):
    (tmp_path / "a.obj").write_text(f"mtllib my look.mtl\n{OBJ}", encoding="utf-8")
    (tmp_path / "my look.mtl").write_text("newmtl Red\n\tKd 1 0 0\nd 0.5\nmap_Ke -s 1 1 1 the glow.png\n")
    (tmp_path / "the glow.png").write_bytes(image_file())
    shape, triangle = load_model(tmp_path / "a.obj").meshes
    assert (shape.name, triangle.name) == ("Hüfte", "Second")
    assert np.abs(areas(shape)).sum() == areas(shape).sum() == 3
    assert shape.uvs[shape.positions.tolist().index([2, 1, 0])].tolist() == [1, 0.75]
    assert triangle.positions.tolist() == [[0, 0, 1], [1, 0, 1], [0, 1, 1]]
    assert (shape.material.color, shape.material.emissive_texture.name) == ((1, 0, 0, 0.5), "the glow.png")


@pytest.mark.parametrize(
    ("name", "area"), [("text.stl", 1), ("binary.stl", 1), ("text.ply", 2), ("binary.ply", 2)]
)
def test_stl_and_ply(name, area):
    model = load_model(samples()[name])
    assert model.bounds.tolist() == [[0, 0, 0], [2, 1, 0]]
    assert areas(model.meshes[0]).sum() == area
    if name.endswith("ply"):
        assert_allclose(
            model.meshes[0].colors[[0, 3]], [(1, 0, 0, 1), (0.2159, 0.2159, 0.2159, 1)], atol=1e-4
        )


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
@pytest.mark.parametrize("suffix", ["gltf", "fbx", "x", "bvh", "obj", "stl", "ply"])
def test_text_survives_the_ways_it_is_saved(suffix, resave):
    data = samples()[f"text.{suffix}"]
    model, again = load_model(data), load_model(resave(data.decode()))
    assert again.rig == model.rig
    assert "Hüfte" in again.rig.names or suffix == "ply"
    poses = [model.rig.rest_pose, *(clip.sample(0.3) for clip in model.clips)]
    twins = [again.rig.rest_pose, *(clip.sample(0.3) for clip in again.clips)]
    for pose, twin in zip(poses, twins, strict=True):
        assert_allclose(twin.matrices, pose.matrices)
        assert_allclose(again.vertices(twin), model.vertices(pose))


@pytest.mark.parametrize("suffix", ["gltf", "fbx", "x", "bvh", "obj"])
def test_names_in_the_western_code_page(suffix):
    assert "Hüfte" in load_model(samples()[f"text.{suffix}"].decode().encode("cp1252")).rig.names


@pytest.mark.parametrize(
    "name", ["UBX_crate_01", "UCX_crate", "props:UBX_crate", "crate-colonly", "crate-colonly.001"]
)
@pytest.mark.parametrize("is_applied", [False, True])
def test_named_meshes_become_turned_collision_boxes(name, is_applied):
    import trimesh

    box = trimesh.creation.box((2, 4, 6))
    if is_applied:
        box.apply_transform(trimesh.transformations.rotation_matrix(np.radians(30), (0, 1, 0)))
    file = Gltf()
    file.node("crate", mesh=file.mesh())
    file.node(
        name,
        mesh=file.mesh(box.triangles.reshape(-1, 3)),
        translation=[5, 0, 0],
        rotation=turn("y", 0 if is_applied else 30),
    )
    model = load_model(file.glb())
    assert [mesh.name for mesh in model.meshes] == ["crate"]
    (found,) = model.collision_boxes
    assert found.name == name
    assert_allclose([found.center, sorted(found.half_extents)], [(5, 0, 0), (1, 2, 3)], atol=1e-5)
    axes = trimesh.transformations.quaternion_matrix(np.roll(found.rotation, 1))[:3, :3]
    assert abs(axes[:, np.argmax(found.half_extents)] @ (0.5, 0, 0.75**0.5)) == pytest.approx(1)


def test_a_model_without_collision_meshes_gets_a_fitted_box():
    (box,) = load_model(samples()["text.stl"]).collision_boxes
    assert (box.center, box.half_extents) == ((1, 0.5, 0), (1, 0.5, 0))
