"""A relaxed stance for a character that plays nothing."""

from engine_plugin.anatomy.anatomy import is_creature
from engine_plugin.anatomy.build import build_of
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.stance import MOST_SWAY, IdleRecord, stand
from engine_plugin.kernels.runtime.memory import Owner
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.kernels.runtime.workers import thread_scratch
from engine_plugin.layers.breathing import Breather
from engine_plugin.layers.creature_poser import CreaturePoser
from engine_plugin.layers.poser import Poser, pose_table
from engine_plugin.layers.standing import Standing
from engine_plugin.layers.step import LayerContext, Runner, Step


class Stance(Breather):
    """A layer with a whole pose. On each joint it takes what tracks and earlier stances leave."""

    sway = Setting(0, MOST_SWAY)

    def __init__(
        self,
        *,
        rate: float = 1.0,
        depth: float = 1.0,
        phase: float | None = None,
        sway: float = 1.0,
        weight: float = 1.0,
    ) -> None:
        super().__init__(rate=rate, depth=depth, phase=phase, weight=weight)
        self.sway = sway

    def _step(self, context: LayerContext, run: Runner, plan: Owner) -> Step:
        """Its link is the stance before it, which tells how much of the pose is left."""
        self._choose_phase(context)
        stances = [core_of(layer) for layer in context.earlier if isinstance(layer, Stance)]
        return Step(run, plan, link=stances[-1] if stances else None)


class Idle(Stance):
    """Stands at ease, breathes, and slowly shifts its weight over planted feet, wherever no track plays.

    `rate`, `depth` and `phase` are those of `Breathing`. `sway` multiplies the weight shift. A creature sways
    its tail instead, and folds its wings.
    """

    _RECORD = IdleRecord

    def _prepare(self, context: LayerContext) -> Step:
        rig = context.rig
        return self._step(
            context, _stand, derived(rig, Idle, lambda: pose_table(rig, standing_rows(rig, "Idle")))
        )


def standing_rows(rig: Rig, user: str) -> Floats:
    return (
        CreaturePoser(build_of(rig)).standing_rows()
        if is_creature(rig)
        else Standing(Poser(rig, user)).rows()
    )


def _stand(rows: Rows[LayerRow], dt: float) -> None:
    stand(rows, dt, thread_scratch())
