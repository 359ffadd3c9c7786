"""Prepares any model for the part of the hero: finds its clips, or lends it ours, and measures them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from engine_plugin import AnimationPlayer, Clip, Model, bundled_character, retarget
from engine_plugin.demos.support.fitting import fit, is_humanoid
from engine_plugin.demos.support.strides import Foot, delayed, find_feet, sole_velocity

# For each part, the words that name its clip, best first.
_WORDS = {
    "idle": ("idle", "idling", "survey", "stand", "breathe", "breathing"),
    "walk": ("walk", "walking", "trot"),
    "run": ("run", "running", "jog", "jogging", "sprint", "gallop"),
    "wave": ("wave", "waving"),
}
# Other words that leave a clip the plain one.
_PLAIN = {"loop", "fwd", "forward", "cycle", "anim", "animation", "armature", "in", "place", "a"}
_SPECIAL = {
    "back",
    "backward",
    "backwards",
    "left",
    "right",
    "strafe",
    "jump",
    "crouch",
    "sit",
    "lie",
    "swim",
    "up",
}
_USUAL_SPEEDS = {"walk": 1.4, "run": 4.0}  # m/s


class Cast(NamedTuple):
    """A fitted model, whose clips have footstep markers."""

    model: Model
    clips: Mapping[str, str]  # for "idle", "walk", "run" and "wave", the name of a clip if there is one
    paces: Mapping[str, float]  # by clip name, the ground speed at which its feet stay planted
    walk_speed: float
    run_speed: float
    feet: Mapping[str, Foot]  # by marker name

    @property
    def humanoid(self) -> bool:
        return is_humanoid(self.model)

    def match_pace(self, player: AnimationPlayer, speed: float) -> None:
        """Plays each gait at the rate that covers `speed`."""
        for track in player.tracks:
            if track.name in self.paces:
                track.speed = max(speed / self.paces[track.name], 0.05)


def cast(model: Model, chosen: Mapping[str, str]) -> Cast:
    """`chosen` names or numbers the clips for some parts."""
    clips = _choose(model, chosen)
    model = fit(model, {clip.name: clip for clip in clips.values()}.values(), clips.get("walk"))
    names = {part: clip.name for part, clip in clips.items()}
    paces, speeds = {}, dict(_USUAL_SPEEDS)
    feet: dict[str, Foot] = {}
    phase = None  # of the walk's first landing
    for part in (part for part in speeds if part in names):
        clip, legs = model.clips[names[part]], 2 if is_humanoid(model) else 4
        pace = -float(sole_velocity(model, clip, backward=True)[2])
        if pace < 0.1:  # it flies, rolls or marks time
            continue
        paces[clip.name], speeds[part] = pace, float(np.clip(speeds[part], 0.8 * pace, 1.6 * pace))
        own = find_feet(model, clip, legs)
        if landings := next((foot.landings for foot in own.values()), None):
            phase = landings[0] / clip.duration if phase is None else phase
            delay = (phase * clip.duration - landings[0]) % clip.duration
            if 0.12 < delay / clip.duration < 0.88:  # a blend needs both on the same foot
                clip = delayed(clip, delay)
                own = find_feet(model, clip, legs)
        marked = {marker.name for marker in clip.markers}
        model = model.with_clips(
            clip.with_markers({n: f.landings for n, f in own.items() if n not in marked})
        )
        feet = own | feet
    return Cast(model, names, paces, speeds["walk"], max(speeds["run"], 1.5 * speeds["walk"]), feet)


def find_clip(model: Model, part: str) -> Clip | None:
    """The plainest clip that is named for a part: "Walking_A" before "Walk_Formal", and no "Walk_Back"."""
    found = []
    for index, clip in enumerate(model.clips):
        words = {
            word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", clip.name.split("|")[-1])
        }
        ranks = [rank for rank, word in enumerate(_WORDS[part]) if word in words]
        if ranks and clip.duration and clip.channels and not words & _SPECIAL:
            found.append((len(words - _PLAIN), ranks[0], index))
    return model.clips[min(found)[2]] if found else None


def _choose(model: Model, chosen: Mapping[str, str]) -> dict[str, Clip]:
    found = {
        part: _named(model, part, chosen[part]) if part in chosen else find_clip(model, part)
        for part in _WORDS
    }
    if is_humanoid(model):
        for part in (part for part in ("walk", "run", "wave") if found[part] is None):
            ours = bundled_character().clips[part.title()]
            found[part] = retarget(ours, model.rig).renamed(f"{ours.name} (ours)")
    else:
        found["idle"] = found["idle"] or model.clips.default
        found["walk"] = found["walk"] or found["run"] or found["idle"]
        found["run"], found["wave"] = found["run"] or found["walk"], None
    clips = {part: clip for part, clip in found.items() if clip and clip.duration}
    for part in clips.keys() & _USUAL_SPEEDS:
        if _travels(model, clips[part]):
            clips[part] = clips[part].in_place()
    if "idle" in clips and clips["idle"].name in (clips[part].name for part in clips.keys() & _USUAL_SPEEDS):
        clips["idle"] = clips["idle"].renamed(f"{clips['idle'].name} (idle)")  # which keeps its own rate
    return clips


def _travels(model: Model, clip: Clip) -> bool:
    start, end = (clip.sample(time).matrices[:, [0, 2], 3] for time in (0, clip.duration))
    return bool(np.linalg.norm(np.median(end - start, axis=0)) > 0.02 * model.size)


def _named(model: Model, part: str, name: str) -> Clip:
    numbered = name.isdecimal() and name not in model.clips.names
    try:
        clip = model.clips[int(name) if numbered else name]
    except (LookupError, ValueError) as error:
        raise ValueError(f"--{part}: {error.args[0]}") from None
    if not (clip.duration and clip.channels):
        raise ValueError(f"--{part}: clip {clip.name!r} has no motion")
    return clip
