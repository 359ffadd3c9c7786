"""Expressions, blinks, the gaze and speech. A *channel* is one name that a game can give a weight."""

import math

from engine_plugin.kernels.algebra import (
    about,
    along_axes,
    minus,
    multiply,
    norm,
    plus,
    unit_rotation,
    unplace,
    world_placement,
)
from engine_plugin.kernels.joints import read_local, to_model, write_local
from engine_plugin.kernels.layers.common import LayerRow, advance_weight, ease, fraction, look_ahead, within
from engine_plugin.kernels.layers.look_at import gaze_at
from engine_plugin.kernels.layers.targets import Aims, main_target, target_point
from engine_plugin.kernels.records import MORPH, ROTATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, record, singles_at
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows

VISEME_COUNT, BLINK, LOOK = 14, 14, 17  # Places among the channels.
SPEECH_RATE = 100  # Rows a second.
NOW, WANTED, RATE, CHANNEL_SIZE = range(4)  # The rate is that of the fade, by the second.
# One for each channel that the face can show. Its three overrides are NONE, BLEND or BLOCK.
CHANNEL, FIRST_BIND, END_BIND, BINARY, GROUP, LIDS_SHUT, OVERRIDES, ENTRY_SIZE = 0, 1, 2, 3, 4, 5, 6, 9
NONE, BLEND, BLOCK = range(3)
CURVE_SAMPLES = 17
RANGE_SIZE = 1 + CURVE_SAMPLES  # The largest angle, and the outputs up to it.
_INNER, _OUTER, _DOWN, _UP = range(4)
_CLOSING, _SHUT, _OPENING = 0.07, 0.04, 0.14  # The seconds of a blink.
_EYE_LAG = 0.025  # Seconds.
_SACCADE = 0.08  # As a share of how far the eyes can turn.


@record
class FaceRecord(Aims):
    easing: float  # The seconds in which a weight that is set arrives.
    blink_rate: float  # By the minute.
    saccades: float
    fading: bool
    capturing: bool
    waited: float  # The seconds since the eyes last moved.
    seed: float
    draws: float  # How many random numbers it has used.
    blink_in: float  # Seconds. Below 0, a blink is under way.
    saccade_in: float
    dart_x: float  # Where the latest saccade goes, from -1 to 1.
    dart_y: float
    darted_x: float
    darted_y: float
    yaw: float  # To the target, from where the head faces.
    rise: float
    vergence: float
    speech_time: float
    has_spoken: bool  # The speech's clock has left 0.


@record
class FacePlan(Record):
    entry_count: int
    overriding: int  # So many entries come first, since they hold back others.
    entries: Address  # float64, ENTRY_SIZE each.
    bind_count: int
    binds: Address  # float64 pairs of an output and its weight.
    output_count: int  # The last three turn the jaw, and the eyes aside and up.
    outputs: Address  # float64 triples: its morph, and the least and most that it takes.
    sums: Address  # float64 scratch memory: one for each output, and then for each channel up to the looks.
    head: int  # It is -1 if the eyes follow nothing.
    eye_frame: Address  # float64: in the head's space, the spot between the eyes, left, up and forward.
    ranges: Address  # float64, RANGE_SIZE each.
    spread: float  # From that spot to an eye, in model units.
    left_eye: int  # It is -1 if morphs move the eyes.
    right_eye: int
    jaw: int
    axes: Address  # float64: for those three joints, left and up in the joint's own space.


@record
class FaceLink(Record):
    channel_count: int
    channels: Address  # float64, CHANNEL_SIZE each.
    speech_rows: int
    speech: Address  # float32, VISEME_COUNT in a row.
    look: Address  # The record of the entity's LookAt.


face_at, face_plan_at, face_link_at = accessor(FaceRecord), accessor(FacePlan), accessor(FaceLink)


@compiled
def _random(face: FaceRecord) -> float:
    face.draws += 1
    return fraction(math.sin(face.draws * 12.9898 + face.seed * 78.233) * 43758.5453)


@inlined
def _fade(face: FaceRecord, channels: Doubles, dt: float) -> None:
    face.fading = False
    for at in range(0, len(channels), CHANNEL_SIZE):
        gap, most = channels[at + WANTED] - channels[at + NOW], channels[at + RATE] * dt
        if abs(gap) > most:
            channels[at + NOW] += math.copysign(most, gap)
            face.fading = True
        else:
            channels[at + NOW] = channels[at + WANTED]


