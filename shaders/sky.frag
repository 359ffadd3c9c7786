#version 330 core

#include "environment.glsl"
#include "srgb.glsl"

uniform vec3 u_horizon;
uniform vec3 u_zenith;

in vec3 v_ray;
out vec4 frag_color;

void main() {
#ifdef PANORAMA
    vec3 seen = textureLod(u_reflections, panorama_uv(normalize(v_ray)), 0.0).rgb;
    frag_color = vec4(to_srgb(tone_mapped(PANORAMA_COLORS(0).r * seen)), 1.0);
#else
    float low = 1.0 - max(normalize(v_ray).y, 0.0);
    float height = smoothstep(0.0, 1.0, 1.0 - low * low * low);  // eases out of the fog at the horizon
    frag_color = vec4(to_srgb(mix(u_horizon, u_zenith, height)), 1.0);
#endif
}
