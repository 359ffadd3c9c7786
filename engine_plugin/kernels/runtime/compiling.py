"""Turns annotated functions into machine code, and keeps that code on disk between runs."""

import functools
import hashlib
import inspect
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, get_args, get_origin

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.misc.appdirs import user_cache_dir

from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Rows, Singles

_ARGUMENT_TYPES: dict[Any, Any] = {
    int: numba.int64,
    float: numba.float64,
    bool: numba.boolean,
    Address: numba.int64,
    Longs: numba.int64[::1],
    Singles: numba.float32[::1],
    Doubles: numba.float64[::1],
}
# Kernels allocate nothing, so they do without numba's reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": {"contract"}}
_NOTICE = (
    "esper-rig: compiling animation kernels for this computer. This happens once, and can take a minute."
)

_P = ParamSpec("_P")
_R = TypeVar("_R")

_lock = threading.RLock()
_compilers: list[Callable[[], Any]] = []

if sys.platform != "win32":  # A child must not inherit a compiler that another thread is in the middle of.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A function that only compiled code calls, pasted into each caller."""
    return _Helper(function, forceinline=True)  # type: ignore[return-value]


def compiled(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A function that only compiled code calls. For large ones, which compile faster when not pasted."""
    return _Helper(function)  # type: ignore[return-value]


class _Helper:
    """It stands in for numba's dispatcher, which is slow to make and which a cached kernel never needs."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._function, self._options = function, options

    @functools.cached_property
    def _numba_type_(self) -> Any:
        dispatcher = self._dispatcher = numba.njit(no_cpython_wrapper=True, **self._options, **_OPTIONS)(
            self._function
        )
        template_for = dispatcher.get_call_template

        def template_for_plain_types(args: Any, keywords: Any) -> Any:
            # numba would compile the function again for every constant that it is called with.
            return template_for(tuple(map(numba.types.unliteral, args)), keywords)

        dispatcher.get_call_template = template_for_plain_types
        return numba.types.Dispatcher(dispatcher)


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A function that Python calls. It compiles on its first call, for its annotated types alone."""
    ready: Any = None

    def compile_now() -> Any:
        nonlocal ready
        with _lock:
            ready = ready or _compile(function)
        return ready

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return (ready or compile_now())(*args)

    _compilers.append(compile_now)
    call.compile = compile_now  # type: ignore[attr-defined]
    return call  # type: ignore[return-value]


def compile_kernels(*kernels: Any) -> None:
    """Compiles these kernels, or loads them from disk. With none given, all that have been imported."""
    for compile_now in [chosen.compile for chosen in kernels] or _compilers:
        compile_now()


def _compile(function: Callable[..., Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_argument_type(parameter.annotation) for parameter in parameters)
    folder = _cache_folder()
    if folder is None or not any(folder.glob(f"*/*.{function.__name__}-*.nbi")):
        _announce()
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = numba.njit(cache=folder is not None, nogil=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = previous
    if not _load_quickly(dispatcher, signature):
        try:
            dispatcher.compile(signature)
        except numba.NumbaError as error:
            error.add_note(f"While compiling the kernel {function.__module__}.{function.__name__}")
            raise
    dispatcher.disable_compile()
    return dispatcher


def _argument_type(annotation: Any) -> Any:
    if get_origin(annotation) is Rows:
        return numba.from_dtype(np.dtype(*get_args(annotation)))[::1]
    return _ARGUMENT_TYPES[annotation]


def _load_quickly(dispatcher: Any, signature: tuple[Any, ...]) -> bool:
    """Before numba reads its cache it imports its whole compiler, which takes a fifth of a start."""
    try:
        with global_compiler_lock:
            cached = dispatcher._cache._load_overload(signature, dispatcher.targetctx)
            if cached is not None:
                dispatcher.add_overload(cached)
    except Exception:  # these are numba's internals, and its own route reports what is really wrong
        return False
    return cached is not None


@functools.cache
def _announce() -> None:
    if sys.stderr:  # a windowed program has none
        print(_NOTICE, file=sys.stderr, flush=True)


@functools.cache
def _cache_folder() -> Path | None:
    """A writable folder for this version of the kernels, if there is any.

    numba notices a change only in a kernel's own file. A stale kernel would misread records, so the
    folder is named after the contents of every file in kernels/.
    """
    here = Path(__file__).parents[1]
    sources = sorted(here.rglob("*.py"))
    if not sources:  # a frozen program
        return None
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    name = f"kernels-{digest}{'-checked' if numba.config.BOUNDSCHECK else ''}"
    beside = here / "__pycache__"
    chosen = [Path(numba.config.CACHE_DIR)] if numba.config.CACHE_DIR else []
    for parent in (*chosen, beside, Path(user_cache_dir("esper-rig", False))):
        try:
            os.makedirs(parent / name, exist_ok=True)
            tempfile.TemporaryFile(dir=parent / name).close()
        except OSError:
            continue
        if parent == beside:  # other installs may share the other folders
            for old in beside.glob("kernels-*"):
                if digest not in old.name:
                    shutil.rmtree(old, ignore_errors=True)
        return parent / name
    return None
