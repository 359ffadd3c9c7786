"""The motions that a `Locomotion` plays on one body."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.gait_choice import Choice, choose_clips, sort_clips
from engine_plugin.anatomy.retarget import retarget
from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.assets.immutable import derived
from engine_plugin.kernels.layers.locomotion.records import RUNS, WALKS, SetRecord
from engine_plugin.kernels.layers.stance import PosesRecord
from engine_plugin.kernels.runtime.memory import Buffer, RecordArray
from engine_plugin.layers.leg_plan import CreaturePlan, LegPlan
from engine_plugin.layers.matching.library import MotionLibrary, library_for
from engine_plugin.layers.motion_table import (
    Loop,
    Motion,
    clip_loop,
    cycle_motion,
    jump_motion,
    matched_motion,
    procedural_loops,
    standing_motion,
    still_motion,
)
from engine_plugin.playback.cue import ClipKey

MOST_NAMED = 16  # With what is added to them, they fit a set.


class Request(NamedTuple):
    """What a game has asked for."""

    motions: tuple[ClipKey, ...] = ()
    fall: ClipKey | None = None
    library: MotionLibrary | None = None  # It takes the place of the motions.


class MotionSet:
    """`names` are those of the motions that are chosen from.

    The first is the idle, and the second the fall.
    """

    def __init__(self, chosen: Sequence[Motion], former: Sequence[Motion]) -> None:
        motions = [*chosen, *former]
        self.names = [motion.name for motion in motions]
        groups = np.unique(np.concatenate([motion.groups for motion in motions]))
        self.record = SetRecord.of(
            chosen=len(chosen),
            count=len(motions),
            motions=RecordArray([motion.record for motion in motions]),
            groups=PosesRecord.of(group_count=len(groups), groups=Buffer.of(groups, np.int64)),
        )
        self.address = self.record.address


def motion_set(plan: LegPlan, clips: Clips, request: Request, former: Request | None) -> MotionSet:
    def build() -> MotionSet:
        return MotionSet(
            _motions(plan, clips, request), () if former is None else _motions(plan, clips, former)
        )

    return derived(plan, (MotionSet, clips, request, former), build)


def _motions(plan: LegPlan, clips: Clips, request: Request) -> list[Motion]:
    def build() -> list[Motion]:
        choice = _choice(plan, clips, request)
        if request.library:
            return [matched_motion(plan, library_for(request.library, plan.rig)), _fall(plan, choice)]
        return _build(plan, choice)

    return derived(plan, (Motion, clips, request), build)


def _choice(plan: LegPlan, clips: Clips, request: Request) -> Choice:
    def own(key: ClipKey) -> Clip:
        clip = key if isinstance(key, Clip) else clips[key]
        return clip if clip.rig == plan.rig else derived(plan, clip, lambda: retarget(clip, plan.rig))

    fall = None if request.fall is None else own(request.fall)
    if request.motions:
        return sort_clips(map(own, request.motions), fall)
    found = choose_clips([clip for clip in clips if clip.rig.matches(plan.rig)])
    return found._replace(fall=fall or found.fall)


def _still(plan: LegPlan, clip: Clip, falls: bool) -> Motion:
    return still_motion(plan, clip.name, clip_loop(plan, clip, is_cycle=False), falls=falls)


def _fall(plan: LegPlan, choice: Choice) -> Motion:
    return _still(plan, choice.fall, True) if choice.fall else jump_motion(plan)


def _build(plan: LegPlan, choice: Choice) -> list[Motion]:
    motions = [
        _still(plan, choice.idle, False) if choice.idle else standing_motion(plan),
        _fall(plan, choice),
    ]
    tiers = [(choice.walks, WALKS), (choice.runs, RUNS)]
    # A creature's own gait is more like it than ours, at any speed.
    is_alone = isinstance(plan, CreaturePlan) and len(plan.limbs) != 4 and not (choice.walks and choice.runs)
    if choice.walks == choice.runs != () or not plan.limbs or (is_alone and choice.walks):
        tiers = [(choice.walks or choice.runs, WALKS | RUNS)]
    for clips, paces in tiers:
        loops = [(clip.name, clip_loop(plan, clip, is_cycle=True)) for clip in clips]
        if not any(_goes(loop, 1) for _, loop in loops):
            loops += procedural_loops(plan, runs=paces == RUNS)
        if not any(_goes(loop, -1) for _, loop in loops):
            name, loop = next((name, loop) for name, loop in loops if _goes(loop, 1))
            loops.append((f"{name} reversed", loop.reversed()))
        motions += [cycle_motion(plan, name, loop, paces) for name, loop in loops]
    return motions


def _goes(loop: Loop, sign: int) -> bool:
    """Whether it goes forwards, or with -1 backwards, more than sideways."""
    return bool(sign * loop.velocity[2] > abs(loop.velocity[0]))
