"""One small file for each reader and encoding, using as much of its format as it can."""

import functools
import re
import struct
import warnings
import zlib

import numpy as np

from engine_plugin import Channel, Clip, Mesh, Model, ModelError, Morph, MorphTarget, Rig, load_model
from engine_plugin.formats.writer.glb import glb_bytes
from tests.support import fbx_files
from tests.support.fbx_files import Fbx, curve, layer, record
from tests.support.gltf_files import Gltf, image_file, turn
from tests.support.text_samples import DAE, FBX_6

X_TEXT = """xof 0303txt 0032
// A comment with a brace {
template Vector { <3d82ab5e-62da-11cf-ab39-0020af71e433> FLOAT x; FLOAT y; FLOAT z; }
AnimTicksPerSecond { 24; }
Material Red { 1.0;0.0;0.0;1.0;; 20.0; 0.0;0.0;0.0;; 0.0;0.0;0.0;; }
Frame Hüfte {
  FrameTransformMatrix { 1.0,0.0,0.0,0.0, 0.0,1.0,0.0,0.0, 0.0,0.0,1.0,0.0, 0.0,1.0,2.0,1.0;; }
  Frame Knie { FrameTransformMatrix { 1.0,0.0,0.0,0.0, 0.0,1.0,0.0,0.0, 0.0,0.0,1.0,0.0, 0.0,0.0,1.0,1.0;; } }
}
Frame Body {
  Mesh { 5; 0.0;0.0;0.0;, 0.0;1.0;0.0;, 1.0;1.0;0.0;, 1.0;0.0;0.0;, 2.0;0.0;0.0;;
    2; 4;0,1,2,3;, 3;3,2,4;;
    MeshNormals { 1; 0.0;0.0;-1.0;; 2; 4;0,0,0,0;, 3;0,0,0;; }
    MeshTextureCoords { 5; 0.0;1.0;, 0.0;0.0;, 0.5;0.0;, 0.5;1.0;, 1.0;1.0;; }
    MeshVertexColors { 1; 4; 0.0;1.0;0.0;1.0;; }
    MeshMaterialList { 1; 1; 0;; { Red } }
    SkinWeights { "Hüfte"; 2; 0,1; 1.0,1.0;
      1.0,0.0,0.0,0.0, 0.0,1.0,0.0,0.0, 0.0,0.0,1.0,0.0, 0.0,-1.0,-2.0,1.0;; }
  }
}
AnimationSet Turn {
  Animation { { Hüfte }
    AnimationKey { 0; 2; 0;4;1.0,0.0,0.0,0.0;;, 12;4;0.70710678,0.0,-0.70710678,0.0;;; }
    AnimationKey { 2; 1; 0;3;0.0,1.0,2.0;;; }
  }
}
AnimationSet Matrices {
  Animation {
    AnimationKey { 4; 2;
      0;16;1.0,0.0,0.0,0.0, 0.0,1.0,0.0,0.0, 0.0,0.0,1.0,0.0, 0.0,1.0,2.0,1.0;;,
      12;16;0.0,0.0,-1.0,0.0, 0.0,1.0,0.0,0.0, 1.0,0.0,0.0,0.0, 0.0,1.0,2.0,1.0;;; }
    { Hüfte }
  }
}
"""

BVH = """HIERARCHY
ROOT Hüfte
{
  OFFSET 0 1 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Left Knee
  {
    OFFSET 1 0 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 0 2 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.5
0 1 0 0 0 0 0 0 0
3 4 5 90 0 90 0 90 0
"""

OBJ = """# An L, and a triangle with relative indices
o Hüfte
v 2 0 0
v 2 1 0
v 1 1 0
v 1 2 0
v 0 2 0
v 0 0 0
vt 0 0
vt 1 0.25
vn 0 0 1
usemtl Red
f 1/1/1 2/2/1 3/1/1 4/1/1 5/1/1 6/1/1
o Second
v 0 0 1
v 1 0 1
v 0 1 1
f -3 -2 -1
v 9 9 9
"""

STL = """solid Hüfte
 facet normal 0 0 1
  outer loop
   vertex 0 0 0
   vertex 2 0 0
   vertex 0 1 0
  endloop
 endfacet
endsolid Hüfte
"""

PLY_HEADER = """ply
format {} 1.0
comment Hüfte
element vertex 4
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
element face 1
property list uchar int vertex_indices
end_header
"""
PLY_VERTICES = [(0, 0, 0, 255, 0, 0), (2, 0, 0, 0, 255, 0), (2, 1, 0, 0, 0, 255), (0, 1, 0, 128, 128, 128)]


