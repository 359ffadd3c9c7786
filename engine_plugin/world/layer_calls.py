"""The layers that run together, in one call."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.lock import unlocked
from engine_plugin.kernels.edits import PoseRow
from engine_plugin.kernels.layers.common import LayerRow, advance_clocks
from engine_plugin.kernels.runtime.types import Doubles
from engine_plugin.layers.batch import LayerBatch
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.pose_access import PoseAccess
from engine_plugin.layers.step import Events, Runner
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.info import EntityInfo


class Order(NamedTuple):
    """When a layer runs. One that calls the game, or aims at an attachment, *waits* for its round.

    So those line up in one call, however many other layers come before them. With `(Idle, Own)` on one
    entity and `(Idle, LookAt, Own)` on another, the calls are Idle, LookAt, and one Own for both.
    """

    depth: int  # That of its entity, among attachments.
    round: int  # How many of the entity's layers have waited before it.
    waits: bool
    place: int  # Within the round.

    def then(self, waits: bool) -> "Order":
        """The order of the entity's next layer."""
        place = 0 if waits or self.waits else self.place + 1
        return Order(self.depth, self.round + self.waits, waits, place)


class CallKey(NamedTuple):
    order: Order
    target_depth: int  # That of the deepest attachment that it aims at, which is placed first.
    kind: type[Layer]
    run: Runner | Rig  # For a game's own layer, the rig.
    calls_game: bool

    @property
    def turn(self) -> tuple[Order, int, str]:
        """Its place in the tick, which does not depend on who came first."""
        return self.order, self.target_depth, self.kind.__qualname__


class LayerCall:
    def __init__(self, key: CallKey) -> None:
        self.key = key
        self.table: AddressTable[LayerRow, tuple[Layer, EntityInfo]] = AddressTable(LayerRow)
        self.is_changed = True
        self._batch: tuple[LayerBatch, Doubles] | None = None

    def run(self, dt: float) -> Events | None:
        table, run = self.table, self.key.run
        if not table.members:  # An earlier layer of the game's has deleted them.
            return None
        if isinstance(run, Rig):
            self._apply(dt)
            return None
        if not self.key.calls_game:
            return run(table.rows, dt)
        rows, self._owners = table.snapshot(LayerRow)  # Its events are read from them later.
        return run(rows, dt)

    def _apply(self, dt: float) -> None:
        if self.is_changed or self._batch is None:
            layers, infos = zip(*self.table.members, strict=True)
            (rows, owners), weights = self.table.snapshot(PoseRow), np.empty(len(layers))
            batch = LayerBatch(
                PoseAccess(infos[0].rig, rows, weights), list(map(attrgetter("live"), infos)), owners
            )
            batch.layers = layers
            self._batch, self.is_changed = (batch, weights), False
        batch, weights = self._batch
        batch.times = np.empty(len(weights))
        advance_clocks(self.table.rows, dt, weights, batch.times)
        unlocked(self.key.kind.apply, batch, dt)
