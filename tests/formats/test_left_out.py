"""Whatever a reader leaves out is a warning, and costs no more than itself."""

import io
import re
from pathlib import Path

import numpy as np
import pytest

from engine_plugin import ModelError, ModelWarning, load_model
from engine_plugin.assets import limits
from tests.support.fbx_files import SQUARE, Fbx, curve, floats, ints, layer, record
from tests.support.gltf_files import Gltf, image_file
from tests.support.sample_files import OBJ, X_TEXT, samples
from tests.support.text_samples import DAE, animation


def gltf(change):
    file = Gltf()
    file.node("a", mesh=file.mesh())
    change(file)
    return file.glb()


def gltf_part(**primitive):
    return gltf(lambda f: f.node(mesh=f.mesh(**{key: make(f) for key, make in primitive.items()})))


def gltf_material(make):
    def material(file):
        index = file.textured(bufferView=file.view(image_file()))
        file.json["materials"][index] |= make(0)
        return index

    return gltf_part(
        material=material, attributes=lambda f: {f"TEXCOORD_{n}": f.array([(0, 0)] * 3) for n in range(3)}
    )


def gltf_channel(**target):
    def change(file):
        file.animate(0, "scale", [0, 1], [0, 1])
        file.json["animations"][0]["channels"][0]["target"] = target

    return gltf(change)


def fbx(change, *layers):
    file = Fbx()
    node = file.node("a", kind="Mesh")
    geometry = file.mesh(node, SQUARE, [(0, 1, 2, 3)], *layers)
    change(file, node, geometry, file.add("Material", "skin", to=node))
    return file.binary()


def fbx_texture(slot, *layers, content=None):
    def change(file, node, geometry, material):
        texture = file.add("Texture", "", "", record("FileName", "a.png"), to=material, on=slot)
        file.add("Video", "", "Clip", record("Content", content or image_file()), to=texture)

    return fbx(change, layer("UV", "UV", [0, 0], "AllSame"), *layers)


def fbx_blended_skin(file, node, geometry, material):
    file.skin(geometry, (file.node("joint"), [0], [1], (0, 0, 0)))
    skin = next(one for one in file.objects if one[1][2] == "Skin")
    skin[2].extend([record("SkinningType", "Blend"), ints("Indexes", [0]), floats("BlendWeights", [1])])


def changed(text, old, new):
    assert old in text
    return text.replace(old, new, 1).encode()


def dae_keys(target, kind="LINEAR"):
    return changed(
        DAE,
        '<animation id="bend">',
        '<animation id="bend">' + animation("more", target, "0 1", "0 1", kind=kind),
    )


