"""The uniforms that Python fills and GLSL reads, each declared once."""

from collections.abc import Mapping, Sequence
from typing import Any


class UniformBlock:
    """Named floats, packed into one array of vec4 so that a single GL call sets them all.

    A member is its width, or its width and a count. `#include "<uniform>"` gives a shader the macro `NAME`
    for the member `name`, or `NAME(i)` if it has a count.
    """

    def __init__(
        self, uniform: str, constants: Mapping[str, int] = {}, /, **members: int | tuple[int, int]
    ) -> None:
        self.uniform, self._constants = uniform, constants
        self._places: dict[str, tuple[int, int, int]] = {}  # Its first float, its width, and its count or 0.
        used: list[int] = []  # How many floats of each vector are taken.
        for name, member in members.items():
            width, count = member if isinstance(member, tuple) else (member, 0)
            span = count or 1
            fits = (at for at in range(len(used) - span + 1) if max(used[at : at + span]) + width <= 4)
            first = next(fits, len(used))
            lane = max(used[first : first + span], default=0)
            used[first : first + span] = [lane + width] * span
            self._places[name] = 4 * first + lane, width, count
        self.vectors = len(used)

    def glsl(self) -> str:
        lines = [f"uniform vec4 {self.uniform}[{self.vectors}];"]
        lines += [f"#define {name.upper()} {number}" for name, number in self._constants.items()]
        for name, (start, width, count) in self._places.items():
            macro, index = (
                (f"{name.upper()}(i)", f"{start // 4} + (i)") if count else (name.upper(), start // 4)
            )
            lines.append(f"#define {macro} {self.uniform}[{index}].{'xyzw'[start % 4 :][:width]}")
        return "\n".join(lines)

    def start(self, name: str) -> int:
        """Where a member lies among the floats."""
        return self._places[name][0]

    def floats(self, values: Mapping[str, Any]) -> list[float]:
        """The whole array. What is not given is 0, as are the later elements of a member with a count."""
        floats = [0.0] * (4 * self.vectors)
        for name, value in values.items():
            start, width, count = self._places[name]
            elements: Sequence[Any] = value if count else (value,)
            if len(elements) > (count or 1) or (width > 1 and any(len(one) != width for one in elements)):
                raise ValueError(f"{value!r} does not fit {name} of {self.uniform}")
            for element in elements:
                floats[start : start + width] = element if width > 1 else (element,)
                start += 4
        return floats


# What is the same for a whole frame. Positions are relative to the camera, along the world's axes.
FRAME = UniformBlock(
    "u_frame",
    camera_position=3,
    camera_forward=3,
    is_perspective=1,
    fog_color=3,
    fog_start=1,
    fog_per_unit=1,
    ambient_above=3,
    ambient_below=3,
    to_light=(3, 3),
    light_color=(3, 3),
    shadow_axis=(3, 3),
    cascade_placement=(4, 3),  # The offset and scale that lead from along those axes into the map.
    cascade_fade=(2, 3),  # The depths between which a cascade gives way to the next.
    cascade_texel=(1, 3),  # It is in world units.
    shadow_resolution=1,
    view_height=1,  # At depth 1, or for an orthographic view at any.
    time=1,
)

# What an Environment adds. It changes rarely.
ENVIRONMENT = UniformBlock(
    "u_environment",
    harmonics=(3, 9),
    panorama_colors=(3, 3),  # What the red, green and blue of the reflections stand for.
    panorama_turn=2,  # A cosine and a sine.
    exposure=1,
    tone_mapping=1,
)

MOST_LAMPS = 48  # With the other blocks, this fills most of the 256 vectors that every GL 3.3 has.
LAMPS = UniformBlock(
    "u_lamps",
    lamp_place=(4, MOST_LAMPS),  # With its range.
    lamp_color=(4, MOST_LAMPS),  # With its radius.
    lamp_cone=(
        4,
        MOST_LAMPS,
    ),  # Its axis, scaled so that the dot product plus w goes from 0 at the edge to 1.
    lamp_count=1,
    shadowed_lamps=1,
    lamp_resolution=1,
    lamp_narrowing=1,  # A map spans a little more than a right angle, for the sake of the filter.
)

# The textures of a material, which are `u_texture` for the colour and `u_<slot>_texture` for the others.
SLOTS = (
    *("color", "normal", "emissive", "metallic_roughness", "occlusion"),
    *("shade", "shift", "matcap", "rim", "scroll", "outline"),
)

# A part's diffuse colour is in the palette instead, so that it costs no draw call.
MATERIAL = UniformBlock(
    "u_material",
    {f"{slot}_slot": number for number, slot in enumerate(SLOTS)},
    specular=3,
    shininess=1,
    emissive=3,
    normal_scale=1,
    material_alpha=1,
    alpha_cutoff=1,
    least_tint_alpha=1,  # This pass leaves out the parts that are fainter.
    alpha_counts=1,  # It is 1 if the material's alpha is blended, and else 0.
    u_from_uv=(4, len(SLOTS)),  # The rows of each slot's UV transform. The first ends with its set of UVs.
    v_from_uv=(3, len(SLOTS)),
    metallic=1,
    roughness=1,
    occlusion_strength=1,
    reflection_gain=1,  # It undoes the blending of a clear material, whose reflections stay bright.
    untinted_color=3,
    shade_color=3,
    shift=1,
    shift_scale=1,
    sharpness=1,
    equalization=1,
    matcap_color=3,
    rim_color=3,
    rim_lighting=1,
    rim_power=1,
    rim_lift=1,
    outline_color=3,
    outline_width=1,
    outline_lighting=1,
    outline_on_screen=1,
    scroll=3,
    already_drawn=1,  # Texels with this much alpha went with the solids.
)

BLOCKS = {block.uniform: block for block in (FRAME, ENVIRONMENT, LAMPS, MATERIAL)}
