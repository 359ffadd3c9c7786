"""Chooses the clips that a character gets about with. Their motion decides, and names break ties."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engine_plugin.anatomy.anatomy import axes_of, parts_of
from engine_plugin.anatomy.clip_words import GAIT, IDLE, PLAIN, RUN, WALK, words_of
from engine_plugin.anatomy.gait import study
from engine_plugin.assets.clip import Clip

_CROUCH = 0.28  # Hips that keep this many leg lengths low are no plain stance.
_ODD, _ODD_IDLE = 1.0, 0.7  # Beyond these, only its name can make a clip a plain gait or idle.
_DISTINCT = 1.3  # Two gaits of a kind are both used if one is this much faster.


class Choice(NamedTuple):
    """None and empty stand for procedural motion."""

    idle: Clip | None
    fall: Clip | None
    walks: tuple[Clip, ...]
    runs: tuple[Clip, ...]

    def names(self) -> dict[str, list[str]]:
        parts = {"idle": [self.idle], "walks": self.walks, "runs": self.runs, "fall": [self.fall]}
        return {part: [clip.name for clip in clips if clip] for part, clips in parts.items()}


def choose_clips(clips: Sequence[Clip]) -> Choice:
    """From all that a model has."""
    upright = [clip for clip in clips if study(clip).crouch < _CROUCH]
    idles = [
        c for c in upright if c.gait.kind == "idle" and (study(c).oddness < _ODD_IDLE or words_of(c) & IDLE)
    ]
    gaits = [
        c
        for c in upright
        if c.gait.kind == "gait" and (study(c).oddness < _ODD or words_of(c) & GAIT or _sector(c))
    ]
    falls = [
        clip
        for clip in clips
        if study(clip).loops
        and (
            words_of(clip) & {"fall", "falling"}
            or ("jump" in words_of(clip) and words_of(clip) & {"idle", "loop", "air"})
        )
        and study(clip).crouch < _CROUCH
    ]
    gaits.sort(key=lambda clip: _flaw(clip, GAIT))
    if gaits and not parts_of(gaits[0].rig).legs:
        del gaits[1:]  # Two unlike waves do not blend into one.
    walks, runs = _by_pace(gaits)
    idle = min(idles, key=lambda clip: _flaw(clip, IDLE), default=None)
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


def _flaw(clip: Clip, fitting: set[str]) -> float:
    found, words = study(clip), words_of(clip)
    named = 0.3 * len(words - fitting - PLAIN) if words & fitting else 0.5
    named += 0.05 * clip.name[-1:].isdigit()  # "Idle_2" is a variant of "Idle".
    return 0.5 * found.oddness + 3 * max(found.crouch - 0.18, 0) + named


def _sector(clip: Clip) -> int:
    """Which eighth of a turn it goes towards. 0 is ahead."""
    x, _, z = clip.gait.velocity @ axes_of(clip.rig)
    return round(math.atan2(x, z) / (math.pi / 4)) % 8


def _by_pace(gaits: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """A toy may hop as it walks, and then the name tells."""
    walks = [
        clip for clip in gaits if words_of(clip) & WALK or not (study(clip).flies or words_of(clip) & RUN)
    ]
    return walks, [clip for clip in gaits if clip not in walks]


def _distinct(gaits: list[Clip]) -> tuple[Clip, ...]:
    """The first for each direction, and ahead another that is about as plain and differs in speed."""
    kept: list[Clip] = []
    for clip in gaits:
        rivals = [other for other in kept if _sector(other) == _sector(clip)]
        differs = len(rivals) == 1 and abs(math.log(clip.gait.speed / rivals[0].gait.speed)) > math.log(
            _DISTINCT
        )
        if not rivals or (differs and not _sector(clip) and _flaw(clip, GAIT) < _flaw(rivals[0], GAIT) + 0.2):
            kept.append(clip)
    return tuple(kept)
