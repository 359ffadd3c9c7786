"""Lays out a rig's expressions for kernels/layers/face.py."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, is_humanoid
from engine_plugin.anatomy.face import LIDS, FaceMap, face_of, group_of, turn_axes
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.anatomy.vectors import length
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.avatar import Expression, RangeMap
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.model import Model
from engine_plugin.assets.quaternions import IDENTITY, inverse, rotate
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.face import BLEND, BLOCK, CURVE_SAMPLES, LOOK, NONE, FacePlan
from engine_plugin.kernels.runtime.memory import Buffer

# Names, each with the morphs or expressions that the game has made it of.
Given: TypeAlias = tuple[tuple[str, tuple[tuple[str, float], ...]], ...]

_OVERRIDES = {"none": NONE, "blend": BLEND, "block": BLOCK}
_UNGROUPED = 3


def expressions_of(rig: Rig, given: Given) -> Mapping[str, Expression]:
    known = face_of(rig).expressions
    made = dict(known)
    for name, parts in given:
        for part, _ in parts:
            if part not in known:
                raise unknown_name("morph or expression", part, known)
        binds = tuple(
            (morph, share * weight) for part, share in parts for morph, weight in known[part].morphs
        )
        made[name] = known.get(name, Expression(name, ()))._replace(morphs=binds)
    return made


def face_plan(rig: Rig, model: Model | None, channels: Sequence[str], given: Given) -> FacePlan:
    face, known, count = face_of(rig), expressions_of(rig, given), len(rig.morphs)
    shown = {channel: known[name] for channel, name in enumerate(channels) if name in known}
    outputs = [
        *sorted({m for one in shown.values() for m, _ in one.morphs if m < count}),
        *range(count, count + 3),
    ]
    places, limits = {morph: place for place, morph in enumerate(outputs)}, np.zeros((len(outputs), 2))
    limits[:-3, 1] = 1
    shut = _lid_shares(model, known.get("blink"), count)
    entries, binds = [], list[tuple[int, float]]()
    for channel, one in shown.items():
        group, first = group_of(channels[channel]), len(binds)
        binds += [(places[morph], weight) for morph, weight in one.morphs]
        overrides = [NONE if own == group else _OVERRIDES[kind] for own, kind in enumerate(one[3:])]
        # A file that says how an expression meets a blink is taken at its word.
        lids = 0.0 if overrides[LIDS] else max(sum(shut[morph] * weight for morph, weight in one.morphs), 0.0)
        lids *= lids > 0.05 and channels[channel] != "blink"
        group = _UNGROUPED if group is None else group
        entries.append([channel, first, len(binds), one.is_binary, group, lids, *overrides])
    for place, weight in binds:
        limits[place] = min(limits[place, 0], weight), max(limits[place, 1], weight)
    entries.sort(key=lambda entry: not any(entry[5:]))
    joints = [*(face.eyes or (-1, -1)), -1 if face.jaw is None else face.jaw]
    axes = [turn_axes(rig, max(joint, 0)) for joint in joints]
    rest, is_usual = figure_of(rig).rest, face.gaze is not rig.avatar.gaze
    return FacePlan.of(
        entry_count=len(entries),
        overriding=sum(any(entry[5:]) for entry in entries),
        entries=Buffer.of(entries, np.float64),
        bind_count=len(binds),
        binds=Buffer.of(binds, np.float64),
        output_count=len(outputs),
        outputs=Buffer.of(np.column_stack([outputs, limits]), np.float64),
        sums=Buffer(len(outputs) + LOOK + 4, np.float64),
        head=-1 if face.gaze is None or face.head is None else face.head,
        eye_frame=Buffer.of(_eye_frame(rig, face), np.float64),
        ranges=Buffer.of(
            [_range(one) for one in (face.gaze[2:] if face.gaze else [RangeMap(1, 0)] * 4)], np.float64
        ),
        spread=length(rest[joints[0]] - rest[joints[1]]) / 2 if is_usual else 0.0,
        left_eye=joints[0],
        right_eye=joints[1],
        jaw=joints[2],
        axes=Buffer.of(axes, np.float64),
    )


def _lid_shares(model: Model | None, blink: Expression | None, count: int) -> Floats:
    """For each morph, how much of a blink it makes. A blink then adds only what is left."""
    shares, whole = np.zeros(count + 3), 0.0
    weights = dict(blink.morphs) if blink else {}
    for mesh in model.meshes if model else ():
        if moves := [
            weights[one.morph] * one.positions for one in mesh.morph_targets if one.morph in weights
        ]:
            lids = np.sum(moves, axis=0)
            whole += float(np.vdot(lids, lids))
            for one in mesh.morph_targets:
                shares[one.morph] += np.vdot(one.positions, lids)
    return shares / (whole or 1)


def _eye_frame(rig: Rig, face: FaceMap) -> Floats:
    if face.gaze is None or face.head is None:
        return np.zeros(12)
    turn = t_pose_of(rig).turns[face.head] if is_humanoid(rig) else IDENTITY
    axes = rotate(inverse(turn), axes_of(rig).T) @ np.linalg.pinv(rig.rest_pose.matrices[face.head, :3, :3]).T
    return np.concatenate([face.gaze.offset, axes.ravel()])


def _range(one: RangeMap) -> list[float]:
    return [one.most, *one.at(np.linspace(0, one.most, CURVE_SAMPLES))]
