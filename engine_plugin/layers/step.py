"""What a layer and the scheduler tell each other. The scheduler knows nothing else about any layer."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from engine_plugin.assets.clip import Clips
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.component import Component, Placed
from engine_plugin.ecs.database import Components
from engine_plugin.ecs.links import Link
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.runtime.memory import Owner
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.kernels.runtime.workers import ONE_THREAD
from engine_plugin.tables.shape_table import ShapeTable


class Events(NamedTuple):
    """What a call has to tell the game. `values` is read only if there is a handler."""

    name: str
    values: Iterable[tuple[int, object]]  # Each with its entity.


Runner: TypeAlias = Callable[[Rows[LayerRow], float], Events | None]  # It takes the rows and dt.
Followed: TypeAlias = Link | Placed | None  # An entity or a Transform.

_NO_CLIPS = Clips()


class Step(NamedTuple):
    """What a layer needs in each tick. `plan` and `link` end up in its `LayerRow`."""

    run: Runner | None  # Layers with equal ones share a call. None stands for the game's own `apply`.
    plan: Owner | None = None
    link: Owner | None = None
    calls_game: bool = False  # Then `run` gets a copy of the rows, and may change the world.


class LayerContext:
    """The entity that a layer is being prepared for."""

    def __init__(
        self, rig: Rig, components: Components | None = None, serials: Iterator[int] | None = None
    ) -> None:
        self.rig = rig
        self.components = components or {}
        self.earlier: list[Component[Any]] = []  # The layers that run before this one.
        self.model: Model | None = None  # These five are those of its components and its world.
        self.clips = _NO_CLIPS
        self.mover: Owner | None = None
        self.level: Owner | None = None
        self.shapes: ShapeTable | None = None
        self.workers = ONE_THREAD
        self._serials = serials or itertools.count()

    @cached_property
    def serial(self) -> int:
        """0 for the first entity of the world that asks, 1 for the next, and so on. It varies a crowd."""
        return next(self._serials)
