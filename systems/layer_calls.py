"""The layers that run together, in one call."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.rig import Rig
from engine_plugin.components.skeleton_batch import LayerBatch
from engine_plugin.kernels.layers.common import LAYER_COLUMNS, SKELETON, TRANSFORM, advance_clocks
from engine_plugin.layers.layer import Layer
from engine_plugin.systems.roster import Roster
from engine_plugin.systems.scene import Actor


class Order(NamedTuple):
    """When a layer runs. Layers that call the game line up, however many of ours come before them."""

    depth: int  # of its entity, among attachments
    round: int  # how many of the entity's layers have called the game before it
    calls_game: bool
    step: int  # within the round

    def then(self, calls_game: bool) -> "Order":
        """The order of the entity's next layer."""
        step = 0 if calls_game or self.calls_game else self.step + 1
        return Order(self.depth, self.round + self.calls_game, calls_game, step)


class CallKey(NamedTuple):
    order: Order
    kind: type[Layer]
    batch: Hashable  # for a game's own layer, the rig
    needs_attachments: bool  # it aims at an attached entity


class Seat(NamedTuple):
    layer: Layer
    actor: Actor
    owners: object  # of the other addresses in its row


def is_own(kind: type[Layer]) -> bool:
    """Whether the game has written this class's `apply`."""
    return getattr(kind.apply, "__func__", None) is not vars(Layer)["apply"].__func__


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
        elif self.key.order.calls_game:  # which may change the world, and so the table
            kept = seats.copy()
            kept[0].layer._run(table.copy(), dt)
        else:
            seats[0].layer._run(table, dt)

    def _gather(self, rig: Rig) -> LayerBatch:
        table, seats = self.seats.table, tuple(self.seats.members)
        entities = [seat.actor.entity for seat in seats]
        batch = LayerBatch(rig, entities, table[:, SKELETON], table[:, TRANSFORM], seats)
        batch.layers = tuple(seat.layer for seat in seats)
        return batch