def x_binary(text, float_type="f"):
    """The same blocks as binary tokens."""
    data = b"xof 0303bin " + (b"0032" if float_type == "f" else b"0064")
    for word in re.findall(r'"[^"]*"|[{}]|[^\s{};,]+', re.sub(r"//.*|template .*", "", text[16:])):
        if word in "{}":
            data += struct.pack("<H", 10 if word == "{" else 11)
        elif word[0] in "-0123456789":
            token = (f"<HI{float_type}", 7, 1, float(word)) if "." in word else ("<HII", 6, 1, int(word))
            data += struct.pack(*token)
        else:
            raw, is_string = word.strip('"').encode(), word[0] == '"'
            data += struct.pack("<HI", 2 if is_string else 1, len(raw)) + raw + b"\x14\0" * is_string
    return data


def x_zipped(plain, block_size=500):
    data = plain[:8] + plain[8:9] + b"zip" + plain[12:16] + struct.pack("<I", len(plain))
    for at in range(16, len(plain), block_size):
        packer = zlib.compressobj(wbits=-15, zdict=plain[max(16, at - 32768) : at])
        packed = b"CK" + packer.compress(block := plain[at : at + block_size]) + packer.flush()
        data += struct.pack("<HH", len(block), len(packed)) + packed
    return data


def gltf_sample():
    file = Gltf()
    hip = file.node("Hüfte", matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1])
    knee = file.node("knee", hip, translation=[1, 0, 0], rotation=turn("z", 10))
    sparse = {
        "count": 1,
        "indices": {"bufferView": file.view(b"\1"), "componentType": 5121},
        "values": {"bufferView": file.view(struct.pack("<3f", 0, 0, 1))},
    }
    mesh = file.mesh(
        joints=[(0, 1, 0, 0)] * 3,
        weights=[(0.5, 0.5, 0, 0)] * 3,
        attributes={
            "TEXCOORD_0": file.array([(0, 0), (1, 0), (0, 1)]),
            "NORMAL": file.array([(0, 0, 1)] * 3),
        },
        indices=file.array([0, 1, 2], "u2"),
        targets=[
            {"POSITION": file.add("accessors", componentType=5126, count=3, type="VEC3", sparse=sparse)}
        ],
        material=file.textured(bufferView=file.view(image_file()), mimeType="image/png"),
    )
    body = file.node("body", mesh=mesh, skin=file.skin([hip, knee], [(0, 1, 0), (1, 1, 0)]))
    box = file.node("UBX_body", mesh=file.mesh())
    file.add("scenes", nodes=[hip, body, box])
    file.animate(knee, "rotation", [0, 1], [turn("z", 0), turn("z", 90)])
    file.animate(body, "weights", [0, 1], [0, 0, 1, 1, 1, 0], "CUBICSPLINE")
    return file


def fbx_sample():
    file = Fbx(UpAxis=2, FrontAxis=1, FrontAxisSign=-1, TimeMode=6)
    hip = file.node("Hüfte", Lcl_Translation=(0, 1, 0), Lcl_Scaling=(1, 2, 1), PreRotation=(0, 0, 10))
    knee = file.node(
        "knee", hip, Lcl_Translation=(1, 0, 0), InheritType=2, RotationPivot=(0, 1, 0), RotationOrder=2
    )
    body = file.node("body", kind="Mesh", GeometricScaling=(-1, 1, 1))
    geometry = file.mesh(
        body,
        [(2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0)],
        [range(6), (0, 1, 2)],
        layer("Normal", "Normals", [0, 0, 1], "AllSame"),
        layer("UV", "UV", [0, 0, 1, 1], "ByVertice", [0, 1, 0, 1, 0, 1]),
        layer("Material", "Materials", [0, 0], "ByPolygon"),
    )
    texture = file.add(
        "Texture", to=file.add("Material", "skin", to=body, DiffuseColor=(1, 0, 0)), on="DiffuseColor"
    )
    file.add(
        "Video", "", "Clip", record("RelativeFilename", "a.png"), record("Content", image_file()), to=texture
    )
    file.skin(geometry, (hip, [0, 1], [1, 0.5], (0, 1, 0)), (knee, [1, 2], [0.5, 1], (1, 1, 0)))
    slider = file.slider(geometry, "smile", {50: ([0], [(0, 0, 1)]), 100: ([1], [(0, 0, 1)])})
    base = file.take()
    file.animate(
        base, knee, "Lcl Rotation", Z=curve({0: 0, 0.2: 9, 0.5: 20}, fbx_files.CUBIC_AUTO, after="M")
    )
    file.animate(base, slider, "DeformPercent", DeformPercent=curve({0: 0, 1: 100}, fbx_files.CONSTANT))
    upper = file.add("AnimationLayer", "Upper", to=file.stack, BlendMode=0, Weight=50.0)
    file.animate(upper, hip, "Lcl Translation", X=curve({0: 0, 1: 1}))
    return file


