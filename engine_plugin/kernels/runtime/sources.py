"""Tells which source a kernel is made from. One that is built from any other would misread records."""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1]
PACKAGE = "engine_plugin.kernels."
CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
_IMPORT = re.compile(rb"^from engine_plugin\.kernels((?:\.\w+)*) import (\([^)]*|.*)", re.MULTILINE)
# These shape the code of every kernel, though none imports them.
_COMPILER = [f"runtime/compiler/{name}" for name in ("frontend", "intrinsics", "entry", "backend")]


def symbol_of(function: Callable[..., Any]) -> str:
    return re.sub(r"\W", "_", f"rig_{function.__module__.removeprefix(PACKAGE)}_{function.__name__}")


def has_sources() -> bool:
    """A frozen program has none."""
    return (FOLDER / "records.py").is_file()


@functools.cache
def digest_of(module: str) -> str | None:
    """That of a module of kernels and of all that it imports. None for any other module."""
    if not module.startswith(PACKAGE):
        return None
    waiting, found = [module.removeprefix(PACKAGE).replace(".", "/"), *_COMPILER], dict[str, bytes]()
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], imported = _read(name)
            waiting += imported
    return hashlib.sha256(b"".join(found[name] for name in sorted(found))).hexdigest()[:24]


@functools.cache
def _read(name: str) -> tuple[bytes, list[str]]:
    """A file's digest, and the modules that it imports."""
    text, imported = (FOLDER / f"{name}.py").read_bytes(), list[str]()
    for dotted, members in _IMPORT.findall(text):
        path = dotted.decode().replace(".", "/")
        is_package = (FOLDER / path[1:]).is_dir()
        below = (
            [f"{path}/{member}" for member in re.findall(r"\w+", members.decode())] if is_package else [path]
        )
        imported += (module[1:] for module in below)
    return hashlib.sha256(text).digest(), imported
