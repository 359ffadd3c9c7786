"""A Collada file's elements, and the arrays that its sources describe."""

from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.source import Source
from engine_plugin.formats.text import decode, parse_numbers


def numbers(element: Element | None) -> Floats:
    if element is None:
        return np.zeros(0)
    # Some exporters write the decimal comma of their locale.
    return parse_numbers((element.text or "").replace(",", ".").encode(), f"<{element.tag}>")


def integers(*elements: Element | None) -> Ints:
    values = np.concatenate([np.zeros(0), *map(numbers, elements)])
    if not (np.abs(values) < 2**31).all():
        raise ModelError("an index or a count is out of range")
    return values.astype(np.int64)


def name_of(element: Element) -> str:
    return element.get("name") or element.get("id") or element.get("sid") or ""


def inputs_of(element: Element | None) -> dict[str, Element]:
    """By their semantic. Of several sets, the first counts."""
    listed = [] if element is None else element.findall("input")
    return {one.get("semantic", ""): one for one in reversed(listed)}


class Document:
    def __init__(self, data: bytes, source: Source) -> None:
        self.source, text = source, decode(data).strip(" \t\r\n\0\x1a")
        if "<!DOCTYPE" in text:  # Its entities could unpack to any size.
            raise ModelError("it has a DOCTYPE, which Collada does not allow")
        source.claim(400 * text.count("<"), "its elements")
        try:
            self.root = fromstring(text)
        except ParseError as error:
            raise ModelError(f"its XML is truncated or corrupt: {error}") from None
        self._by_id: dict[str, list[Element]] = {}
        for element in self.root.iter():
            element.tag = element.tag.rpartition("}")[2]
            if "id" in element.attrib:
                self._by_id.setdefault(element.attrib["id"], []).append(element)
        self._arrays: dict[Element, NDArray[Any]] = {}

    def find(self, url: str | None, *tags: str) -> Element | None:
        """Exporters give one id to elements of several kinds."""
        key = (url or "").strip().removeprefix("#")
        found = self._by_id.get(key) or self._by_id.get(unquote(key), [])
        return next((element for element in found if element.tag in tags), None)

    def need(self, url: str | None, *tags: str) -> Element:
        if (found := self.find(url, *tags)) is None:
            is_outside = "#" in (url or "")[1:]
            raise ModelError(f"the <{tags[0]}> {url!r} is {'in another file' if is_outside else 'missing'}")
        return found

    def array(self, holder: Element) -> NDArray[Any]:
        """The source that an `<input>` names, as (count, width) numbers or names."""
        source = self.need(holder.get("source"), "source")
        if source not in self._arrays:
            data = next((child for child in source if child.tag.endswith("_array")), Element("float_array"))
            is_text = data.tag not in ("float_array", "int_array")
            values = np.array((data.text or "").split(), object) if is_text else numbers(data)
            accessor = next(source.iterfind("technique_common/accessor"), Element("accessor"))
            stride, values = max(int(accessor.get("stride", 1)), 1), values[int(accessor.get("offset", 0)) :]
            self._arrays[source] = values[: len(values) // stride * stride].reshape(-1, stride)
        return self._arrays[source]