def baked_sample():
    rig = Rig(["a", "b"], [-1, -1], morphs=[Morph("smile", 0)], roles={"hips": "b", "head": None})
    target = MorphTarget(0, np.eye(3))
    mesh = Mesh(
        np.eye(3), [(0, 1, 2)], joints=[[0], [1], [0]], weights=[[1], [1], [0]], morph_targets=[target]
    )
    wave = Clip("wave", rig, [Channel("smile", "morph", [0, 1], [0, 1])], markers={"hit": 0.5})
    return glb_bytes(Model(rig, [mesh], [Clip("empty", rig), wave]), 0)


def compressed_samples():
    import DracoPy
    import meshopt

    points = np.array(fbx_files.SQUARE, "f4")
    draco = Gltf()
    extra = {7: np.array([(0, 0, 0, 0)] * 4, "u1"), 8: np.array([(255, 0, 0, 0)] * 4, "u1")}
    packed = DracoPy.encode(
        points, np.array([(0, 1, 2), (0, 2, 3)]), quantization_bits=20, generic_attributes=extra
    )
    ids = {
        "POSITION": DracoPy.decode(packed).get_attribute_by_type(0)["unique_id"],
        "JOINTS_0": 7,
        "WEIGHTS_0": 8,
    }
    attributes = {
        "POSITION": draco.add("accessors", componentType=5126, count=4, type="VEC3"),
        "JOINTS_0": draco.add("accessors", componentType=5121, count=4, type="VEC4"),
        "WEIGHTS_0": draco.add("accessors", componentType=5121, count=4, type="VEC4", normalized=True),
    }
    extensions = {"KHR_draco_mesh_compression": {"bufferView": draco.view(packed), "attributes": ids}}
    mesh = draco.add("meshes", primitives=[{"attributes": attributes, "extensions": extensions}])
    draco.node(mesh=mesh, skin=draco.skin([draco.node("joint", translation=[0, 0, 5])]))
    draco.json["extensionsRequired"] = list(extensions)

    opt = Gltf()
    opt.node(mesh=opt.mesh(points + np.array([0, 0, 5]), indices=opt.array([0, 1, 2, 0, 2, 3], "u4")))
    plain, opt.blob = opt.blob, b""
    for view, mode, stride in zip(
        opt.json["bufferViews"][:], ("TRIANGLES", "ATTRIBUTES"), (4, 12), strict=True
    ):
        raw = np.frombuffer(plain, "u4", view["byteLength"] // 4, view["byteOffset"])
        count = view["byteLength"] // stride
        place = opt.json["bufferViews"][opt.view(meshopt.encode_gltf_buffer(raw.reshape(count, -1), mode))]
        view["extensions"] = {
            "EXT_meshopt_compression": {**place, "count": count, "byteStride": stride, "mode": mode}
        }
    opt.json["extensionsRequired"] = ["EXT_meshopt_compression"]
    return {"draco.glb": draco.glb(), "meshopt.glb": opt.glb()}


@functools.cache
def samples():
    """File name to content."""
    rows = "".join(f"{' '.join(map(str, row))}\n" for row in [*PLY_VERTICES, (4, 0, 1, 2, 3)])
    packed = b"".join(struct.pack("<3f3B", *row) for row in PLY_VERTICES) + struct.pack("<B4i", 4, 0, 1, 2, 3)
    return {
        "text.gltf": gltf_sample().text(),
        "binary.glb": gltf_sample().glb(),
        "baked.glb": baked_sample(),
        **compressed_samples(),
        "text.fbx": fbx_sample().ascii(),
        "binary.fbx": fbx_sample().binary(),
        "wide.fbx": fbx_sample().binary(7500),
        "old.fbx": FBX_6.encode(),
        "text.dae": DAE.encode(),
        "text.x": X_TEXT.encode(),
        "binary.x": x_binary(X_TEXT),
        "zipped.x": x_zipped(X_TEXT.encode()),
        "text.bvh": BVH.encode(),
        "text.obj": OBJ.encode(),
        "text.stl": STL.encode(),
        "binary.stl": b"solid".ljust(80) + struct.pack("<I12fH", 1, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0),
        "text.ply": (PLY_HEADER.format("ascii") + rows).encode(),
        "binary.ply": PLY_HEADER.format("binary_little_endian").encode() + packed,
    }


def works_or_is_refused(data):
    """True for a model that poses with finite numbers, False for a `ModelError`. Anything else raises."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            model = load_model(data)
        except ModelError:
            return False
        for pose in (model.rig.rest_pose, *(clip.sample(clip.duration / 3) for clip in model.clips)):
            assert np.isfinite(model.vertices(pose)).all()
        assert np.isfinite(model.size)
        assert model.collision_boxes
        again = load_model(glb_bytes(model, 1e-4))
        assert again.rig.matches(model.rig)
    return True
