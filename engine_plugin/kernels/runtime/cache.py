"""Compiles a kernel that was not built with the package, and keeps its code on disk if it can."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine_plugin.kernels.runtime.binding import bind
from engine_plugin.kernels.runtime.prebuilt import load_build
from engine_plugin.kernels.runtime.sources import CHECKS_BOUNDS, digest_of, has_sources, symbol_of

_MOST_FILES = 2000  # The oldest go beyond this.


def find_or_compile(function: Callable[..., Any]) -> Any:
    if not has_sources():
        raise RuntimeError(f"esper-rig has no animation kernels for this computer: {load_build().remark}")
    from engine_plugin.kernels.runtime.compiler import backend

    def compile_now() -> bytes:
        from engine_plugin.kernels.runtime.compiler.frontend import lower_kernel

        _announce()
        return backend.emit(backend.optimise(lower_kernel(function), backend.host()), backend.host())

    engine = backend.load(cached(function, backend.host(), compile_now))
    return bind(symbol_of(function), engine.get_global_value_address, engine)


def cached(function: Callable[..., Any], target: object, make: Callable[[], bytes]) -> bytes:
    """The code of a kernel for a target. A file that is damaged, or cannot be written, only costs time."""
    import platformdirs

    from engine_plugin.formats.writer.files import write_atomically

    if (digest := digest_of(function.__module__)) is None:
        return make()
    key = repr((symbol_of(function), digest, target, CHECKS_BOUNDS)).encode()
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir(None, False), "esper-rig")
    path = folder / f"{hashlib.sha256(key).hexdigest()[:16]}.o"
    with contextlib.suppress(OSError):
        if (data := path.read_bytes())[:32] == hashlib.sha256(key + data[32:]).digest():
            return data[32:]
    code = make()
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, hashlib.sha256(key + code).digest() + code)
        for old in sorted(folder.glob("*.o"), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink()
    return code


@functools.cache
def _announce() -> None:
    library, _, remark = load_build()
    if sys.stderr:  # A windowed program has none.
        reason = "their source has changed" if library else remark
        print(
            f"esper-rig: compiling animation kernels, since {reason}. This can take a minute.",
            file=sys.stderr,
            flush=True,
        )
