"""Damaged and hostile files give a `ModelError`, in little memory, and reach nothing beyond their folder."""

import random
import socket
import struct
import tracemalloc
import zlib

import numpy as np
import pytest

from engine_plugin import ModelError, ModelWarning, load_model
from tests.support.fbx_files import Fbx, curve, floats
from tests.support.gltf_files import Gltf, image_file
from tests.support.mutations import mutated
from tests.support.sample_files import BVH, OBJ, X_TEXT, gltf_sample, samples, works_or_is_refused, x_zipped
from tests.support.text_samples import DAE, FBX_6


@pytest.mark.parametrize("name", samples())
def test_mutations_give_a_working_model_or_a_model_error(name):
    assert works_or_is_refused(samples()[name])
    outcomes = {works_or_is_refused(mutated(samples()[name], random.Random(seed))) for seed in range(100)}
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", [name for name in samples() if name != "text.obj"])  # OBJ declares no end
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_truncated_files_are_refused_by_name(tmp_path, name, share):
    (tmp_path / name).write_bytes(samples()[name][: int(share * len(samples()[name]))])
    with pytest.raises(ModelError, match=rf"{name}: .*(truncated|corrupt)"):
        load_model(tmp_path / name)


def gltf_with(*path, value):
    file = gltf_sample()
    item = file.json
    for key in path[:-1]:
        item = item[key]
    item[path[-1]] = value
    return file.glb()


def gltf_mesh(**options):
    file = Gltf()
    options = {key: file.array(value, "u2") if key == "indices" else value for key, value in options.items()}
    file.node(mesh=file.mesh(**options), skin=file.skin([0]))
    return file.glb()


def gltf_without_data():
    file = Gltf()
    file.node(
        mesh=file.mesh(
            attributes={"POSITION": file.add("accessors", componentType=5126, count=10**9, type="VEC3")}
        )
    )
    return file.glb()


def gltf_with_many_instances():
    file = Gltf()
    mesh = file.mesh(np.zeros((3000, 3)))
    for _ in range(7000):
        file.node(mesh=mesh)
    return file.glb()


def gltf_with_a_huge_image(side):
    png = bytearray(image_file())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    file = Gltf()
    file.node(mesh=file.mesh(material=file.textured(bufferView=file.view(bytes(png)))))
    return file.glb()


def fbx_with(change):
    file = Fbx()
    change(file, file.node("a"))
    return file.binary()


def fbx_with_array_of(length):
    data = fbx_with(
        lambda file, node: file.add("Geometry", "", "Mesh", floats("Vertices", np.zeros(3000)), to=node)
    )
    return data.replace(b"d" + struct.pack("<I", 3000), b"d" + struct.pack("<I", length))


def changed(text, old, new):
    assert old in text
    return text.replace(old, new).encode()


def x_with(old, new):
    return changed(X_TEXT, old, new)


