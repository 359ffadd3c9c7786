"""What blend spaces and state machines have in common."""

from typing import ClassVar

from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.ecs.component import Component
from engine_plugin.kernels.records import ControllerRecord
from engine_plugin.playback.track import Track


class Controller(Component):
    """Chooses the tracks of its entity's AnimationPlayer. It knows them again by the key in their slot."""

    __slots__ = ("_record",)

    _KIND: ClassVar[str]  # stands in saved games
    _record: ControllerRecord

    def _set_up(self, player: AnimationPlayer) -> None:
        """Takes over the tracks that it has on this player, restored ones too, or else starts them."""
        raise NotImplementedError

    def _take(self, player: AnimationPlayer, transition: int) -> None:
        """Follows the transition that the control kernel chose."""
        raise NotImplementedError

    def _keys(self) -> list[str]:
        raise NotImplementedError

    def _has_started(self, player: AnimationPlayer, key: str) -> bool:
        """If so, and its tracks are gone, the game has played over them, and that stands."""
        return player._mixer.started.get(self._KIND) == key

    def _note_start(self, player: AnimationPlayer, key: str) -> None:
        player._mixer.started[self._KIND] = key

    def _release(self, player: AnimationPlayer) -> None:
        player._mixer.started.pop(self._KIND, None)
        player._mixer.stop([track for key in self._keys() for track in slotted(player, key)], 0.0)


def slotted(player: AnimationPlayer, key: str) -> list[Track]:
    return [track for track in player._mixer.tracks if track._cue.slot and track._cue.slot[0] == key]
