"""Finds the moments that the clips of a sync group must reach together."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from engine_plugin.anatomy.steps import is_step, stances, takes_steps
from engine_plugin.assets.clip import Clip, Marker

_Moments: TypeAlias = Mapping[Clip, Sequence[Marker]]

_APART = 1e-4  # Markers that are nearer than this share of their clip are one moment.
_ALTERNATE = 0.1  # Feet that land nearer than this share of a cycle land together, as in a hop.


class Knots(NamedTuple):
    """Where a clip meets the others. A cycle of the group is `per_cycle` of them."""

    times: tuple[float, ...]  # They ascend from the start of a cycle, perhaps beyond the end of the clip.
    per_cycle: int


def align_loops(clips: Sequence[Clip]) -> dict[Clip, Knots | None]:
    """By shared markers, or else by the feet. None is for a clip without steps among clips that take them."""
    marked = _by_markers({clip: clip.markers for clip in clips}, _cycles)
    if len(marked) == len(clips) and marked[clips[0]].per_cycle > 1:
        return dict(marked)
    footed = _by_feet(clips)
    is_named = any(knots.per_cycle > 1 for knots in marked.values())
    chosen = marked if (len(marked), is_named) > (len(footed), False) or not footed else footed
    stepping = [clip for clip in clips if takes_steps(clip)]
    return {
        clip: None if stepping and clip not in stepping else chosen.get(clip, Knots((0.0,), 1))
        for clip in clips
    }


def align_one_shots(clips: Sequence[Clip]) -> dict[Clip, Knots | None]:
    """They start and end together, and meet at the markers that they share on the way."""
    inner = {
        clip: [m for m in clip.markers if _APART < m.time / clip.duration < 1 - _APART] for clip in clips
    }
    marked = _by_markers(inner, _runs)
    return {clip: marked.get(clip, Knots((0.0,), 1)) for clip in clips}


def _by_markers(moments: _Moments, match: Callable[[_Moments], dict[Clip, Knots]]) -> dict[Clip, Knots]:
    """Takes the most widely shared names first, and each further one that keeps the same order in all."""
    counts = Counter(name for markers in moments.values() for name in {marker.name for marker in markers})
    found: dict[Clip, Knots] = {}
    names: set[str] = set()
    for name in sorted(counts, key=lambda name: (-counts[name], not is_step(name), name)):
        members = list(found) or [clip for clip in moments if any(m.name == name for m in moments[clip])]
        trial = {clip: [m for m in moments[clip] if m.name == name or m.name in names] for clip in members}
        is_shared = counts[name] > 1 and all(any(m.name == name for m in own) for own in trial.values())
        if is_shared and (matched := match(trial)):
            found, names = matched, {*names, name}
    return found


def _by_feet(clips: Sequence[Clip]) -> dict[Clip, Knots]:
    """By both feet if they alternate in every gait, and otherwise by the left one."""
    moments = {clip: stances(clip) for clip in clips if takes_steps(clip)}
    moments = {clip: own for clip, own in moments.items() if any(m.name == "left" for m in own)}
    if len(moments) < 2:
        return {}
    both = _cycles(moments, _ALTERNATE)
    return both or _cycles({clip: [m for m in own if m.name == "left"] for clip, own in moments.items()})


def _cycles(moments: _Moments, apart: float = _APART) -> dict[Clip, Knots]:
    """Knots for all, if each clip repeats one and the same round of names. Otherwise nothing."""
    found, rounds = {}, set()
    for clip, markers in moments.items():
        # A loop's last moment is its first.
        times, names = zip(*sorted({(m.time % clip.duration, m.name) for m in markers}), strict=True)
        size = next(n for n in range(1, len(names) + 1) if names == names[n:] + names[:n])
        first = min(range(size), key=lambda start: (names * 2)[start : start + size])
        rounds.add((names * 2)[first : first + size])
        found[clip] = Knots((*times[first:], *(time + clip.duration for time in times[:first])), size)
        if np.diff([*times, times[0] + clip.duration]).min() < apart * clip.duration * size / len(names):
            return {}
    return found if len(rounds) == 1 else {}


def _runs(moments: _Moments) -> dict[Clip, Knots]:
    """Knots for all, if each clip has the same names in the same order. Otherwise nothing."""
    found = {clip: Knots((0.0, *(m.time for m in own)), len(own) + 1) for clip, own in moments.items()}
    is_same = len({tuple(m.name for m in own) for own in moments.values()}) == 1
    return (
        found
        if is_same and all(np.diff(k.times).min() > _APART * c.duration for c, k in found.items())
        else {}
    )
