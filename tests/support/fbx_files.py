"""Builds small FBX files, binary or ASCII. A record is (name, values, children)."""

import base64
import struct
import zlib

import numpy as np

SECOND = 46_186_158_000
CONSTANT, LINEAR, CUBIC_AUTO, CUBIC_TCB, CUBIC_USER = 0x2, 0x4, 0x108, 0x208, 0x408
SQUARE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]


def record(name, *values, children=()):
    return name, values, list(children)


def floats(name, values):
    return record(name, np.array(values, dtype="f8").ravel())


def ints(name, values):
    return record(name, np.array(values, dtype="i4").ravel())


def properties(given):
    """`Lcl_Rotation=(0, 90, 0)` stands for "Lcl Rotation"."""
    entries = []
    for name, value in given.items():
        values = [float(v) for v in value] if np.ndim(value) else [value]
        entries.append(record("P", name.replace("Lcl_", "Lcl "), "", "", "A", *values))
    return record("Properties70", children=entries)


def layer(kind, data, values, mapping, indices=None, name=""):
    children = [
        record("Name", name),
        record("MappingInformationType", mapping),
        record("ReferenceInformationType", "Direct" if indices is None else "IndexToDirect"),
        ints(data, values) if data == "Materials" else floats(data, values),
    ]
    if indices is not None:
        children.append(ints({"Colors": "ColorIndex"}.get(data, f"{data}Index"), indices))
    return record(f"LayerElement{kind}", 0, children=children)


class Fbx:
    """In metres, with Y up, unless the settings say otherwise."""

    def __init__(self, **settings):
        self.settings = {"UnitScaleFactor": 100.0, "UpAxis": 1, "FrontAxis": 2, "CoordAxis": 0, **settings}
        self.objects, self.links = [], []

    def add(self, kind, name="", subkind="", *children, to=None, on=None, **given):
        id_ = 1000 + len(self.objects)
        self.objects.append(record(kind, id_, (name, kind), subkind, children=[properties(given), *children]))
        if to is not None:
            self.link(id_, to, on)
        return id_

    def link(self, child, parent, on=None):
        self.links.append(record("C", "OP", child, parent, on) if on else record("C", "OO", child, parent))

    def node(self, name, parent=0, kind="LimbNode", **given):
        return self.add("Model", name, kind, to=parent, **{"RotationActive": 1, "InheritType": 1, **given})

    def mesh(self, node, points=SQUARE, polygons=((0, 1, 2, 3),), *layers):
        indices = [i if n < len(p) - 1 else ~i for p in polygons for n, i in enumerate(p)]
        arrays = floats("Vertices", points), ints("PolygonVertexIndex", indices)
        return self.add("Geometry", "", "Mesh", *arrays, *layers, to=node)

    def skin(self, geometry, *clusters):
        """A cluster is a joint, points, weights, and the joint's position when it was bound."""
        skin = self.add("Deformer", "", "Skin", to=geometry)
        for joint, points, weights, position in clusters:
            bound = np.eye(4)
            bound[3, :3] = position
            matrices = floats("Transform", np.linalg.inv(bound)), floats("TransformLink", bound)
            arrays = ints("Indexes", points), floats("Weights", weights)
            self.link(joint, self.add("Deformer", "", "Cluster", *arrays, *matrices, to=skin))

    def slider(self, geometry, name, shapes, percent=0.0):
        """`shapes` maps a percentage to points and their offsets."""
        deformer = self.add("Deformer", "blendShape1", "BlendShape", to=geometry)
        stops = floats("FullWeights", list(shapes))
        channel = self.add("Deformer", name, "BlendShapeChannel", stops, to=deformer, DeformPercent=percent)
        for points, offsets in shapes.values():
            self.add(
                "Geometry", name, "Shape", ints("Indexes", points), floats("Vertices", offsets), to=channel
            )
        return channel

    def take(self, name="Take", start=0, stop=1):
        """Returns its first layer."""
        span = {"LocalStart": round(start * SECOND), "LocalStop": round(stop * SECOND)}
        self.stack = self.add("AnimationStack", name, **span)
        return self.add("AnimationLayer", "Base", to=self.stack)

    def animate(self, layer, target, name, defaults=None, **curves):
        """Each of X=, Y=, Z= or DeformPercent= is a `curve`."""
        group = self.add(
            "AnimationCurveNode", to=layer, **{f"d|{k}": float(v) for k, v in (defaults or {}).items()}
        )
        self.link(group, target, name)
        for axis, children in curves.items():
            self.add("AnimationCurve", "", "", *children, to=group, on=f"d|{axis}")

    def records(self, version):
        return [
            record("FBXHeaderExtension", children=[record("FBXVersion", version)]),
            record("GlobalSettings", children=[properties(self.settings)]),
            record("Objects", children=self.objects),
            record("Connections", children=self.links),
        ]

    def ascii(self, version=7400):
        head = f"; FBX {version // 1000}.{version // 100 % 10}.0 project file\n"
        return (head + "".join(map(_text, self.records(version)))).encode()

    def binary(self, version=7400, order="<"):
        data = bytearray(b"Kaydara FBX Binary  \0\x1a" + struct.pack(order + "BI", order == ">", version))
        _pack(
            data, self.records(version), struct.Struct(order + ("QQQB" if version >= 7500 else "IIIB")), order
        )
        return bytes(data)