HOLED = '<polygons><input semantic="VERTEX" source="#arm-v"/><ph><p>0 1 2</p><h>0 1 3</h></ph></polygons>'
POINTER = {"KHR_animation_pointer": {"pointer": "/cameras/0/perspective/yfov"}}
PLY = samples()["text.ply"].decode()
# For each format, the entries of the manual's table. Each has a file and what its warning says.
LEFT_OUT = {
    "glTF": {
        "other scenes": (
            lambda: gltf(lambda f: (f.add("scenes", nodes=[0]), f.node("b", mesh=0))),
            "outside the default scene.*'b'",
        ),
        "lines and points": (lambda: gltf_part(mode=lambda _: 1), "lines or points"),
        "a third UV set": (
            lambda: gltf_material(
                lambda t: {
                    "emissiveTexture": {"index": t, "texCoord": 1},
                    "normalTexture": {"index": t, "texCoord": 2},
                }
            ),
            "third set",
        ),
        "transmission maps": (
            lambda: gltf_material(
                lambda t: {
                    "extensions": {
                        "KHR_materials_transmission": {
                            "transmissionFactor": 1,
                            "transmissionTexture": {"index": t},
                        }
                    }
                }
            ),
            "transmission map",
        ),
        "other extensions": (
            lambda: gltf(lambda f: f.json.update(extensionsUsed=["KHR_materials_sheen"])),
            "KHR_materials_sheen",
        ),
        "other pointers": (lambda: gltf_channel(path="pointer", extensions=POINTER), "yfov"),
        "unknown channels": (lambda: gltf_channel(node=0, path="colour"), "path 'colour'"),
    },
    "FBX": {
        "NURBS": (
            lambda: fbx(lambda f, *_: f.add("Geometry", "", "NurbsSurface", to=f.node("b"))),
            "'b'.*NURBS",
        ),
        "constraints": (lambda: fbx(lambda f, *_: f.add("Constraint", "aim", "Aim")), "constraints.*'aim'"),
        "geometry caches": (
            lambda: fbx(lambda f, n, g, m: f.add("Deformer", "c", "VertexCacheDeformer", to=g)),
            "caches",
        ),
        "animated materials": (
            lambda: fbx(lambda f, n, g, m: f.animate(f.take(), m, "DiffuseColor", X=curve({0: 0, 1: 1}))),
            "skin.DiffuseColor",
        ),
        "specular and other maps": (lambda: fbx_texture("SpecularColor"), "SpecularColor"),
        "vertex colours under a texture": (
            lambda: fbx_texture("DiffuseColor", layer("Color", "Colors", [1, 0, 0, 1], "AllSame")),
            "vertex colours",
        ),
        "blends of two skinning methods": (lambda: fbx(fbx_blended_skin), "the stronger"),
    },
    "Collada": {
        "lines": (lambda: changed(DAE, "</polylist>", "</polylist><lines/>"), "lines"),
        "holes": (lambda: changed(DAE, "</polylist>", f"</polylist>{HOLED}"), "holes"),
        "splines": (
            lambda: changed(DAE, "</rotate>", '</rotate><instance_geometry url="#spline"/>'),
            "no polygon mesh",
        ),
        "skews": (lambda: changed(DAE, "</rotate>", "</rotate><skew>9 1 0 0 0 1 0</skew>"), "skew"),
        "physics": (
            lambda: changed(
                DAE, "<scene>", "<library_physics_models><physics_model/></library_physics_models><scene>"
            ),
            "physics",
        ),
        "shader code": (
            lambda: DAE.replace("profile_COMMON", "profile_CG").encode(),
            "shader of material 'Cloth'",
        ),
        "specular maps": (
            lambda: changed(DAE, "</diffuse>", '</diffuse><specular><texture texture="red"/></specular>'),
            "specular",
        ),
        "animated materials": (lambda: dae_keys("fx/t/shininess"), "fx/t/shininess"),
        "the bends of B-spline keys": (lambda: dae_keys("elbow/turn.ANGLE", "BSPLINE"), "BSPLINE"),
    },
    "DirectX": {
        "effects": (
            lambda: changed(X_TEXT, "0.0;0.0;0.0;; }", '0.0;0.0;0.0;; EffectInstance { "a.fx"; } }'),
            "effect",
        ),
        "FVF data": (lambda: changed(X_TEXT, "MeshNormals", "FVFData { 0; 0; } MeshNormals"), "FVF"),
    },
    "BVH": {},
    "OBJ": {
        "lines and points": (lambda: f"{OBJ}l 1 2\n".encode(), "lines or points"),
        "free-form surfaces": (lambda: f"{OBJ}surf 0 1 0 1 1 2 3\n".encode(), "free-form"),
        "specular and other maps": (lambda: f"mtllib a.mtl\n{OBJ}".encode(), "map_ks"),
        "other PLY elements": (
            lambda: changed(PLY + "7\n", "end_header", "element edge 1\nproperty int a\nend_header"),
            "'edge'",
        ),
    },
}
DAMAGED = {
    "empty UVs": (
        lambda: gltf_part(
            attributes=lambda f: {"TEXCOORD_0": f.add("accessors", componentType=5126, count=0, type="VEC2")}
        ),
        "TEXCOORD_0",
    ),
    "few normals": (lambda: gltf_part(attributes=lambda f: {"NORMAL": f.array([(0, 0, 1)])}), "NORMAL"),
    "glTF image": (
        lambda: gltf_part(material=lambda f: f.textured(bufferView=f.view(image_file()[:40]))),
        "plain colour",
    ),
    "data URI": (
        lambda: gltf_part(material=lambda f: f.textured(uri="data:image/png;base64,A")),
        "plain colour",
    ),
    "KTX2 image": (
        lambda: gltf_part(material=lambda f: f.textured(bufferView=f.view(b"\xabKTX 20\xbb" + bytes(90)))),
        "plain colour",
    ),
    "no such texture": (
        lambda: gltf_material(lambda _: {"normalTexture": {"index": 9}}),
        "texture.*out of range",
    ),
    "FBX image": (lambda: fbx_texture("DiffuseColor", content=image_file()[:40]), "plain colour"),
    "FBX normals": (
        lambda: fbx(lambda *_: None, layer("Normal", "Normals", [0, 0, 1], "ByVertice")),
        "Normals",
    ),
    "Collada UVs": (lambda: changed(DAE, "<p>0 0 1 1", "<p>0 7 1 1"), "TEXCOORD"),
    "Collada image": (lambda: changed(DAE, "<data>", "<data>zz"), "texture 'red'"),
    ".x normals": (lambda: changed(X_TEXT, "4;0,0,0,0;", "4;0,0,0,9;"), "meshnormals"),
    "OBJ UVs": (lambda: changed(OBJ, "2/2/1", "2/9/1"), "UVs.*out of range"),
}
CASES = {f"{kind}: {entry}": case for kind, own in LEFT_OUT.items() for entry, case in own.items()} | DAMAGED


