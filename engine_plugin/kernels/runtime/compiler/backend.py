"""Optimises LLVM's IR for a processor, and turns it into machine code."""

import functools
from typing import Any, NamedTuple

import llvmlite.binding as llvm


class Target(NamedTuple):
    triple: str
    processor: str
    features: str = ""
    is_linked: bool = True  # Otherwise `load` takes the code as it is.


@functools.cache
def host() -> Target:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on this system.
        features = ""
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features, is_linked=False)


def tidy(module: Any) -> Any:
    """Shrinks a function once, before it is pasted into many."""
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, _builder(host()))
    return module


def optimise(module: Any, target: Target) -> Any:
    _aim(module, target)
    builder = _builder(target)
    builder.getModulePassManager().run(module, builder)
    return module


def emit(module: Any, target: Target) -> bytes:
    """An object file. The module may have been optimised for another system, and is spent afterwards."""
    return bytes(_shared_machine(target).emit_object(_aim(module, target)))


def load(code: bytes) -> Any:
    """The engine that holds the host's code in memory."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(host()))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _aim(module: Any, target: Target) -> Any:
    module.triple, module.data_layout = target.triple, str(_shared_machine(target).target_data)
    return module


def _builder(target: Target) -> Any:
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    return llvm.create_pass_builder(_shared_machine(target), options)


def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    placing = {"reloc": "pic", "codemodel": "small"} if target.is_linked else {"jit": True}
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.processor, target.features, opt=3, **placing
    )


_shared_machine = functools.cache(_machine)