def curve(keys, flags=LINEAR, data=(0, 0, 0, 0), before=None, after=None):
    """`keys` maps seconds to values. `flags` and `data` are for all keys, or lists with one for each."""
    count = len(keys)
    children = [
        record("KeyTime", np.array([round(time * SECOND) for time in keys], dtype="i8")),
        record("KeyValueFloat", np.array(list(keys.values()), dtype="f4")),
        ints("KeyAttrFlags", np.broadcast_to(flags, count)),
        record("KeyAttrDataFloat", np.broadcast_to(np.array(data, dtype="f4"), (count, 4)).ravel()),
        ints("KeyAttrRefCount", [1] * count),
    ]
    for name, mode in (("Pre-Extrapolation", before), ("Post-Extrapolation", after)):
        if mode:
            children.append(record(name, children=[record("Type", ord(mode)), record("Repetition", -1)]))
    return children


def weights(out, into):
    """The third number of a key's data: how far its handle and the next key's reach."""
    return np.array(round(out * 1e4) | round(into * 1e4) << 16, dtype="u4").view("f4")


def _text(item):
    name, values, children = item
    words = []
    for value in values:
        if isinstance(value, np.ndarray):
            numbers = value.view("i4") if name == "KeyAttrDataFloat" else value
            words.append(f"*{len(value)} {{\n  a: {','.join(map(repr, numbers.tolist()))}\n}}")
        elif isinstance(value, tuple):
            words.append(f'"{value[1]}::{value[0]}"')
        elif isinstance(value, bytes):
            words.append(f', "{base64.b64encode(value).decode()}"')
        else:
            words.append(f'"{value}"' if isinstance(value, str) else str(value))
    has_body = children or name in ("Objects", "Connections")
    return f"{name}: {', '.join(words)}" + (f" {{\n{''.join(map(_text, children))}}}\n" if has_body else "\n")


def _pack(data, items, header, order):
    for name, values, children in items:
        packed = b"".join(_value(value, order) for value in values)
        start = len(data)
        data += bytes(header.size) + name.encode() + packed
        if children:
            _pack(data, children, header, order)
        header.pack_into(data, start, len(data), len(values), len(packed), len(name))
    data += bytes(header.size)


def _value(value, order):
    if isinstance(value, np.ndarray):
        raw = value.astype(value.dtype.newbyteorder(order)).tobytes()
        is_packed = len(value) > 16
        raw = zlib.compress(raw) if is_packed else raw
        code = {"f8": b"d", "f4": b"f", "i4": b"i", "i8": b"l"}[value.dtype.str[1:]]
        return code + struct.pack(order + "III", len(value), is_packed, len(raw)) + raw
    if isinstance(value, int | float):
        return (
            b"L" + struct.pack(order + "q", value)
            if isinstance(value, int)
            else b"D" + struct.pack(order + "d", value)
        )
    raw = (
        value
        if isinstance(value, bytes)
        else (value if isinstance(value, str) else "\0\x01".join(value)).encode()
    )
    return (b"R" if isinstance(value, bytes) else b"S") + struct.pack(order + "I", len(raw)) + raw
