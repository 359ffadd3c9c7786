// The steps of shading a pixel, for our fragment shaders and a game's own.

#include "lighting.glsl"
#include "shadows.glsl"
#include "srgb.glsl"

uniform sampler2D u_texture;
uniform sampler2D u_normal_texture;
uniform sampler2D u_emissive_texture;

in vec3 v_position;
in vec3 v_normal;
in vec4 v_tangent;
in vec2 v_uv;
in vec4 v_color;
flat in float v_tint_alpha;
in float v_fog;
flat in float v_handedness;
#ifdef MATERIAL_MORPHS
flat in vec3 v_emissive;
#else
#define v_emissive EMISSIVE
#endif
#ifdef VERTEX_LIGHTING
in vec4 v_diffuse[2];
in vec4 v_specular[2];
#endif

vec3 world_position() {
    return v_position + CAMERA_POSITION;
}

bool is_front() {
#if defined(MIXED_HANDS)
    return gl_FrontFacing == (v_handedness > 0.0);
#elif defined(DOUBLE_SIDED)
    return gl_FrontFacing;
#else
    return true;
#endif
}

vec3 direction_of(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-36));
}

// Linear colour and alpha, before light. Discards what the material masks.
vec4 base_color() {
    vec4 color = v_color;
#ifdef TEXTURE
    color *= texture(u_texture, texture_uv(0, v_uv));
#endif
#ifdef MASK
    if (color.a < ALPHA_CUTOFF || (color.a >= ALREADY_DRAWN && v_tint_alpha >= 1.0)) discard;
#endif
#if defined(MIXED_HANDS) && !defined(DOUBLE_SIDED)
    if (!is_front()) discard;
#endif
    return vec4(color.rgb, clamp(mix(1.0, color.a, ALPHA_COUNTS) * v_tint_alpha, 0.0, 1.0));
}

// Of the side that is seen, without the normal map.
vec3 geometry_normal() {
#ifdef FLAT
    vec3 normal = direction_of(cross(direction_of(dFdx(v_position)), direction_of(dFdy(v_position))));
    return dot(normal, to_camera(v_position)) < 0.0 ? -normal : normal;
#else
    return direction_of(is_front() ? v_normal : -v_normal);
#endif
}

vec3 surface_normal() {
    vec3 normal = geometry_normal();
#ifdef NORMAL_TEXTURE
    float side = is_front() ? 1.0 : -1.0;
    normal *= side;
    vec2 uv = texture_uv(1, v_uv);
#ifdef TANGENTS
    vec3 right = direction_of(v_tangent.xyz - normal * dot(normal, v_tangent.xyz));
    vec3 up = cross(normal, right) * (v_tangent.w < 0.0 ? -1.0 : 1.0);
#else
    // Where u grows and v shrinks, from the way that they change between pixels.
    vec3 dx = dFdx(v_position), dy = dFdy(v_position);
    vec2 uv_dx = dFdx(uv), uv_dy = dFdy(uv);
    float turn = sign(uv_dx.x * uv_dy.y - uv_dx.y * uv_dy.x);
    vec3 along_u = turn * (uv_dy.y * dx - uv_dx.y * dy), along_v = turn * (uv_dx.x * dy - uv_dy.x * dx);
    vec3 right = direction_of(along_u - normal * dot(normal, along_u));
    vec3 up = cross(normal, right);
    up *= dot(up, along_v) > 0.0 ? -1.0 : 1.0;
#endif
    vec3 bump = texture(u_normal_texture, uv).xyz * 2.0 - 1.0;
    normal = side * direction_of((right * bump.x + up * bump.y) * NORMAL_SCALE + normal * bump.z);
#endif
    return normal;
}

// A linear colour under the scene's lights, with highlights, shadow and emission.
vec3 lit(vec3 color) {
#ifndef UNLIT
#ifdef VERTEX_LIGHTING
    vec4 diffuse = is_front() ? v_diffuse[0] : v_diffuse[1];
    vec4 specular = is_front() ? v_specular[0] : v_specular[1];
    Light light = Light(diffuse.rgb, specular.rgb, vec2(diffuse.w, specular.w));
#else
    Light light = gather_light(v_position, surface_normal());
#endif
#ifdef SHADOWS
    light.key *= key_visibility(v_position, geometry_normal());
#endif
    color *= light.diffuse + light.key.x * LIGHT_COLOR(0);
    color += SPECULAR * (light.specular + light.key.y * LIGHT_COLOR(0));
#endif
#ifdef EMISSIVE_TEXTURE
    return color + v_emissive * texture(u_emissive_texture, texture_uv(2, v_uv)).rgb;
#else
    return color + v_emissive;
#endif
}

// What to write: fogged, and encoded as sRGB.
vec4 finish(vec3 color, float alpha) {
    return vec4(to_srgb(mix(min(color, 1.0), FOG_COLOR, clamp(v_fog, 0.0, 1.0))), alpha);
}
