"""The objects of an FBX file, with their properties and connections."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeAlias

from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.fbx.records import Record
from engine_plugin.formats.source import Source
from engine_plugin.formats.text import decode

Properties: TypeAlias = dict[bytes, list[Any]]

# By the file's TimeMode. None stands for its CustomFrameRate.
_FRAME_RATES = (
    30,
    120,
    100,
    60,
    50,
    48,
    30,
    30,
    29.97,
    29.97,
    25,
    24,
    1000,
    23.976,
    None,
    96,
    72,
    59.94,
    119.88,
)


def _properties(record: Record) -> Properties:
    return {entry.values[0]: entry.values[4:] for entry in record.child(b"Properties70").children}


class Object:
    """`kind` is such as Model or Deformer, and `subkind` such as LimbNode or Cluster."""

    def __init__(self, record: Record, template: Properties) -> None:
        self.record, self.kind, self._template = record, record.name, template
        label, self.subkind = [*record.values[1:3], b"", b""][:2]
        name, separator, _ = label.partition(b"\0\x01")
        self.name = decode(name if separator else label.split(b"::", 1)[-1])
        self.inputs: list[tuple[Object, bytes]] = []  # what is connected to this, and to which property
        self.outputs: list[tuple[Object, bytes]] = []

    @cached_property
    def own(self) -> Properties:
        """The properties that it sets itself, without the defaults of its kind."""
        return _properties(self.record)

    def get(self, name: bytes) -> list[Any]:
        return self.own.get(name) or self._template.get(name) or []

    def number(self, name: bytes, default: float = 0.0) -> float:
        values = self.get(name)
        return float(values[0]) if values else default

    def vector(self, name: bytes, default: float = 0.0) -> list[float]:
        values = self.get(name)
        return (
            [float(value) for value in values[:3]] if len(values) >= 3 else [self.number(name, default)] * 3
        )

    def sources(self, kind: bytes, subkind: bytes | None = None) -> list["Object"]:
        """The objects of a kind that are connected to this one, in order."""
        return [item for item, _ in self.inputs if item.kind == kind and subkind in (None, item.subkind)]


class ObjectGraph:
    def __init__(self, root: Record, version: int, is_text: bool, source: Source) -> None:
        self.root, self.version, self.is_text, self.source = root, version, is_text, source
        for section in (b"Objects", b"Connections"):
            if not any(self.root.all(section)):
                raise ModelError(f"the file is truncated or corrupt: it has no {section.decode()}")
        templates = {
            kind.values[0]: _properties(kind.child(b"PropertyTemplate"))
            for kind in self.root.child(b"Definitions").all(b"ObjectType")
        }
        self.settings = Object(self.root.child(b"GlobalSettings"), {})
        records = [record for record in self.root.child(b"Objects").children if record.values]
        self._objects = {r.values[0]: Object(r, templates.get(r.name, {})) for r in records}
        for link in self.root.child(b"Connections").children:
            kind, first, *rest = link.values
            second, *names = rest[1:] if kind[:1] == b"P" else rest
            if first in self._objects and second in self._objects:  # 0 is the root, which has no object
                child, parent, name = self._objects[first], self._objects[second], names[0] if names else b""
                parent.inputs.append((child, name))
                child.outputs.append((parent, name))

    def all(self, kind: bytes) -> Iterator[Object]:
        return (item for item in self._objects.values() if item.kind == kind)

    @cached_property
    def ticks_per_second(self) -> int:
        header = self.root.child(b"FBXHeaderExtension")
        definition = header.child(b"OtherFlags").value(b"TCDefinition")
        if definition is None or header.value(b"FBXHeaderVersion", 0) < 1004:
            definition = 127 if self.version < 8000 else 0
        return 46_186_158_000 if definition == 127 else 141_120_000

    @cached_property
    def listed_spans(self) -> dict[str, list[int]]:
        """The first and last tick of each take, from the list at the end of the file."""
        spans = (
            (take.values, take.child(b"LocalTime").values) for take in self.root.child(b"Takes").all(b"Take")
        )
        return {decode(names[0]): ticks for names, ticks in spans if names and len(ticks) == 2}

    @property
    def frame_rate(self) -> float | None:
        mode = self.settings.number(b"TimeMode", -1)
        if not 0 <= mode < len(_FRAME_RATES):
            return None
        rate = _FRAME_RATES[int(mode)] or self.settings.number(b"CustomFrameRate")
        return rate if 1e-3 < rate < 1e6 else None
