"""Joints that follow other joints."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.channels import orientations
from engine_plugin.anatomy.humanoid import figure_of, joint_index
from engine_plugin.anatomy.vectors import length, unit
from engine_plugin.assets.arrays import as_direction
from engine_plugin.assets.avatar import Constraint
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.quaternions import IDENTITY, from_matrix, inverse, multiply
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.kernels.layers.constraints import AIM, COPY, TWIST, ConstraintRecord, constrain
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.step import LayerContext, Step

_KINDS = {"twist": TWIST, "aim": AIM, "copy": COPY}


class _Following(Layer):
    _TRAILS = True
    _KIND: ClassVar[int]

    def __init__(
        self, joint: Joint, source: Joint, *, axis: ArrayLike | None = None, weight: float = 1.0
    ) -> None:
        self._joints, self.weight = (joint, source), weight
        self._axis = None if axis is None else as_direction(axis, "axis")

    def _arguments(self) -> dict[str, Any]:
        return {"*": self._joints, **({} if self._axis is None else {"axis": self._axis})}

    def _prepare(self, context: LayerContext) -> Step:
        key = _Following, self._KIND, self._joints, self._axis
        return Step(constrain, derived(context.rig, key, lambda: self._plan(context.rig)))

    def _plan(self, rig: Rig) -> ConstraintRecord:
        user = type(self).__name__
        joint, source = (joint_index(rig, one, user) for one in self._joints)
        if joint == source:
            raise ValueError(f"{user} needs two joints, but {rig.names[joint]!r} is its own source")
        own, other = orientations(rig.rest_pose.matrices[[joint, source]])
        figure = figure_of(rig)
        # A twist bone lies along its limb: its child shows the way, or else its source or its parent does.
        children = figure.children[joint][:1] if self._KIND == TWIST else []
        ways = (figure.rest[to] - figure.rest[joint] for to in (*children, source, rig.parents[joint]))
        way = next((way for way in ways if length(way) > 1e-6 * rig.humanoid.size), own[:, 1])
        carry = from_matrix(own.T @ other) if self._KIND == TWIST else IDENTITY
        return _record(rig, self._KIND, joint, source, 1.0, self._axis or unit(way @ own), carry)


class TwistConstraint(_Following):
    """Rolls `joint` about its bone as far as `source` has rolled. A forearm's twist bone takes weight 0.5.

    `axis` is in the joint's own space. By default it runs along the bone.
    """

    _KIND = TWIST


class AimConstraint(_Following):
    """Keeps `joint` pointing at the joint `source`, as a piston or a sleeve does.

    `axis` is what points, in the joint's own space. By default it is what points there at rest.
    """

    _KIND = AIM


class CopyConstraint(_Following):
    """Turns `joint` about its own axes as `source` has turned about its own, since the rest pose."""

    _KIND = COPY

    def __init__(self, joint: Joint, source: Joint, *, weight: float = 1.0) -> None:
        super().__init__(joint, source, weight=weight)


def constraint_list(rig: Rig, constraints: Sequence[Constraint]) -> list[ConstraintRecord]:
    """The constraints of a file. Each record points to the next, and the list keeps them alive."""
    records, rest = list[ConstraintRecord](), rig.rest_pose.rotations
    for one in constraints:
        joint, source = rig.index(one.joint), rig.index(one.source)
        carry = multiply(inverse(rest[joint]), rest[source]) if one.kind == "twist" else IDENTITY
        records.append(_record(rig, _KINDS[one.kind], joint, source, one.weight, one.axis, carry))
        if len(records) > 1:
            records[-2].point("next", records[-1])
    return records


def _record(
    rig: Rig, kind: int, joint: int, source: int, weight: float, axis: ArrayLike, carry: ArrayLike
) -> ConstraintRecord:
    numbers = np.concatenate([axis, *rig.rest_pose.rotations[[joint, source]], carry])
    return ConstraintRecord(kind, joint, source, weight, *numbers)
