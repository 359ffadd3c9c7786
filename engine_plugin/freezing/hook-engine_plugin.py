"""Brings the shaders and the built kernels into a frozen game, and leaves the compiler out."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PyInstaller.config import CONF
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


def hook(api: Any) -> None:
    """A Python built from source on Linux carries 16 MB of debugging tables, which no player needs."""
    for place, (name, source, kind) in enumerate(api.analysis.binaries):
        if sys.platform == "linux" and name.startswith("libpython") and kind == "BINARY":
            stripped = str(Path(CONF["workpath"], name))
            subprocess.run(
                ["objcopy", "--strip-debug", source, stripped], check=True
            )  # PyInstaller needs it too.
            api.analysis.binaries[place] = name, stripped, kind
