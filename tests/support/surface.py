"""Finds the public surface. `python -m tests.support.surface` pins what is new, and rewrites docs/api.md."""

import argparse
import enum
import inspect
import re
import types
from pathlib import Path
from typing import NamedTuple

import engine_plugin
from engine_plugin import cli
from engine_plugin.anatomy.humanoid import Humanoid
from engine_plugin.assets.clip import Clips
from engine_plugin.layers.pose_access import PoseArrays
from engine_plugin.physics.collision_world import RayHit
from engine_plugin.physics.hits import RayHits
from engine_plugin.playback.changes import Change

PINNED = Path(__file__).with_name("public_surface.txt")
PROTOCOLS = {"__getitem__", "__setitem__", "__contains__", "__iter__", "__len__"}
FIELD_COMMENT = r"^(?:    | +self\.)(\w+)(?::| =).*  # (?!type:|noqa)(.+)$"
UNEXPORTED = {
    "Change": Change,
    "Clips": Clips,
    "Humanoid": Humanoid,
    "PoseArrays": PoseArrays,
    "RayHit": RayHit,
    "RayHits": RayHits,
}
# A game gets these from a call, and never makes one.
HANDED_OUT = {
    *UNEXPORTED,
    "AnimationEvent",
    "CollisionWorld",
    "DrawStats",
    "LayerBatch",
    "Plugin",
    "SkeletonBatch",
    "Track",
}


class Member(NamedTuple):
    name: str
    shape: str  # a signature, " (settable)", " = value" or nothing
    doc: str
    owner: type


def signature(function):
    """Without annotations, which have no effect on a running program."""
    found = inspect.signature(function)
    parameters = [
        p.replace(annotation=p.empty, default=round(p.default, 6) if type(p.default) is float else p.default)
        for p in found.parameters.values()
        if p.name not in ("self", "cls") and not p.name.startswith("_")
    ]
    return str(found.replace(parameters=parameters, return_annotation=found.empty))


def heading(name, value):
    if inspect.isclass(value) and issubclass(value, BaseException):
        return f"{name}: {value.__base__.__name__}"
    if name in HANDED_OUT or isinstance(value, enum.EnumType):
        return name
    takes_nothing = getattr(value, "__init__", None) is object.__init__ and not hasattr(value, "_fields")
    return name + ("()" if takes_nothing else signature(value))


def members(kind):
    if isinstance(kind, enum.EnumType):
        return [Member(member.name, f" = {member.value}", "", kind) for member in kind]
    found = {}
    for base in reversed(kind.__mro__) if inspect.isclass(kind) else ():
        if base.__module__.startswith("engine_plugin"):
            assigned = re.findall(
                r"self\.(\w+)(?=(?:, self\.\w+)*(?:: [^=\n]+)? = )", inspect.getsource(base)
            )
            for name in (*inspect.get_annotations(base), *assigned):
                found.setdefault(name, Member(name, "", "", base))
            found |= {name: _member(base, name, value) for name, value in vars(base).items()}
            for name, comment in re.findall(FIELD_COMMENT, inspect.getsource(base), flags=re.M):
                if name in found and not found[name].doc:
                    found[name] = found[name]._replace(
                        doc=f"{comment[0].upper()}{comment[1:].removesuffix('.')}."
                    )
    return [member for name, member in sorted(found.items()) if not name.startswith("_") or name in PROTOCOLS]


def _member(owner, name, value):
    if isinstance(value, types.FunctionType | classmethod | staticmethod):
        return Member(name, signature(getattr(owner, name)), value.__doc__ or "", owner)
    is_property = hasattr(value, "fget") or hasattr(value, "func")
    shape = " (settable)" if getattr(value, "fset", None) else ""
    return Member(name, shape, (value.__doc__ or "") if is_property else "", owner)


def names():
    return dict(
        sorted(({name: getattr(engine_plugin, name) for name in engine_plugin.__all__} | UNEXPORTED).items())
    )


def commands():
    (choice,) = (
        action for action in cli._parser()._actions if isinstance(action, argparse._SubParsersAction)
    )
    for name, parser in choice.choices.items():
        for action in parser._actions[1:]:
            words = " ".join(action.option_strings) or action.metavar or action.dest.upper()
            details = {"nargs": action.nargs, "choices": action.choices and list(action.choices)}
            given = "".join(f" {key}={value}" for key, value in details.items() if value is not None)
            yield f"esper-rig {name} {words}{given}"


def lines():
    for name, value in names().items():
        yield heading(name, value)
        yield from (f"{name}.{member.name}{member.shape}" for member in members(value))
    yield from commands()


if __name__ == "__main__":
    from tests.support import api_page

    page = api_page.text()
    pinned = {*PINNED.read_text(encoding="utf-8").splitlines(), *lines()}  # it never takes one away
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned)), encoding="utf-8", newline="\n")
    api_page.PATH.write_text(page, encoding="utf-8", newline="\n")
