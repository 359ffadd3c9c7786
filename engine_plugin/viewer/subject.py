"""The model on show, and how it is played and skinned."""

from functools import cached_property

import esper
import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.model import Model
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.skinned_mesh import SkinnedMesh, model_vertices
from engine_plugin.entities import skinned_vertices, spawn, world_bounds
from engine_plugin.layers.idle import Idle
from engine_plugin.layers.layer import prepare_layer
from engine_plugin.layers.step import LayerContext
from engine_plugin.render.vertices import index_array
from engine_plugin.tables.shape import shape_of
from engine_plugin.tables.shape_table import ShapeTable, fitted_table
from engine_plugin.tables.style import Skinning
from engine_plugin.viewer.stand_ins import heat_map, statue
from engine_plugin.viewer.survey import Survey

_SWEEP_SAMPLES = 8
_MOST_SWEPT = 50_000  # vertices. With more, the looser bounds of culling are used
_FRAME_RATE = 30  # for stepping through a clip that names none


class Subject:
    """Its entities are in the current esper world until `remove`."""

    def __init__(self, model: Model) -> None:
        self.model, self.survey = model, Survey(model)
        self.skeleton, self._player = Skeleton(model.rig), AnimationPlayer(model.clips)
        self.clip: Clip | None = None
        self.idling = False
        self.on_cpu = False
        self.skinning: Skinning = "linear"
        self.joint = self.survey.spine  # the chosen one
        self.shows_weights = False
        sample = self.survey.sample()
        self._sample = SkinnedMesh(sample) if sample else None
        self._mesh = SkinnedMesh(model)
        self._used = np.unique(index_array(shape_of(model), range(len(model.meshes)))[0])  # by a face
        self._heated: int | None = None  # the joint whose weights `_mesh` shows
        self._carved: object = None  # what the statue was made from
        self.entity = spawn(model, self.skeleton, self._player, self._mesh)
        self._statue = esper.create_entity(SkinnedMesh(Model()))

    def remove(self) -> None:
        for entity in (self.entity, self._statue):
            esper.delete_entity(entity, immediate=True)

    @property
    def time(self) -> float:
        track = self._player.current
        return track.time if track else 0.0

    @time.setter
    def time(self, time: float) -> None:
        if track := self._player.current:
            track.time = time

    @cached_property
    def shapes(self) -> ShapeTable | None:
        """Those that `BodyShapes` would fit. A prop has none."""
        try:
            return fitted_table(self.model.rig)
        except ValueError:
            return None

    def contacts(self) -> list[list[tuple[float, float]]]:
        """For each foot, the shares of the clip from and to which it is down."""
        clip = self.clip
        if clip is None or self.idling or not (clip.duration and self.model.rig.anatomy.legs):
            return []
        rounds = (np.array(spans).reshape(-1, 2) / clip.duration for spans in clip.gait.contacts.values())
        return [
            [(a, b) for a, b in np.concatenate([one, one - 1]).clip(0, 1).tolist() if a < b] for one in rounds
        ]

    def play(self, clip: Clip | None) -> None:
        """None is the rest pose."""
        self.clip = clip
        if self.idling:
            self.idling = False
            esper.remove_component(self.entity, ProceduralPose)
        self._player.stop()
        if clip is not None:
            self._player.play(clip)

    def skip_clips(self, count: int) -> None:
        choices = [None, *self.model.clips]
        self.play(choices[(choices.index(self.clip) + count) % len(choices)])

    def skip_frames(self, count: int) -> None:
        if self.clip is not None:
            self.time += count / (self.clip.frame_rate or _FRAME_RATE)

    def skip_joints(self, count: int) -> None:
        """Among those that move any vertex."""
        choices = self.survey.bound or self.survey.joints
        if choices and self.joint is not None:
            at = choices.index(self.joint) + count if self.joint in choices else 0
            self.joint = choices[at % len(choices)]

    def toggle_idle(self) -> None:
        """Raises `ValueError`, and goes on as before, for a rig that cannot stand at ease."""
        if self.idling:
            self.play(self.clip)
            return
        idle = Idle()
        prepare_layer(idle, LayerContext(self.model.rig))
        self._player.stop()
        esper.add_component(self.entity, ProceduralPose(idle))
        self.idling = True

    def dress(self) -> None:
        """Brings what is drawn up to date with the settings and the pose."""
        heated = self.joint if self.shows_weights else None
        if heated != self._heated:
            shown = self.model if heated is None else heat_map(self.model, self.survey.weights(heated))
            self._heated, self._mesh = heated, SkinnedMesh(shown)
            esper.add_component(self.entity, self._mesh)
        self._mesh.skinning, self._mesh.visible = self.skinning, not self.on_cpu
        if self.on_cpu:
            wanted = (
                heated,
                self.skinning,
                self.skeleton.matrices.tobytes(),
                self.skeleton.pose.morph_weights.tobytes(),
            )
            if wanted != self._carved:
                self._carved = wanted
                carved = statue(self._mesh.model, self.skeleton.pose, skinned_vertices(self.entity))
                esper.add_component(self._statue, SkinnedMesh(carved))
        esper.component_for_entity(self._statue, SkinnedMesh).visible = self.on_cpu

    def joint_positions(self) -> Floats:
        """Of every node."""
        return self.skeleton.pose.matrices[:, :3, 3]

    def sample_position(self) -> Floats | None:
        if self._sample is None:
            return None
        self._sample.skinning = self.skinning
        return np.asarray(model_vertices(self._sample, self.skeleton)[0])

    def bounds(self) -> Floats:
        """Those that culling uses, or without a mesh those of the joints."""
        if self.survey.vertices or not self.survey.joints:
            return world_bounds(self.entity)
        return _corners(self.joint_positions()[self.survey.joints])

    def sweep(self) -> Floats:
        """The bounds of the whole clip."""
        now, boxes = self.time, []
        for time in (*np.linspace(0, self.clip.duration if self.clip else 0, _SWEEP_SAMPLES), now):
            self.time = time
            esper.process(0)
            exact = len(self._used) and self.survey.vertices <= _MOST_SWEPT
            boxes.append(_corners(skinned_vertices(self.entity)[self._used]) if exact else self.bounds())
        return _corners(np.concatenate(boxes))


def _corners(points: Floats) -> Floats:
    return np.array([points.min(axis=0), points.max(axis=0)])
