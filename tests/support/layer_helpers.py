"""Measures characters in their own frame, for the tests of procedural layers."""

import functools

import esper
import numpy as np

from engine_plugin import (
    Model,
    ProceduralPose,
    Rig,
    Skeleton,
    Transform,
    bundled_character,
    install,
    spawn,
)
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS
from tests.support.skeletons import disguised, transformed

SPACES = {
    "z-up in centimetres": [[100, 0, 0], [0, 0, -100], [0, 100, 0]],
    "mirrored": np.diag([-1, 1, 1]),
    "facing back": np.diag([-1, 1, -1]),
}
ALL_FORMS = [*HUMANOIDS, *(f"disguised {name}" for name in HUMANOIDS), *SPACES]

# A base, and four bones of 0.25 that stick out behind it.
TAIL = Model(
    Rig(["base", "a", "b", "c", "d", "tip"], range(-1, 5), [(0, 1, 0), (0, 0, 0), *[(0, 0, -0.25)] * 4])
)


@functools.cache
def humanoid(name="bundled"):
    """One of ALL_FORMS. A disguised one has meaningless names and random local axes."""
    if name in SPACES:
        return Model(transformed(disguised(bundled_character().rig), SPACES[name]))
    if name.startswith("disguised"):
        return Model(disguised(humanoid(name.split()[1]).rig))
    return corpus.load(HUMANOIDS[name]) if HUMANOIDS[name] else bundled_character()


def character(*layers, model=None, **options):
    """The entity and its Skeleton."""
    install()
    entity = spawn(model or humanoid(), ProceduralPose(*layers), **options)
    return entity, esper.component_for_entity(entity, Skeleton)


def run(seconds, dt=1 / 60):
    for _ in range(round(seconds / dt)):
        esper.process(dt)


def in_own_frame(skeleton, vector):
    body = skeleton.rig.humanoid
    return np.array([body.left, body.up, body.forward]) @ vector


def bone(skeleton, start, end):
    """The direction from one joint to another: to the left, up and forward."""
    span = in_own_frame(skeleton, skeleton.joint_position(end) - skeleton.joint_position(start))
    return span / np.linalg.norm(span)


def angle_between(a, b):
    return np.arctan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b))


def turn_between(a, b):
    """The angle from one quaternion to another, over any leading axes."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    return 4 * np.arcsin(np.minimum(*(np.linalg.norm(a + sign * b, axis=-1) for sign in (1, -1))) / 2)


def positions(skeleton):
    return skeleton.pose.matrices[:, :3, 3]


def transform_of(entity):
    return esper.component_for_entity(entity, Transform)


def turned(skeleton, joint, vector, space="model"):
    """Where a direction that moves with a joint has gone, from the rest pose."""
    at_rest = skeleton.rig.rest_pose.joint_matrix(joint)[:3, :3]
    moved = skeleton.joint_matrix(joint, space)[:3, :3] @ np.linalg.solve(at_rest, vector)
    return moved / np.linalg.norm(moved)
