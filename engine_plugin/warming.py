"""Does ahead of time what would otherwise happen on first use."""

from engine_plugin.anatomy.anatomy import is_creature
from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.assets.model import Model
from engine_plugin.kernels.runtime.compiling import compile_kernels
from engine_plugin.layers.leg_plan import leg_plan
from engine_plugin.layers.motion_set import Request, motion_set
from engine_plugin.tables.clip_table import clip_table


def warm_up(*models: Model) -> None:
    """Loads every kernel, and prepares the rigs and clips of `models`. For a loading screen.

    It needs no window and no world, and may run in a thread. `Plugin.prepare` does the same for GL.
    """
    for model in models:
        if not isinstance(model, Model):
            raise TypeError(f"warm_up takes models, such as load_model gives, not {model!r}")
    compile_kernels()
    for model in models:
        len(model.rig.humanoid)  # finds the roles
        for clip in model.clips:
            clip_table(clip, model.rig)
        if is_creature(model.rig) or all(role in model.rig.humanoid for role in ("hips", *LIMB_ROOTS)):
            motion_set(leg_plan(model.rig, model, "Locomotion"), model.clips, Request(), None)
