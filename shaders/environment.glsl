// Light from all around: the AmbientLights, and a picture of the surroundings.

#include "frame.glsl"
#include "u_environment"

uniform sampler2D u_reflections;  // A panorama. Its six levels are blurred for roughness 0 to 1.

vec3 in_panorama(vec3 v) {
    return vec3(PANORAMA_TURN.x * v.x - PANORAMA_TURN.y * v.z, v.y, PANORAMA_TURN.y * v.x + PANORAMA_TURN.x * v.z);
}

vec2 panorama_uv(vec3 direction) {
    vec3 v = in_panorama(direction);
    return vec2(atan(v.z, v.x + 1e-20) / 6.2831853 + 0.5, acos(clamp(v.y, -1.0, 1.0)) / 3.1415927);
}

// What a white matte surface shows. The panorama's part is in spherical harmonics.
vec3 ambient_light(vec3 normal) {
    vec3 light = mix(AMBIENT_BELOW, AMBIENT_ABOVE, 0.5 + 0.5 * normal.y);
#if defined(ENVIRONMENT) || defined(PHYSICAL)
    vec3 n = in_panorama(normal);
    vec3 around = HARMONICS(0) + HARMONICS(1) * n.x + HARMONICS(2) * n.y + HARMONICS(3) * n.z
        + HARMONICS(4) * n.x * n.y + HARMONICS(5) * n.y * n.z + HARMONICS(6) * n.z * n.x
        + HARMONICS(7) * (3.0 * n.y * n.y - 1.0) + HARMONICS(8) * (n.x * n.x - n.z * n.z);
    light += max(around, 0.0);
#endif
    return light;
}

// What a white mirror of this roughness shows.
vec3 reflected_light(vec3 direction, float roughness) {
    float height = clamp(direction.y / mix(0.1, 1.0, roughness), -1.0, 1.0);
    vec3 seen = textureLod(u_reflections, panorama_uv(direction), 5.0 * roughness).rgb;
    return mix(AMBIENT_BELOW, AMBIENT_ABOVE, 0.5 + 0.5 * height)
        + mat3(PANORAMA_COLORS(0), PANORAMA_COLORS(1), PANORAMA_COLORS(2)) * seen;
}

// Exposure, and then a curve that keeps bright colours from clipping.
vec3 tone_mapped(vec3 color) {
    color = max(color * EXPOSURE, 0.0);
    if (TONE_MAPPING == 1.0) {  // Khronos PBR Neutral.
        float least = min(color.r, min(color.g, color.b));
        color -= least < 0.08 ? least - 6.25 * least * least : 0.04;
        float peak = max(color.r, max(color.g, color.b));
        if (peak < 0.76) return color;
        float lowered = 1.0 - 0.0576 / (peak - 0.52);
        return mix(vec3(lowered), color * lowered / peak, 1.0 / (0.15 * (peak - lowered) + 1.0));
    }
    if (TONE_MAPPING == 2.0) {  // Narkowicz's fit of the ACES curve.
        color *= 0.6;
        return color * (2.51 * color + 0.03) / (color * (2.43 * color + 0.59) + 0.14);
    }
    return color;
}
