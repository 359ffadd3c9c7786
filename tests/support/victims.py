"""Characters that can be hit and can fall."""

import functools

import esper
import numpy as np

from engine_plugin import (
    AnimationPlayer,
    BodyShapes,
    CharacterMover,
    Locomotion,
    Ragdoll,
    Skeleton,
    Transform,
    bundled_character,
    spawn,
)
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS, MORE_HUMANOIDS
from tests.support.creatures import CREATURES, creature

PEOPLE = HUMANOIDS | MORE_HUMANOIDS
BODIES = [*PEOPLE, *CREATURES]


@functools.cache
def body(name):
    if name in CREATURES:
        return creature(name)
    return (corpus.load(PEOPLE[name]) if PEOPLE[name] else bundled_character()).fitted(1.8)


def mass_of(model):
    return sum(capsule.mass for capsule in BodyShapes.fit(model))


def depth_inside(points, starts, ends, radii):
    """How deep each point is in the capsule that holds it best. It is negative outside."""
    lines, ways = ends - starts, np.asarray(points)[..., None, :] - starts
    shares = np.clip((ways * lines).sum(axis=-1) / np.maximum((lines**2).sum(axis=-1), 1e-30), 0, 1)
    return (radii - np.linalg.norm(ways - shares[..., None] * lines, axis=-1)).max(axis=-1)


class Victim:
    def __init__(self, name="bundled", *more, ragdoll=None, **placement):
        self.model, self.transform, self.mover = (
            body(name),
            Transform(**placement),
            CharacterMover(max_slope=0.82),
        )
        self.ragdoll, self.skeleton = ragdoll or Ragdoll(), Skeleton(self.model.rig)
        self.player, self.mass = AnimationPlayer(self.model.clips), mass_of(self.model)
        parts = (
            self.transform,
            self.skeleton,
            self.player,
            self.mover,
            self.ragdoll,
            Locomotion(),
            BodyShapes(),
        )
        self.entity = spawn(self.model, *parts, *more)

    def joints(self):
        """In the world."""
        return (self.transform.matrix @ self.skeleton.pose.matrices)[:, :3, 3]

    def at(self, joint):
        return self.skeleton.joint_position(joint, "world")

    def until(self, state, most=6.0, rate=60):
        """Gives the joints of each tick."""
        poses = [self.joints()]
        while self.ragdoll.state != state:
            assert len(poses) < most * rate, f"it is still {self.ragdoll.state}"
            esper.process(1 / rate)
            poses.append(self.joints())
        return np.array(poses)


def centre_of(level, victim):
    starts, ends, _ = level.capsules(victim.entity)
    return np.average((starts + ends) / 2, axis=0, weights=[c.mass for c in BodyShapes.fit(victim.model)])