@inlined
def _blink(face: FaceRecord, dt: float) -> float:
    """How far the lids are shut."""
    length = _CLOSING + _SHUT + _OPENING
    if face.blink_rate == 0 or face.capturing:
        if face.blink_in >= 0:
            return 0.0
    elif face.blink_in >= 0:
        dt *= face.blink_rate / 60  # Pauses are counted in mean pauses, so that a new rate acts at once.
        if dt > face.blink_in:
            dt = face.blink_in + (dt - face.blink_in) * 60 / face.blink_rate
    face.blink_in -= dt
    if face.blink_in < -length:
        face.blink_in = 0.3 + 1.4 * _random(face)
    return min(ease(-face.blink_in / _CLOSING), ease((length + face.blink_in) / _OPENING))


@compiled
def _mapped(plan: FacePlan, which: int, angle: float) -> float:
    numbers = doubles_at(plan.ranges + 8 * RANGE_SIZE * which, RANGE_SIZE)
    place = min(abs(angle) / numbers[0], 1.0) * (CURVE_SAMPLES - 1)
    below = min(int(place), CURVE_SAMPLES - 2)
    return float(numbers[1 + below] + (numbers[2 + below] - numbers[1 + below]) * (place - below))


@inlined
def _turned(plan: FacePlan, positive: int, negative: int, angle: float, dart: float) -> float:
    """What the eyes show of an angle, with its sign."""
    which = positive if angle >= 0 else negative
    most = _mapped(plan, which, math.inf)
    return math.copysign(_mapped(plan, which, angle), angle) + dart * (most if plan.left_eye >= 0 else 1.0)


@compiled
def _follow(row: LayerRow, face: FaceRecord, plan: FacePlan, look: Address) -> None:
    target, share = main_target(row, face), 1.0
    if look and not norm(target) < math.inf:
        neck = gaze_at(look)
        point, offset = (
            (neck.target_x, neck.target_y, neck.target_z),
            (neck.offset_x, neck.offset_y, neck.offset_z),
        )
        target, share = target_point(row, 1, neck.target_mode, point, offset), neck.weight
    yaw = rise = vergence = 0.0
    if plan.head >= 0 and norm(target) < math.inf:
        f = doubles_at(plan.eye_frame, 12)
        spot = f[0], f[1], f[2]
        origin = to_model(row.skeleton, plan.head, spot)
        axes = (
            minus(to_model(row.skeleton, plan.head, plus(spot, (f[3], f[4], f[5]), 1.0)), origin),
            minus(to_model(row.skeleton, plan.head, plus(spot, (f[6], f[7], f[8]), 1.0)), origin),
            minus(to_model(row.skeleton, plan.head, plus(spot, (f[9], f[10], f[11]), 1.0)), origin),
        )
        x, y, z = along_axes(axes, minus(unplace(world_placement(row.transform), target), origin))
        if 0 < norm((x, y, z)) < math.inf:
            yaw, rise = share * math.atan2(x, z), share * math.atan2(y, math.hypot(x, z))
            vergence = share * min(plan.spread / norm((x, y, z)), 0.2)
    face.saccade_in -= face.waited
    if face.saccade_in <= 0:
        face.saccade_in = 0.3 + 2.2 * _random(face) ** 2
        face.dart_x, face.dart_y = 2 * _random(face) - 1, 1.2 * _random(face) - 0.6
    closed = 1 - math.exp(-face.waited / _EYE_LAG)
    size = 0.0 if face.capturing else _SACCADE * face.saccades
    face.darted_x += (size * face.dart_x - face.darted_x) * closed
    face.darted_y += (size * face.dart_y - face.darted_y) * closed
    face.yaw += (yaw - face.yaw) * closed
    face.rise += (rise - face.rise) * closed
    face.vergence += (vergence - face.vergence) * closed


@inlined
def _speak(face: FaceRecord, link: FaceLink, added: Doubles) -> None:
    place = face.speech_time * SPEECH_RATE
    if 0 < place < link.speech_rows - 1:
        rows, row = singles_at(link.speech, VISEME_COUNT * link.speech_rows), int(place)
        for viseme in range(VISEME_COUNT):
            early, late = rows[VISEME_COUNT * row + viseme], rows[VISEME_COUNT * (row + 1) + viseme]
            added[viseme] = early + (late - early) * (place - row)


@inlined
def _asked(entries: Doubles, at: int, channels: Doubles, added: Doubles) -> float:
    channel = int(entries[at + CHANNEL])
    weight = min(
        channels[CHANNEL_SIZE * channel + NOW] + (added[channel] if channel < len(added) else 0.0), 1.0
    )
    return 1.0 * (weight > 0.5) if entries[at + BINARY] else weight


@inlined
def _held_back(kind: float, weight: float) -> float:
    return weight if kind == BLEND else 1.0 * (kind == BLOCK and weight > 0)


