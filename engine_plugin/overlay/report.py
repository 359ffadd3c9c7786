"""What there is to tell of a character at one moment."""

from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.components.face import Face
from engine_plugin.components.locomotion import Locomotion
from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.ragdoll import Ragdoll
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.state_machine import StateMachine
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.database import Components, current_entities
from engine_plugin.layers.idle import Stance
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.stepping import feet_of
from engine_plugin.layers.targets import Aiming
from engine_plugin.overlay.shares import Share, shares_of


class Foot(NamedTuple):
    name: str
    is_planted: bool
    place: Floats  # In the world: where it stands, or will come down if that is known.


class Report(NamedTuple):
    """`state` is lines of text. `targets` are the points in the world that layers aim at, by their class."""

    entity: int
    state: list[str]
    shares: list[Share]
    feet: list[Foot]
    targets: list[tuple[str, Floats]]


def report_on(entity: int) -> Report | None:
    components = current_entities().get(entity, {})
    if Skeleton not in components:
        return None
    machine = components.get(StateMachine)
    layers: list[Layer] = [*(core_of(machine).layers.values() if machine else ())]
    layers += [components[kind] for kind in (Locomotion, Face) if kind in components]
    layers += components.get(ProceduralPose, ())
    targets = [(type(one).__name__, point) for one in layers if (point := _target(one)) is not None]
    return Report(
        entity, _state(components, layers), shares_of(components, layers), _feet(components, layers), targets
    )


def _state(components: Components, layers: list[Layer]) -> list[str]:
    lines = []
    if machine := components.get(StateMachine):
        values = "".join(f", {name} {value:.3g}" for name, value in machine.parameters.items())
        lines.append(f"State {machine.state}{values}")
    if mover := components.get(CharacterMover):
        lines.append(f"{'On the ground' if mover.grounded else 'In the air'} at {mover.speed:.2f} m/s")
    if (ragdoll := components.get(Ragdoll)) and ragdoll.state != "standing":
        lines.append(f"Ragdoll {ragdoll.state}, over all below")
    shown = [f"{type(one).__name__} {one.weight:.0%}" for one in layers if not isinstance(one, Stance)]
    return lines + [", ".join(shown[start : start + 2]) for start in range(0, len(shown), 2)]


def _target(layer: Layer) -> Floats | None:
    if not isinstance(layer, Aiming) or not layer.weight or layer.target is None:
        return None
    target = layer.target
    followed = current_entities().get(target, {}).get(Transform) if isinstance(target, int) else target
    if isinstance(followed, Transform):
        return np.asarray((followed.matrix @ (*layer.offset, 1))[:3])
    return None if followed is None else np.array(followed)


def _feet(components: Components, layers: list[Layer]) -> list[Foot]:
    """Those that `Locomotion` plants, or else those of the heaviest clip."""
    skeleton, player = components[Skeleton], components.get(AnimationPlayer)
    legs = skeleton.rig.anatomy.legs
    for layer in layers:
        if (
            isinstance(layer, Locomotion)
            and core_of(layer).shown > 0.5
            and not core_of(skeleton).record.is_down
        ):
            is_aloft = core_of(layer).unsupported > 0
            return [
                Foot(
                    leg.name,
                    not (f.is_up or is_aloft),
                    np.array([f.goal_x, f.goal_y, f.goal_z]),
                )
                for leg, f in zip(legs, feet_of(layer), strict=False)
            ]
    if not (legs and player and (track := player.current)) or core_of(skeleton).record.is_down:
        return []
    spans = track.clip.gait.contacts
    return [
        Foot(
            leg.name,
            is_down(spans[leg.name], track.time, track.clip.duration),
            skeleton.joint_position(leg.foot, "world"),
        )
        for leg in legs
        if leg.name in spans
    ]


def is_down(spans: tuple[tuple[float, float], ...], time: float, duration: float) -> bool:
    """A span may run on into the next round."""
    return any(down <= time <= up or time + duration <= up for down, up in spans)
