"""The layers that run together, in one call."""

from collections.abc import Hashable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.common import ENTITY, LAYER_COLUMNS, SKELETON, TRANSFORM, advance_clocks
from engine_plugin.layers.batch import LayerBatch
from engine_plugin.layers.layer import Layer
from engine_plugin.world.address_table import Roster
from engine_plugin.world.index import Actor


class Order(NamedTuple):
    """When a layer runs. One that calls the game, or aims at an attachment, *waits* for its round.

    So those line up in one call, however many other layers come before them.
    """

    depth: int  # of its entity, among attachments
    round: int  # how many of the entity's layers have waited before it
    waits: bool
    step: int  # within the round

    def then(self, waits: bool) -> "Order":
        """The order of the entity's next layer."""
        step = 0 if waits or self.waits else self.step + 1
        return Order(self.depth, self.round + self.waits, waits, step)


class CallKey(NamedTuple):
    order: Order
    kind: type[Layer]
    batch: Hashable  # for a game's own layer, the rig
    needs_attachments: bool  # it aims at an attached entity

    @property
    def turn(self) -> tuple[Order, bool, str]:
        """Its place in the tick, which does not depend on who came first."""
        return self.order, self.needs_attachments, self.kind.__qualname__


class Seat(NamedTuple):
    layer: Layer
    actor: Actor
    owners: object  # of the other addresses in its row


class LayerCall:
    def __init__(self, key: CallKey) -> None:
        self.key = key
        self.seats: Roster[Seat] = Roster(LAYER_COLUMNS)
        self.batch: LayerBatch | None = None  # dropped when the seats change
        self._rig = key.batch if isinstance(key.batch, Rig) else None

    def run(self, dt: float) -> None:
        table, seats = self.seats.table, self.seats.members
        if not seats:  # an earlier layer of the game's has deleted them
            return
        if self._rig is not None:
            batch = self.batch = self.batch or self._gather(self._rig)
            batch._weights, batch.times = np.empty((2, len(seats)))
            advance_clocks(table, dt, batch._weights, batch.times)
            self.key.kind.apply(batch, dt)
        elif self.key.kind._CALLS_GAME:  # which may change the world, and so the table
            kept = seats.copy()
            kept[0].layer._run(table.copy(), dt)
        else:
            seats[0].layer._run(table, dt)

    def _gather(self, rig: Rig) -> LayerBatch:
        table, seats = self.seats.table, tuple(self.seats.members)
        batch = LayerBatch(rig, table[:, ENTITY], table[:, SKELETON], table[:, TRANSFORM], seats)
        batch.layers = tuple(map(attrgetter("layer"), seats))
        return batch
