"""Brings the shaders and the built kernels into a frozen game, and leaves the compiler out."""

from importlib.util import find_spec

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from engine_plugin.kernels.runtime.prebuilt import BUILT, load_build
from engine_plugin.kernels.runtime.sources import digest_of

_COMPILER = "engine_plugin.kernels.runtime.compiler"

# A frozen game has no source to compare its kernels with, so that is done here.
_build = load_build()
if _build.library is None or any(digest != digest_of(module) for module, digest in _build.digests.items()):
    _reason = "their source has changed" if _build.library else _build.remark
    raise SystemExit(f"esper-rig has no kernels to ship, since {_reason}. Install it again with pip.")

datas = [(str(BUILT), "engine_plugin/kernels/built"), *collect_data_files("engine_plugin.shaders")]
# Readers, scenes and decompressors are imported by name.
hiddenimports = [
    *collect_submodules(
        "engine_plugin", lambda name: not name.startswith((_COMPILER, "engine_plugin.freezing"))
    ),
    *filter(find_spec, ("DracoPy", "meshopt")),
]
excludedimports = [_COMPILER, "numba", "llvmlite"]
