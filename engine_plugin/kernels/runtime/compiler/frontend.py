"""Has numba lower a kernel and its helpers to LLVM's IR, which suits every platform.

numba's own route optimises and emits each helper again for each caller, which takes several times as long.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, get_args, get_origin

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.cpu_options import FastMathOptions
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from engine_plugin.kernels.runtime.compiler.backend import tidy
from engine_plugin.kernels.runtime.compiler.entry import entry_module
from engine_plugin.kernels.runtime.sources import CHECKS_BOUNDS, symbol_of
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Rows, Singles

_TYPES: dict[Any, Any] = {
    None: numba.void,
    int: numba.int64,
    float: numba.float64,
    bool: numba.boolean,
    Address: numba.int64,
    Longs: numba.int64[::1],
    Singles: numba.float32[::1],
    Doubles: numba.float64[::1],
}
# Kernels have no closures, generators or exceptions, so they need few of numba's passes.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)
_Base: Any = compiler.CompilerBase


class _Pipeline(_Base):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = PassManager("kernel")
        for step in _PASSES:
            manager.add_pass(step, step.name())
        manager.finalize()
        return [manager]


class Unit:
    """One function's IR, and the units or libraries of numba's that it calls. It stands in for a library."""

    recorded_timings = None

    def __init__(self) -> None:
        self.codegen = cpu_target.target_context.codegen()
        self.modules: list[Any] = []
        self.callees: dict[Any, None] = {}
        self._reload_init = set[object]()

    def create_ir_module(self, name: str) -> Any:
        return self.codegen._create_empty_module(name)

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(tidy(llvm.parse_assembly(str(module))))

    def add_linking_library(self, library: Any) -> None:
        if library is not rtsys.library:  # Kernels allocate nothing.
            self.callees[library] = None


@functools.cache
def lower(function: Callable[..., Any], arguments: tuple[Any, ...], result: Any, inline: bool) -> Any:
    """numba's result, whose `library` is a `Unit`."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.enable_ssa = True
    flags.nrt, flags.error_model, flags.fastmath = False, "numpy", FastMathOptions({"contract"})
    flags.forceinline, flags.boundscheck = inline, CHECKS_BOUNDS
    contexts = cpu_target.typing_context, cpu_target.target_context
    try:
        return compiler.compile_extra(*contexts, function, arguments, result, flags, {}, Unit(), _Pipeline)
    except numba.NumbaError as error:  # numba would bury its own kind under a report for each caller.
        raise TypeError(f"{function.__module__}.{function.__name__} does not compile: {error}") from None


def lower_kernel(function: Callable[..., Any]) -> Any:
    """One module, in which only the kernel's entry point and its table are visible."""
    signature = inspect.signature(function)
    arguments = tuple(_type_of(parameter.annotation) for parameter in signature.parameters.values())
    with global_compiler_lock:
        lowered = lower(function, arguments, _type_of(signature.return_annotation), False)
        whole = llvm.parse_assembly(
            str(entry_module(symbol_of(function), lowered, list(signature.parameters)))
        )
        for module in _modules(lowered.library):
            whole.link_in(module, preserve=True)
    for value in (*whole.functions, *whole.global_variables):
        if not (value.is_declaration or value.name.startswith(symbol_of(function))):
            value.linkage = "internal"
    return whole


def _modules(unit: Any) -> Iterator[Any]:
    """Callers come first, since the linker drops a shared function that nothing has asked for yet."""
    waiting = [unit]
    for one in waiting:
        if isinstance(one, Unit):
            yield from one.modules
            waiting += (callee for callee in one.callees if callee not in waiting)
    yield from (one._get_module_for_linking() for one in waiting if not isinstance(one, Unit))


def _type_of(annotation: Any) -> Any:
    if get_origin(annotation) is Rows:
        return numba.from_dtype(np.dtype(*get_args(annotation)))[::1]
    if get_origin(annotation) is tuple:
        return numba.types.Tuple(tuple(map(_type_of, get_args(annotation))))
    return _TYPES[annotation]
