"""What the command line chose, and the character that comes of it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin import Clip, Locomotion, Model, MotionLibrary, State, StateMachine, Transition
from engine_plugin.demos.support.props import stick_figure

HEIGHT = 1.75  # That of a humanoid, in metres.
_PARTS = {"idle": "idle", "walk": "walks", "run": "runs"}  # Each flag, and its key in `Locomotion.choice`.


class Options(NamedTuple):
    """What the command line chose."""

    model: Model
    clips: Mapping[str, str] = {}  # for "idle", "walk" or "run", the name or index of a clip
    crowd_size: int | None = None
    level: Model | None = None
    speech: str | None = None  # A sound file.
    takes: Sequence[Model] = ()

    def character(self) -> Model:
        """The model on its feet, as tall as a person. Any other shape fits a box of about that size."""
        model = self.model
        if not any(len(mesh.triangles) for mesh in model.meshes):
            model = Model(model.rig, stick_figure(model.rig), model.clips, name=model.name)
        if "hips" in model.rig.humanoid:
            return model.fitted(HEIGHT)
        _, height, length = np.ptp(model.fitted(1).bounds, axis=0)
        return model.fitted(min(1.5, 2.2 / max(length, 1e-3)) / max(height, 1))

    def humanoid(self, scene: str, *needs: str) -> Model:
        """For a scene that needs these roles besides the hips."""
        if missing := [role for role in ("hips", *needs) if role not in self.model.rig.humanoid]:
            raise ValueError(
                f"--scene {scene} needs a humanoid, and {self.model.name} has no {' or '.join(missing)}"
            )
        return self.character()

    def animation(self, model: Model) -> list[Locomotion | StateMachine]:
        """A `Locomotion`, with the clips of the flags in place of its choice.

        A prop has no gait, and a flag may name a clip that takes no steps. Then a machine plays that as it
        is.
        """
        if self.takes:
            return [Locomotion(MotionLibrary(self.takes, model.rig, mirror=True))]
        named = {part: _clip(model, part, name) for part, name in self.clips.items()}
        if not (model.rig.anatomy.legs or model.rig.anatomy.spine):
            return [_by_speed(dict.fromkeys(_PARTS, model.clips.default) | named, model)]
        if not named:
            return [Locomotion()]
        found, plain = (
            Locomotion.choice(model),
            {p: c for p, c in named.items() if p != "idle" and not c.gait.cycle},
        )
        given = {
            key: [named[part].name] for part, key in _PARTS.items() if part in named.keys() - plain.keys()
        }
        motions = dict.fromkeys(name for key in _PARTS.values() for name in (found | given)[key])
        locomotion = Locomotion(*motions, fall=next(iter(found["fall"]), None))
        return [locomotion, _by_speed(dict.fromkeys(_PARTS) | plain, model)] if plain else [locomotion]


def _clip(model: Model, part: str, name: str) -> Clip:
    try:
        clip = model.clips[int(name) if name.isdecimal() and name not in model.clips.names else name]
    except (LookupError, ValueError) as error:
        raise ValueError(f"--{part}: {error.args[0]}") from None
    if not (clip.duration and clip.channels):
        raise ValueError(f"--{part}: clip {clip.name!r} has no motion")
    return clip


def _by_speed(clips: Mapping[str, Clip | None], model: Model) -> StateMachine:
    brisk = sum(Locomotion.paces(model)) / 2
    speeds = {"idle": "speed < 0.05", "walk": f"speed > 0.1 and speed < {brisk}", "run": f"speed > {brisk}"}
    states = {part: State(clip and clip.in_place()) for part, clip in clips.items()}
    return StateMachine(states, [Transition("*", part, when) for part, when in speeds.items()])
