"""The platforms and instruction sets that kernels are built for."""

import functools
import platform
import sys
import sysconfig
from typing import NamedTuple

from numpy._core._multiarray_umath import __cpu_features__  # It has asked both processor and system.


class Platform(NamedTuple):
    triple: str  # LLVM's name for it.
    zig: str  # The linker's.
    tag: str  # A wheel's.
    suffix: str
    processors: tuple[str, ...]  # LLVM's names for its instruction sets, the most capable first.


_X86 = "x86-64-v4", "x86-64-v3", "x86-64-v2"
PLATFORMS = {
    "linux-x86_64": Platform(
        "x86_64-unknown-linux-gnu", "x86_64-linux-gnu.2.28", "manylinux_2_28_x86_64", ".so", _X86
    ),
    "linux-arm64": Platform(
        "aarch64-unknown-linux-gnu", "aarch64-linux-gnu.2.28", "manylinux_2_28_aarch64", ".so", ("generic",)
    ),
    "windows-x86_64": Platform("x86_64-w64-windows-gnu", "x86_64-windows-gnu", "win_amd64", ".dll", _X86),
    "windows-arm64": Platform(
        "aarch64-w64-windows-gnu", "aarch64-windows-gnu", "win_arm64", ".dll", ("generic",)
    ),
    "macos-x86_64": Platform(
        "x86_64-apple-macosx11.0", "x86_64-macos.11.0", "macosx_11_0_x86_64", ".dylib", _X86[1:]
    ),
    "macos-arm64": Platform(
        "arm64-apple-macosx11.0", "aarch64-macos.11.0", "macosx_11_0_arm64", ".dylib", ("apple-m1",)
    ),
}
_V2 = "SSE3", "SSSE3", "SSE41", "SSE42", "POPCNT"
_V3 = *_V2, "AVX", "AVX2", "FMA3", "F16C"  # All that have these have BMI, LZCNT and MOVBE too.
_NEEDS = {
    "x86-64-v2": _V2,
    "x86-64-v3": _V3,
    "x86-64-v4": (*_V3, "AVX512F", "AVX512CD", "AVX512VL", "AVX512BW", "AVX512DQ"),
}


@functools.cache
def this_platform() -> str | None:
    """That of this Python, which may not be the machine's. None if it is none of `PLATFORMS`."""
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    # Windows tells an emulated program the real processor, and a Mac's Python may be built for two.
    machine = sysconfig.get_platform().rpartition("-")[2] if system == "windows" else platform.machine()
    name = f"{system}-{ {'amd64': 'x86_64', 'aarch64': 'arm64'}.get(machine, machine) }"
    is_musl = "musl" in (sysconfig.get_config_var("MULTIARCH") or "")
    return name if name in PLATFORMS and sys.maxsize > 2**32 and not is_musl else None


def runs_here(processor: str) -> bool:
    return all(__cpu_features__.get(feature) for feature in _NEEDS.get(processor, ()))
