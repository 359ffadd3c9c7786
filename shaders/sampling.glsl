// All that a pixel reads from its neighbours: textures with mipmaps, and derivatives.
// Those are undefined once a neighbour has been discarded, so they are read first and kept.

#include "frame.glsl"
#include "material.glsl"

uniform sampler2D u_texture;
uniform sampler2D u_normal_texture;
uniform sampler2D u_emissive_texture;
uniform sampler2D u_metallic_roughness_texture;
uniform sampler2D u_occlusion_texture;
uniform sampler2D u_shade_texture;
uniform sampler2D u_shift_texture;
uniform sampler2D u_matcap_texture;
uniform sampler2D u_rim_texture;
uniform sampler2D u_scroll_texture;

in vec3 v_position;
in vec3 v_normal;
in vec4 v_tangent;
in vec2 v_uv;
in vec2 v_second_uv;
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

struct Surface {
    vec4 color;
    float alpha_slope;  // From one pixel to the next.
    vec3 smooth_normal;  // Without the normal map.
    vec3 normal;
    vec3 emission;
    float metallic;
    float roughness;
    float occlusion;
    vec3 shade;  // These four are MToon's.
    float shift;
    vec3 matcap;
    vec3 rim;
};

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

// Of the side that is seen, without the normal map.
vec3 geometry_normal() {
#ifdef FLAT
    vec3 normal = direction_of(cross(direction_of(dFdx(v_position)), direction_of(dFdy(v_position))));
    return dot(normal, to_camera(v_position)) < 0.0 ? -normal : normal;
#else
    return direction_of(is_front() ? v_normal : -v_normal);
#endif
}

vec3 mapped_normal(vec3 normal, vec4 uvs) {
#ifdef NORMAL_TEXTURE
    float side = is_front() ? 1.0 : -1.0;
    normal *= side;
    vec2 uv = texture_uv(NORMAL_SLOT, uvs);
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

vec4 animated_uvs() {
    vec4 uvs = vec4(v_uv, v_second_uv);
#ifdef SCROLLS
    float share = 1.0;
#ifdef SCROLL_TEXTURE
    share = texture(u_scroll_texture, texture_uv(SCROLL_SLOT, uvs)).b;
#endif
    vec3 moved = SCROLL * TIME * share;
    uvs.xy = mat2(cos(moved.z), -sin(moved.z), sin(moved.z), cos(moved.z)) * (uvs.xy - 0.5) + 0.5 + moved.xy;
#endif
    return uvs;
}

void sample_metal(inout Surface surface, vec4 uvs) {
#ifdef METALLIC_ROUGHNESS_TEXTURE
    vec3 texel = texture(u_metallic_roughness_texture, texture_uv(METALLIC_ROUGHNESS_SLOT, uvs)).rgb;
    surface.roughness *= texel.g;
    surface.metallic *= texel.b;
#endif
#ifdef OCCLUSION_TEXTURE
    surface.occlusion = mix(1.0, texture(u_occlusion_texture, texture_uv(OCCLUSION_SLOT, uvs)).r, OCCLUSION_STRENGTH);
#endif
}

void sample_toon(inout Surface surface, vec4 uvs) {
#ifdef SHADE_TEXTURE
    surface.shade = texture(u_shade_texture, texture_uv(SHADE_SLOT, uvs)).rgb;
#endif
#ifdef SHIFT_TEXTURE
    surface.shift = texture(u_shift_texture, texture_uv(SHIFT_SLOT, uvs)).r * SHIFT_SCALE;
#endif
#ifdef RIM_TEXTURE
    surface.rim = texture(u_rim_texture, texture_uv(RIM_SLOT, uvs)).rgb;
#endif
#ifdef MATCAP_TEXTURE
    vec3 to_eye = to_camera(v_position), right = direction_of(vec3(to_eye.z, 0.0, -to_eye.x));
    vec2 on_ball = vec2(dot(right, surface.normal), -dot(cross(to_eye, right), surface.normal));
    surface.matcap = texture(u_matcap_texture, texture_uv(MATCAP_SLOT, (0.5 + 0.495 * on_ball).xyxy)).rgb;
#endif
}

const vec3 ZERO = vec3(0.0);
Surface sampled = Surface(vec4(0.0), 0.0, ZERO, ZERO, ZERO, 0.0, 0.0, 0.0, ZERO, 0.0, ZERO, ZERO);
bool is_sampled = false;

Surface sampled_surface() {
    if (is_sampled) return sampled;
    vec4 uvs = animated_uvs(), color = v_color;
    vec3 normal = geometry_normal(), emission = v_emissive;
#ifdef TEXTURE
    color *= texture(u_texture, texture_uv(COLOR_SLOT, uvs));
#endif
#ifdef EMISSIVE_TEXTURE
    emission *= texture(u_emissive_texture, texture_uv(EMISSIVE_SLOT, uvs)).rgb;
#endif
    sampled = Surface(
        color, fwidth(color.a), normal, mapped_normal(normal, uvs), emission, METALLIC, ROUGHNESS, 1.0,
        vec3(1.0), 0.0, vec3(0.0), vec3(1.0)
    );
    sample_metal(sampled, uvs);
    sample_toon(sampled, uvs);
    is_sampled = true;
    return sampled;
}
