// The steps of shading a pixel, for our fragment shaders and a game's own.

#include "lighting.glsl"
#include "physical.glsl"
#include "srgb.glsl"
#include "toon.glsl"

vec3 world_position() {
    return v_position + CAMERA_POSITION;
}

vec3 surface_normal() {
    return sampled_surface().normal;
}

// Linear colour and alpha, before light. Discards what the material masks.
vec4 base_color() {
    Surface surface = sampled_surface();
    float alpha = mix(1.0, surface.color.a, ALPHA_COUNTS) * v_tint_alpha;
#if defined(COVERAGE)
    // The edge of a cut-out is spread over one pixel, whose samples its alpha then covers.
    alpha = 0.5 + (surface.color.a - ALPHA_CUTOFF + 1e-6) / max(surface.alpha_slope, 1e-6);
    if (alpha <= 0.0) discard;
#elif defined(MASK)
    if (surface.color.a < ALPHA_CUTOFF || (surface.color.a >= ALREADY_DRAWN && v_tint_alpha >= 1.0)) discard;
#endif
#if defined(MIXED_HANDS) && defined(OUTLINE)
    if (is_front()) discard;
#elif defined(MIXED_HANDS) && !defined(DOUBLE_SIDED)
    if (!is_front()) discard;
#endif
    return vec4(surface.color.rgb, clamp(alpha, 0.0, 1.0));
}

vec3 phong_lit(Surface surface, vec3 color) {
#ifdef VERTEX_LIGHTING
    vec4 diffuse = is_front() ? v_diffuse[0] : v_diffuse[1];
    vec4 specular = is_front() ? v_specular[0] : v_specular[1];
    Light light = Light(diffuse.rgb, specular.rgb, vec2(diffuse.w, specular.w));
#else
    Light light = gather_light(v_position, surface.normal);
    for (int index = 3; index < light_count(); index++) {
        vec3 to_light, lamp = incoming_light(index, to_light);
        lamp *= visibility(index, surface, to_light, lamp);
        add_lamp(light, lamp, light_strength(to_light, surface.normal, to_camera(v_position)));
    }
#endif
#ifdef SHADOWS
    light.key *= key_visibility(v_position, surface.smooth_normal);
#endif
    return color * (light.diffuse + light.key.x * LIGHT_COLOR(0))
        + SPECULAR * (light.specular + light.key.y * LIGHT_COLOR(0));
}

// A linear colour under the scene's lights, with highlights, shadow and emission.
vec3 lit(vec3 color) {
    Surface surface = sampled_surface();
#if defined(TOON)
    color = toon_lit(surface, color);
#elif defined(PHYSICAL)
    color = physically_lit(surface, color);
#elif !defined(UNLIT)
    color = phong_lit(surface, color);
#endif
#ifdef OUTLINE
    return color;
#else
    return color + surface.emission;
#endif
}

// What to write: tone-mapped, fogged, and encoded as sRGB.
vec4 finish(vec3 color, float alpha) {
#if defined(ENVIRONMENT) || defined(PHYSICAL)
    color = tone_mapped(color);
#endif
    return vec4(to_srgb(mix(min(color, 1.0), FOG_COLOR, clamp(v_fog, 0.0, 1.0))), alpha);
}
