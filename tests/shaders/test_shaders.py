"""Our GLSL against the reference compiler, which is as strict as the strictest driver."""

import itertools
import re
import shutil
import subprocess

import pytest

from engine_plugin import skinning_glsl
from engine_plugin.shaders import compose, read_shader

SKINNINGS = [
    (f"WEIGHTS {weights}", f"DUAL_QUATERNION {dual}", f"MORPHS {morphs}")
    for weights, dual, morphs in itertools.product((1, 2, 4, 8), ("false", "true"), ("false", "true"))
]
MODEL_FILES = "model.vert", "model.frag", "shadow.frag"
# Every name that the shaders test, so that a new one is covered without a word here.
FEATURES = sorted(
    {
        a or b
        for file in MODEL_FILES
        for a, b in re.findall(r"#ifn?def (\w+)|defined\((\w+)\)", compose(read_shader(file)))
    }
    - {"WEIGHTS"}
)


@pytest.fixture
def validate(tmp_path):
    if not shutil.which("glslangValidator"):
        pytest.skip("needs glslangValidator")

    def run(sources, *options):
        for name, source in sources.items():
            (tmp_path / name).write_text(source, encoding="ascii")
        done = subprocess.run(
            ["glslangValidator", *options, *sources], cwd=tmp_path, capture_output=True, text=True
        )
        return [line for line in done.stdout.splitlines() if line and line not in sources] or done.returncode

    return run


def distinct_variants(file):
    """Defines for every form that the file can take. Features that meet in no function cannot clash."""
    functions = re.split(r"^}", compose(read_shader(file)), flags=re.M)
    groups = {
        tuple(name for name in FEATURES if re.search(rf"(def |defined\(){name}\b", code))
        for code in functions
    }
    subsets = {
        chosen
        for group in groups
        for size in range(len(group) + 1)
        for chosen in itertools.combinations(group, size)
    }
    others = {tuple(name for name in FEATURES if name not in chosen) for chosen in subsets}
    return sorted(subsets | others)


@pytest.mark.parametrize("file", MODEL_FILES)
def test_every_variant_compiles(validate, file):
    assert len(FEATURES) >= 13
    variants = distinct_variants(file)
    skinnings = SKINNINGS if file.endswith("vert") else SKINNINGS[:1]
    defines = [(*skinning, *features) for skinning in skinnings for features in variants]
    assert validate({f"{n}.{file}": compose(read_shader(file), d) for n, d in enumerate(defines)}) == 0


@pytest.mark.parametrize(
    ("vertex", "fragment", "features"),
    [
        ("sky.vert", "sky.frag", ()),
        ("lines.vert", "lines.frag", ()),
        ("picture.vert", "picture.frag", ()),
        ("model.vert", "shadow.frag", ("MASK", "TEXTURE")),
        ("model.vert", "model.frag", ()),
        ("model.vert", "model.frag", FEATURES),
    ],
)
def test_stages_link(validate, vertex, fragment, features):
    sources = {file: compose(read_shader(file), (*SKINNINGS[-1], *features)) for file in (vertex, fragment)}
    assert validate(sources, "-l") == 0


def test_the_skinning_function_compiles_in_a_games_shader(validate):
    main = "void main() { gl_Position = vec4(skin().position, 1.0); }"
    assert validate({"game.vert": f"#version 330 core\n{skinning_glsl()}\n{main}"}) == 0


def test_the_validator_does_refuse(validate):
    assert validate({"bad.frag": compose(read_shader("model.frag") + "float f() { return vec2(0); }")}) != 0


def test_we_stay_within_the_minimums_of_gl_3_3():
    vertex = compose(read_shader("model.vert"))
    assert max(map(int, re.findall(r"location = (\d+)", vertex))) < 16
    outputs = re.findall(r"^(?:flat )?out \w+ \w+(?:\[(\d)\])?;", vertex, flags=re.M)
    assert 0 < sum(int(length or 1) for length in outputs) <= 15  # of four components, even if none is packed
