"""How well feet are planted, read from the skinned vertices of the soles."""

import math
from typing import NamedTuple

import esper
import numpy as np

from engine_plugin import Skeleton, Transform

# Seconds, a person's velocity to the left and ahead, and radians a second.
COURSE = {
    "stand": (0.5, 0, 0, 0),
    "stroll": (2, 0, 0.6, 0),
    "walk": (2, 0, 1.4, 0),
    "curve": (2, 0, 1.4, 1),
    "jog": (2, 0, 2.8, 0),
    "run": (2, 0, 4.2, 0),
    "bend": (1.5, 0, 4.2, -1),
    "stop": (1.5, 0, 0, 0),
    "pivot": (1.5, 0, 0, 2.1),
    "pause": (0.7, 0, 0, 0),
    "sidestep": (2, 0.7, 0, 0),
    "strafe": (2, -1.4, 0, 0),
    "back": (2, 0, -1.1, 0),
    "aslant": (1.5, 1.4, 1.4, 0),
    "end": (1.5, 0, 0, 0),
}
WALK = 1.5  # A person's metres a second.


class Figures(NamedTuple):
    slide: float
    support: float
    sink: float
    pop: float

    def are_good(self, slide=0.02):
        return self.slide < slide and self.support > 0.95 and self.sink < 0.025 and self.pop < 4


def follow(transform, leg, rate=60, course=COURSE, acceleration=7.0):
    """Moves the Transform, and yields each part's name before each tick."""
    size, velocity, turning, dt = math.sqrt(leg / 0.85), np.zeros(3), 0.0, 1 / rate
    for name, (seconds, left, ahead, turn) in course.items():
        for _ in range(round(seconds * rate)):
            gap = size * np.array([left, 0, ahead]) - velocity
            velocity += gap * min(acceleration * dt / (np.linalg.norm(gap) or 1), 1)
            turning += np.clip(turn - turning, -2 * acceleration * dt, 2 * acceleration * dt)
            transform.yaw += turning * dt
            transform.position += dt * (
                velocity[2] * transform.forward + velocity[0] * np.cross((0, 1, 0), transform.forward)
            )
            yield name


class Soles:
    """Skins the vertices of each foot in float64, and keeps their places tick by tick."""

    def __init__(self, model, entity):
        self.places, self.bodies, rig = [], [], model.rig
        self._skeleton, self._transform = (
            esper.component_for_entity(entity, kind) for kind in (Skeleton, Transform)
        )
        if "left_upper_leg" in rig.humanoid:
            self.leg, part = rig.humanoid.leg_length, "foot" if "left_foot" in rig.humanoid else "upper_leg"
            self._feet = [_foot(model, [f"{side}_{part}"], self.leg) for side in ("left", "right")]
        else:
            self.leg = creature_leg(rig)
            self._feet = [_foot(model, leg[-2:], self.leg) for leg in rig.anatomy.legs]

    def read(self):
        matrices = self._transform.matrix @ self._skeleton.pose.matrices
        self.places.append(
            [np.einsum("vjab,vjb->va", matrices[joints, :3], points) for joints, points in self._feet]
        )
        self.bodies.append(self._transform.position.copy())

    def slides(self, ground=None):
        """For each tick after the first: the slide, and the height of the lowest vertex in leg lengths."""
        slide, lowest = 0, np.inf
        for places in map(np.array, zip(*self.places, strict=True)):
            heights = (places[..., 1] - (ground(places) if ground else 0)) / self.leg
            touches = (heights[1:] < 0.008) & (heights[:-1] < 0.008)
            moves = np.where(touches, np.linalg.norm(np.diff(places[..., ::2], axis=0), axis=-1), np.inf).min(
                axis=1
            )
            slide, lowest = (
                slide + np.where(touches.any(axis=1), moves, 0),
                np.minimum(lowest, heights[1:].min(axis=1)),
            )
        return slide, lowest

    def figures(self, rate=60, ground=None):
        slide, lowest = self.slides(ground)
        covered = np.linalg.norm(np.diff(self.bodies, axis=0)[:, ::2], axis=1)
        is_slow = covered * rate <= WALK * math.sqrt(self.leg / 0.85)
        middles = np.array([[foot.mean(axis=0) for foot in tick] for tick in self.places])
        fastest = np.linalg.norm(np.diff(middles, axis=0), axis=-1).max()
        support = np.mean(lowest[is_slow] < 0.02) if is_slow.any() else 1.0
        return Figures(slide.sum() / covered.sum(), support, -lowest.min(), fastest / covered.max())


def creature_leg(rig):
    """The mean length of its legs. One that stands far out counts as half, as it takes shorter steps."""
    lengths = []
    for leg in rig.anatomy.legs:
        joints = rig.rest_pose.matrices[[rig.index(joint) for joint in leg], :3, 3]
        length, span = np.linalg.norm(np.diff(joints, axis=0), axis=1).sum(), joints[-1] - joints[0]
        lengths.append(length / 2 if math.hypot(*span[::2]) > 1.5 * abs(span[1]) and len(leg) > 3 else length)
    return float(np.mean(lengths))


def _foot(model, carriers, leg):
    """The joints of a sole's vertices, and those vertices in each joint's space times its weight."""
    rig, rest = model.rig, model.rig.rest_pose
    points, joints, local = model.vertices(rest), [], []
    for mesh in model.meshes:
        own, padded = (
            np.column_stack([mesh.positions, np.ones(len(mesh.positions))]),
            np.zeros((len(mesh.positions), 8, 4)),
        )
        which = np.zeros((len(own), 8), int)
        if mesh.joints is None:
            which[:, 0], padded[:, 0] = rig.index(mesh.node or 0), own
        else:
            binds = mesh.skin.inverse_binds if mesh.skin else np.linalg.inv(rest.matrices)
            count = mesh.joints.shape[1]
            which[:, :count] = mesh.skin.joints[mesh.joints] if mesh.skin else mesh.joints
            padded[:, :count] = np.einsum("vjab,vb,vj->vja", binds[mesh.joints], own, mesh.weights)
        joints.append(which)
        local.append(padded)
    joints, local = np.concatenate(joints), np.concatenate(local)
    below = {rig.index(joint) for joint in carriers}
    for joint, parent in enumerate(rig.parents):
        below |= {joint} if parent in below else set()
    own = np.isin(joints[:, 0], list(below))
    rows = np.flatnonzero(own & (points[:, 1] < max(points[own, 1].min(), 0) + 0.15 * leg))
    used = local[rows].any(axis=(0, 2))
    return joints[rows][:, used], local[rows][:, used]


def walk_the_course(model, entity, rate=60, **options):
    soles = Soles(model, entity)
    for _ in follow(esper.component_for_entity(entity, Transform), soles.leg, rate, **options):
        esper.process(1 / rate)
        soles.read()
    return soles
