"""Builds small glTF files."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
CODES = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def turn(axis, degrees):
    half = np.radians(degrees) / 2
    return [*(np.sin(half) * np.eye(3)["xyz".index(axis)]), np.cos(half)]


def image_file(kind="PNG", color=(255, 0, 0, 255), size=(4, 4), **options):
    image = Image.new("RGBA", size, color)
    (image.convert("RGB") if kind in ("JPEG", "BMP") else image).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


class Gltf:
    def __init__(self):
        self.json = {"asset": {"version": "2.0"}}
        self.blob = b""

    def add(self, kind, **item):
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data, **more):
        offset, self.blob = len(self.blob), self.blob + data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **more)

    def array(self, values, dtype="f4", **more):
        rows = np.array(values, dtype).reshape(len(values), -1)
        shape = {"componentType": CODES[dtype], "count": len(rows), "type": TYPES[rows.shape[1]]}
        return self.add("accessors", **{"bufferView": self.view(rows.tobytes()), **shape, **more})

    def node(self, name=None, parent=None, **item):
        index = self.add("nodes", **item, **({} if name is None else {"name": name}))
        if parent is not None:
            self.json["nodes"][parent].setdefault("children", []).append(index)
        return index

    def mesh(self, positions=TRIANGLE, joints=None, weights=None, attributes=(), **primitive):
        arrays = {"POSITION": self.array(positions), **dict(attributes)}
        for group in range(0 if joints is None else len(joints[0]) // 4):
            columns = slice(4 * group, 4 * group + 4)
            arrays[f"JOINTS_{group}"] = self.array(np.array(joints)[:, columns], "u2")
            arrays[f"WEIGHTS_{group}"] = self.array(np.array(weights)[:, columns])
        return self.add("meshes", primitives=[{"attributes": arrays, **primitive}])

    def skin(self, joints, positions=None):
        """`positions` are where the joints were bound."""
        if positions is None:
            return self.add("skins", joints=joints)
        matrices = np.tile(np.eye(4), (len(joints), 1, 1))
        matrices[:, 3, :3] = np.negative(positions)
        return self.add("skins", joints=joints, inverseBindMatrices=self.array(matrices))

    def animate(self, node, path, times, values, interpolation="LINEAR", dtype="f4", **item):
        output = self.array(values, dtype, normalized=dtype != "f4")
        sampler = {"input": self.array(times), "output": output, "interpolation": interpolation}
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        return self.add("animations", samplers=[sampler], channels=[channel], **item)

    def textured(self, **image):
        """A material whose colour is this image."""
        slot = {"index": self.add("textures", source=self.add("images", **image))}
        return self.add("materials", pbrMetallicRoughness={"baseColorTexture": slot})

    def text(self, uri=None):
        uri = uri or f"data:application/octet-stream;base64,{base64.b64encode(self.blob).decode()}"
        buffers = [{"byteLength": len(self.blob), "uri": uri}]
        return json.dumps({**self.json, "buffers": buffers}, ensure_ascii=False, indent=1).encode()

    def glb(self):
        text = json.dumps({**self.json, "buffers": [{"byteLength": len(self.blob)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = (
            struct.pack("<I4s", len(text), b"JSON")
            + text
            + struct.pack("<I4s", len(self.blob), b"BIN\0")
            + self.blob
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def json_of(glb):
    return json.loads(glb[20 : 20 + int.from_bytes(glb[12:16], "little")])


def with_json(glb, document):
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + glb[20 + int.from_bytes(glb[12:16], "little") :]
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
