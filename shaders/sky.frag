#version 330 core

#include "srgb.glsl"

uniform vec3 u_horizon;
uniform vec3 u_zenith;

in vec3 v_ray;
out vec4 frag_color;

void main() {
    float low = 1.0 - max(normalize(v_ray).y, 0.0);
    float height = smoothstep(0.0, 1.0, 1.0 - low * low * low);  // eases out of the fog at the horizon
    frag_color = vec4(to_srgb(mix(u_horizon, u_zenith, height)), 1.0);
}
