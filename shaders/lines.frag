#version 330 core

#include "srgb.glsl"

uniform vec4 u_color;

out vec4 frag_color;

void main() {
    frag_color = vec4(to_srgb(u_color.rgb), u_color.a);
}
