"""Makes docs/api.md from signatures and docstrings."""

import inspect

import engine_plugin
from tests.support import ROOT, surface

PATH = ROOT / "docs" / "api.md"
INTRODUCTION = """# API reference

Import everything from `engine_plugin`. Its submodules, and names that start with an underscore, are private.
A class shown without arguments is one that you get from a call. This page is made from the docstrings, and
the source has the type annotations. See [conventions](getting-started.md#conventions) for units and spaces.
"""
SECTIONS = {
    "Setting up": "install Plugin spawn warm_up open_window has_display screenshot",
    "Characters": """Transform Skeleton SkinnedMesh Attachment LevelOfDetail skinned_vertices world_bounds
        from_axis_angle""",
    "Playback": """AnimationPlayer Track Change AnimationEvent ModelMask RootMotion BlendSpace1D BlendSpace2D
        StateMachine State Transition""",
    "Procedural motion": """ProceduralPose Layer Breathing Idle ProceduralWalk LookAt TwoBoneIK FootPlacement
        SpringChain JointOffset Aim ChainIK TwistConstraint AimConstraint CopyConstraint
        skeleton_batches SkeletonBatch PoseArrays LayerBatch""",
    "Locomotion": "Locomotion Footstep FootLock Gait Paces MotionLibrary Match",
    "Bodies": "BodyShapes Capsule Sphere Plane Ragdoll",
    "Avatars": "Grip Face Speech SecondaryMotion Avatar",
    "Creatures": "Anatomy Leg",
    "Assets": """load_model load_model_async bundled_character retarget Model Rig Humanoid Morph Pose Clips
        Clip Channel Mesh Skin MorphTarget Material Toon Texture ModelLight CollisionBox ModelError
        ModelWarning""",
    "Rendering": """Camera DirectionalLight PointLight SpotLight AmbientLight Environment Fog Sky Shader
        skinning_glsl DrawStats""",
    "Gameplay": (
        "install_gameplay CollisionWorld RayHit RayHits BoxCollider MeshCollider CharacterMover FollowCamera"
    ),
    "Tools": "show_overlay Overlay watch_model",
    "Saving and networking": """save_world load_world pack_character unpack_character pack_pose unpack_pose
        PoseOverride""",
    "Systems": "Stage " + " ".join(name for name in vars(engine_plugin) if name.endswith("System")),
}
PROTOCOLS = {
    "__getitem__": "`x[key]`",
    "__setitem__": "`x[key] = value`",
    "__contains__": "`key in x`",
    "__iter__": "iteration",
    "__len__": "`len(x)`",
}


def _paragraphs(doc):
    return [
        " ".join(paragraph.split()) for paragraph in inspect.cleandoc(doc or "").split("\n\n") if paragraph
    ]


def _entry(name, value, public):
    blocks = [f"### {name}"]
    if (heading := surface.heading(name, value)) != name:
        blocks.append(f"`{heading}`")
    if not (value.__doc__ or "").startswith(f"{name}("):  # which is how Python fills in a missing one
        blocks += _paragraphs(value.__doc__)
    if name.endswith("System"):
        return [f"- `{name}`: {' '.join(blocks[2:])}"]
    parent = next((base for base in getattr(value, "__mro__", ())[1:] if base in public.values()), None)
    own = [member for member in surface.members(value) if not (parent and issubclass(parent, member.owner))]
    rows = [
        f"- `{m.name}{m.shape.removesuffix(' (settable)')}`: {' '.join(_paragraphs(m.doc))}"
        for m in own
        if m.doc and m.name not in PROTOCOLS
    ]
    plain = [
        f"`{m.name}{m.shape.removesuffix(' (settable)')}`" for m in own if not (m.doc or m.name in PROTOCOLS)
    ]
    plain += [PROTOCOLS[m.name] for m in own if m.name in PROTOCOLS]
    plain += [f"all that `{parent.__name__}` has"] if parent else []
    rows += [f"- {'Also' if rows else 'Has'} {', '.join(plain)}."] if plain else []
    return [*blocks, "\n".join(rows)] if rows else blocks


def text():
    public, blocks = surface.names(), [INTRODUCTION.rstrip()]
    placed = " ".join(SECTIONS.values()).split()
    assert sorted(placed) == sorted(public), f"SECTIONS must list each name once: {set(placed) ^ set(public)}"
    for section, listed in SECTIONS.items():
        blocks.append(f"## {section}")
        for name in listed.split():
            blocks += _entry(name, public[name], public)
    return "\n\n".join(blocks) + "\n"
