"""What a packet holds of each component's state, and how finely. Any change here needs a new version.

Each function edits a state in place: the sender's as it writes, and the receiver's own as it reads.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.locomotion.records import FEET_START, WEIGHTS_START, FootRecord
from engine_plugin.kernels.layers.locomotion.travel import TravelRecord
from engine_plugin.kernels.layers.targets import POINT
from engine_plugin.kernels.runtime.memory import declared_fields
from engine_plugin.saving.stream import Stream

State: TypeAlias = dict[str, Any]

_MILLI, _FINE, _MEDIUM, _COARSE = 1 / 1024, 1 / 256, 1 / 63, 1 / 16
_MOVER = dict.fromkeys(("wish_x", "wish_z", "pace", "side_x", "side_z", "push_x", "push_z", "climb"), 1 / 128)
_MOVER |= {"face": _FINE, "sunk": _FINE}
_ANCHOR = {f"anchor_{name}": _MILLI / 16 for name in ("x", "y", "z", "yaw")}
_GAIT = {
    "step": _MILLI,
    "cadence": _MEDIUM,
    "course": _MEDIUM,
    "warp": _MEDIUM,
    "drop": _FINE,
    "climb": _COARSE,
}
_GAIT |= dict.fromkeys(
    ("duty", "vigour", "unsupported", "air", "hanging", "squat", "squat_speed", "curve"), _MEDIUM
)
_GAIT |= dict.fromkeys(("tilt_x", "tilt_z", "slope_x", "slope_z"), _FINE) | {
    "is_resting": 1.0,
    "grade": _COARSE,
}
_WALK = {"step": _MILLI} | dict.fromkeys(("rough_pace", "pace", "drift", "turning"), _MEDIUM)
_TRAVEL = dict.fromkeys(("velocity_x", "velocity_z", "turning"), _MEDIUM) | {"push_x": 0.25, "push_z": 0.25}
_FOOT = dict.fromkeys(("phase", "lift", "hop", "aside", "nudge"), _FINE) | {"is_up": 1.0}
_FOOT |= dict.fromkeys(("slope_x", "slope_z", "progress", "time_left", "pitch", "bend", "heel"), _MEDIUM)
_TRAVEL_FIELDS, _FOOT_FIELDS = list(declared_fields(TravelRecord)), list(declared_fields(FootRecord))


def transform(stream: Stream, state: State) -> None:
    rotation = np.array(state["rotation"]) / (np.linalg.norm(state["rotation"]) or 1)
    state["position"] = [stream.number(value, _MILLI) for value in state["position"]]
    state["rotation"] = [stream.number(value, 1 / 4096) for value in rotation]
    state["scale"] = [stream.number(value, 1 / 4096, 1.0) for value in state["scale"]]


def mover(stream: Stream, state: State, place: Sequence[float]) -> None:
    stream.numbers(state, _MOVER)
    stream.flags(state, "grounded", "has_face", "is_placed")
    state["placed_x"], state["placed_y"], state["placed_z"] = place
    is_carried = state["is_riding"] and any(state[f"carry_{axis}"] for axis in "xyz")
    state["is_riding"] = bool(stream.whole(is_carried))
    if state["is_riding"]:
        stream.numbers(state, _ANCHOR)


def layer(stream: Stream, state: State, place: Sequence[float]) -> None:
    """Its weight, the points that it aims at, and the stride of a `ProceduralWalk`."""
    stream.numbers(state, {"weight": _MEDIUM, "fade_length": _FINE})
    if state["fade_length"]:
        stream.numbers(state, {"fade_time": _FINE, "fade_from": _MEDIUM, "fade_to": _MEDIUM})
    if "rough_pace" in state:
        stream.numbers(state, _WALK)
    for name in ("target", "pole"):
        if f"{name}_mode" in state:
            state[f"{name}_mode"] = stream.whole(state[f"{name}_mode"])
            for axis, origin in zip("xyz", place, strict=True) if state[f"{name}_mode"] == POINT else ():
                state[f"{name}_{axis}"] = stream.number(state[f"{name}_{axis}"], _FINE, origin)


def face(stream: Stream, state: State, place: Sequence[float]) -> None:
    def channel(pair: Any) -> tuple[str, list[float]]:
        name, row = pair or (None, [0, 0, 0])
        return stream.text(name), [stream.number(value, _MEDIUM) for value in row]

    layer(stream, state, place)
    state["channels"] = dict(stream.each(list(state["channels"].items()), channel))


def locomotion(stream: Stream, state: State, place: Sequence[float], yaw: float, mover: State | None) -> None:
    """Its motions, and for gaits their phase and each foot. A library is left to match on the receiver."""
    layer(stream, state, place)
    request = dict(state["requests"][0])
    request["motions"] = stream.each(request["motions"], lambda key: _key(stream, key))
    state["tag"] = stream.optional(state["tag"], stream.text)
    memory = np.array(state.get("memory", []) if not state["match"] else [])
    count = stream.whole(len(memory[FEET_START // 8 :]) // len(_FOOT_FIELDS))
    state["requests"][0] = request
    if not 0 < count <= 64:
        return
    state["requests"][1:] = request, None
    memory = np.resize(memory, FEET_START // 8 + count * len(_FOOT_FIELDS))
    stream.numbers(state, _GAIT)
    weights = np.trim_zeros(memory[WEIGHTS_START // 8 : FEET_START // 8].round(2), "b").tolist()
    weights = [
        max(weight, 0.0) for weight in stream.each(weights, lambda weight: stream.number(weight, _MEDIUM))
    ]
    travel = dict(zip(_TRAVEL_FIELDS, memory.tolist(), strict=False))
    stream.numbers(travel, _TRAVEL)
    travel |= {"is_started": 1.0, "x": place[0], "y": place[1], "z": place[2], "yaw": yaw, "platform": 0.0}
    if mover and mover["is_riding"]:
        travel |= {name: mover[name] for name in _ANCHOR} | {"platform": -1.0}
    travel |= {"raw_x": travel["velocity_x"], "raw_z": travel["velocity_z"], "raw_turn": travel["turning"]}
    state["memory"] = [*travel.values(), *weights, *[0.0] * (FEET_START // 8)][: FEET_START // 8]
    for numbers in memory[FEET_START // 8 :].reshape(count, -1).tolist():
        foot = dict(zip(_FOOT_FIELDS, numbers, strict=True))
        stream.numbers(foot, _FOOT)
        for name, origin, step in zip(
            ("x", "y", "z", "yaw"), (*place, yaw), (_MILLI,) * 3 + (_FINE,), strict=True
        ):
            foot[name] = stream.number(foot[name], step, origin)
            foot[f"goal_{name}"] = stream.number(foot[f"goal_{name}"], step, foot[name])
        foot["level"] = stream.number(foot["level"], _MILLI, foot["y"])
        state["memory"] += foot.values()


def machine(stream: Stream, state: State, names: Sequence[str]) -> None:
    state["state"], state["triggers"] = stream.choice(state["state"], names), []
    stream.numbers(state, {"entered": _MILLI})
    stream.numbers(state["parameters"], dict.fromkeys(state["parameters"], _MILLI))


def blend_space(stream: Stream, state: State) -> None:
    state["value"] = [stream.number(value, _MILLI) for value in state["value"]]


def player(stream: Stream, state: State, clips: Sequence[list[Any]], rig: Rig, keys: Sequence[str]) -> None:
    """`keys` are the names that controllers give their tracks. What is only scheduled is not sent."""

    def word(text: str | None) -> str:
        place = stream.whole(keys.index(text) if text in keys else -1)
        return keys[place] if place >= 0 else stream.text(text)

    def cue(saved: State | None) -> State:
        own = saved or dict.fromkeys(("clip", "loop", "mask", "sync", "slot", "priority", "speed"))
        if isinstance(own.get("additive"), list):
            raise ValueError("a track adds its difference from a Pose, which a packet cannot name")
        own["clip"], own["loop"] = stream.choice(own["clip"], clips), stream.choice(own["loop"], _LOOPS)
        own["priority"], own["speed"] = (
            stream.whole(own["priority"]),
            stream.number(own["speed"], _MILLI, 1.0),
        )
        own["mask"] = stream.optional(
            own["mask"], lambda mask: dict(stream.each([*(mask or {}).items()], weighed))
        )
        own["sync"] = stream.optional(own["sync"], word)
        own["slot"] = stream.optional(
            own["slot"], lambda at: [word(at and at[0]), stream.whole(at and at[1])]
        )
        stream.numbers(own, {"sync_offset": _MILLI})
        stream.flags(own, "model_mask", "additive")
        return own

    def weighed(pair: Any) -> tuple[str, float]:
        return stream.choice(pair and pair[0], rig.names), stream.number(pair and pair[1], _MEDIUM)

    def ramp(pair: Any) -> tuple[str, list[Any]]:
        field, (start, duration, origin, target, eased) = pair or (None, [0] * 5)
        return stream.choice(field, _RAMPED), [
            stream.number(start, _MILLI, state["clock"]),
            max(stream.number(duration, _MILLI), 1e-9),
            stream.number(origin, _FINE),
            stream.number(target, _FINE),
            stream.whole(eased),
        ]

    def queued(saved: State | None) -> State:
        own = saved or {"cue": None, "fade": None}
        return {"cue": stream.optional(own["cue"], cue), "fade": stream.number(own["fade"], _FINE)}

    def track(saved: State | None) -> State:
        own: State = saved or dict.fromkeys(("cue", "loop", "speed", "queue", "warp"))
        own["cue"], own["loop"] = cue(own["cue"]), stream.choice(own["loop"], _LOOPS)
        own["speed"] = stream.number(own["speed"], _MILLI, own["cue"]["speed"])
        stream.numbers(own, {"time": _MILLI, "weight": _FINE, "share": _FINE, "passes": _FINE})
        stream.flags(own, "enabled", "fresh", "backwards", "leaving", "lead")
        own["ramps"] = dict(stream.each([*own.get("ramps", {}).items()], ramp))
        own["queue"] = stream.each(own["queue"], queued)
        own["warp"] = stream.each(own["warp"], lambda value: stream.number(value, _MILLI))
        return own

    clock, tracks = state["clock"], state["tracks"]
    stream.numbers(state, {"clock": _MILLI, "priority_blend": _MEDIUM})
    state["ramps"] = dict(stream.each([*state["ramps"].items()], ramp))
    state["tracks"], state["changes"], state["flips"] = stream.each(tracks, track), [], None
    started = stream.each(
        [*state["started"].items()], lambda pair: (word(pair and pair[0]), word(pair and pair[1]))
    )
    state["started"] = dict(started)
    if state["offset"]:  # The receiver's own inertial transition goes on.
        state["offset"]["end"] += state["clock"] - clock


def _key(stream: Stream, key: str | int | None) -> str | int:
    return (
        stream.whole(key if isinstance(key, int) else 0)
        if stream.whole(isinstance(key, int))
        else stream.text(str(key))
    )


_LOOPS = True, False, "ping_pong"
_RAMPED = "weight", "speed", "time", "enabled", "priority_blend"
