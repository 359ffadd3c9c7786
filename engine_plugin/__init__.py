"""Skeletal animation for esper and pyglet. The names here are the whole public surface."""

from engine_plugin.assets.clip import Clip as Clip
from engine_plugin.assets.curves import Channel as Channel
from engine_plugin.assets.errors import ModelError as ModelError
from engine_plugin.assets.errors import ModelWarning as ModelWarning
from engine_plugin.assets.material import Material as Material
from engine_plugin.assets.material import Texture as Texture
from engine_plugin.assets.mesh import Mesh as Mesh
from engine_plugin.assets.mesh import MorphTarget as MorphTarget
from engine_plugin.assets.mesh import Skin as Skin
from engine_plugin.assets.model import CollisionBox as CollisionBox
from engine_plugin.assets.model import Model as Model
from engine_plugin.assets.pose import Pose as Pose
from engine_plugin.assets.quaternions import from_axis_angle as from_axis_angle
from engine_plugin.assets.retarget import retarget as retarget
from engine_plugin.assets.rig import Morph as Morph
from engine_plugin.assets.rig import Rig as Rig
from engine_plugin.bundled import bundled_character as bundled_character
from engine_plugin.formats.loading import load_model as load_model
