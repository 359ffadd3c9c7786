"""Plays a motion library, and changes to the frame that best goes where the character is going."""

import math

import numpy as np

from engine_plugin.kernels.algebra import about, minus, norm, plus, scaled
from engine_plugin.kernels.layers.common import LayerRow, closing, ease, flat_length, heading, within, wrapped
from engine_plugin.kernels.layers.feet import legs_at
from engine_plugin.kernels.layers.foot_offsets import body_axes
from engine_plugin.kernels.layers.locomotion.inertia import DAMPING, note_switch
from engine_plugin.kernels.layers.locomotion.legs import Frame, body_at, carry_body, tempo_of
from engine_plugin.kernels.layers.locomotion.library import (
    AHEAD,
    FOOT,
    FOOT_COLUMNS,
    PITCH,
    RATE,
    LibraryRecord,
    MatchRecord,
    Place,
    between,
    feature_at,
    later,
    library_at,
    match_at,
    placed,
    root_move,
    seen_from,
    stride_address,
    stride_at,
    sway_of,
    triple,
)
from engine_plugin.kernels.layers.locomotion.prediction import predict
from engine_plugin.kernels.layers.locomotion.records import (
    MATCHED,
    LinkRecord,
    LocomotionRecord,
    foot_address,
    foot_at,
    link_at,
    motion_address,
    motion_at,
    set_at,
    weight_address,
)
from engine_plugin.kernels.layers.locomotion.search import (
    DIRECTIONS,
    FEATURES,
    FEET,
    FEET_VELOCITY,
    HIPS_VELOCITY,
    PATH,
    QUERY,
    search,
    tree_at,
)
from engine_plugin.kernels.layers.locomotion.travel import travel_at, velocity_of
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import doubles_at, singles_at
from engine_plugin.kernels.runtime.types import Singles

_INTERVAL = 0.1  # The seconds between searches.
_SHARP = 0.6  # It searches at once if the end of its path moves by so many leg lengths or radians.
# Another frame must cost less than this share of the present one, less this margin.
_LOYALTY, _MARGIN = 0.85, 0.05
_NEARBY = 12  # A frame that is nearer than this to the present one is no choice, or it could stall there.
_SLOWEST, _QUICKEST = 0.85, 1.4  # The rates at which a take may play.
# The body comes back to its Transform in about these seconds, and strays by these leg lengths and radians.
_RETURN, _MOST_SWAY, _MOST_YAW = 0.45, 0.2, 1.5


@inlined
def is_matching(link: LinkRecord) -> bool:
    return motion_at(motion_address(link, 0)).kind == MATCHED


@inlined
def chosen_library(link: LinkRecord) -> LibraryRecord:
    return library_at(motion_at(motion_address(link, 0)).library)


@inlined
def matched_share(link: LinkRecord) -> float:
    """The weight of the chosen library and of the former one."""
    motions = set_at(link.motions)
    weights, share = doubles_at(weight_address(link), motions.count), 0.0
    for index in range(0, motions.count * (link.match != 0), motions.chosen):
        share += weights[index] * (motion_at(motion_address(link, index)).kind == MATCHED)
    return share


@inlined
def reined(sway: Place, time: float) -> Place:
    """What is left of a sway after `time`. The further it has strayed, the harder it is pulled."""
    far, turned = flat_length(sway[0], sway[1]) / _MOST_SWAY, abs(sway[2]) / _MOST_YAW
    kept = 1 - closing(time, _RETURN)
    of_place = kept / math.sqrt(math.sqrt(1 + (1 - kept**4) * 2 * far**4))
    of_yaw = kept / math.sqrt(math.sqrt(1 + (1 - kept**4) * 2 * turned**4))
    return sway[0] * of_place, sway[1] * of_place, sway[2] * of_yaw


@inlined
def _root_velocity(library: LibraryRecord, frame: float) -> Place:
    return scaled(root_move(library, frame, 1.0), RATE)


@compiled
def _switch(link: LinkRecord, library: LibraryRecord, blocks: int, frame: float) -> None:
    match = match_at(link.match)
    note_switch(link, library, blocks, frame)
    gap = minus(_root_velocity(library, match.frame), _root_velocity(library, frame))
    match.gap_x, match.gap_z, match.gap_yaw = plus((match.gap_x, match.gap_z, match.gap_yaw), gap, match.rate)
    for index in range(2):
        stride, column = stride_at(stride_address(link, index)), FOOT + FOOT_COLUMNS * index
        gap = minus(triple(library, match.frame, column + PITCH), triple(library, frame, column + PITCH))
        stride.pitch, stride.bend, stride.lift = plus((stride.pitch, stride.bend, stride.lift), gap, 1.0)
    match.frame = frame


