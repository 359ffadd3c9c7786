"""Skeletal animation for esper and pyglet. The names here are the whole public surface."""

from engine_plugin.anatomy.anatomy import Anatomy, Leg
from engine_plugin.anatomy.gait import Gait
from engine_plugin.anatomy.paces import Paces
from engine_plugin.anatomy.retarget import retarget
from engine_plugin.assets.avatar import Avatar
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.errors import ModelError, ModelWarning
from engine_plugin.assets.material import Material, Texture, Toon
from engine_plugin.assets.mesh import Mesh, MorphTarget, Skin
from engine_plugin.assets.model import CollisionBox, Model
from engine_plugin.assets.model_light import ModelLight
from engine_plugin.assets.quaternions import from_axis_angle
from engine_plugin.assets.rig import Morph, Pose, Rig
from engine_plugin.assets.shader import Shader
from engine_plugin.assets.shapes import Capsule, Plane, Sphere
from engine_plugin.bundled import bundled_character
from engine_plugin.components.ambient_light import AmbientLight
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.attachment import Attachment
from engine_plugin.components.blend_space import BlendSpace1D, BlendSpace2D
from engine_plugin.components.body_shapes import BodyShapes
from engine_plugin.components.box_collider import BoxCollider
from engine_plugin.components.camera import Camera
from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.components.directional_light import DirectionalLight
from engine_plugin.components.environment import Environment
from engine_plugin.components.face import Face
from engine_plugin.components.fog import Fog
from engine_plugin.components.follow_camera import FollowCamera
from engine_plugin.components.grip import Grip
from engine_plugin.components.level_of_detail import LevelOfDetail
from engine_plugin.components.locomotion import Locomotion
from engine_plugin.components.mesh_collider import MeshCollider
from engine_plugin.components.point_light import PointLight
from engine_plugin.components.pose_override import PoseOverride
from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.ragdoll import Ragdoll
from engine_plugin.components.root_motion import RootMotion
from engine_plugin.components.secondary_motion import SecondaryMotion
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.components.sky import Sky
from engine_plugin.components.spot_light import SpotLight
from engine_plugin.components.state_machine import State, StateMachine
from engine_plugin.components.transform import Transform
from engine_plugin.entities import skinned_vertices, spawn, world_bounds
from engine_plugin.formats.loading import load_model, load_model_async
from engine_plugin.layers.aim import Aim
from engine_plugin.layers.batch import LayerBatch, SkeletonBatch
from engine_plugin.layers.breathing import Breathing
from engine_plugin.layers.chain_ik import ChainIK
from engine_plugin.layers.constraints import AimConstraint, CopyConstraint, TwistConstraint
from engine_plugin.layers.foot_lock import FootLock
from engine_plugin.layers.foot_placement import FootPlacement
from engine_plugin.layers.idle import Idle
from engine_plugin.layers.joint_offset import JointOffset
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.look_at import LookAt
from engine_plugin.layers.matching.library import MotionLibrary
from engine_plugin.layers.matching.playing import Match
from engine_plugin.layers.procedural_walk import ProceduralWalk
from engine_plugin.layers.spring_chain import SpringChain
from engine_plugin.layers.stepping import Footstep
from engine_plugin.layers.two_bone_ik import TwoBoneIK
from engine_plugin.overlay.overlay import Overlay, show_overlay
from engine_plugin.physics.collision_world import CollisionWorld
from engine_plugin.playback.track import AnimationEvent, Track
from engine_plugin.playback.transitions import Transition
from engine_plugin.plugin import Plugin, install, install_gameplay
from engine_plugin.reloading.watching import watch_model
from engine_plugin.render.frame import DrawStats
from engine_plugin.saving.packets import pack_character, unpack_character
from engine_plugin.saving.poses import pack_pose, unpack_pose
from engine_plugin.saving.worlds import load_world, save_world
from engine_plugin.shaders import skinning_glsl
from engine_plugin.speech.speech import Speech
from engine_plugin.stage import Stage
from engine_plugin.systems.attachments import AttachmentSystem
from engine_plugin.systems.blending import BlendingSystem
from engine_plugin.systems.control import ControlSystem
from engine_plugin.systems.detail import DetailSystem
from engine_plugin.systems.events import EventSystem
from engine_plugin.systems.following import FollowCameraSystem
from engine_plugin.systems.hierarchy import HierarchySystem
from engine_plugin.systems.movement import MovementSystem
from engine_plugin.systems.palette_upload import PaletteUploadSystem
from engine_plugin.systems.procedural import ProceduralSystem
from engine_plugin.systems.ragdolls import RagdollSystem
from engine_plugin.systems.render import RenderSystem
from engine_plugin.systems.root_movement import RootMovementSystem
from engine_plugin.systems.sampling import SamplingSystem
from engine_plugin.tables.mask_table import ModelMask
from engine_plugin.warming import warm_up
from engine_plugin.window import has_display, open_window, screenshot
from engine_plugin.world.batches import skeleton_batches

