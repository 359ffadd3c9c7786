"""State machines' decisions and blend spaces' mixes."""

import ctypes

from engine_plugin.kernels.playback.playhead import SLACK
from engine_plugin.kernels.records import (
    ControllerRecord,
    SpaceRecord,
    TransitionRecord,
    controller_at,
    player_at,
    space_at,
    track_at,
    transition_at,
)
from engine_plugin.kernels.runtime.compiling import Table, inlined, kernel
from engine_plugin.kernels.runtime.memory import doubles_at, longs_at

CONTROLLER, CONTROLLED, DECISION = range(3)  # columns
STAY, SET_UP = 0, -1  # decisions; any other is a transition's place in the table, plus 1
BELOW, EQUAL, ABOVE = 1, 2, 4  # outcomes of a comparison

_TRANSITION_SIZE = ctypes.sizeof(TransitionRecord)


@inlined
def _is_open(machine: ControllerRecord, transition: TransitionRecord, progress: float) -> bool:
    if transition.source < 0:
        if transition.target == machine.state and transition.trigger == 0:
            return False
    elif transition.source != machine.state:
        return False
    if transition.trigger & ~machine.triggers or progress + SLACK < transition.exit_time:
        return False
    parameters = doubles_at(machine.parameters, machine.parameter_count)
    conditions = doubles_at(transition.conditions, 3 * transition.condition_count)
    for at in range(0, len(conditions), 3):
        value, bound = parameters[int(conditions[at])], conditions[at + 2]
        if not int(conditions[at + 1]) & (BELOW if value < bound else ABOVE if value > bound else EQUAL):
            return False
    return True


@kernel
def decide(controllers: Table) -> bool:
    """Fills the DECISION column. True if any controller needs Python."""
    anything = False
    for row in range(len(controllers)):
        machine, player = controller_at(controllers[row, CONTROLLER]), player_at(controllers[row, CONTROLLED])
        decision = STAY
        if machine.generation != player.generation:
            decision = SET_UP
        elif machine.transition_count:
            progress = (track_at(machine.track).passes if machine.track else player.clock) - machine.entered
            for index in range(machine.transition_count):
                transition = transition_at(machine.transitions + index * _TRANSITION_SIZE)
                if _is_open(machine, transition, progress):
                    decision = index + 1
                    machine.triggers &= ~transition.trigger
                    break
            if decision == STAY:
                machine.triggers = 0
        controllers[row, DECISION] = decision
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


@kernel
def mix_spaces(controllers: Table) -> None:
    """Gives each track of a blend space its share. Reads only the CONTROLLED column."""
    for row in range(len(controllers)):
        address = player_at(controllers[row, CONTROLLED]).first
        while address:
            track = track_at(address)
            if track.space:
                space, point = space_at(track.space), track.point
                x, y = doubles_at(space.x_from, 1)[0], doubles_at(space.y_from, 1)[0]
                if x != space.mixed_x or y != space.mixed_y:
                    _mix(space, x, y)
                two = space.of_a * (space.a == point) + space.of_b * (space.b == point)
                track.share = two + space.of_c * (space.c == point)
            address = track.next
