"""Imports run one way, and private names stay in their module."""

import ast
import graphlib
import re

import pytest

import engine_plugin
from tests.support import ROOT

TOP_LEVEL = ("components", "systems", "shaders", "demos")

# A package may import only those before it.
ORDER = [
    *(
        "stage",
        "assets",
        "anatomy",
        "formats",
        "bundled",
        "shaders",
        "kernels",
        "tables",
        "speech",
        "ecs",
        "playback",
    ),
    *("layers", "components", "world", "physics", "render", "systems", "entities", "warming", "window"),
    *(
        "plugin",
        "saving",
        "reloading",
        "overlay",
        "__init__",
        "demos",
        "viewer",
        "commands",
        "cli",
        "__main__",
        "freezing",
    ),
]
# These are methods for the user's sake, and import their work when they are called.
UPWARD = {
    ("assets.rig", "anatomy.humanoid"),  # Rig.humanoid
    ("assets.clip", "anatomy.travel"),  # Clip.travel and Clip.in_place
    ("assets.clip", "anatomy.mirror"),  # Clip.mirrored
    ("assets.rig", "anatomy.anatomy"),  # Rig.anatomy
    ("assets.clip", "anatomy.gait"),  # Clip.gait
    ("assets.model", "anatomy.held"),  # Model.held_by
    ("assets.model", "anatomy.outfit"),  # Model.with_parts
    ("assets.model", "formats.fitting"),  # Model.fitted
    ("assets.model", "formats.combine"),  # Model.with_clips and Model.with_clips_from
    ("assets.model", "formats.writer.glb"),  # Model.save
}


def _sources():
    inside = ROOT / "engine_plugin"
    files = {p.relative_to(inside): p for p in inside.rglob("*.py")}
    files |= {p.relative_to(ROOT): p for folder in TOP_LEVEL for p in (ROOT / folder).rglob("*.py")}
    return {
        ".".join(name.with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
        for name, path in files.items()
    }


SOURCES = _sources()


def package(module):
    return module.partition(".")[0]


def imports(module):
    """Dotted names, also those in functions and under TYPE_CHECKING: `from a.b import c` gives "a.b.c"."""
    for node in ast.walk(SOURCES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module}: relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def ours(module):
    """The modules of ours that a module imports."""
    for name in imports(module):
        top, _, rest = name.partition(".")
        if top == "engine_plugin":
            yield rest if rest in SOURCES else rest.rpartition(".")[0] or "__init__"


def test_no_package_imports_a_later_one():
    pairs = {(module, other) for module in SOURCES for other in ours(module)}
    assert {(a, b) for a, b in pairs if ORDER.index(package(b)) > ORDER.index(package(a))} == UPWARD


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: {other for other in ours(module) if (module, other) not in UPWARD} for module in SOURCES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(SOURCES)


@pytest.mark.parametrize(
    ("banned", "allowed"),
    [
        ("esper", [name for name in ORDER[ORDER.index("ecs") :] if name != "playback"]),
        ("numba", ["kernels.runtime.compiler"]),
        ("llvmlite", ["kernels.runtime.compiler"]),
        ("rapier3d", ["physics.rapier"]),
        ("pyglet.gl", ["render.gl", "demos"]),
        ("engine_plugin.assets", [name for name in ORDER if name != "kernels"]),
    ],
)
def test_dependencies_stay_in_their_place(banned, allowed):
    def within(name, packages):
        return f"{name}.".startswith(tuple(f"{package}." for package in packages))

    users = [module for module in SOURCES if any(within(name, [banned]) for name in imports(module))]
    assert users
    assert [module for module in users if not within(module, allowed)] == []


def test_demos_use_the_public_surface_only():
    for module in SOURCES:
        if package(module) == "demos":
            assert set(map(package, ours(module))) <= {"__init__", "demos"}, module
            for used in imports(module):
                if used.startswith("engine_plugin.") and not used.startswith("engine_plugin.demos"):
                    assert hasattr(engine_plugin, used.split(".")[1]), used
            assert not foreign_private_names(module, own=()), module


def foreign_private_names(module, own):
    """The private attributes that a module uses on anything but `self`, apart from its `own`."""
    of_libraries = {"_replace", "_asdict", "_fields", "_fields_"}
    return {
        ast.unparse(node)
        for node in ast.walk(SOURCES[module])
        if isinstance(node, ast.Attribute)
        and re.match("_[^_]", node.attr)
        and node.attr not in {*own, *of_libraries}
        and ast.unparse(node.value) not in ("self", "cls", "super()")
    }


def private_names(module):
    """The private attributes and methods that the classes of a module define."""
    nodes = list(ast.walk(SOURCES[module]))
    members = [node for cls in nodes if isinstance(cls, ast.ClassDef) for node in cls.body]
    return {
        *(node.name for node in members if isinstance(node, ast.FunctionDef)),
        *(node.target.id for node in members if isinstance(node, ast.AnnAssign)),
        *(n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) in ("self", "cls")),
    }


def test_private_attributes_stay_in_the_module_that_defines_them():
    doors = {
        "ecs.database": "esper.",
        "kernels.runtime.compiler.entry": ("array.", "context."),
        "kernels.runtime.compiler.frontend": ("self.codegen.", "one._get_module"),
        "kernels.runtime.compiler.intrinsics": "array.",
    }
    found = {
        (module, name)
        for module in SOURCES
        for name in foreign_private_names(module, private_names(module))
        if not name.startswith(doors.get(module, " "))
    }
    assert found == set()
