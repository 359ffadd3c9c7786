"""Puts a prop in a hand."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.handle import handle_of
from engine_plugin.assets.arrays import ORIGIN, UNTURNED, as_quaternion, as_vector, finite
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Rig
from engine_plugin.components.attachment import AttachmentCore, Following
from engine_plugin.ecs.component import Watcher, core_of
from engine_plugin.ecs.links import Link
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import check_keys
from engine_plugin.kernels.records import TransformRecord
from engine_plugin.kernels.world.attachments import AttachmentRecord, SocketRecord
from engine_plugin.layers.hold import Hold, Holding
from engine_plugin.layers.layer import Layer

Hand = Literal["left_hand", "right_hand"]


class _Options(NamedTuple):
    hand: Hand
    other_hand: bool | tuple[float, ...]
    size: float | None
    fingers: bool
    position: tuple[float, ...]
    rotation: tuple[float, ...]


class Grip(Following):
    """Holds this entity in a hand of `parent`, any humanoid, and closes the fingers round it.

    The prop's origin is its grip, and its +Y runs to the tip. Its edge or barrel turns to the knuckles.
    `size` is its length as a share of the holder's height, and None keeps its own scale. `position` and
    `rotation` are an offset along the prop's own axes.

    With `other_hand`, True or a point of the prop, that hand holds on too. Both then carry it before the
    chest, unless the pose has them together anyway. A `carry` from 0 to 1 overrules that.
    """

    __slots__ = ("_hold", "_options", "delete_with_parent")

    def __init__(
        self,
        parent: int | None,
        hand: Hand = "right_hand",
        *,
        other_hand: bool | ArrayLike = False,
        carry: float | None = None,
        size: float | None = None,
        fingers: bool = True,
        position: ArrayLike = ORIGIN,
        rotation: ArrayLike = UNTURNED,
        delete_with_parent: bool = False,
    ) -> None:
        self._core, self._hold = AttachmentCore(AttachmentRecord(), Link(None), Watcher()), Hold()
        self._options = _Options(
            _checked_hand(hand),
            _checked_other(other_hand),
            None if size is None else finite(size, "size", 1e-6, 1e6),
            bool(fingers),
            as_vector(position, "position"),
            as_quaternion(rotation, "rotation"),
        )
        self.parent, self.carry, self.delete_with_parent = parent, carry, bool(delete_with_parent)

    def __repr__(self) -> str:
        return f"Grip({self.parent!r}, {self.hand!r})"

    @property
    def hand(self) -> Hand:
        return self._options.hand

    @hand.setter
    def hand(self, hand: Hand) -> None:
        self._change(self._options._replace(hand=_checked_hand(hand)))

    @property
    def other_hand(self) -> bool | ArrayLike:
        return self._options.other_hand

    @other_hand.setter
    def other_hand(self, other_hand: bool | ArrayLike) -> None:
        self._change(self._options._replace(other_hand=_checked_other(other_hand)))

    @property
    def carry(self) -> float | None:
        carry: float = core_of(self._hold).carry
        return None if carry < 0 else carry

    @carry.setter
    def carry(self, carry: float | None) -> None:
        core_of(self._hold).carry = -1.0 if carry is None else finite(carry, "carry", 0, 1)

    @property
    def weight(self) -> float:
        """How much the fingers and arms follow, from 0 to 1. The prop stays in the hand at any weight."""
        return self._hold.weight

    @weight.setter
    def weight(self, weight: float) -> None:
        self._hold.weight = weight

    def fade(self, weight: float, duration: float) -> None:
        """Takes the weight there over `duration` seconds, as before a throw."""
        self._hold.fade(weight, duration)

    @locked
    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. It tells whether there is a parent, but not which: numbers change."""
        options = {
            name: list(one) if isinstance(one, tuple) else one
            for name, one in self._options._asdict().items()
        }
        return options | {
            "delete_with_parent": self.delete_with_parent,
            "attached": self.parent is not None,
            "hold": self._hold.get_state(),
        }

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave. On an error, nothing changes."""
        check_keys(state, self.get_state(), "Grip")
        loaded = Grip(None, **{name: state[name] for name in (*_Options._fields, "delete_with_parent")})
        self._hold.set_state(state["hold"])
        self.delete_with_parent = loaded.delete_with_parent
        self._change(loaded._options)
        if not state["attached"]:
            self.parent = None

    def _change(self, options: _Options) -> None:
        if options != self._options:
            self._options = options
            self._core.watcher.notify()


@locked
def take_hold(
    grip: Grip, rig: Rig, holder: TransformRecord | None, prop: Model | None, own: TransformRecord
) -> tuple[int, SocketRecord, list[Layer]]:
    """The joint that carries the prop, the prop's place on it, and the layers for the holder."""
    options, handle, record = grip._options, handle_of(prop), grip._core.record
    units = _size_of(holder) if holder else 1.0
    scale = (
        _size_of(own) / units if options.size is None else options.size * rig.humanoid.size / handle.length
    )
    record.scale, record.scales = scale, options.size is not None
    # The kernel counts an offset in the world's units, or in the holder's if the prop follows its size.
    record.x, record.y, record.z = np.multiply(options.position, scale if record.scales else scale * units)
    record.qx, record.qy, record.qz, record.qw = options.rotation
    offset = *np.multiply(options.position, scale).tolist(), *options.rotation
    side, rounded = (
        options.hand.partition("_")[0],
        float(f"{scale:.3g}"),
    )  # A crowd of many sizes shares plans.
    holding = Holding(side, handle, rounded, options.fingers, options.other_hand, offset)
    return grip._hold.take(rig, holding)


def _size_of(transform: TransformRecord) -> float:
    size = float(abs(transform.sx * transform.sy * transform.sz) ** (1 / 3))
    return size if 0 < size < np.inf else 1.0


def _checked_hand(hand: Hand) -> Hand:
    if hand not in get_args(Hand):
        raise unknown_name("hand", hand, get_args(Hand))
    return hand


def _checked_other(other_hand: bool | ArrayLike | None) -> bool | tuple[float, ...]:
    if isinstance(other_hand, bool | np.bool_ | None):
        return bool(other_hand)
    if isinstance(other_hand, str):
        raise TypeError(f"other_hand must be True, False or a point of the prop, not {other_hand!r}")
    return as_vector(other_hand, "other_hand")
