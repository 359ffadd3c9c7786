// The lights that reach a pixel: three directional ones, and then the lamps.

#include "sampling.glsl"
#include "shadows.glsl"

int light_count() {
#ifdef LAMPS
    return 3 + int(LAMP_COUNT);
#else
    return 3;
#endif
}

vec3 incoming_light(int index, out vec3 to_light) {
#ifdef LAMPS
    if (index >= 3) return lamp_light(index - 3, v_position, to_light);
#endif
    to_light = TO_LIGHT(index);
    return LIGHT_COLOR(index);
}

// 1 where a light arrives, and 0 in its shadow.
float visibility(int index, Surface surface, vec3 to_light, vec3 light) {
#ifdef SHADOWS
    if (index == 0) return key_visibility(v_position, surface.smooth_normal);
#endif
#ifdef LAMP_SHADOWS
    if (index >= 3 && index - 3 < int(SHADOWED_LAMPS) && light != vec3(0.0)) {
        return lamp_visibility(index - 3, v_position, surface.smooth_normal, to_light);
    }
#endif
    return 1.0;
}
