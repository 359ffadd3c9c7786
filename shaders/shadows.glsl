// Three cascades of shadow maps, each for a range of depths, and six maps round each lamp that has shadows.

#include "frame.glsl"
#include "lamps.glsl"

uniform sampler2DArrayShadow u_shadow_map;
uniform sampler2DArrayShadow u_lamp_shadow_map;

// It is called in branches, where the derivatives that texture() takes are undefined.
float shadow_tap(sampler2DArrayShadow map, vec2 uv, vec3 at, int layer) {
    return textureGrad(map, vec4(uv, float(layer), at.z), vec2(0.0), vec2(0.0));
}

// A tent filter four texels wide, from four bilinear comparisons.
float filtered_shadow(sampler2DArrayShadow map, float resolution, vec3 at, int layer) {
    vec2 texel = at.xy * resolution + 0.5;
    vec2 corner = floor(texel) - 0.5, f = fract(texel);
    vec2 low_weight = 3.0 - 2.0 * f, high_weight = 1.0 + 2.0 * f;
    vec2 low = corner + (2.0 - f) / low_weight - 1.0, high = corner + f / high_weight + 1.0;
    low /= resolution;
    high /= resolution;
    return (low_weight.x * low_weight.y * shadow_tap(map, low, at, layer)
        + high_weight.x * low_weight.y * shadow_tap(map, vec2(high.x, low.y), at, layer)
        + low_weight.x * high_weight.y * shadow_tap(map, vec2(low.x, high.y), at, layer)
        + high_weight.x * high_weight.y * shadow_tap(map, high, at, layer)) / 16.0;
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
        shadow += share * (1.0 - filtered_shadow(u_shadow_map, SHADOW_RESOLUTION, at, cascade));
        left -= share;
    }
    return 1.0 - shadow;
}

// The same for a lamp. render/lamps.py draws its maps to match.
float lamp_visibility(int lamp, vec3 position, vec3 normal, vec3 to_light) {
    float facing = dot(normal, to_light), near = LAMP_COLOR(lamp).w, far = LAMP_PLACE(lamp).w;
    vec3 way = position - LAMP_PLACE(lamp).xyz;
    float texel = 2.0 * length(way) / LAMP_RESOLUTION;
    way += normal * texel * (0.6 + 2.0 * sqrt(max(1.0 - facing * facing, 0.0)));
    vec3 size = abs(way);
    int axis = size.x >= size.y && size.x >= size.z ? 0 : size.y >= size.z ? 1 : 2;
    way = axis == 0 ? way.yzx : axis == 1 ? way.zxy : way;
    float depth = max(abs(way.z), near);
    vec3 at = vec3(0.5 + 0.5 * LAMP_NARROWING * way.xy / depth, far * (depth - near) / (depth * (far - near)));
    return filtered_shadow(u_lamp_shadow_map, LAMP_RESOLUTION, at, 6 * lamp + 2 * axis + int(way.z < 0.0));
}
