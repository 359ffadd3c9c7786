"""Moves each foot as the frame that plays does, to a footprint where the body will really be."""

from engine_plugin.kernels.algebra import minus, norm, plus, scaled
from engine_plugin.kernels.layers.common import closing, ease, flat_length, heading, within, wrapped
from engine_plugin.kernels.layers.locomotion.legs import (
    BodyRecord,
    Frame,
    LegRecord,
    leg_address,
    leg_at,
    sole_point,
    tempo_of,
)
from engine_plugin.kernels.layers.locomotion.library import (
    CHANGE,
    FOOT,
    FOOT_COLUMNS,
    IS_UP,
    PITCH,
    RATE,
    ROOT,
    LibraryRecord,
    MatchRecord,
    Place,
    cell,
    later,
    match_at,
    placed,
    root_move,
    seen_from,
    stride_address,
    stride_at,
    sway_of,
    triple,
)
from engine_plugin.kernels.layers.locomotion.matching import chosen_library, reined
from engine_plugin.kernels.layers.locomotion.prediction import predict
from engine_plugin.kernels.layers.locomotion.records import (
    FootRecord,
    LinkRecord,
    LocomotionRecord,
    foot_address,
    foot_at,
)
from engine_plugin.kernels.layers.locomotion.steps import note_closed, shape_foot
from engine_plugin.kernels.layers.locomotion.travel import travel_at, velocity_of
from engine_plugin.kernels.layers.two_bone import two_bone_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined

# Distances are in leg lengths, angles in radians, and times in a person's seconds.
_SHORTEST_SWING, _OWN_STEP, _SHORTEST_STANCE = 0.16, 0.3, 0.07
_CATCHING_UP, _SETTLING = (
    0.17,
    0.25,
)  # A foot joins the pose in the first, and leaves it for the ground in the second.
_HURRY = 1.8  # A foot that the frame has down already comes down so much sooner.
# A foot steps of its own accord if it is this far from the frame's, on the move and at rest.
_DRIFT, _RESTING_DRIFT, _TWIST, _RESTING_TWIST = 0.42, 0.17, 1.0, 0.5
_FARTHEST_AHEAD, _FARTHEST_BEHIND = 0.5, 0.68
_LEEWAY = 0.7  # A planted foot pivots on its sole rather than be twisted further.


@inlined
def on_map(frame: Frame, place: Place) -> Place:
    """One within the Transform's, in the world."""
    spot, yaw, size, hand = frame
    return placed((spot[0], spot[2], yaw), (hand * size * place[0], size * place[1], hand * place[2]))


@inlined
def _posed(match: MatchRecord, library: LibraryRecord, column: int) -> Place:
    """A foot of the present frame, within the Transform's place."""
    own = seen_from(triple(library, match.frame, ROOT), triple(library, match.frame, column))
    return placed(sway_of(match), own)


@compiled
def _body_in(link: LinkRecord, library: LibraryRecord, frame: Frame, time: float) -> Place:
    """Where the swaying body will be in `time` seconds, within the Transform's present place."""
    match, tempo, ahead = match_at(link.match), tempo_of(frame[2]), predict(link, frame, time)
    played = placed(sway_of(match), root_move(library, match.frame, RATE * match.rate * tempo * time))
    x, z, yaw = seen_from(ahead, played)
    return placed(ahead, reined((x, z, wrapped(yaw)), 0.7 * time * tempo))


@inlined
def _footprint(link: LinkRecord, library: LibraryRecord, frame: Frame, column: int, time: float) -> Place:
    """For a foot that lands in `time` seconds. In the middle of its stance it is where the take has it."""
    match = match_at(link.match)
    speed = RATE * match.rate * tempo_of(frame[2])
    lands = later(library, match.frame, speed * time)
    half = min((cell(library, later(library, lands, 1.0), column + CHANGE) - lands) / 2, 0.25 * RATE)
    own = seen_from(triple(library, later(library, lands, half), ROOT), triple(library, lands, column))
    x, z, yaw = placed(_body_in(link, library, frame, time + half / speed), own)
    body = _body_in(link, library, frame, time)
    kept = _FARTHEST_AHEAD / max(flat_length(x - body[0], z - body[1]), _FARTHEST_AHEAD)
    return on_map(frame, (body[0] + (x - body[0]) * kept, body[1] + (z - body[1]) * kept, yaw))


@inlined
def _lands_in(match: MatchRecord, library: LibraryRecord, column: int, is_early: bool) -> float:
    """The frames until the take sets a foot down. One that `is_early` has lifted just before the take's."""
    change = cell(library, match.frame, column + CHANGE)
    if cell(library, match.frame, column + IS_UP):
        return change - match.frame
    is_leaving = (
        is_early and change - match.frame < 0.25 * RATE and cell(library, change, column + IS_UP) != 0
    )
    return cell(library, change, column + CHANGE) - match.frame if is_leaving else 0.0