@pytest.mark.parametrize(("make", "says"), CASES.values(), ids=CASES)
def test_the_model_loads_with_one_warning(tmp_path, make, says):
    (tmp_path / "a.mtl").write_text("newmtl Red\nmap_Ks a.png\n", encoding="utf-8")
    with pytest.warns(ModelWarning, match=says):
        model = load_model(make(), allow_folders=tmp_path)
    assert len(model.warnings) == 1
    assert np.ptp(model.bounds, axis=0).max() >= 1


def test_the_manual_lists_exactly_these():
    page = (Path(__file__).parents[2] / "docs/assets.md").read_text(encoding="utf-8")
    rows = page[page.index("| Format |") :].split("\n\n")[0].splitlines()[2:]
    listed = {re.search(r"\w+", row)[0]: row.split("|")[4].strip().lower() for row in rows}
    assert listed == {kind: ", ".join(own).lower() for kind, own in LEFT_OUT.items()}


def test_eight_missing_textures_make_one_short_warning(tmp_path):
    file = Gltf()
    for number in range(8):
        file.node(mesh=file.mesh(material=file.textured(uri=f"art/characters/maps/skin{number}.png")))
    (tmp_path / "a.glb").write_bytes(file.glb())
    with pytest.warns(ModelWarning, match=r"not found \('skin0.png', 'skin1.png', 'skin2.png' and 5 more\)"):
        (warning,) = load_model(tmp_path / "a.glb").warnings
    assert len(warning) < 250


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_mtl_in_any_encoding_of_windows(tmp_path, encoding, caplog):
    (tmp_path / "a.mtl").write_text("newmtl Grün\nKd 0 1 0\n", encoding=encoding)
    (tmp_path / "a.obj").write_text("mtllib a.mtl\n" + OBJ.replace("Red", "Grün"), encoding=encoding)
    material = load_model(tmp_path / "a.obj").meshes[0].material
    assert (material.name, material.color) == ("Grün", (0, 1, 0, 1))
    load_model(samples()["binary.fbx"])  # It has empty names.
    assert not caplog.records


def test_an_open_file_beyond_the_limit_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    (tmp_path / "a.glb").write_bytes(bytes(1001))
    with (tmp_path / "a.glb").open("rb") as file:
        with pytest.raises(ModelError, match="too many bytes"):
            load_model(file)
        assert file.tell() == 0

    class Endless(io.RawIOBase):
        def read(self, size):
            return bytes(600)

    with pytest.raises(ModelError, match="too many bytes"):
        load_model(Endless())
