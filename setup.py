"""Builds the kernels with the package. ESPER_RIG_PLATFORM names a platform other than this one."""

import os
import sys
import types
from pathlib import Path

from setuptools import Command, Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build import build

PACKAGE, WANTED = Path(__file__).resolve().parent / "engine_plugin", os.environ.get("ESPER_RIG_PLATFORM")


def platforms() -> types.ModuleType:
    # The package's own __init__ imports libraries that a build does not have.
    sys.modules.setdefault("engine_plugin", types.ModuleType("engine_plugin")).__path__ = [str(PACKAGE)]
    from engine_plugin.kernels.runtime import targets

    if WANTED and WANTED not in targets.PLATFORMS:
        sys.exit(f"ESPER_RIG_PLATFORM must be one of {', '.join(targets.PLATFORMS)}, not {WANTED!r}")
    return targets


class BuildKernels(Command):
    editable_mode = False

    def initialize_options(self) -> None:
        self.build_lib = ""

    def finalize_options(self) -> None:
        self.build_lib = self.get_finalized_command("build_py").build_lib

    def run(self) -> None:
        """On an unknown platform the kernels compile as they are first used."""
        if platform := WANTED or platforms().this_platform():
            platforms()
            from engine_plugin.kernels.runtime.compiler.build import build

            package = PACKAGE if self.editable_mode else Path(self.build_lib, PACKAGE.name)
            build(platform, package / "kernels" / "built")


class Build(build):
    sub_commands = [*build.sub_commands, ("build_kernels", None)]  # noqa: RUF012


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The kernels suit every version of Python."""
        return "py3", "none", platforms().PLATFORMS[WANTED].tag if WANTED else super().get_tag()[2]


class Compiled(Distribution):
    def has_ext_modules(self) -> bool:
        return True


if __name__ == "__main__":
    setup(distclass=Compiled, cmdclass={"build": Build, "build_kernels": BuildKernels, "bdist_wheel": Wheel})
