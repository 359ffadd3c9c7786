"""A body that flinches, falls and gets up."""

import copy
import functools
import importlib.util
from collections.abc import Mapping
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import ORIGIN, as_vector
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.rig import Joint
from engine_plugin.ecs.component import Component
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import VERSION, reading
from engine_plugin.ecs.settings import layer_bits
from engine_plugin.kernels.layers.ragdoll import FALLING, LYING, STANDING
from engine_plugin.layers.doll import Blow, Doll
from engine_plugin.playback.cue import ClipKey

State = Literal["standing", "falling", "lying", "rising"]
STATES: tuple[State, ...] = "standing", "falling", "lying", "rising"
_MOST_BLOWS = 64  # Beyond this many in one tick, the oldest flinch is dropped.


class Ragdoll(Component[Doll]):
    """Lets a humanoid or a creature take hits, fall limp and get up. See `install_gameplay`.

    `clips` are those to get up with. With none it looks among the model's, unless `search` is False, and it
    makes up what is lacking. It falls on the entity's `BodyShapes`, or on fitted ones. `collides_with` is as
    for a mover. It dispatches "ragdoll" with (entity, state) when it comes to lie, and when it stands again.
    """

    __slots__ = ()

    def __init__(self, *clips: ClipKey, search: bool = True, collides_with: int = -1) -> None:
        if not has_rapier():
            raise ImportError('Ragdoll needs rapier3d. Install it with: pip install "esper-rig[physics]"')
        for key in clips:
            if not isinstance(key, str | int | Clip):
                raise TypeError(f"Ragdoll takes clips to get up with, or their names, not {key!r:.80}")
        self._core = Doll(clips if clips or not search else None)
        self.collides_with = collides_with

    def __repr__(self) -> str:
        return f"<Ragdoll: {self.state}>"

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = type(self).__new__(type(self))
        twin._core = copy.deepcopy(self._core, memo)
        return twin

    def _arguments(self) -> dict[str, Any]:
        return {"*": self._core.named or (), "search": self._core.named is None}

    @property
    def state(self) -> State:
        """It is "lying" once it has come to rest, and "falling" from the call of `fall`."""
        return "falling" if any(blow.fells for blow in self._core.blows) else STATES[self._core.record.phase]

    @property
    def collides_with(self) -> int:
        return self._core.record.collides_with

    @collides_with.setter
    def collides_with(self, layers: int) -> None:
        self._core.record.collides_with, self._core.link.has_bodies = (
            layer_bits(layers, "collides_with"),
            False,
        )

    def fall(
        self, impulse: ArrayLike | None = None, joint: Joint | None = None, *, point: ArrayLike | None = None
    ) -> None:
        """Goes limp, from its pose and velocity.

        `impulse` is in N·s in the world, on `joint` or else all of it. `point` is where in the world that
        strikes, such as a hit's.
        """
        self._strike(True, ORIGIN if impulse is None else impulse, joint, point)

    def hit(self, impulse: ArrayLike, joint: Joint | None = None, *, point: ArrayLike | None = None) -> None:
        """The struck part flinches and recovers, over whatever plays. A body that is down is pushed."""
        self._strike(False, impulse, joint, point)

    @locked
    def get_up(self) -> None:
        """Gets up once it has come to rest, and hands back to whatever plays.

        It can be called on every frame.
        """
        doll = self._core
        if doll.record.phase in (FALLING, LYING) or self.state == "falling":
            doll.wants_up = doll.link.is_wanted = True

    @locked
    def reset(self) -> None:
        """Stands at once, as for a respawn."""
        doll = self._core
        doll.blows, doll.wants_up, doll.record.phase, doll.record.known = [], False, STANDING, 0
        doll.link.is_wanted = True

    @locked
    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        return self._core.get_state() | {"version": VERSION}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a character of the same model. On an error, nothing changes."""
        with reading(state, "Ragdoll"):
            self._core.set_state(state)

    @locked
    def _strike(self, fells: bool, impulse: ArrayLike, joint: Joint | None, point: ArrayLike | None) -> None:
        doll = self._core
        if not isinstance(joint, str | int | None):
            raise TypeError(f"joint must be a name, a role or an index, not {joint!r:.80}")
        blow = Blow(
            fells, as_vector(impulse, "impulse"), joint, None if point is None else as_vector(point, "point")
        )
        if doll.link.plan:
            doll.segment_of(joint)
        doll.blows = [*sorted(doll.blows, key=lambda other: other.fells)[1 - _MOST_BLOWS :], blow]
        doll.wants_up &= not fells
        doll.link.is_wanted = True


@functools.cache
def has_rapier() -> bool:
    return importlib.util.find_spec("rapier3d") is not None
