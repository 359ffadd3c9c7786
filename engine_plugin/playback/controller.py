"""What blend spaces and state machines have in common."""

from engine_plugin.kernels.records import ControllerRecord
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.track_data import TrackData


class Controller:
    """Chooses the tracks of its entity's player. It knows them again by the key in their slot."""

    __slots__ = ("address", "kind", "record")

    def __init__(self, kind: str, record: ControllerRecord) -> None:
        self.kind = kind  # It stands in saved games.
        self.record = record
        self.address = record.address

    def set_up(self, mixer: Mixer) -> None:
        """Takes over the tracks that it has on this player, restored ones too, or else starts them."""
        raise NotImplementedError

    def take(self, mixer: Mixer, transition: int) -> None:
        """Follows the transition that the control kernel chose."""
        raise NotImplementedError

    def release(self, mixer: Mixer) -> None:
        mixer.started.pop(self.kind, None)
        mixer.stop([track for key in self._keys() for track in slotted(mixer, key)], 0.0)

    def _keys(self) -> list[str]:
        raise NotImplementedError

    def _has_started(self, mixer: Mixer, key: str) -> bool:
        """If so, and its tracks are gone, the game has played over them, and that stands."""
        return mixer.started.get(self.kind) == key


def slotted(mixer: Mixer, key: str) -> list[TrackData]:
    return [track for track in mixer.tracks if track.cue.slot and track.cue.slot[0] == key]
