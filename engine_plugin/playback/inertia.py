"""Inertial transitions: cut to the new clip, and add the old pose's difference while it dies away."""

from collections.abc import Sequence

from engine_plugin.kernels.playback.correcting import glance
from engine_plugin.playback.continuity import Offset
from engine_plugin.playback.cue import Cue
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.space_controller import SpaceController
from engine_plugin.playback.track_data import TrackData
from engine_plugin.tables.rig_table import rig_table

_BASE = False, 0


def transition(
    mixer: Mixer,
    cues: Sequence[Cue],
    level: tuple[bool, int],
    fade: float,
    restart: bool,
    inertial: bool,
    space: SpaceController | None = None,
) -> list[TrackData]:
    """`Mixer.switch`, by inertia if that is asked for and possible. `space` weighs the new tracks."""
    offset = None
    if inertial and fade and cues and mixer.rig is not None and (level != _BASE or _is_covered(mixer)):
        layout = rig_table(mixer.rig)
        skeleton, poses = layout.spare
        offset = Offset(layout.pose_size, fade, mixer.record.clock + fade)
        glance(mixer.address, skeleton.address, offset.poses.address, 0)
    tracks = mixer.switch(cues, level, 0.0 if offset else fade, restart)
    if space:
        space.link(tracks)
    if offset:
        glance(mixer.address, skeleton.address, poses.address, offset.address)
        mixer.coast(offset)
    return tracks


def _is_covered(mixer: Mixer) -> bool:
    """Where tracks leave room, a procedural stance fills it, and only a crossfade hands that over."""
    return sum([track.influence for track in mixer.tracks if track.cue.level == _BASE]) > 0.999
