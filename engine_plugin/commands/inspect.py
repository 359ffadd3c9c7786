"""Print a model's joint tree, clips, parts, size and warnings."""

import argparse
import json
import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engine_plugin.anatomy.anatomy import Anatomy
from engine_plugin.anatomy.gait_choice import choose_clips
from engine_plugin.anatomy.placing import misplacement
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.errors import ModelWarning
from engine_plugin.assets.face_names import STANDARD
from engine_plugin.assets.mesh import Mesh, switches_of
from engine_plugin.assets.model import Model, declared_boxes
from engine_plugin.commands.options import add_loading_options, loading_options
from engine_plugin.components.face import Face
from engine_plugin.formats.loading import load_model

_DEEPEST_INDENT = 40  # levels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a model in any format that esper-rig reads")
    parser.add_argument("--json", action="store_true", help="print the same as one JSON object")
    add_loading_options(parser)


def run(args: argparse.Namespace) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)  # the report lists them
        model = load_model(args.file, **loading_options(args))
    report = {"file": str(args.file), **describe(model)}
    if args.json:
        print(json.dumps(report, indent=2))
    else:
        for line in _lines(report):  # a name must not send escape codes to the terminal
            print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))
    return 0


def describe(model: Model) -> dict[str, Any]:
    rig, humanoid = model.rig, model.rig.humanoid
    bones, roles = (
        set(rig.bones.tolist()),
        {name: role for role, name in {**humanoid.details, **humanoid}.items()},
    )
    figure = None
    if humanoid:
        directions = {"up": humanoid.up.tolist(), "forward": humanoid.forward.tolist()}
        figure = {"roles": dict(humanoid), **directions, "height": humanoid.size}
    return {
        "size": model.size,
        "bounds": model.bounds.tolist(),
        "vertices": sum(len(mesh.positions) for mesh in model.meshes),
        "triangles": sum(len(mesh.triangles) for mesh in model.meshes),
        "weights_per_vertex": max((_weights(mesh) for mesh in model.meshes), default=0),
        "humanoid": figure,
        "misplaced": misplacement(rig),
        "anatomy": _anatomy(rig.anatomy),
        "locomotion": choose_clips(model.clips).names(),
        "face": Face.expressions(model),
        "avatar": {
            "meta": rig.avatar.meta,
            **{kind: len(getattr(rig.avatar, kind)) for kind in ("springs", "colliders", "constraints")},
        },
        "joints": [
            {
                "name": name,
                "parent": rig.names[parent] if parent >= 0 else None,
                "bone": i in bones,
                "role": roles.get(name),
            }
            for i, (name, parent) in enumerate(zip(rig.names, rig.parents.tolist(), strict=True))
        ],
        "clips": [
            {
                "name": clip.name,
                "duration": clip.duration,
                "travel": clip.travel.tolist(),
                "gait": _gait(clip),
                "channels": sum(len(group.targets) for group in curves_of(clip)),
                "keys": sum(len(group.times) for group in curves_of(clip)),
                "markers": [marker._asdict() for marker in clip.markers],
            }
            for clip in model.clips
        ],
        "parts": [
            {
                "name": mesh.name,
                "vertices": len(mesh.positions),
                "triangles": len(mesh.triangles),
                "weights_per_vertex": _weights(mesh),
                "node": None if mesh.node is None else rig.names[rig.index(mesh.node)],
                "material": mesh.material.name,
                "texture": mesh.material.texture and mesh.material.texture.name,
                "morphs": [rig.morphs[target.morph].name for target in mesh.morph_targets],
                "hidden": mesh.hidden,
                "switches": [rig.morphs[morph].name for morph in switches_of(mesh)],
                "detail": [height if math.isfinite(height) else None for height in mesh.detail],
                "dual_quaternion": mesh.dual_quaternion,
            }
            for mesh in model.meshes
        ],
        "collision_boxes": [
            {**box._asdict(), "fitted": not declared_boxes(model)} for box in model.collision_boxes
        ],
        "warnings": list(model.warnings),
    }