@compiled
def _turn(skeleton: Address, plan: FacePlan, which: int, joint: int, yaw: float, rise: float) -> None:
    if yaw or rise:
        a = doubles_at(plan.axes + 48 * which, 6)
        turn = multiply(about((a[3], a[4], a[5]), yaw), about((a[0], a[1], a[2]), -rise))
        write_local(
            skeleton, ROTATION, joint, unit_rotation(multiply(read_local(skeleton, ROTATION, joint), turn))
        )


@inlined
def _show(row: LayerRow, face: FaceRecord, plan: FacePlan, link: FaceLink, blink: float) -> None:
    count, channels = plan.output_count, doubles_at(link.channels, CHANNEL_SIZE * link.channel_count)
    entries, binds = (
        doubles_at(plan.entries, ENTRY_SIZE * plan.entry_count),
        doubles_at(plan.binds, 2 * plan.bind_count),
    )
    sums = doubles_at(plan.sums, count + LOOK + 4)
    for at in range(len(sums)):
        sums[at] = 0.0
    added = sums[count:]
    _speak(face, link, added)
    rise = _turned(plan, _UP, _DOWN, face.rise, face.darted_y)
    if plan.left_eye < 0:
        yaw = _turned(plan, _OUTER, _OUTER, face.yaw, face.darted_x)
        added[LOOK + (yaw < 0)], added[LOOK + 2 + (rise < 0)] = abs(yaw), abs(rise)

    mouth = lids = eyes = shut = 0.0
    for at in range(0, ENTRY_SIZE * plan.overriding, ENTRY_SIZE):
        weight = _asked(entries, at, channels, added)
        if weight > 0:
            mouth += _held_back(entries[at + OVERRIDES], weight)
            lids += _held_back(entries[at + OVERRIDES + 1], weight)
            eyes += _held_back(entries[at + OVERRIDES + 2], weight)
            shut += entries[at + LIDS_SHUT] * weight
    added[BLINK] = blink * max(1 - shut, 0.0)
    free = max(1 - mouth, 0.0), max(1 - lids, 0.0), max(1 - eyes, 0.0), 1.0
    for at in range(0, len(entries), ENTRY_SIZE):
        asked = _asked(entries, at, channels, added)
        if asked > 0:
            share = free[int(entries[at + GROUP])]
            shown = asked * face.weight * (1.0 * (share == 1) if entries[at + BINARY] else share)
            for bind in range(int(entries[at + FIRST_BIND]), int(entries[at + END_BIND])):
                sums[int(binds[2 * bind])] += shown * binds[2 * bind + 1]

    outputs = doubles_at(plan.outputs, 3 * count)
    for output in range(count - 3):
        if sums[output]:
            morph, least, most = int(outputs[3 * output]), outputs[3 * output + 1], outputs[3 * output + 2]
            posed = read_local(row.skeleton, MORPH, morph)[0]
            total = min(max(posed + sums[output], min(least, posed)), max(most, posed))
            write_local(row.skeleton, MORPH, morph, (total, 0.0, 0.0, 0.0))
    if plan.jaw >= 0:
        _turn(row.skeleton, plan, 2, plan.jaw, 0.0, -min(sums[count - 3], outputs[3 * count - 7]))
    if plan.left_eye >= 0:
        share, widest, steepest = free[2] * face.weight, outputs[3 * count - 4], outputs[3 * count - 1]
        rise = share * rise + within(sums[count - 1], steepest)
        left = share * _turned(plan, _OUTER, _INNER, face.yaw - face.vergence, face.darted_x)
        right = share * _turned(plan, _INNER, _OUTER, face.yaw + face.vergence, face.darted_x)
        _turn(row.skeleton, plan, 0, plan.left_eye, left + within(sums[count - 2], widest), rise)
        _turn(row.skeleton, plan, 1, plan.right_eye, right + within(sums[count - 2], widest), rise)


@kernel
def animate_faces(layers: Rows[LayerRow], dt: float, clock: float) -> None:
    """`clock` is the time in the speech of all these faces. With NaN, each counts its own."""
    for index in range(len(layers)):
        look_ahead(layers, index)
        row = layers[index]
        face, plan, link = face_at(row.layer), face_plan_at(row.plan), face_link_at(row.link)
        weight = advance_weight(row.layer, dt)
        if face.fading:
            _fade(face, doubles_at(link.channels, CHANNEL_SIZE * link.channel_count), dt)
        if link.speech:
            face.speech_time = face.speech_time + dt if math.isnan(clock) else clock
            face.has_spoken |= face.speech_time > 0
        if face.draws == 0:
            face.blink_in = 0.1 + _random(face)
        blink = _blink(face, dt)
        face.waited += dt
        if weight > 0 and not skeleton_at(row.skeleton).held:
            _follow(row, face, plan, link.look)
            _show(row, face, plan, link, blink)
            face.waited = 0.0
