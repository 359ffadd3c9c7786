// Point and spot lights. Those that cast shadows come first.

#include "u_lamps"

// The light that a lamp sends to a place, by glTF's falloff, and the direction to it.
vec3 lamp_light(int lamp, vec3 position, out vec3 to_light) {
    vec4 place = LAMP_PLACE(lamp), color = LAMP_COLOR(lamp), cone = LAMP_CONE(lamp);
    vec3 way = place.xyz - position;
    float squared = max(dot(way, way), 1e-30), reach = squared / (place.w * place.w);
    to_light = way * inversesqrt(squared);
    float spot = clamp(cone.w - dot(cone.xyz, to_light), 0.0, 1.0);
    return color.rgb * (max(1.0 - reach * reach, 0.0) * spot * spot / max(squared, color.w * color.w));
}
