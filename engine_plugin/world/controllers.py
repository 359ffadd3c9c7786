"""Which state machines and blend spaces drive which players."""

from typing import NamedTuple

from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.blend_space import BlendSpace1D, BlendSpace2D
from engine_plugin.components.state_machine import StateMachine
from engine_plugin.ecs.component import Component, core_of
from engine_plugin.kernels.playback.control import ControllerRow
from engine_plugin.playback.controller import Controller
from engine_plugin.playback.mixer import Mixer
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.component_table import usable_component
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo

CONTROLLER_TYPES = StateMachine, BlendSpace1D, BlendSpace2D


class Controlled(NamedTuple):
    info: EntityInfo
    kind: type
    controller: Controller
    mixer: Mixer


def controller_table(world: WorldIndex) -> AddressTable[ControllerRow, Controlled]:
    """Its key is an entity and a kind of controller."""
    table: AddressTable[ControllerRow, Controlled] = AddressTable(ControllerRow)

    def entity_changed(entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
        had = old is not None and not old.components.keys().isdisjoint(CONTROLLER_TYPES)
        has = info is not None and not info.components.keys().isdisjoint(CONTROLLER_TYPES)
        if had or has or (info and info.player and info.player.controllers):
            for kind in CONTROLLER_TYPES:
                former = table.drop((entity, kind))
                if info is not None:
                    connect(info, kind, former)

    def connect(info: EntityInfo, kind: type[Component[Controller]], former: Controlled | None) -> None:
        component, mixer = usable_component(world, info, kind, AnimationPlayer), info.player
        if mixer is None:
            return
        controller = core_of(component) if component else None
        if mixer.controllers.get(kind, controller) is not controller:
            mixer.controllers[kind].release(mixer)
            del mixer.controllers[kind]
        if controller is not None:
            mixer.controllers[kind] = controller
            if former is None or (former.controller, former.mixer) != (controller, mixer):
                controller.record.generation = -1
            table.put(
                (info.entity, kind), Controlled(info, kind, controller, mixer), info, controller=controller
            )

    world.subscribe(entity_changed, *CONTROLLER_TYPES)
    return table
