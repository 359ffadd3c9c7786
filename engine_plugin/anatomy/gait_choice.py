"""Chooses the clips that a character gets about with. Their motion decides, and names break ties."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engine_plugin.anatomy.anatomy import axes_of
from engine_plugin.anatomy.gait import study
from engine_plugin.assets.clip import Clip

_IDLE = {"idle", "idling", "stand", "standing", "breathe", "breathing", "survey"}
_WALK = {"walk", "walking"}
_RUN = {"run", "running", "jog", "jogging", "sprint", "trot", "gallop", "canter"}
_GAIT = _WALK | _RUN | {"strafe", "sidestep", "swim"}
# Words that leave a clip the plain one.
_PLAIN = {"loop", "cycle", "anim", "animation", "armature", "in", "place", "a", "fwd", "forward", "forwards"}
_PLAIN |= {"back", "backward", "backwards", "left", "right"}
_CROUCH = 0.28  # Hips that keep this many leg lengths low are no plain stance.
_ODD, _ODD_IDLE = 1.0, 0.7  # Beyond these, only its name can make a clip a plain gait or idle.
_DISTINCT = 1.3  # Two gaits of a kind are both used if one is this much faster.


class Choice(NamedTuple):
    """None and empty stand for procedural motion."""

    idle: Clip | None
    fall: Clip | None
    walks: tuple[Clip, ...]
    runs: tuple[Clip, ...]


def choose_clips(clips: Sequence[Clip]) -> Choice:
    """From all that a model has."""
    upright = [clip for clip in clips if study(clip).crouch < _CROUCH]
    idles = [
        c for c in upright if c.gait.kind == "idle" and (study(c).oddness < _ODD_IDLE or _words(c) & _IDLE)
    ]
    gaits = [
        c
        for c in upright
        if c.gait.kind == "gait" and (study(c).oddness < _ODD or _words(c) & _GAIT or _sector(c))
    ]
    falls = [
        clip
        for clip in clips
        if study(clip).loops
        and (
            _words(clip) & {"fall", "falling"}
            or ("jump" in _words(clip) and _words(clip) & {"idle", "loop", "air"})
        )
        and study(clip).crouch < _CROUCH
    ]
    gaits.sort(key=lambda clip: _flaw(clip, _GAIT))
    walks, runs = _by_pace(gaits)
    idle = min(idles, key=lambda clip: _flaw(clip, _IDLE), default=None)
    return Choice(idle, next(iter(falls), None), _distinct(walks), _distinct(runs))


def sort_clips(clips: Iterable[Clip], fall: Clip | None) -> Choice:
    """Those that a game has named. One that takes no steps is the idle."""
    clips = list(clips)
    gaits = [clip for clip in clips if clip.gait.cycle and clip.gait.speed > 0]
    others = [clip for clip in clips if clip not in gaits]
    if len(others) > 1:
        raise ValueError(
            f"Locomotion takes one idle and any number of gaits, but neither {others[0].name!r} nor "
            f"{others[1].name!r} takes even steps. `esper-rig inspect` shows what each clip is"
        )
    walks, runs = _by_pace(gaits)
    return Choice(next(iter(others), None), fall, tuple(walks or runs), tuple(runs or walks))


def _words(clip: Clip) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", clip.name.split("|")[-1])}


def _flaw(clip: Clip, fitting: set[str]) -> float:
    found, words = study(clip), _words(clip)
    named = 0.3 * len(words - fitting - _PLAIN) if words & fitting else 0.5
    return 0.5 * found.oddness + 3 * max(found.crouch - 0.18, 0) + named


def _sector(clip: Clip) -> int:
    """Which eighth of a turn it goes towards. 0 is ahead."""
    x, _, z = clip.gait.velocity @ axes_of(clip.rig)
    return round(math.atan2(x, z) / (math.pi / 4)) % 8


def _by_pace(gaits: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """A toy may hop as it walks, and then the name tells."""
    walks = [clip for clip in gaits if _words(clip) & _WALK or not (study(clip).flies or _words(clip) & _RUN)]
    return walks, [clip for clip in gaits if clip not in walks]


def _distinct(gaits: list[Clip]) -> tuple[Clip, ...]:
    """The first for each direction, and ahead another that is about as plain and differs in speed."""
    kept: list[Clip] = []
    for clip in gaits:
        rivals = [other for other in kept if _sector(other) == _sector(clip)]
        differs = len(rivals) == 1 and abs(math.log(clip.gait.speed / rivals[0].gait.speed)) > math.log(
            _DISTINCT
        )
        if not rivals or (
            differs and not _sector(clip) and _flaw(clip, _GAIT) < _flaw(rivals[0], _GAIT) + 0.2
        ):
            kept.append(clip)
    return tuple(kept)
