// VRM 1.0's MToon.

#include "environment.glsl"
#include "incoming.glsl"

vec3 toon_rim(Surface surface, vec3 to_eye) {
    float edge = clamp(1.0 - dot(surface.normal, to_eye) + RIM_LIFT, 1e-6, 1.0);
    return (surface.matcap * MATCAP_COLOR + pow(edge, max(RIM_POWER, 1e-5)) * RIM_COLOR) * surface.rim;
}

vec3 toon_lit(Surface surface, vec3 color) {
#ifdef SHADE_FROM_COLOR
    vec3 shade = SHADE_COLOR * color;
#else
    vec3 shade = SHADE_COLOR * surface.shade * v_color.rgb / UNTINTED_COLOR;
#endif
    vec3 even = 0.5 * (ambient_light(vec3(0.0, 1.0, 0.0)) + ambient_light(vec3(0.0, -1.0, 0.0)));
    vec3 total = mix(ambient_light(surface.normal), even, EQUALIZATION), sum = total * color, to_light;
    for (int index = 0; index < light_count(); index++) {
        vec3 light = incoming_light(index, to_light);
        float facing = dot(surface.normal, to_light) + SHIFT + surface.shift;
        float share = clamp(0.5 + 0.5 * facing / max(1.0 - SHARPNESS, 1e-4), 0.0, 1.0);
        sum += light * mix(shade, color, share * visibility(index, surface, to_light, light));
        total += light;
    }
    // Every light also lights the shaded side, so a few together would bleach the painted colours.
    float bright = max(max(total.r, max(total.g, total.b)), 1.0);
#ifdef OUTLINE
    return OUTLINE_COLOR * mix(vec3(1.0), sum / bright, OUTLINE_LIGHTING);
#else
    return sum / bright + toon_rim(surface, to_camera(v_position)) * mix(vec3(1.0), total / bright, RIM_LIGHTING);
#endif
}
