"""Follows a prop's blade from tick to tick."""

from dataclasses import dataclass, field

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.components.attachment import Attachment
from engine_plugin.components.grip import Grip
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.components.transform import Transform
from engine_plugin.world.tick import Tick


@dataclass
class Swing:
    """A blade is its base and its tip, in the world."""

    count: int  # That of the tick in which it was last followed.
    before: Floats
    after: Floats
    holder: int | None = None
    met: set[int] = field(default_factory=set)


class Swings:
    def __init__(self, tick: Tick) -> None:
        self._tick, self._numbering = tick, tick.world.database.numbering()
        self._swings: dict[int, Swing] = {}

    def follow(self, prop: int) -> Swing:
        """A swing that has not been followed for a whole tick has ended."""
        database, count = self._tick.world.database, self._tick.count
        components = database.entities.get(prop, {})
        if not {Transform, SkinnedMesh} <= components.keys():
            raise ValueError(f"prop must be an entity with a Transform and a SkinnedMesh, not {prop!r}")
        if self._numbering is not database.numbering():
            self._swings, self._numbering = {}, database.numbering()
        self._swings = {key: swing for key, swing in self._swings.items() if count - swing.count <= 1}
        matrix, length = components[Transform].matrix, components[SkinnedMesh].model.bounds[1][1]
        blade = matrix[:3, 3] + np.outer((0, length), matrix[:3, 1])
        swing = self._swings.setdefault(prop, Swing(count, blade, blade))
        hold = components.get(Grip) or components.get(Attachment)
        swing.count, swing.before, swing.after, swing.holder = count, swing.after, blade, hold and hold.parent
        return swing
