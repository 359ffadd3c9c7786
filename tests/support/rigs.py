"""Small rigs and clips whose poses have a closed form."""

import esper
import numpy as np

from engine_plugin import AnimationPlayer, Channel, Clip, Rig, Skeleton, Transform, install

X, Y, Z = np.eye(3)

BODY = Rig(
    ["root", "spine", "arm", "leg"],
    [-1, 0, 1, 0],
    [(0, 1, 0), (0, 0.5, 0), (0.3, 0.2, 0), (0.1, -0.1, 0)],
    morphs=[("smile", 1, 0.0)],
)


def turn(axis, degrees):
    half = np.radians(degrees) / 2
    return np.array([*(np.asarray(axis) * np.sin(half)), np.cos(half)])


def degrees_between(a, b):
    gap = min(np.linalg.norm(np.subtract(a, b)), np.linalg.norm(np.add(a, b)))
    return np.degrees(4 * np.arcsin(gap / 2))


def holding(name, duration=1.0, axis=Z, **degrees):
    """A clip that holds each named joint at an angle."""
    channels = [Channel(joint, "rotation", [0], [turn(axis, angle)]) for joint, angle in degrees.items()]
    return Clip(name, BODY, channels, duration=duration)


def sliding(name, duration=1.0, joint="arm", distance=None, markers=()):
    """A clip whose joint goes from x = 0 to `distance`. By default its x is the clip's time."""
    ends = [(0, 0, 0), (duration if distance is None else distance, 0, 0)]
    return Clip(name, BODY, [Channel(joint, "translation", [0, duration], ends)], markers=markers)


class Character:
    """An entity with a Transform, a Skeleton and a player."""

    def __init__(self, *clips, rig=BODY, extra=()):
        install()
        self.transform, self.skeleton, self.player = Transform(), Skeleton(rig), AnimationPlayer(clips)
        self.entity = esper.create_entity(self.transform, self.skeleton, self.player, *extra)

    def angle(self, joint, axis=Z):
        """Degrees about `axis` in the parent's space."""
        q = self.skeleton.joint_rotation(joint, "parent")
        q = q if q[3] >= 0 else -q
        return np.degrees(2 * np.arctan2(q[:3] @ axis, q[3]))

    def x(self, joint="arm"):
        return self.skeleton.joint_position(joint, "parent")[0]

    def run(self, *steps):
        """Ticks, and returns the events that could be polled as "name" or "kind name"."""
        events = []
        for dt in steps:
            esper.process(dt)
            events += [e.name if e.kind == "marker" else f"{e.kind} {e.name}" for e in self.player.events]
        return events
