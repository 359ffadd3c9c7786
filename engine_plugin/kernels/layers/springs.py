"""Spring chains.

The tip of each bone trails its animated place on a damped spring of its own, softer towards the end of the
chain. No spring feeds another and each is solved in closed form, so nothing can blow up, at any dt.
"""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    Quaternion,
    Vector,
    about,
    cross,
    direction,
    dot,
    inverse,
    minus,
    multiply,
    norm,
    place,
    plus,
    scaled,
    unplace,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.layers.common import TAU, LayerRow, Weighted, advance_weight, shows_detail
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows
from engine_plugin.kernels.spaces import locate, turn_in_model

# What is fixed for a bone. TIP is in its joint's space. ABOVE is the row of the bone that carries it, or -1.
# ALONG is the way from the chain's root to its tip in model units, and FIRMNESS multiplies the frequency.
JOINT, ABOVE, ALONG, FIRMNESS, TIP = range(5)
BONE_SIZE = 7
# Its state. The first four are in the world, and last from tick to tick.
PLACE, PLACE_SPEED, LAG, LAG_SPEED, BONE, TURN = range(0, 18, 3)
STATE_SIZE = 19

_LEAST_DT, _HUGE = 1e-6, 1e17
# A tip leaps when it gains over _SPURT model sizes a second in one tick. However short or long the
# tick, it must land further from where it was heading than the first of _LEAP, and the second is enough.
_SPURT, _LEAP = 8.0, (0.05, 0.25)


@record
class SpringRecord(Weighted):
    frequency: float
    damping: float
    drag: float
    max_angle: float
    gravity_x: float
    gravity_y: float
    gravity_z: float
    settled: bool  # the state holds something
    waited: float  # seconds since it was set
    leap_x: float  # The velocity of the latest tick's leap in the world, or 0.
    leap_y: float
    leap_z: float


@record
class ChainRecord(Record):
    count: int
    bones: Address  # float64
    states: Address  # float64
    size: float  # of the model
    contacts: Address  # These two are for spring_contacts.py.
    kept: Address
    waited: float  # The seconds that the latest swing covered.


spring_at = accessor(SpringRecord)
chain_at = accessor(ChainRecord)


@inlined
def _put(values: Doubles, at: int, vector: Vector) -> None:
    values[at], values[at + 1], values[at + 2] = vector


@inlined
def _open(chain: ChainRecord) -> tuple[Doubles, Doubles]:
    """Its bones, and their states."""
    count = chain.count
    return doubles_at(chain.bones, count * BONE_SIZE), doubles_at(chain.states, count * STATE_SIZE)


@compiled
def _capped(vector: Vector, most: float) -> Vector:
    length = norm(vector)
    if not length < math.inf:
        return ORIGIN
    return scaled(vector, most / length) if length > most else vector


@compiled
def _trail(
    layer: SpringRecord, state: Doubles, at: int, speed: Vector, firmness: float, along: float
) -> None:
    """Advances one spring, while its anchor moves at `speed`."""
    omega, zeta, dt = TAU * layer.frequency * firmness, min(layer.damping, 0.9999), layer.waited
    pull = plus((layer.gravity_x, layer.gravity_y, layer.gravity_z), speed, -layer.drag)
    balance = _capped(scaled(pull, 1 / (omega * omega)), 4 * along)
    lag = minus(vector_at(state, at + LAG), balance)
    jolt = minus(vector_at(state, at + PLACE_SPEED), speed)
    lag_speed = _capped(plus(vector_at(state, at + LAG_SPEED), jolt, 1.0), 2 * omega * along)

    ringing = omega * math.sqrt(1 - zeta * zeta)
    decay = math.exp(-zeta * omega * dt)
    cos, sin = decay * math.cos(ringing * dt), decay * math.sin(ringing * dt) / ringing
    _put(state, at + LAG, plus(plus(balance, lag, cos + zeta * omega * sin), lag_speed, sin))
    _put(state, at + LAG_SPEED, plus(scaled(lag_speed, cos - zeta * omega * sin), lag, -omega * omega * sin))
    _put(state, at + PLACE_SPEED, speed)