@inlined
def _still_to_go(library: LibraryRecord, frame: Frame, column: int, now: float, lands: float) -> Place:
    """The take's foot as seen from its footprint, in the world's units."""
    x, z, yaw = seen_from(triple(library, lands, column), triple(library, now, column))
    return frame[3] * frame[2] * x, frame[2] * z, frame[3] * yaw


@compiled
def _swing(link: LinkRecord, leg: LegRecord, frame: Frame, index: int, dt: float) -> None:
    """The foot follows the take's path. What parts it from that is spread over the rest of the swing."""
    match, library, column = match_at(link.match), chosen_library(link), FOOT + FOOT_COLUMNS * index
    foot, stride = foot_at(foot_address(link, index)), stride_at(stride_address(link, index))
    tempo, before = tempo_of(frame[2]), foot.progress
    speed = RATE * match.rate * tempo
    hurry = _HURRY if before > 0.5 else 1.0
    left = max(_lands_in(match, library, column, before < 0.5) / speed, foot.time_left - hurry * dt, 0.0)
    left = min(left, 1 / tempo)
    foot.time_left, foot.progress = left, before + (1 - before) * dt / (left + dt)

    # The footprint is where the foot will lie once it has rolled flat.
    lands = later(library, match.frame, speed * left)
    _, ahead, point = sole_point(leg, -1, min(triple(library, lands, column + PITCH)[0], 0.0), 0.0)
    rolls = ahead - sole_point(leg, point, 0.0, 0.0)[1]
    x, z, yaw = _footprint(link, library, frame, column, left)
    x, z, _ = placed((x, z, yaw), (0.0, (foot.nudge + rolls) * frame[2], 0.0))
    # The footprint settles before the foot lands, which would otherwise have to dart after it.
    follows = closing(dt * ease((left * tempo - 0.03) / 0.12), 0.02) if before else 1.0
    foot.goal_x, foot.goal_z = (
        foot.goal_x + (x - foot.goal_x) * follows,
        foot.goal_z + (z - foot.goal_z) * follows,
    )
    foot.goal_yaw += wrapped(yaw - foot.goal_yaw) * follows

    goal = placed((foot.goal_x, foot.goal_z, foot.goal_yaw), (0.0, -rolls * frame[2], 0.0))
    was = placed(goal, _still_to_go(library, frame, column, max(match.frame - speed * dt, 0.0), lands))
    now = placed(goal, _still_to_go(library, frame, column, match.frame, lands))
    own = scaled(minus(now, was), 1 / dt)
    if norm(own) > 40 * frame[2] * tempo:  # The frame before was of another take.
        was, own = now, (0.0, 0.0, 0.0)
    # Until it nears the ground it keeps up with the body, which may be faster or slower than the take.
    share, lag = ease(left * tempo / _SETTLING), minus(on_map(frame, _posed(match, library, column)), now)
    x, z, _ = minus(
        on_map(frame, placed(sway_of(match), root_move(library, match.frame, speed * dt))),
        on_map(frame, sway_of(match)),
    )
    travel, lag = travel_at(link.memory), (lag[0], lag[1], wrapped(lag[2]))
    extra = travel.velocity_x - x / dt, travel.velocity_z - z / dt, 0.0
    own = plus(plus(own, extra, share), lag, (share - ease((left + dt) * tempo / _SETTLING)) / dt)
    now = plus(now, lag, share)
    was = plus(now, own, -dt)
    # A cubic takes the gap and its drift to nothing.
    u, gap = (
        dt / (min(left, _CATCHING_UP / tempo) + dt),
        (foot.x - was[0], foot.z - was[1], wrapped(foot.yaw - was[2])),
    )
    drift = stride.velocity_x - own[0], stride.velocity_z - own[1], 0.0
    of_gap, of_drift = 1 - u * u * (3 - 2 * u), dt * (1 - u) * (1 - u)
    x, z, _ = plus(plus(now, gap, of_gap), drift, of_drift)
    stride.velocity_x, stride.velocity_z, _ = plus(
        plus(own, gap, 6 * u * u * (u - 1) / dt), drift, (1 - u) * (1 - 3 * u)
    )
    away = flat_length(foot.x - goal[0], foot.z - goal[1])
    closed = min(max(1 - flat_length(x - goal[0], z - goal[1]) / (away + 1e-30), 0.0), 1.0)
    foot.x, foot.z, foot.yaw = x, z, wrapped(now[2] + gap[2] * (1 - min(1.5 * u, 1.0)))
    note_closed(foot, min(closed, 3 * dt / (left + dt)) if left else 1.0, before, foot.progress, dt)
    if left == 0:
        foot.is_up, foot.progress, foot.has_landed, stride.stood = 0.0, 0.0, 1.0, 0.0


@inlined
def _pivot(foot: FootRecord, leg: LegRecord, size: float, turn: float) -> None:
    """Turns a planted foot about the lowest point of its sole."""
    arm = size * sole_point(leg, -1, foot.pitch, foot.bend)[1]
    x, _, z = scaled(minus(heading(foot.yaw), heading(foot.yaw + turn)), arm)
    foot.x, foot.z, foot.yaw = foot.x + x, foot.z + z, foot.yaw + turn


