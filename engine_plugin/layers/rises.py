"""Tables of the ways in which a body can get up."""

import math
from collections.abc import Sequence

import numpy as np

from engine_plugin.anatomy.channels import orientations
from engine_plugin.anatomy.getting_up import RATE, Rising, gets_up, made_risings
from engine_plugin.anatomy.retarget import retarget
from engine_plugin.anatomy.segments import Body
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.quaternions import align_signs, normalize
from engine_plugin.assets.rig import Rig, model_matrices
from engine_plugin.kernels.layers.ragdoll import RiseRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.layers.poser import local_rows
from engine_plugin.playback.cue import ClipKey
from engine_plugin.tables.flushing import flushed
from engine_plugin.tables.rig_table import rig_table

_LONGEST = 20.0  # In seconds.


class Rise:
    """`turns` is (rows, 2, 3, 3): those of the hips and the chest from rest. `heights` are the hips'.

    A clip is played from its start, and what is made up from any row up to `last_start`.
    """

    def __init__(
        self, rig: Rig, body: Body, rows: Floats, duration: float, blend_in: float, clip: Clip | None
    ) -> None:
        table, joints = rig_table(rig), [body.segments[0].joint, body.segments[body.chest].joint]
        cells = table.cells
        rows[:, cells("rotation")] = align_signs(normalize(rows[:, cells("rotation")]))
        matrices = model_matrices(
            rig.parents, *(rows[:, cells(path)] for path in ("translation", "rotation", "scale"))
        )[:, joints]
        self.turns = orientations(matrices @ np.linalg.pinv(rig.rest_pose.matrices[joints]))
        self.heights, self.clip = matrices[:, 0, 1, 3], clip
        travel = (matrices[:, 0, :3, 3] - body.kinematics.rest[joints[0]]) * (1, 0, 1)
        rows[:, cells("translation", np.flatnonzero(rig.parents < 0))] -= travel[:, None]
        self.rows, self.last_start = rows, 0 if clip else len(rows) // 2
        self.record = RiseRecord.of(
            rows=len(rows),
            poses=Buffer.of(flushed(rows), np.float32),
            travel=Buffer.of(travel[:, ::2], np.float64),
            duration=duration,
            blend_in=blend_in,
            blend_out=0.8 * blend_in + 0.05,
        )
        self.address = self.record.address


def rises_of(rig: Rig, body: Body, clips: Clips, named: Sequence[ClipKey] | None) -> list[Rise]:
    """Those that are made up come first. With None for `named`, the clips are searched."""

    def find() -> list[Clip]:
        return [clip for clip in clips if clip.rig.matches(rig) and gets_up(clip, body)]

    made = derived(rig, Rise, lambda: [_made(rig, body, rising) for rising in made_risings(rig, body)])
    chosen = (
        derived(rig, (gets_up, clips), find)
        if named is None
        else [key if isinstance(key, Clip) else clips[key] for key in named]
    )
    return [*made, *(_of_clip(rig, body, clip) for clip in chosen)]


def _made(rig: Rig, body: Body, rising: Rising) -> Rise:
    rows, posed = (
        np.tile(rig_table(rig).rest.array, (rising.poses, 1)),
        local_rows(body.kinematics, *rising[:3]),
    )
    rows[:, : posed.shape[1]] = posed
    return Rise(rig, body, rows, (rising.poses - 1) / RATE, rising.blend_in, None)


def _of_clip(rig: Rig, body: Body, clip: Clip) -> Rise:
    def build() -> Rise:
        if not 0 < clip.duration <= _LONGEST:
            raise ValueError(f"clip {clip.name!r} must last up to {_LONGEST:g} s, to get up with it")
        own = clip if clip.rig == rig else retarget(clip, rig)
        times = np.linspace(0, clip.duration, math.ceil(clip.duration * RATE) + 1)
        return Rise(
            rig,
            body,
            np.array([rig_table(rig).pack(own.sample(time)) for time in times.tolist()]),
            clip.duration,
            0.4,
            clip,
        )

    return derived(rig, (Rise, clip), build)
