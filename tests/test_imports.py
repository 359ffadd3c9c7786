"""Imports run one way."""

import ast
import re
from pathlib import Path

import pytest

import engine_plugin

ROOT = Path(__file__).parents[1]
TOP_LEVEL = ("components", "systems", "shaders", "demos")

# A package may import those on its own line and on the lines above.
ORDER = [
    {"assets", "kernels", "shaders", "stage"},
    {"formats", "bundled", "tables"},
    {"playback"},
    {"components", "layers"},
    {"drawing"},
    {"systems", "gl"},
    {"canvas", "entities", "warming", "window"},
    {"plugin"},
    {"__init__"},
    {"demos", "viewer"},
    {"commands"},
    {"cli"},
    {"__main__"},
]
RANK = {package: rank for rank, line in enumerate(ORDER) for package in line}
# Model.save and Model.with_clips_from are methods for the user's sake, and import their work when called.
EXCEPTIONS = {("assets/model.py", "formats")}


def sources():
    inside = ROOT / "engine_plugin"
    files = [
        (p.relative_to(inside), p)
        for p in inside.rglob("*.py")
        if p.relative_to(inside).parts[0] not in TOP_LEVEL
    ]
    files += [(p.relative_to(ROOT), p) for folder in TOP_LEVEL for p in (ROOT / folder).rglob("*.py")]
    return [(name.as_posix(), name.parts[0].removesuffix(".py"), path) for name, path in files]


def imports(path):
    """Dotted names: `from a.b import c` gives "a.b.c"."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path}: relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def ours(path):
    for name in imports(path):
        top, package, *_ = *name.split("."), "__init__"
        if top == "engine_plugin":
            yield package if package in RANK else "__init__"


def test_no_package_imports_one_above_it():
    upward = {
        (name, other) for name, own, path in sources() for other in ours(path) if RANK[other] > RANK[own]
    }
    assert upward == EXCEPTIONS


@pytest.mark.parametrize(
    ("banned", "packages"),
    [
        ("esper", {"assets", "formats", "kernels", "tables", "playback", "gl"}),
        ("numba", RANK.keys() - {"kernels"}),
        ("pyglet.gl", RANK.keys() - {"gl", "demos"}),
        ("engine_plugin.assets", {"kernels"}),
        ("engine_plugin.kernels", {"assets", "formats"}),
    ],
)
def test_dependencies_stay_in_their_place(banned, packages):
    files = [(name, path) for name, own, path in sources() if own in packages]
    assert [
        name for name, path in files if any(f"{used}.".startswith(f"{banned}.") for used in imports(path))
    ] == []


def test_demos_use_the_public_surface_only():
    for name, own, path in sources():
        if own == "demos":
            assert set(ours(path)) <= {"__init__", "demos"}, name
            for used in imports(path):
                if used.startswith("engine_plugin.") and not used.startswith("engine_plugin.demos"):
                    assert hasattr(engine_plugin, used.split(".")[1]), used
            attributes = [
                n
                for n in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
                if isinstance(n, ast.Attribute)
            ]
            private = [
                n.attr for n in attributes if re.match("_[^_]", n.attr) and ast.unparse(n.value) != "self"
            ]
            assert set(private) <= {"_replace", "_asdict"}, name
