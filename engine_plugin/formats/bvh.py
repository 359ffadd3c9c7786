"""Reads BVH motion capture, in the file's own units and axes."""

import re
from collections.abc import Iterator

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, float_array
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.builder import Builder, Motion, Node
from engine_plugin.formats.text import decode, parse_numbers

_MOTION = re.compile(rb"\bMOTION\s+Frames\s*:?\s*(\S+)\s+Frame\s*Time\s*:?\s*(\S+)", re.IGNORECASE)
_STATEMENT = re.compile(
    rb"""(?:ROOT|JOINT)\b[ \t]*(?P<joint>[^\r\n{]*+)\s*\{
       | (?P<end>End[ \t]*Site)[^\r\n{]*+\s*\{
       | OFFSET(?P<offset>(?:\s+[^\s{}]+){3})
       | CHANNELS\s+(?P<count>\d+)(?P<channels>(?:\s+[XYZ](?:position|rotation|scale))*)
       | (?P<close>\}) | HIERARCHY | (?P<other>\S+)""",
    re.IGNORECASE | re.VERBOSE,
)


def read(data: bytes, builder: Builder) -> None:
    header = _MOTION.search(data)
    if header is None:
        raise ModelError("the file is truncated or corrupt: it has no 'MOTION', 'Frames:' and 'Frame Time:'")
    layout = _read_hierarchy(data[: header.start()], builder)
    frames, frame_time = parse_numbers(b" ".join(header.groups()), "'Frames:' and 'Frame Time:'").tolist()
    if not (frames >= 0 and frames.is_integer() and (frame_time > 0 or frames <= 1)):
        raise ModelError(f"it declares {frames:g} frames of {frame_time:g} seconds")
    numbers = parse_numbers(data[header.end() :].rstrip(b"\0\x1a"), "the frames")
    width = sum(map(len, layout.values()))
    if len(numbers) < frames * max(width, 1):
        found = len(numbers) // max(width, 1)
        raise ModelError(f"the file is truncated: it declares {frames:,.0f} frames and has {found:,}")
    rows = float_array(numbers[: int(frames) * width].reshape(int(frames), width), (None, None), "the frames")
    times = np.arange(len(rows)) * frame_time
    columns = iter(rows.T)
    channels: list[Channel] = []
    for joint, names in layout.items() if len(rows) else ():
        channels += _channels(joint, builder.nodes[joint], [(name, next(columns)) for name in names], times)
    rate = round(1 / frame_time, 2) or None if frame_time > 0 else None
    builder.add_motion(Motion(builder.source.name, channels, max(0.0, (frames - 1) * frame_time), rate))


def _read_hierarchy(text: bytes, builder: Builder) -> dict[int, list[str]]:
    """Adds the joints, and returns their channels in the order of a frame's numbers."""
    layout: dict[int, list[str]] = {}
    open_nodes = [-1]
    for found in _STATEMENT.finditer(text):
        node = open_nodes[-1]
        if found["joint"] is not None:
            open_nodes.append(builder.add_node(Node(decode(found["joint"].strip()), node)))
            builder.bones.add(open_nodes[-1])
        elif found["other"] or (found.lastgroup and node < 0):
            line = text.count(b"\n", 0, found.start()) + 1
            raise ModelError(f"line {line}: {decode(found[0].split()[0][:40])!r} was not expected")
        elif found["end"]:
            open_nodes.append(builder.add_node(Node(f"{builder.nodes[node].name[:200]}_end", node)))
        elif found["offset"]:
            builder.nodes[node].translation = parse_numbers(found["offset"], "an OFFSET")
        elif found["count"]:
            names = found["channels"].decode().lower().split()
            if len(names) != int(found["count"]) or node in layout:
                raise ModelError(
                    f"the CHANNELS of joint {builder.nodes[node].name!r} do not match their count"
                )
            layout[node] = names
        elif found["close"]:
            open_nodes.pop()
    if len(open_nodes) > 1 or not builder.nodes:
        raise ModelError("its HIERARCHY is incomplete: a ROOT or a closing brace is missing")
    return layout


def _channels(joint: int, node: Node, columns: list[tuple[str, Floats]], times: Floats) -> Iterator[Channel]:
    kinds = {name[1:] for name, _ in columns}
    # A position takes the place of the offset, as MotionBuilder and Blender read it.
    translations = np.tile(np.asarray(node.translation), (len(times), 1))
    scales = np.ones((len(times), 3))
    rotations: Floats = quaternions.IDENTITY
    for name, values in columns:
        axis = "xyz".index(name[0])
        if name[1:] == "rotation":
            turns = quaternions.from_axis_angle(np.eye(3)[axis], np.radians(values, dtype=np.float64))
            rotations = quaternions.multiply(rotations, turns)
        else:
            (translations if name[1:] == "position" else scales)[:, axis] = values
    if "position" in kinds:
        yield Channel(joint, "translation", times, translations)
    if "rotation" in kinds:
        yield Channel(joint, "rotation", times, rotations)
    if "scale" in kinds:
        yield Channel(joint, "scale", times, scales)
