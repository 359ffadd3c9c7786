"""Reaching with a neck, a tail or a tentacle."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.humanoid import figure_of, joint_index
from engine_plugin.assets.arrays import ORIGIN, finite
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.kernels.layers.chain import LINK_SIZE, ChainRecord, CurlRecord, reach_chains
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.layers.targets import Aiming, Target


class ChainIK(Aiming):
    """Curls a chain of joints so that its last one is at `target`, or as near as it gets.

    `chain` runs from the base to the tip, as `rig.anatomy.tails[0]` does. The joints between two that it
    names belong to it, so its ends are enough. Each joint turns from the pose by at most `max_bend` radians,
    or by what `limits` gives for it. A limit of 0 locks a joint.
    """

    _RECORD = CurlRecord
    _NEVER_NEGATIVE = ("waited",)

    def __init__(
        self,
        chain: Sequence[Joint],
        target: Target = None,
        *,
        offset: ArrayLike = ORIGIN,
        max_bend: float = math.radians(70),
        limits: Mapping[Joint, float] | None = None,
        weight: float = 1.0,
    ) -> None:
        if isinstance(chain, str | int | np.integer) or len(chain) < 2:
            raise ValueError(f"chain must be two or more joints, from the base to the tip, not {chain!r}")
        self._chain, self._max_bend = tuple(chain), finite(max_bend, "max_bend", 0, math.pi)
        self._limits = tuple(
            (joint, finite(angle, f"the limit of {joint!r}", 0, math.pi))
            for joint, angle in (limits or {}).items()
        )
        self.target, self.offset, self.weight = target, offset, weight

    def _arguments(self) -> dict[str, Any]:
        return {"chain": self._chain, "max_bend": self._max_bend, "limits": dict(self._limits)}

    def _prepare(self, context: LayerContext) -> Step:
        rig, key = context.rig, (ChainIK, self._chain, self._max_bend, self._limits)
        return Step(reach_chains, derived(rig, key, lambda: self._plan(rig)))

    def _plan(self, rig: Rig) -> ChainRecord:
        named = [joint_index(rig, joint, "ChainIK") for joint in self._chain]
        lineage = figure_of(rig).kinematics.lineage(named[-1])[::-1]
        if named != [joint for joint in lineage if joint in named]:
            names = ", ".join(repr(rig.names[joint]) for joint in named)
            raise ValueError(f"ChainIK needs joints that are each under the one before, not {names}")
        limits = dict.fromkeys(lineage[lineage.index(named[0]) :], self._max_bend)
        for joint, angle in self._limits:
            if (index := joint_index(rig, joint, "ChainIK")) not in limits:
                raise ValueError(f"ChainIK has a limit for {joint!r}, which is not in its chain")
            limits[index] = angle
        return ChainRecord.of(
            count=len(limits),
            joints=Buffer.of(list(limits), np.int64),
            limits=Buffer.of(list(limits.values()), np.float64),
            scratch=Buffer.of(np.zeros(LINK_SIZE * len(limits)), np.float64),
        )