__all__ = [
    "Aim",
    "AimConstraint",
    "AmbientLight",
    "Anatomy",
    "AnimationEvent",
    "AnimationPlayer",
    "Attachment",
    "AttachmentSystem",
    "Avatar",
    "BlendSpace1D",
    "BlendSpace2D",
    "BlendingSystem",
    "BodyShapes",
    "BoxCollider",
    "Breathing",
    "Camera",
    "Capsule",
    "ChainIK",
    "Channel",
    "CharacterMover",
    "Clip",
    "CollisionBox",
    "CollisionWorld",
    "ControlSystem",
    "CopyConstraint",
    "DetailSystem",
    "DirectionalLight",
    "DrawStats",
    "Environment",
    "EventSystem",
    "Face",
    "Fog",
    "FollowCamera",
    "FollowCameraSystem",
    "FootLock",
    "FootPlacement",
    "Footstep",
    "Gait",
    "Grip",
    "HierarchySystem",
    "Idle",
    "JointOffset",
    "Layer",
    "LayerBatch",
    "Leg",
    "LevelOfDetail",
    "Locomotion",
    "LookAt",
    "Match",
    "Material",
    "Mesh",
    "MeshCollider",
    "Model",
    "ModelError",
    "ModelLight",
    "ModelMask",
    "ModelWarning",
    "Morph",
    "MorphTarget",
    "MotionLibrary",
    "MovementSystem",
    "Overlay",
    "Paces",
    "PaletteUploadSystem",
    "Plane",
    "Plugin",
    "PointLight",
    "Pose",
    "PoseOverride",
    "ProceduralPose",
    "ProceduralSystem",
    "ProceduralWalk",
    "Ragdoll",
    "RagdollSystem",
    "RenderSystem",
    "Rig",
    "RootMotion",
    "RootMovementSystem",
    "SamplingSystem",
    "SecondaryMotion",
    "Shader",
    "Skeleton",
    "SkeletonBatch",
    "Skin",
    "SkinnedMesh",
    "Sky",
    "Speech",
    "Sphere",
    "SpotLight",
    "SpringChain",
    "Stage",
    "State",
    "StateMachine",
    "Texture",
    "Toon",
    "Track",
    "Transform",
    "Transition",
    "TwistConstraint",
    "TwoBoneIK",
    "bundled_character",
    "from_axis_angle",
    "has_display",
    "install",
    "install_gameplay",
    "load_model",
    "load_model_async",
    "load_world",
    "open_window",
    "pack_character",
    "pack_pose",
    "retarget",
    "save_world",
    "screenshot",
    "show_overlay",
    "skeleton_batches",
    "skinned_vertices",
    "skinning_glsl",
    "spawn",
    "unpack_character",
    "unpack_pose",
    "warm_up",
    "watch_model",
    "world_bounds",
]