@inlined
def _ask_for_feet(link: LinkRecord, library: LibraryRecord, frame: Frame, scratch: Singles) -> None:
    """Puts the feet into the query as another motion has left them."""
    (x, _, z), yaw, size, hand = frame
    travel = travel_at(link.memory)
    for index in range(2):
        foot = foot_at(foot_address(link, index))
        place = scaled(seen_from((x, z, yaw), (foot.x, foot.z, 0.0)), 1 / size)
        pace = 2.5 * foot.is_up / (size * tempo_of(size))
        velocity = scaled(seen_from((0.0, 0.0, yaw), (travel.velocity_x, travel.velocity_z, 0.0)), pace)
        for at, own in (FEET + 3 * index, place), (FEET_VELOCITY + 3 * index, velocity):
            scratch[QUERY + at] = _normalised(library, at, hand * own[0])
            scratch[QUERY + at + 2] = _normalised(library, at + 2, own[1])


@inlined
def _normalised(library: LibraryRecord, feature: int, value: float) -> float:
    mean, scale = feature_at(library, library.count, feature), feature_at(library, library.count + 1, feature)
    return within((value - mean) * scale, 1e6)


@compiled
def _search(
    link: LinkRecord, library: LibraryRecord, frame: Frame, blocks: int, must: bool, scratch: Singles
) -> None:
    """The query is the present frame's pose with the wanted path. If it `must`, any frame is better."""
    match = match_at(link.match)
    row, late = between(library, match.frame)
    # The body is reined in anyway, so a take need make up for only a part of its sway.
    start = 0.3 * match.sway_x, 0.3 * match.sway_z, match.sway_yaw
    for point in range(3):
        time = (point + 1) * AHEAD / RATE / tempo_of(frame[2])
        x, z, yaw = seen_from(start, predict(link, frame, time))
        scratch[QUERY + PATH + 2 * point], scratch[QUERY + PATH + 2 * point + 1] = x, z
        scratch[QUERY + DIRECTIONS + 2 * point], _, scratch[QUERY + DIRECTIONS + 2 * point + 1] = heading(yaw)
    # The hips' velocity is the one that shows, so a take that is left behind gets ever worse.
    travel, size = travel_at(link.memory), frame[2] * tempo_of(frame[2])
    x, z, _ = seen_from(
        (0.0, 0.0, frame[1] + frame[3] * match.sway_yaw), (travel.velocity_x, travel.velocity_z, 0.0)
    )
    x, z, _ = minus((frame[3] * x / size, z / size, 0.0), _root_velocity(library, match.frame))
    match.cost, boost = 0.0, 1 + 4 * ease(2.5 * match.lost - 0.75)
    for feature in range(FEATURES):
        value = feature_at(library, row, feature) * (1 - late) + feature_at(library, row + 1, feature) * late
        wanted, scale = (
            _normalised(library, feature, scratch[QUERY + feature]),
            feature_at(library, library.count + 1, feature),
        )
        lag = within(x * (feature == HIPS_VELOCITY) + z * (feature == HIPS_VELOCITY + 2), 1e3) * scale
        gap = lag if feature < PATH else (wanted - value) * (boost if feature < DIRECTIONS else 1.0)
        scratch[QUERY + feature] = value + gap
        match.cost += (scratch[QUERY + feature] - value) ** 2
    if match.is_started < 0:
        _ask_for_feet(link, library, frame, scratch)
    limit, tree = math.inf if must else _LOYALTY * match.cost - _MARGIN, tree_at(link.tree)
    nearby = _NEARBY * (match.is_started > 0)
    found, cost = search(tree, scratch, limit, row - nearby + 1, row + nearby)
    if found < 0 and must:
        found, cost = search(tree, scratch, limit, 0, 0)
    if found >= 0 and match.is_started > 0:
        _switch(link, library, blocks, float(found))
    if found >= 0:
        match.frame, match.cost = found, cost


@inlined
def _is_due(layer: LocomotionRecord, interval: float, dt: float) -> bool:
    """Each character's turns are shifted by its phase."""
    turn = layer.clock / interval + layer.phase * (_INTERVAL / interval / math.tau)
    return np.floor(turn + 1e-9) != np.floor(turn - dt / interval + 1e-9)  # type: ignore[no-any-return]