@compiled
def _is_teleport(layer: SpringRecord, chain: ChainRecord, scale: float) -> bool:
    """A leap is a teleport, unless the tick before had one much like it. Then it is a dash."""
    state, leap = _open(chain)[1], ORIGIN
    slack = chain.size * scale * min(max(_SPURT * layer.waited, _LEAP[0]), _LEAP[1]) / layer.waited
    for at in range(0, len(state), STATE_SIZE):
        old, new = vector_at(state, at + PLACE_SPEED), _speed(state, at, layer.waited)
        if norm(minus(new, old)) > slack and norm(new) > max(norm(old), norm(leap)):
            leap = new
    before = layer.leap_x, layer.leap_y, layer.leap_z
    layer.leap_x, layer.leap_y, layer.leap_z = _capped(leap, _HUGE)
    return norm(leap) > 0 and not norm(minus(leap, before)) < 0.5 * norm(leap)


@inlined
def _speed(state: Doubles, at: int, dt: float) -> Vector:
    """That of a tip, while its new place waits in TURN."""
    return scaled(minus(vector_at(state, at + TURN), vector_at(state, at + PLACE)), 1 / dt)


@compiled
def _follow(layer: SpringRecord, chain: ChainRecord, skeleton: Address, transform: Address) -> None:
    bones, state = _open(chain)
    world = world_placement(transform)
    scale = norm(world[2]) / math.sqrt(3)
    for row in range(chain.count):
        bone, at = row * BONE_SIZE, row * STATE_SIZE
        joint = int(bones[bone + JOINT])
        tip = locate(skeleton, joint, vector_at(bones, bone + TIP))[0]
        _put(state, at + BONE, minus(tip, locate(skeleton, joint, ORIGIN)[0]))
        tip = place(world, tip)
        _put(state, at + TURN, tip if norm(tip) < _HUGE else vector_at(state, at + PLACE))
    moves = layer.settled and layer.waited >= _LEAST_DT
    is_teleport = moves and _is_teleport(layer, chain, scale)
    for row in range(chain.count):
        bone, at = row * BONE_SIZE, row * STATE_SIZE
        if not layer.settled:
            for cell in range(at, at + BONE):
                state[cell] = 0.0
        elif moves:
            speed = vector_at(state, at + PLACE_SPEED) if is_teleport else _speed(state, at, layer.waited)
            _trail(layer, state, at, speed, bones[bone + FIRMNESS], bones[bone + ALONG] * scale)
        _put(state, at + PLACE, vector_at(state, at + TURN))


@compiled
def _bend(layer: SpringRecord, chain: ChainRecord, skeleton: Address, transform: Address) -> None:
    bones, state = _open(chain)
    world = world_placement(transform)
    for row in range(chain.count):
        at, above = row * STATE_SIZE, int(bones[row * BONE_SIZE + ABOVE]) * STATE_SIZE
        lag = vector_at(state, at + LAG)
        carried: Quaternion = IDENTITY
        if above >= 0:
            lag = minus(lag, vector_at(state, above + LAG))
            carried = (
                state[above + TURN],
                state[above + TURN + 1],
                state[above + TURN + 2],
                state[above + TURN + 3],
            )
        bone, lag = vector_at(state, at + BONE), unplace((ORIGIN, world[1], world[2]), lag)
        sideways, squared = cross(bone, lag), dot(bone, bone)
        angle = math.atan2(norm(sideways), max(squared + dot(bone, lag), 0.5 * squared))  # never folds back
        turn = IDENTITY
        if angle > 0 and layer.max_angle > 0:
            angle = layer.max_angle * math.tanh(angle / layer.max_angle) * layer.weight
            turn = about(direction(sideways, ORIGIN), angle)
        state[at + TURN], state[at + TURN + 1], state[at + TURN + 2], state[at + TURN + 3] = turn
        joint = int(bones[row * BONE_SIZE + JOINT])
        turn_in_model(skeleton, joint, locate(skeleton, joint, ORIGIN)[1], multiply(turn, inverse(carried)))


@kernel
def swing_chains(layers: Rows[LayerRow], dt: float) -> None:
    for row in range(len(layers)):
        layer, skeleton = spring_at(layers[row].layer), layers[row].skeleton
        layer.waited += dt
        if advance_weight(layers[row].layer, dt) == 0:
            layer.settled = False
        elif shows_detail(skeleton):
            _follow(layer, chain_at(layers[row].plan), skeleton, layers[row].transform)
            _bend(layer, chain_at(layers[row].plan), skeleton, layers[row].transform)
            chain_at(layers[row].plan).waited = layer.waited
            layer.settled, layer.waited = True, 0.0