def _anatomy(anatomy: Anatomy) -> dict[str, Any]:
    return {
        "legs": {leg.name: list(leg) for leg in anatomy.legs},
        "spine": list(anatomy.spine),
        "neck": list(anatomy.neck),
        "head": anatomy.head,
        "tails": list(map(list, anatomy.tails)),
        "wings": list(map(list, anatomy.wings)),
        "forward": anatomy.forward.tolist(),
    }


def _anatomy_rows(anatomy: dict[str, Any]) -> list[list[str]]:
    chains = [
        *((f"{name} leg", leg) for name, leg in anatomy["legs"].items()),
        ("spine", anatomy["spine"]),
        ("neck", anatomy["neck"]),
        ("head", [anatomy["head"]] if anatomy["head"] else []),
        *((part[:-1], chain) for part in ("tails", "wings") for chain in anatomy[part]),
    ]
    return [[part, " > ".join(chain)] for part, chain in chains if chain]


def _face_rows(face: dict[str, dict[str, float]]) -> list[list[str]]:
    """Without the morphs that only stand for themselves."""
    return [
        [name, ", ".join(f"{morph} {weight:.2g}" for morph, weight in shown.items())]
        for name, shown in face.items()
        if name in STANDARD or shown != {name: 1}
    ]


def _avatar_rows(avatar: dict[str, Any]) -> list[list[str]]:
    counts = {kind: count for kind, count in avatar.items() if kind != "meta"}
    return [
        [name, str(value)]
        for name, value in (avatar["meta"] | counts).items()
        if value not in (0, "") or value is False
    ]


def _gait(clip: Clip) -> dict[str, Any]:
    gait = clip.gait
    return {
        "kind": gait.kind,
        "velocity": gait.velocity.tolist(),
        "contacts": {foot: list(map(list, spans)) for foot, spans in gait.contacts.items()},
        "cycle": gait.cycle and list(gait.cycle),
    }


def _gait_words(gait: dict[str, Any]) -> str:
    if gait["kind"] != "gait":
        return "idle" if gait["kind"] == "idle" else ""
    speed, feet = float(np.linalg.norm(gait["velocity"])), gait["contacts"].items()
    contacts = ", ".join(f"{foot} down {at[0][0]:.2f} to {at[0][1]:.2f} s" for foot, at in feet if at)
    way = _axis(np.divide(gait["velocity"], speed).tolist())
    return f"gait: {speed:.3g} a second along {way}{'; ' * bool(contacts)}{contacts}"


def _weights(mesh: Mesh) -> int:
    return 0 if mesh.weights is None else int(mesh.weights.shape[1])


