"""Loads the kernels that came with the package, unless they are stale, damaged or for another machine."""

import ctypes
import functools
import hashlib
import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from engine_plugin.kernels.runtime.binding import bind
from engine_plugin.kernels.runtime.sources import CHECKS_BOUNDS, FOLDER, digest_of, has_sources, symbol_of
from engine_plugin.kernels.runtime.targets import PLATFORMS, runs_here, this_platform

BUILT = FOLDER / "built"
MANIFEST = "kernels.json"
# Freezing for macOS rewrites a library and signs it again. The system then checks that signature.
_IS_RESIGNED = sys.platform == "darwin" and not has_sources()


class Build(NamedTuple):
    library: ctypes.CDLL | None
    digests: dict[str, str]  # That of the source of each module in it.
    remark: str  # The instruction set, or why there is no library.


@functools.cache
def load_build() -> Build:
    if CHECKS_BOUNDS and has_sources():
        return Build(None, {}, "NUMBA_BOUNDSCHECK is set")
    try:
        manifest = json.loads((BUILT / MANIFEST).read_bytes())
        if (platform := manifest["platform"]) != this_platform():
            return Build(None, {}, f"they were built for {platform}")
        remark = f"they were built for other processors: {', '.join(manifest['libraries'])}"
        for processor in filter(runs_here, PLATFORMS[platform].processors):
            if processor in manifest["libraries"]:
                path = BUILT / (processor + PLATFORMS[platform].suffix)
                if path.is_file() and (
                    _IS_RESIGNED
                    or checksum(path.read_bytes(), manifest["digests"]) == manifest["libraries"][processor]
                ):
                    return Build(ctypes.CDLL(str(path)), manifest["digests"], processor)
                remark = f"{path} is missing, or has changed since it was built"
        return Build(None, {}, remark)
    except FileNotFoundError:
        return Build(None, {}, "none were built with the package")
    except (OSError, ValueError, LookupError, TypeError) as error:
        return Build(None, {}, f"those in {BUILT} cannot be loaded: {error}")


def checksum(library: bytes, digests: dict[str, str]) -> str:
    """It covers the digests too, so that a manifest never vouches for another build's library."""
    return hashlib.sha256(_unsigned(library) + json.dumps(digests, sort_keys=True).encode()).hexdigest()


def _unsigned(library: bytes) -> bytes:
    """A game may sign its DLLs. That appends a certificate, and sets two fields of the header."""
    if not library.startswith(b"MZ"):
        return library
    header = int.from_bytes(library[60:64], "little")
    end = int.from_bytes(library[header + 168 : header + 172], "little") or len(library)
    return library[: header + 88] + library[header + 92 : header + 168] + library[header + 176 : end]


def find(function: Callable[..., Any]) -> Any:
    """None unless the build has this kernel as its source now is."""
    library, digests, _ = load_build()
    module = function.__module__
    if library is None or module not in digests or (has_sources() and digests[module] != digest_of(module)):
        return None
    return bind(
        symbol_of(function), lambda name: ctypes.addressof(ctypes.c_char.in_dll(library, name)), library
    )
