// Three cascades of shadow maps, each for a range of depths.

#include "frame.glsl"

uniform sampler2DArrayShadow u_shadow_map;

float shadow_tap(vec2 texel, vec3 at, int cascade) {
    return texture(u_shadow_map, vec4(texel / SHADOW_RESOLUTION, float(cascade), at.z));
}

// A tent filter four texels wide, from four bilinear comparisons.
float filtered_shadow(vec3 at, int cascade) {
    vec2 texel = at.xy * SHADOW_RESOLUTION + 0.5;
    vec2 corner = floor(texel) - 0.5, f = fract(texel);
    vec2 low_weight = 3.0 - 2.0 * f, high_weight = 1.0 + 2.0 * f;
    vec2 low = corner + (2.0 - f) / low_weight - 1.0, high = corner + f / high_weight + 1.0;
    return (low_weight.x * low_weight.y * shadow_tap(low, at, cascade)
        + high_weight.x * low_weight.y * shadow_tap(vec2(high.x, low.y), at, cascade)
        + low_weight.x * high_weight.y * shadow_tap(vec2(low.x, high.y), at, cascade)
        + high_weight.x * high_weight.y * shadow_tap(high, at, cascade)) / 16.0;
}

// 1 where the key light arrives, and 0 in its shadow.
float key_visibility(vec3 position, vec3 normal) {
    float depth = dot(position, CAMERA_FORWARD), facing = dot(normal, TO_LIGHT(0));
    // In texels. A slope needs lifting clear of the neighbours that the filter reads.
    vec3 lift = normal * (0.6 + 2.0 * sqrt(max(1.0 - facing * facing, 0.0)));
    int cascade = int(depth > CASCADE_FADE(0).y) + int(depth > CASCADE_FADE(1).y);
    float shadow = 0.0, left = facing > 0.0 ? 1.0 : 0.0;
    for (; cascade < 3 && left > 0.0; cascade++) {
        vec4 placement = CASCADE_PLACEMENT(cascade);
        vec2 fade = CASCADE_FADE(cascade);
        vec3 at = (position + lift * CASCADE_TEXEL(cascade)) * SHADOW_AXES * placement.w + placement.xyz;
        float share = left * clamp((fade.y - depth) / (fade.y - fade.x), 0.0, 1.0);
        shadow += share * (1.0 - filtered_shadow(at, cascade));
        left -= share;
    }
    return 1.0 - shadow;
}