CASES = {
    "empty": (lambda: b"", "empty"),
    "unknown": (lambda: b"\x89PNG" * 50, "none of glTF"),
    "lfs": (lambda: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "other json": (lambda: b'{"a": 1}', "not glTF"),
    "nested json": (lambda: b'{"a":' * 100_000, "nested"),
    "gltf 1": (lambda: gltf_with("asset", "version", value="1.0"), "version 1.0"),
    "gltf extension": (lambda: gltf_with("extensionsRequired", value=["EXT_new"]), "EXT_new"),
    "gltf cycle": (lambda: gltf_with("nodes", 1, "children", value=[0]), "cycle"),
    "gltf child": (lambda: gltf_with("nodes", 1, "children", value=[-1]), "out of range"),
    "gltf index as text": (lambda: gltf_with("nodes", 0, "children", value=["1"]), "no whole number"),
    "gltf nan": (lambda: gltf_with("nodes", 1, "scale", value=[1, float("nan"), 1]), "NaN"),
    "gltf nan vertex": (lambda: gltf_mesh(positions=[(0, 0, np.nan)] * 3), "NaN"),
    "gltf index": (lambda: gltf_mesh(indices=[0, 1, 3]), "out of range"),
    "gltf joint": (lambda: gltf_mesh(joints=[(1, 0, 0, 0)] * 3, weights=[(1, 0, 0, 0)] * 3), "joint beyond"),
    "gltf count": (lambda: gltf_with("accessors", 4, "count", value=2**31), "do not fit"),
    "gltf zeros": (gltf_without_data, "limit"),
    "gltf instances": (gltf_with_many_instances, "too many vertices"),
    "huge image": (lambda: gltf_with_a_huge_image(60_000), "too many pixels"),
    "fbx cycle": (lambda: fbx_with(lambda file, node: file.link(node, file.node("b", node))), "cycle"),
    "fbx index": (
        lambda: fbx_with(lambda file, node: file.mesh(node, np.eye(3), [(0, 1, 3)])),
        "out of range",
    ),
    "fbx nan": (lambda: fbx_with(lambda file, _: file.node("b", Lcl_Rotation=(0, np.nan, 0))), "NaN"),
    "fbx nan key": (
        lambda: fbx_with(lambda f, n: f.animate(f.take(), n, "Lcl Scaling", X=curve({0: np.nan}))),
        "NaN",
    ),
    "fbx inflated": (lambda: fbx_with_array_of(2**31), "limit"),
    "fbx inflates further": (lambda: fbx_with_array_of(3), "does not hold"),
    "fbx endless repeats": (
        lambda: fbx_with(
            lambda f, n: f.animate(f.take(stop=1e6), n, "Lcl Scaling", X=curve({0: 1, 1e-3: 2}, after="R"))
        ),
        "limit",
    ),
    "fbx nesting": (lambda: b"; FBX 7.4.0\n" + b"A: {" * 10_000, "blocks within blocks"),
    "x count": (lambda: x_with("Mesh { 5;", "Mesh { 2000000000;"), "more numbers"),
    "x index": (lambda: x_with("3;3,2,4;;", "3;3,2,5;;"), "out of range"),
    "x nan": (lambda: x_with("2.0;0.0;0.0;;", "nan;0.0;0.0;;"), "NaN"),
    "x cycle": (lambda: x_with("Frame Knie {", "Frame Knie { { Hüfte }"), "cycle"),
    "x nesting": (lambda: b"xof 0303txt 0032" + b"Frame {" * 10_000, "blocks within blocks"),
    "x inflated": (lambda: b"xof 0303tzip0032\xff\xff\xff\xff" + x_zipped(X_TEXT.encode())[20:], "limit"),
    "fbx 5": (lambda: b"; FBX 5.0.0 project file\nA: 1", "too old"),
    "fbx 6 key": (lambda: changed(FBX_6, "0,0,L,", "0,0,Q,"), "curve is corrupt"),
    "fbx 6 index": (lambda: changed(FBX_6, "0,1,2,-4", "0,1,9,-4"), "out of range"),
    "dae entities": (lambda: changed(DAE, "<COLLADA ", '<!DOCTYPE a [<!ENTITY b "c">]><COLLADA '), "DOCTYPE"),
    "dae index": (lambda: changed(DAE, "<p>0 0 1", "<p>9 0 1"), "out of range"),
    "dae count": (lambda: changed(DAE, "<vcount>4<", "<vcount>2000000000<"), "4 corners"),
    "dae joint": (lambda: changed(DAE, ">a b<", ">a c<"), "'c', which is not in the scene"),
    "dae nan": (lambda: changed(DAE, "100 0 0</translate>", "NaN 0 0</translate>"), "NaN"),
    "dae cycle": (lambda: changed(DAE, "</rotate>", '</rotate><instance_node url="#hip"/>'), "too many"),
    "dae nesting": (
        lambda: changed(DAE, "</rotate>", "</rotate>" + "<node>" * 70_000 + "</node>" * 70_000),
        "too many joints",
    ),
    "bvh count": (lambda: BVH.replace("Frames: 2", "Frames: 2000000000").encode(), "truncated"),
    "bvh nan": (lambda: BVH.replace("3 4 5", "3 nan 5").encode(), "NaN"),
    "obj index": (lambda: OBJ.replace("f -3 -2 -1", "f 1 2 99").encode(), "corrupt|out of range"),
    "obj objects": (
        lambda: b"v 0 0 0\n" + b"".join(b"o %d\nf 1 1 1\n" % n for n in range(70_000)),
        "too many objects",
    ),
    "obj points": (lambda: b"v 0 0 0\n", "no faces"),
    "ply header": (lambda: samples()["text.ply"].replace(b"float y", b"real y"), "'property real y'"),
    "ply count": (lambda: samples()["binary.ply"].replace(b"vertex 4", b"vertex 4000000000"), "truncated"),
}


@pytest.mark.parametrize(("make", "cause"), CASES.values(), ids=CASES)
def test_bad_files_are_refused_with_their_cause_in_little_memory(make, cause):
    data = make()
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match=cause):
            load_model(data)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(ModelError, match=r"absent\.glb: no such file"):
        load_model(tmp_path / "absent.glb")
    with pytest.raises(ModelError, match="folder"):
        load_model(tmp_path)


def test_a_url_is_never_opened(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/file"
        textured = Gltf()
        textured.node(mesh=textured.mesh(material=textured.textured(uri=url)))
        (tmp_path / "buffer.gltf").write_bytes(gltf_sample().text(url))
        (tmp_path / "texture.gltf").write_bytes(textured.text())
        (tmp_path / "library.obj").write_text(f"mtllib {url}\n{OBJ}", encoding="utf-8")
        for source in (url, tmp_path / "buffer.gltf"):
            with pytest.raises(ModelError, match="URL"):
                load_model(source)
        for name in ("texture.gltf", "library.obj"):
            with pytest.warns(ModelWarning, match="URL"):
                load_model(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "uri", ["../other/a.bin", "..%2Fother%2Fa.bin", "..\\other\\a.bin", "{absolute}", "link/a.bin"]
)
def test_files_outside_the_models_folder_need_to_be_allowed(tmp_path, uri):
    file, home, other = gltf_sample(), tmp_path / "home", tmp_path / "other"
    home.mkdir()
    other.mkdir()
    (other / "a.bin").write_bytes(file.blob)
    if uri.startswith("link"):
        try:
            (home / "link").symlink_to(other, target_is_directory=True)
        except OSError:
            pytest.skip("this account cannot make links")
    (home / "a.gltf").write_bytes(file.text(uri.format(absolute=other / "a.bin")))
    with pytest.raises(ModelError, match=r"outside the model's folder.*allow_folders.*--allow-folder"):
        load_model(home / "a.gltf")
    assert load_model(home / "a.gltf", allow_folders=[other]).meshes


def test_bytes_read_no_files_unless_a_folder_is_allowed(tmp_path, monkeypatch):
    file = gltf_sample()
    (tmp_path / "a.bin").write_bytes(file.blob)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match="allow_folders"):
        load_model(file.text("a.bin"))
    assert load_model(file.text("a.bin"), allow_folders=tmp_path).meshes
