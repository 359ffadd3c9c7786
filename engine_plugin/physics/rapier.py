"""Rigid bodies and their joints. This module alone imports rapier3d."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import rapier3d as rapier

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.physics.bodies import ALL_LAYERS, FLOOR_LAYER
from engine_plugin.kernels.runtime.types import Doubles
from engine_plugin.physics.linkage import Linkage

_LONGEST_STEP, _MOST_STEPS = 1 / 59, 15  # The rest of a longer tick is lost.
_FRICTION, _DRAG, _SPIN_DRAGS = 1.1, 0.08, (1.2, 4.0, 10.0, 30.0, 30.0)
_ALERT, _DROWSY = (0.05, 0.5, 0.5), (1e3, 1e3, 0.05)  # The speed, spin and seconds below which a body sleeps.
_AXES = rapier.JointAxis.ANG_X, rapier.JointAxis.ANG_Y, rapier.JointAxis.ANG_Z
_MASKS = rapier.JointAxesMask


def _groups(layers: int, meets: int) -> Any:
    return rapier.InteractionGroups(rapier.Group(layers & ALL_LAYERS), rapier.Group(meets & ALL_LAYERS))


class Simulation:
    def __init__(self) -> None:
        self.world = rapier.PhysicsWorld(gravity=(0, -9.81, 0), auto_update_query=False)
        self.world.set_num_threads(1)  # So that a fall is the same each time.
        self.world.integration_parameters.num_solver_iterations = 6
        self.world.integration_parameters.num_internal_pgs_iterations = 2
        self.moves: list[
            tuple[Any, Any, Any]
        ] = []  # Each obstacle that the next step takes from a pose to another.

    @property
    def awake_count(self) -> int:
        return len(self.world.islands)

    def step(self, dt: float) -> None:
        count = math.ceil(dt / _LONGEST_STEP)
        self.world.integration_parameters.dt = dt / count if count <= _MOST_STEPS else _LONGEST_STEP
        for share in np.linspace(0, 1, min(count, _MOST_STEPS) + 1)[1:].tolist() if count > 1 else [1.0]:
            for body, start, end in self.moves:
                body.set_next_kinematic_position(start.lerp_slerp(end, share))
            self.world.step()
        self.moves.clear()


class Obstacle:
    """A part of the level."""

    def __init__(
        self,
        simulation: Simulation,
        shape: Any,
        layers: int,
        place: list[float],
        rotation: list[float],
    ) -> None:
        self._world, self._moves = simulation.world, simulation.moves
        shape = shape.friction(_FRICTION).collision_groups(_groups(layers, ALL_LAYERS))
        self._handle = self._world.add_body(rapier.RigidBody.fixed().position((place, rotation)), [shape])

    @classmethod
    def floor(cls, simulation: Simulation, height: float) -> "Obstacle":
        return cls(
            simulation, rapier.Collider.halfspace((0, 1, 0)), FLOOR_LAYER, [0, height, 0], [0, 0, 0, 1]
        )

    @classmethod
    def solid(
        cls, simulation: Simulation, triangles: Floats | None, layers: int, placement: list[float]
    ) -> "Obstacle":
        """`placement` is laid out as a Transform is.

        Without triangles it is a box, whose scale is its half extents.
        """
        if triangles is None:
            shape = rapier.Collider.cuboid(*map(abs, placement[7:]))
        else:
            corners = (triangles.reshape(-1, 3) * placement[7:]).astype(np.float32)
            indices = np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)
            shape = rapier.Collider.trimesh(
                corners, indices, rapier.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED
            )
        return cls(simulation, shape, layers, placement[:3], placement[3:7])

    def move(self, placement: list[float], *, at_once: bool) -> None:
        """Otherwise it sweeps there in the next step, and carries what lies on it."""
        body, pose = self._world.rigid_bodies[self._handle], rapier.Isometry3(placement[:3], placement[3:7])
        if at_once:
            body.position = pose
        else:
            body.body_type = rapier.RigidBodyType.KINEMATIC_POSITION_BASED
            self._moves.append((body, body.position, pose))

    def remove(self) -> None:
        self._world.remove_body(self._handle)


class Assembly:
    """The rigid bodies of one ragdoll. Each starts unturned, with its origin at its joint."""

    def __init__(self, simulation: Simulation, linkage: Linkage, collides_with: int) -> None:
        world = self._world = simulation.world
        self._handles, groups = [], _groups(ALL_LAYERS, collides_with)
        for part in linkage.parts:
            shapes: list[Any] = [
                rapier.Collider.capsule_from_endpoints(row[:3], row[3:6], row[6])
                .mass(row[7])
                .friction(_FRICTION)
                .collision_groups(groups)
                for row in part.capsules
            ]
            body = rapier.RigidBody.dynamic().translation(part.place).linvel(part.velocity).angvel(part.spin)
            body = (
                body.linear_damping(_DRAG)
                .angular_damping(_SPIN_DRAGS[0])
                .soft_ccd_prediction(0.5)
                .gyroscopic_forces(False)
            )
            self._handles.append(
                world.add_body(
                    body.additional_mass_properties(rapier.MassProperties((0, 0, 0), 0, (part.inertia,) * 3)),
                    shapes,
                )
            )
        for link in linkage.links:
            joint = rapier.GenericJointBuilder(
                _MASKS.LIN_AXES | _MASKS.ANG_X | _MASKS.ANG_Y if link.is_hinge else _MASKS.LIN_AXES
            )
            joint = joint.local_frame1((link.anchor, link.frames[0])).local_frame2(
                ((0, 0, 0), link.frames[1])
            )
            for axis in (2,) if link.is_hinge else range(3):
                joint = joint.limits(_AXES[axis], *link.limits[axis]).motor(
                    _AXES[axis], link.rest[axis], 0, *link.tone
                )
            self._join(link.parent, link.child, joint)
        for one, other in linkage.overlaps:
            self._join(one, other, rapier.GenericJointBuilder(_MASKS.empty()))
        self.bodies = [world.rigid_bodies[handle] for handle in self._handles]
        self.is_drowsy = False

    def _join(self, one: int, other: int, joint: Any) -> None:
        self._world.impulse_joints.insert(
            self._handles[one], self._handles[other], joint.contacts_enabled(False).build(), True
        )

    @property
    def is_asleep(self) -> bool:
        return bool(self.bodies[0].is_sleeping)

    def masses(self) -> list[float]:
        return [body.mass for body in self.bodies]

    def push(self, part: int, impulse: Iterable[float], point: Iterable[float] | None) -> None:
        if point is None:
            self.bodies[part].apply_impulse(list(impulse), True)
        else:
            self.bodies[part].apply_impulse_at_point(list(impulse), list(point), True)

    def tire(self, level: int) -> None:
        for body in self.bodies:
            body.angular_damping = _SPIN_DRAGS[level]

    def set_drowsy(self, drowsy: bool) -> None:
        """A drowsy one sleeps as soon as all that it touches can.

        Rapier must put it to sleep itself. Bodies that are forced to sleep lose their joints and contacts.
        """
        for body in self.bodies if drowsy != self.is_drowsy else ():
            activation = body.activation
            activation.linear_threshold, activation.angular_threshold, activation.time_until_sleep = (
                _DROWSY if drowsy else _ALERT
            )
            body.activation = activation
        self.is_drowsy = drowsy

    def remove(self) -> None:
        for handle in self._handles:
            self._world.remove_body(handle)


def read_bodies(assemblies: Sequence[Assembly]) -> Doubles:
    """As `take_bodies` wants them."""
    numbers: list[Iterable[float]] = []
    for assembly in assemblies:
        numbers.append(assembly.bodies[0].translation.to_tuple())
        numbers += [body.rotation.quaternion for body in assembly.bodies]
    return np.fromiter(itertools.chain.from_iterable(numbers), np.float64)