@inlined
def _sway(match: MatchRecord, played: Place, moved: Place, time: float) -> None:
    gap, kept = (match.gap_x, match.gap_z, match.gap_yaw), 1 - closing(time, 1.5 / DAMPING)
    x, z, yaw = seen_from(moved, placed(sway_of(match), plus(played, gap, time)))
    match.sway_x, match.sway_z, match.sway_yaw = reined((x, z, wrapped(yaw)), time)
    match.gap_x, match.gap_z, match.gap_yaw = scaled(gap, kept)


@compiled
def play_former(link: LinkRecord, frame: Frame, dt: float) -> None:
    """A library that is fading out plays on, without searching."""
    match, motions, time = match_at(link.match), set_at(link.motions), dt * tempo_of(frame[2])
    match.switched = min(match.switched + time, 9.0)
    former = motion_at(motion_address(link, motions.chosen % motions.count))
    if motions.count > motions.chosen and former.kind == MATCHED:
        match.former = later(library_at(former.library), match.former, RATE * time)


@compiled
def play(layer: LocomotionRecord, link: LinkRecord, frame: Frame, moved: Place, dt: float) -> None:
    """`moved` is the Transform's place within the one that it had `dt` ago."""
    match, library, tempo = match_at(link.match), chosen_library(link), tempo_of(frame[2])
    weights, share = doubles_at(weight_address(link), set_at(link.motions).count), closing(dt, 0.085)
    weights[0] = 1.0
    for index in range(1, len(weights)):
        weights[index] *= (1 - share) * (weights[index] > 1e-3)
        weights[0] -= weights[index]
    speed, (x, z, _) = norm(velocity_of(travel_at(link.memory))), _root_velocity(library, match.frame)
    pace = speed / (frame[2] * tempo)
    rate = min(max(((pace + 0.5) / (flat_length(x, z) + 0.5)) ** 0.7, _SLOWEST), _QUICKEST)
    match.rate = min(max(match.rate + (rate - match.rate) * closing(dt * tempo, 0.06), _SLOWEST), _QUICKEST)
    # Short steps look better than gliding, and a captured stop takes its time. So too fast counts later.
    lost = (pace - flat_length(x, z)) / (max(pace, flat_length(x, z)) + 0.5)
    lost, patience = max(lost, -lost - 0.2), 1.2 if -lost - 0.2 > match.lost else 0.4
    match.lost += (lost - match.lost) * closing(dt * tempo, patience)
    frames = RATE * match.rate * dt * tempo
    _sway(match, root_move(library, match.frame, frames), moved, dt * tempo)
    match.frame = later(library, match.frame, frames)
    # The hips use these to foresee a landing.
    layer.duty, layer.cadence = 0.6 - 0.3 * ease((pace - 2) / 1.5), (0.9 + 0.1 * pace) * tempo
    layer.warp, layer.is_resting = layer.warp * (1 - share), False


@compiled
def choose_frame(
    layer: LocomotionRecord,
    link: LinkRecord,
    frame: Frame,
    blocks: int,
    dt: float,
    is_crowd: bool,
    scratch: Singles,
) -> None:
    """In a crowd even an urgent search waits for its turn, which comes twice as often."""
    match, library = match_at(link.match), chosen_library(link)
    if match.is_started <= 0:
        match.frame, match.rate = library.calm, 1.0
    x, z, yaw = predict(link, frame, 1 / tempo_of(frame[2]))
    wanted = placed((0.0, 0.0, frame[3] * frame[1]), (x, z, yaw))
    change = flat_length(wanted[0] - match.wanted_x, wanted[1] - match.wanted_z)
    if max(change, abs(wrapped(wanted[2] - match.wanted_yaw))) > _SHARP:
        match.is_urgent = 1.0
    runway = singles_at(tree_at(link.tree).runway, library.count)[between(library, match.frame)[0]]
    must = runway <= 2 or match.is_started <= 0
    is_allowed = match.is_urgent != 0 and (not is_crowd or _is_due(layer, _INTERVAL / 2, dt))
    if must or is_allowed or _is_due(layer, _INTERVAL, dt):
        _search(link, library, frame, blocks, must, scratch)
        (match.wanted_x, match.wanted_z, match.wanted_yaw), match.is_urgent = wanted, 0.0
    match.is_started = 1.0


@compiled
def sway_body(row: LayerRow, share: float) -> None:
    """Moves the posed body by a share of its sway."""
    body, (x, z, yaw) = body_at(row.plan), scaled(sway_of(match_at(link_at(row.link).match)), share)
    left, up, forward = body_axes(legs_at(body.legs))
    step = scaled(plus(scaled(left, x), forward, z), legs_at(body.legs).length)
    carry_body(row.skeleton, body, (body.spot_x, body.spot_y, body.spot_z), about(up, yaw), step)
