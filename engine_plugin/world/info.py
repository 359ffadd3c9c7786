"""An entity as the systems see it."""

from engine_plugin.assets.rig import Rig
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.database import Components
from engine_plugin.kernels.records import PaletteRecord, RootMotionRecord, SkeletonRecord, TransformRecord
from engine_plugin.kernels.render.records import LookRecord
from engine_plugin.playback.mixer import Mixer
from engine_plugin.tables.mesh_instance import MeshInstance


class EntityInfo:
    """It is replaced whenever the entity's components change. A component that cannot be used is None here.

    An address row that declares a field named like one of these attributes gets it filled from here.
    """

    __slots__ = (
        *("claimed", "complaints", "components", "entity", "live"),
        *("look", "mesh", "palette", "player", "rig", "root_motion", "skeleton", "transform"),
    )

    def __init__(self, entity: int, components: Components, live: Components, complaints: set[str]) -> None:
        self.entity = entity
        self.components = components
        self.live = live  # esper's own dict, which also shows a component that an equal one has replaced.
        self.complaints = complaints  # Those already made about this entity.
        self.claimed: list[object] = []
        transform: Transform | None = components.get(Transform)
        self.transform: TransformRecord | None = core_of(transform) if transform else None
        self.rig: Rig | None = None
        self.skeleton: SkeletonRecord | None = None
        self.player: Mixer | None = None
        self.root_motion: RootMotionRecord | None = None
        self.mesh: MeshInstance | None = None
        self.palette: PaletteRecord | None = None
        self.look: LookRecord | None = None
