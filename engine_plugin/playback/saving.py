"""A player's state as plain data, and back. Everything read is checked, since kernels will trust it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from engine_plugin.assets.arrays import finite, float_array
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.curves import WIDTHS
from engine_plugin.assets.rig import Pose, Rig
from engine_plugin.ecs.saved import VERSION
from engine_plugin.kernels.playback.flips import JOINT_SIZE, KEPT_SIZE
from engine_plugin.kernels.playback.warping import WarpRecord
from engine_plugin.kernels.records import RampRecord
from engine_plugin.kernels.runtime.memory import declared_fields
from engine_plugin.playback.changes import ScheduledChange
from engine_plugin.playback.continuity import Flips, Offset
from engine_plugin.playback.cue import (
    LOOPS,
    MAX_WEIGHT,
    Cue,
    Queued,
    check_queue,
    checked_offset,
    checked_priority,
    loop_mode,
)
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.ramps import Ramped
from engine_plugin.playback.track_data import TrackData
from engine_plugin.tables.mask_table import ModelMask, mask_table
from engine_plugin.tables.rig_table import rig_table

Saved: TypeAlias = dict[str, Any]

_POSE_ARRAYS = ("translations", "rotations", "scales", "morph_weights")
_TRACK_RANGES = {"speed": (), "time": (), "weight": (0, MAX_WEIGHT), "enabled": (0, 1)}
_PLAYER_RANGES = {"priority_blend": (0, 1)}


def save_mixer(mixer: Mixer, name_clip: Callable[[Clip], Any]) -> Saved:
    def save_cue(cue: Cue) -> Saved:
        reference = cue.additive
        return {
            "clip": name_clip(cue.clip),
            "loop": LOOPS[cue.mode],
            "speed": cue.speed,
            "priority": cue.priority,
            "mask": cue.mask and dict(cue.mask.weights),
            "model_mask": bool(cue.mask and cue.mask.in_model),
            "additive": [getattr(reference, name).tolist() for name in _POSE_ARRAYS]
            if isinstance(reference, Pose)
            else reference,
            "sync": cue.sync,
            "sync_offset": cue.sync_offset,
            "slot": cue.slot and list(cue.slot),
        }

    def save_track(track: TrackData) -> Saved:
        fields = ("time", "speed", "weight", "share", "enabled", "fresh", "backwards", "passes")
        return {
            "cue": save_cue(track.cue),
            **{field: getattr(track.record, field) for field in fields},
            "loop": LOOPS[track.record.mode],
            "leaving": track.leaving,
            "lead": track in mixer.leads.values(),
            "ramps": _save_ramps(track),
            "warp": (warp := track.warp) and [getattr(warp, field) for field in declared_fields(WarpRecord)],
            "queue": [{"cue": cue and save_cue(cue), "fade": fade} for cue, fade in track.queue],
        }

    places: dict[TrackData | None, int | None] = {track: place for place, track in enumerate(mixer.tracks)}
    places[None] = None
    return {
        "version": VERSION,
        "clock": mixer.record.clock,
        "priority_blend": mixer.record.priority_blend,
        "ramps": _save_ramps(mixer),
        "tracks": [save_track(track) for track in mixer.tracks],
        "changes": [
            [places[change.track], dict(change.targets), change.at, change.duration, change.ease]
            for change in mixer.agenda
            if not change.cancelled
        ],
        "started": dict(mixer.started),
        "offset": _save_offset(mixer),
        "flips": _save_flips(mixer),
    }


def load_mixer(mixer: Mixer, state: Mapping[str, Any], find_clip: Callable[[Any], Clip]) -> None:
    """Fills a mixer that has no tracks."""

    def load_cue(saved: Saved) -> Cue:
        clip = find_clip(saved["clip"])
        mixer.check_clip(clip)
        additive, slot = saved["additive"], saved["slot"]
        mask = ModelMask(saved["mask"]) if saved.get("model_mask") else saved["mask"]
        return Cue(
            clip,
            loop_mode(saved["loop"]),
            finite(saved["speed"], "speed"),
            checked_priority(saved["priority"]),
            None if mask is None else mask_table(mixer.rig or clip.rig, mask),
            additive if isinstance(additive, bool) else Pose(clip.rig, *additive),
            saved["sync"],
            checked_offset(saved.get("sync_offset", 0.0), saved["sync"]),
            slot and (str(slot[0]), int(slot[1])),
        )

    mixer.record.clock = finite(state["clock"], "clock", 0)
    mixer.record.priority_blend = finite(state["priority_blend"], "priority_blend", 0, 1)
    _load_ramps(mixer, state["ramps"], _PLAYER_RANGES)
    for saved in state["tracks"]:
        track = mixer.add(load_cue(saved["cue"]), finite(saved["weight"], "weight", 0, MAX_WEIGHT))
        record, track.is_new = track.record, False
        record.mode, record.speed = loop_mode(saved["loop"]), finite(saved["speed"], "speed")
        record.time = track.within(finite(saved["time"], "time"))[0]  # the clip may have been edited since
        record.share, record.passes = (
            finite(saved["share"], "share", 0, 1.001),
            finite(saved["passes"], "passes", 0),
        )
        record.enabled, record.fresh, record.backwards = saved["enabled"], saved["fresh"], saved["backwards"]
        _load_ramps(track, saved["ramps"], _TRACK_RANGES)
        if saved.get("warp"):
            track.set_warp(
                WarpRecord(
                    *float_array(saved["warp"], (len(declared_fields(WarpRecord)),), "warp", np.float64)
                )
            )
        track.leaving = bool(saved["leaving"]) and "weight" in track.ramps
        check_queue(len(saved["queue"]))
        track.queue = tuple(
            Queued(item["cue"] and load_cue(item["cue"]), finite(item["fade"], "fade", 0))
            for item in saved["queue"]
        )
        if saved["lead"]:
            mixer.leads[track.cue.level] = track
    for place, targets, at, duration, ease in state["changes"]:
        ranges: Mapping[str, Any] = _PLAYER_RANGES if place is None else _TRACK_RANGES
        checked = {field: finite(value, field, *ranges[field]) for field, value in targets.items()}
        owner = None if place is None else mixer.tracks[place]
        mixer.agenda.append(
            ScheduledChange(owner, checked, finite(at, "at"), finite(duration, "duration", 0), ease)
        )
    mixer.started = {str(kind): str(key) for kind, key in state["started"].items()}
    if state["offset"] and mixer.rig:
        mixer.coast(_load_offset(state["offset"], mixer.rig))
    if state.get("flips") and mixer.rig:
        _load_flips(mixer.remember_flips(), state["flips"])
    mixer.relink()


def _save_ramps(holder: Ramped) -> Saved:
    return {field: [r.start, r.duration, r.origin, r.target, r.eased] for field, r in holder.ramps.items()}


def _load_ramps(holder: Ramped, saved: Saved, ranges: Mapping[str, Any]) -> None:
    for field, (start, duration, origin, target, eased) in saved.items():
        span = finite(start, "start"), finite(duration, "duration", 1e-300)
        ends = (finite(value, field, *ranges[field]) for value in (origin, target))
        holder.start_ramp(field, RampRecord(*span, *ends, bool(eased)))


def _save_offset(mixer: Mixer) -> Saved | None:
    if mixer.offset is None or mixer.rig is None:
        return None
    layout, record = rig_table(mixer.rig), mixer.offset.record
    gap, drift = (
        {path: flat[layout.cells(path)].tolist() for path in WIDTHS}
        for flat in mixer.offset.poses.array.reshape(2, -1)
    )
    time = min(max(record.duration - (record.end - mixer.record.clock), 0.0), record.duration)
    return {"gap": gap, "drift": drift, "duration": record.duration, "time": time, "end": record.end}


def _load_offset(saved: Saved, rig: Rig) -> Offset:
    layout = rig_table(rig)
    offset = Offset(
        layout.pose_size, finite(saved["duration"], "duration", 1e-300), finite(saved["end"], "end")
    )
    for flat, name in zip(offset.poses.array.reshape(2, -1), ("gap", "drift"), strict=True):
        for path in WIDTHS:
            flat[layout.cells(path)] = float_array(saved[name][path], layout.cells(path).shape, name)
    return offset


def _save_flips(mixer: Mixer) -> Saved | None:
    flips = mixer.flips
    if flips is None or not flips.record.groups:
        return None
    joints = flips.joints.array.reshape(-1, JOINT_SIZE)[:, :KEPT_SIZE]
    return {"clock": flips.record.clock, "groups": flips.record.groups, "joints": joints.tolist()}


def _load_flips(flips: Flips, saved: Saved) -> None:
    joints = flips.joints.array.reshape(-1, JOINT_SIZE)[:, :KEPT_SIZE]
    joints[:] = float_array(saved["joints"], joints.shape, "flips", np.float64)
    flips.record.clock, flips.record.groups = finite(saved["clock"], "clock", 0), saved["groups"]
