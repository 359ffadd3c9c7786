"""Builds every kernel into one library for each of a platform's instruction sets. setup.py calls it."""

import importlib
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from engine_plugin.kernels.runtime.cache import cached
from engine_plugin.kernels.runtime.compiler import backend
from engine_plugin.kernels.runtime.prebuilt import MANIFEST, checksum
from engine_plugin.kernels.runtime.sources import FOLDER, PACKAGE, digest_of
from engine_plugin.kernels.runtime.targets import PLATFORMS, Platform

_MOST_WORKERS = 4  # Each lowers the helpers that it needs again, so more gain little.
# The package's own __init__ imports libraries that a build does not have.
_SKIP_INIT = f"""
import gc, sys, types
gc.set_threshold(100_000)  # numba makes millions of objects, and keeps most of them.
sys.modules["engine_plugin"] = package = types.ModuleType("engine_plugin")
package.__path__ = [{str(FOLDER.parent)!r}]
"""


def build(platform: str, folder: Path) -> None:
    """Replaces the folder. The manifest comes last, so that a build that is cut short is never loaded."""
    target, modules = PLATFORMS[platform], _modules()
    workers, start = min(os.cpu_count() or 1, _MOST_WORKERS), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, start, exec, (_SKIP_INIT, {})) as pool:
        codes = [code for found in pool.map(partial(_compile, target), modules) for code in found]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    digests, libraries = {module: digest_of(module) or "" for module in modules}, {}
    for processor in target.processors:
        library = _link(target, processor + target.suffix, [code[processor] for code in codes])
        (folder / (processor + target.suffix)).write_bytes(library)
        libraries[processor] = checksum(library, digests)
    manifest = {"platform": platform, "digests": digests, "libraries": libraries}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="ascii")


def _modules() -> list[str]:
    """Those that have kernels. Neighbours share helpers, and the deepest take longest."""
    files = sorted(FOLDER.rglob("*.py"), key=lambda path: (-len(path.parts), path))
    names = (path.relative_to(FOLDER).with_suffix("") for path in files if b"\n@kernel" in path.read_bytes())
    return [PACKAGE + ".".join(name.parts) for name in names]


def _compile(platform: Platform, module: str) -> list[dict[str, bytes]]:
    """For each of a module's kernels, its code for each processor."""
    members = vars(importlib.import_module(module)).values()
    return [
        _codes(platform, one.__wrapped__)
        for one in members
        if hasattr(one, "load") and getattr(one, "__module__", "") == module
    ]


def _codes(platform: Platform, function: Any) -> dict[str, bytes]:
    targets = [backend.Target(platform.triple, processor) for processor in platform.processors]

    def lowered() -> bytes:
        from engine_plugin.kernels.runtime.compiler.frontend import lower_kernel

        return bytes(lower_kernel(function).as_bitcode())

    @cache
    def optimised() -> Any:
        """Vectors are explicit, so the instruction sets differ only once code is emitted."""
        return backend.optimise(
            llvm.parse_bitcode(cached(function, llvm.llvm_version_info, lowered)), targets[len(targets) // 2]
        )

    def emitted(target: backend.Target) -> bytes:
        return backend.emit(optimised().clone(), target)

    return {target.processor: cached(function, target, partial(emitted, target)) for target in targets}


def _link(platform: Platform, name: str, codes: list[bytes]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{index}.o" for index in range(len(codes))]
        for file, code in zip(files, codes, strict=True):
            Path(folder, file).write_bytes(code)
        linker = [sys.executable, "-m", "ziglang", "cc", "-target", platform.zig, "-shared", "-O2", "-s"]
        subprocess.run([*linker, "-o", name, *files], cwd=folder, check=True)
        return Path(folder, name).read_bytes()
