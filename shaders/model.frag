#version 330 core

#include "surface.glsl"

out vec4 frag_color;

void main() {
    vec4 base = base_color();
    frag_color = finish(lit(base.rgb), base.a);
}
