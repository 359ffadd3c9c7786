"""A character in a packet, for another machine that has made it the same way."""

import zlib
from typing import Any

import esper

from engine_plugin.assets.rig import Pose
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.blend_space import BlendSpace1D, BlendSpace2D
from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.components.face import Face
from engine_plugin.components.locomotion import Locomotion
from engine_plugin.components.pose_override import PoseOverride, fits, show_fallen
from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.state_machine import StateMachine
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.database import Components, current_entities
from engine_plugin.ecs.lock import locked
from engine_plugin.saving import packed_states
from engine_plugin.saving.poses import stream_pose
from engine_plugin.saving.stream import CHARACTER, Stream
from engine_plugin.world.tick import return_to_present

_SENT: tuple[type[Any], ...] = (
    *(Transform, CharacterMover, AnimationPlayer, StateMachine, BlendSpace1D, BlendSpace2D),
    *(Locomotion, ProceduralPose, Face),
)


@locked
def pack_character(entity: int) -> bytes:
    """What another machine needs to show this character now: under 200 bytes for one that walks.

    It has the Transform, the mover's motion, tracks, controllers, feet, expressions, and the weights and
    target points of layers. While a `Ragdoll` is down it also has the pose.
    """
    components, stream = _character(entity), Stream(CHARACTER)
    try:
        _stream_character(stream, components)
    except ValueError as error:
        raise ValueError(f"entity {entity} cannot be packed: {error}") from None
    return stream.packet()


@locked
def unpack_character(entity: int, data: bytes) -> None:
    """Takes what `pack_character` gave for one with the same model, components and layers.

    A ragdoll's pose shows through a `PoseOverride`, which it adds. Damaged bytes raise `ValueError`, and
    nothing changes.
    """
    components = _character(entity)
    before = {kind: components[kind].get_state() for kind in _SENT if kind in components}
    touched: list[type] = []
    try:
        states, pose = _stream_character(Stream(CHARACTER, data), components)
        for kind, state in states.items():
            components[kind].set_state(state)
            touched.append(kind)
    except (ValueError, LookupError) as error:
        for kind in touched:
            components[kind].set_state(before[kind])
        raise ValueError(f"data is not what pack_character gives for entity {entity}: {error}") from None
    override = components.get(PoseOverride)
    if pose and not (override and fits(override, pose)):
        esper.add_component(entity, override := PoseOverride(pose, weight=0))
    if override:
        show_fallen(override, pose)


def _character(entity: int) -> Components:
    components = current_entities().get(entity, {})
    if not {Transform, Skeleton} <= components.keys():
        raise ValueError(f"entity {entity!r} has no Transform and Skeleton in the current world")
    return_to_present()
    return components


def _stream_character(stream: Stream, components: Components) -> tuple[dict[type, Any], Pose | None]:
    skeleton, machine = components[Skeleton], components.get(StateMachine)
    states = {kind: components[kind].get_state() for kind in _SENT if kind in components}
    names = core_of(machine).names if machine else ()
    clips = components[AnimationPlayer].clips.names if AnimationPlayer in states else ()
    layers = states.get(ProceduralPose, {}).get("layers", [])
    make_up = (
        [kind.__name__ for kind in states],
        len(skeleton.rig),
        clips,
        names,
        [one["layer"] for one in layers],
    )
    if stream.whole(digest := zlib.crc32(ascii(make_up).encode()) % 8192) != digest:
        raise ValueError("it is of a character with another model, or other components or layers")

    packed_states.transform(stream, states[Transform])
    placed, is_down = Transform(**states[Transform]), stream.whole(core_of(skeleton).record.is_down)
    place = placed.position.tolist()

    def layer(state: packed_states.State) -> None:
        if "requests" in state and not is_down:
            packed_states.locomotion(stream, state, place, placed.yaw, states.get(CharacterMover))
        else:
            packed_states.layer(stream, state, place)

    for kind, state in states.items():
        if kind is CharacterMover:
            packed_states.mover(
                stream,
                state | {"wish_x": 0, "wish_z": 0} if is_down and not stream.is_reading else state,
                place,
            )
        elif kind is AnimationPlayer:
            keys = ["StateMachine", "BlendSpace1D", "BlendSpace2D", *(f"state {name}" for name in names)]
            named = [[name, clips[:index].count(name)] for index, name in enumerate(clips)]
            packed_states.player(stream, state, named, skeleton.rig, keys)
        elif kind is StateMachine:
            packed_states.machine(stream, state, names)
            layers = [*layers, *state["layers"].values()]
        elif kind in (BlendSpace1D, BlendSpace2D):
            packed_states.blend_space(stream, state)
        elif kind is Locomotion and not is_down:
            layer(state)
        elif kind is Face:
            packed_states.face(stream, state, place)
    for state in layers:
        layer(state)
    springs = [skeleton.rig.index(bone.joint) for bone in skeleton.rig.avatar.springs] if is_down else []
    return states, stream_pose(stream, skeleton.rig, skeleton.pose, springs) if is_down else None
