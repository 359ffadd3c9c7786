"""State machines' decisions and blend spaces' mixes."""

import ctypes

from engine_plugin.kernels.playback.playhead import SLACK
from engine_plugin.kernels.records import (
    ControllerRecord,
    PlayerRecord,
    SpaceRecord,
    TransitionRecord,
    controller_at,
    player_at,
    space_at,
    track_at,
    transition_at,
)
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, doubles_at, longs_at, record
from engine_plugin.kernels.runtime.types import Address, Rows

STAY, SET_UP = 0, -1  # decisions; any other is a transition's place in the table, plus 1
BELOW, EQUAL, ABOVE = 1, 2, 4  # outcomes of a comparison

_TRANSITION_SIZE = ctypes.sizeof(TransitionRecord)


@record
class ControllerRow(Record):
    controller: Address
    player: Address
    decision: int


@inlined
def _holds(machine: ControllerRecord, transition: TransitionRecord) -> bool:
    parameters = doubles_at(machine.parameters, machine.parameter_count)
    conditions = doubles_at(transition.conditions, 3 * transition.condition_count)
    for at in range(0, len(conditions), 3):
        value, bound = parameters[int(conditions[at])], conditions[at + 2]
        if not int(conditions[at + 1]) & (BELOW if value < bound else ABOVE if value > bound else EQUAL):
            return False
    return True


@inlined
def _choose(machine: ControllerRecord, progress: float) -> int:
    """While a condition from any state leads here, it outranks what it would undo on the next tick."""
    is_kept = False
    for index in range(machine.transition_count):
        transition = transition_at(machine.transitions + index * _TRANSITION_SIZE)
        is_any, is_plain = transition.source < 0, transition.trigger == 0 and transition.exit_time == 0
        if is_any and transition.target == machine.state and transition.trigger == 0:
            is_kept |= is_plain and _holds(machine, transition)
        elif (is_any or transition.source == machine.state) and not (
            transition.trigger & ~machine.triggers
            or progress + SLACK < transition.exit_time
            or (is_kept and (is_any or is_plain) and transition.target != machine.state)
            or not _holds(machine, transition)
        ):
            return index + 1
    return STAY


@kernel
def decide(controllers: Rows[ControllerRow]) -> bool:
    """Fills each `decision`. True if any controller needs Python."""
    anything = False
    for row in range(len(controllers)):
        machine, player = controller_at(controllers[row].controller), player_at(controllers[row].player)
        decision = STAY
        if machine.generation != player.generation:
            decision = SET_UP
        elif machine.transition_count:
            progress = (track_at(machine.track).passes if machine.track else player.clock) - machine.entered
            decision = _choose(machine, progress)
            if decision == STAY:
                machine.triggers = 0
        controllers[row].decision = decision
        anything |= decision != STAY
    return anything


@inlined
def _mix(space: SpaceRecord, x: float, y: float) -> None:
    """Barycentric shares inside a triangle. Outside all, those of the nearest place on an edge."""
    space.mixed_x, space.mixed_y = x, y
    points = doubles_at(space.points, 2 * space.point_count)
    corners = longs_at(space.triangles, 3 * space.triangle_count)
    nearest = -1.0
    for at in range(len(corners)):
        first = at - at % 3
        a, b, c = corners[at], corners[first + (at + 1) % 3], corners[first + (at + 2) % 3]
        px, py = x - points[2 * a], y - points[2 * a + 1]
        bx, by = points[2 * b] - points[2 * a], points[2 * b + 1] - points[2 * a + 1]
        cx, cy = points[2 * c] - points[2 * a], points[2 * c + 1] - points[2 * a + 1]
        if b != c and a != b and a != c:
            area = bx * cy - by * cx
            of_b, of_c = (px * cy - py * cx) / area, (bx * py - by * px) / area
            if of_b >= 0 and of_c >= 0 and of_b + of_c <= 1:
                space.a, space.b, space.c = a, b, c
                space.of_a, space.of_b, space.of_c = max(1 - of_b - of_c, 0.0), of_b, of_c
                return
        along = min(max((px * bx + py * by) / (bx * bx + by * by), 0.0), 1.0) if a != b else 0.0
        gap_x, gap_y = px - along * bx, py - along * by
        if nearest < 0 or gap_x * gap_x + gap_y * gap_y < nearest:
            nearest = gap_x * gap_x + gap_y * gap_y
            space.a, space.b = a, b
            space.of_a, space.of_b, space.of_c = 1 - along, along, 0.0


@inlined
def share_out(player: PlayerRecord) -> None:
    """Gives each track of a blend space its share."""
    address = player.first
    while address:
        track = track_at(address)
        if track.space:
            space, point = space_at(track.space), track.index
            x, y = space.x, space.y
            if space.parameters:
                parameters = doubles_at(space.parameters, max(space.x_from, space.y_from) + 1)
                x, y = parameters[space.x_from], parameters[space.y_from] if space.y_from >= 0 else 0.0
            if x != space.mixed_x or y != space.mixed_y:
                _mix(space, x, y)
            two = space.of_a * (space.a == point) + space.of_b * (space.b == point)
            track.share = two + space.of_c * (space.c == point)
        address = track.next


@kernel
def mix_spaces(controllers: Rows[ControllerRow]) -> None:
    for row in range(len(controllers)):
        share_out(player_at(controllers[row].player))
