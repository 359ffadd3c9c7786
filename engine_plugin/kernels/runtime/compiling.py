"""Marks the functions that become machine code, and finds that code when Python first calls one."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from engine_plugin.kernels.runtime import cache, prebuilt

_P = ParamSpec("_P")
_R = TypeVar("_R")

_lock = threading.RLock()
KERNELS: list[Any] = []  # All that have been imported.

if sys.platform != "win32":  # A child must not inherit a compiler that another thread is in the middle of.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Inner:
    """Something that only compiled code calls: `name` is that of its maker in compiler/intrinsics.py."""

    def __init__(self, name: str, *details: Any) -> None:
        self.name, self.details = name, details

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """numba asks for this, so it has been imported by then."""
        from engine_plugin.kernels.runtime.compiler import intrinsics

        return intrinsics.function_type(self.name, self.details)


def inner(name: str, *details: Any) -> Any:
    return Inner(name, *details)


def inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A function that only compiled code calls, pasted into each caller."""
    return inner("helper", function, True)  # type: ignore[no-any-return]


def compiled(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A function that only compiled code calls. For large ones, which compile faster when not pasted."""
    return inner("helper", function, False)  # type: ignore[no-any-return]


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A function that Python calls, with its annotated types alone. It lets go of the GIL."""
    ready: Any = None

    def load() -> Any:
        nonlocal ready
        with _lock:
            ready = ready or prebuilt.find(function) or cache.find_or_compile(function)
        return ready

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return (ready or load())(*args)

    call.load = load  # type: ignore[attr-defined]
    KERNELS.append(call)
    return call  # type: ignore[return-value]


def compile_kernels(*kernels: Any) -> None:
    """Loads these kernels, and compiles those that are not built. With none given, all that are imported."""
    for chosen in kernels or KERNELS:
        chosen.load()
