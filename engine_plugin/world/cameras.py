"""Which camera is in use."""

from engine_plugin.components.camera import Camera
from engine_plugin.world.component_table import EntitiesWith
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo

CAMERAS = EntitiesWith(Camera)


def active_camera(world: WorldIndex) -> EntityInfo | None:
    """The newest of the active ones."""
    cameras = world.shared(CAMERAS)
    entity = max((number for number, info in cameras.items() if info.components[Camera].active), default=None)
    return None if entity is None else cameras[entity]