def _lines(report: dict[str, Any]) -> Iterator[str]:
    low, high = np.array(report["bounds"])
    yield report["file"]
    yield f"Size: {_sides(high - low)} (X, Y, Z), diagonal {report['size']:.4g}"
    yield f"Vertices: {report['vertices']:,}  Triangles: {report['triangles']:,}"
    yield f"Weights per vertex: {report['weights_per_vertex'] or 'none'}"
    if figure := report["humanoid"]:
        pose = f"faces {_axis(figure['forward'])}, up is {_axis(figure['up'])}"
        yield f"Humanoid: {len(figure['roles'])} roles, {figure['height']:.4g} tall, {pose}"
    else:
        yield "Humanoid: no"
    anatomy = report["anatomy"]
    has_body = bool(anatomy["legs"] or anatomy["spine"])
    if has_body and not figure:
        yield f"Creature: {len(anatomy['legs'])} legs, faces {_axis(anatomy['forward'])}"
    if report["misplaced"]:
        yield f"It {report['misplaced']}: use model.fitted(), or convert --fit"
    if has_body:
        chosen = report["locomotion"].items()
        yield "Locomotion: " + "; ".join(
            f"{part}: {', '.join(names) or 'procedural'}" for part, names in chosen
        )
    bones = sum(joint["bone"] for joint in report["joints"])
    sections = {
        **({"Anatomy": _table(_anatomy_rows(anatomy))} if has_body else {}),
        **({"Face": _table(faces)} if (faces := _face_rows(report["face"])) else {}),
        **({"VRM": _table(rows)} if (rows := _avatar_rows(report["avatar"])) else {}),
        f"Joints ({len(report['joints'])}, * marks the {bones} bones)": _tree(report["joints"]),
        f"Clips ({len(report['clips'])})": _table(
            [_clip_row(clip, report["size"]) for clip in report["clips"]]
        ),
        f"Parts ({len(report['parts'])})": _table([_part_row(part) for part in report["parts"]]),
        "Collision boxes": _table(
            [
                [b["name"] or "fitted" * b["fitted"], _sides(np.multiply(b["half_extents"], 2))]
                for b in report["collision_boxes"]
            ]
        ),
        f"Warnings ({len(report['warnings'])})": report["warnings"],
    }
    for heading, lines in sections.items():
        yield from ("", heading, *(f"  {line}" for line in lines))


def _tree(joints: list[dict[str, Any]]) -> Iterator[str]:
    children: dict[str | None, list[dict[str, Any]]] = {}
    for joint in joints:
        children.setdefault(joint["parent"], []).append(joint)
    stack = [(joint, 0) for joint in reversed(children.get(None, []))]
    while stack:
        joint, depth = stack.pop()
        role = f"  [{joint['role']}]" if joint["role"] else ""
        yield f"{'  ' * min(depth, _DEEPEST_INDENT)}{joint['name']}{' *' * joint['bone']}{role}"
        stack += [(child, depth + 1) for child in reversed(children.get(joint["name"], []))]


def _clip_row(clip: dict[str, Any], size: float) -> list[str]:
    keys = f"{clip['channels']:,} channels, {clip['keys']:,} keys" if clip["channels"] else "empty"
    markers = ", ".join(f"{marker['name']} at {marker['time']:.3g} s" for marker in clip["markers"])
    across = float(np.hypot(*clip["travel"][::2]))
    travels = clip["duration"] and across > 0.02 * size > 0
    travel = f"travels {across / clip['duration']:.3g} a second" if travels else ""
    return [clip["name"], f"{clip['duration']:.3f} s", keys, travel, _gait_words(clip["gait"]), markers]


def _part_row(part: dict[str, Any]) -> list[str]:
    weights, morphs = part["weights_per_vertex"], part["morphs"]
    binding = (
        f"skinned, {weights} weight{'s' * (weights > 1)}"
        if weights
        else f"rigid on {part['node'] or 'the model'}"
    )
    look, (near, far) = ", ".join(filter(None, (part["material"], part["texture"]))), part["detail"]
    showing = [
        "hidden" * part["hidden"],
        *(f"switched by {morph}" for morph in part["switches"]),
        f"drawn in views {near:.3g} to {far or math.inf:.3g} high" * bool(near or far),
    ]
    return [
        part["name"],
        f"{part['vertices']:,} vertices",
        binding + ", dual quaternions" * part["dual_quaternion"],
        look,
        ", ".join(filter(None, showing)),
        f"morphs: {', '.join(morphs)}" if morphs else "",
    ]


def _table(rows: list[list[str]]) -> Iterator[str]:
    widths = [min(40, max(map(len, column))) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _sides(lengths: Any) -> str:
    return " x ".join(f"{length:.4g}" for length in lengths)


def _axis(direction: Sequence[float]) -> str:
    axis = int(np.argmax(np.abs(direction)))
    if abs(direction[axis]) < 0.95:
        return f"({', '.join(f'{value:.2f}' for value in direction)})"
    return "+-"[direction[axis] < 0] + "XYZ"[axis]