@compiled
def _stand(link: LinkRecord, body: BodyRecord, frame: Frame, index: int, dt: float) -> None:
    """The foot lifts with the take's, or when it is too far from that."""
    match, library, column = match_at(link.match), chosen_library(link), FOOT + FOOT_COLUMNS * index
    foot, other = foot_at(foot_address(link, index)), foot_at(foot_address(link, 1 - index))
    stride, travel = stride_at(stride_address(link, index)), travel_at(link.memory)
    size, tempo = frame[2], tempo_of(frame[2])
    (x, z, yaw), hips = on_map(frame, _posed(match, library, column)), on_map(frame, sway_of(match))
    twist, pace = wrapped(yaw - foot.yaw), norm(velocity_of(travel)) / (size * tempo)
    own = frame[3] * (triple(library, match.frame + 0.5, column)[2] - triple(library, match.frame, column)[2])
    turn = within(2 * RATE * match.rate * tempo * dt * own * (own * twist > 0), max(abs(twist) - 0.05, 0.0))
    turn += within(twist - turn - within(twist - turn, _LEEWAY), 9 * dt * tempo)
    if turn and two_bone_at(leg_at(leg_address(body, index)).limb).has_end:
        _pivot(foot, leg_at(leg_address(body, index)), size, turn)

    moving = ease(pace + 0.5 * abs(travel.turning))
    drift = flat_length(x - foot.x, z - foot.z) / size / (_RESTING_DRIFT + (_DRIFT - _RESTING_DRIFT) * moving)
    unrest = max(drift, abs(twist) / (_RESTING_TWIST + (_TWIST - _RESTING_TWIST) * moving))
    is_behind = flat_length(hips[0] - foot.x, hips[1] - foot.z) > _FARTHEST_BEHIND * size
    swing = _lands_in(match, library, column, False) / (RATE * match.rate)
    # At a walk, something must bear the body.
    is_free = not other.is_up or (pace > 2.2 and swing > 0)
    if other.is_up and not is_free and (swing > 0.1 or unrest > 1):
        other.time_left = max(other.time_left - (_HURRY - 1) * dt, 0.0)
    stride.stood, foot.progress = min(stride.stood + dt * tempo, 9.0), 0.5
    if stride.stood > _SHORTEST_STANCE and (is_behind or (is_free and (swing > 0.1 or unrest > 1))):
        foot.is_up, foot.progress, foot.nudge, stride.velocity_x, stride.velocity_z = 1.0, 0.0, 0.0, 0.0, 0.0
        foot.time_left = (max(swing, _SHORTEST_SWING) if swing else _OWN_STEP / (1 + 0.1 * pace)) / tempo
        stride.lift = -triple(library, match.frame, column + PITCH)[2] * (swing > 0)


@inlined
def _shape(
    layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, index: int, dt: float
) -> None:
    stride = stride_at(stride_address(link, index))
    foot, match = foot_at(foot_address(link, index)), match_at(link.match)
    kept = 1 - closing(dt * tempo_of(frame[2]), 0.09)
    stride.pitch, stride.bend, stride.lift = gap = scaled((stride.pitch, stride.bend, stride.lift), kept)
    pitch, bend, lift = plus(
        triple(chosen_library(link), match.frame, FOOT + FOOT_COLUMNS * index + PITCH), gap, 1.0
    )
    lift *= ease(foot.time_left * tempo_of(frame[2]) / 0.05)
    x, z, yaw = on_map(frame, sway_of(match))
    swayed = (x, frame[0][1], z), yaw, frame[2], frame[3]
    shape_foot(layer, foot, leg_at(leg_address(body, index)), swayed, (within(pitch, 3.0), bend, lift), dt)


@compiled
def stand_as_matched(link: LinkRecord, frame: Frame) -> None:
    match, library = match_at(link.match), chosen_library(link)
    for index in range(2):
        foot, column = foot_at(foot_address(link, index)), FOOT + FOOT_COLUMNS * index
        foot.x, foot.z, foot.yaw = foot.goal_x, foot.goal_z, foot.goal_yaw = on_map(
            frame, _posed(match, library, column)
        )
        foot.pitch, foot.bend, _ = triple(library, match.frame, column + PITCH)


@compiled
def follow_match(
    layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, dt: float
) -> None:
    for index in range(2):
        foot = foot_at(foot_address(link, index))
        if not foot.is_up:
            _stand(link, body, frame, index, dt)
        if foot.is_up:
            _swing(link, leg_at(leg_address(body, index)), frame, index, dt)
        foot.aside = 0.0
        _shape(layer, link, body, frame, index, dt)
        # Gaits that take over go on from this phase.
        foot.phase = layer.duty / 2 - 1 + (1 - layer.duty) * foot.progress if foot.is_up else 0.0
        layer.step = (foot.phase + 0.5 * index) % 1.0 if foot.is_up else layer.step
