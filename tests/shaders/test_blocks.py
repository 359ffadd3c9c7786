"""Python and GLSL agree on where each member of a uniform block lies."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin.shaders.blocks import UniformBlock


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 3)), min_size=1, max_size=12))
def test_each_macro_reads_what_python_gave_its_member(shapes):
    block = UniformBlock("u", **{f"m{n}": shape if shape[1] else shape[0] for n, shape in enumerate(shapes)})
    wanted = [
        [[100 * n + 10 * i + lane + 1 for lane in range(width)] for i in range(count or 1)]
        for n, (width, count) in enumerate(shapes)
    ]
    given = {}
    for n, (width, count) in enumerate(shapes):
        elements = [element[0] if width == 1 else element for element in wanted[n]]
        given[f"m{n}"] = elements if count else elements[0]
    floats, macros = block.floats(given), re.findall(r"u\[(\d+).*\]\.(\w+)", block.glsl())
    assert f"uniform vec4 u[{len(floats) // 4}];" in block.glsl()
    for (first, lanes), elements in zip(macros, wanted, strict=True):
        read = [
            [floats[4 * (int(first) + i) + "xyzw".index(lane)] for lane in lanes]
            for i in range(len(elements))
        ]
        assert read == elements


@pytest.mark.parametrize("values", [{"color": (1, 2)}, {"lights": [(1, 2, 3)] * 3}])
def test_a_value_of_the_wrong_size_is_refused(values):
    with pytest.raises(ValueError, match="does not fit"):
        UniformBlock("u", color=3, lights=(3, 2)).floats(values)
