#version 330 core
// Every pass over a model: colour, shadow and read-back. The linker drops what a pass does not use.

#include "skinning.glsl"
#include "lighting.glsl"

layout(location = 14) in vec2 a_second_uv;

uniform mat4 u_view_projection;
uniform sampler2D u_outline_texture;

out vec3 v_position;
out vec3 v_normal;
out vec4 v_tangent;
out vec2 v_uv;
out vec2 v_second_uv;
out vec4 v_color;
flat out float v_tint_alpha;
out float v_fog;
flat out float v_handedness;
#ifdef MATERIAL_MORPHS
flat out vec3 v_emissive;
#endif
#ifdef VERTEX_LIGHTING
out vec4 v_diffuse[2];  // for the front and the back, with the key light's strength in w
out vec4 v_specular[2];
#endif

// An outline is the back of the mesh, blown up along its normals.
vec3 outline_offset(Skinned skinned) {
    float width = OUTLINE_WIDTH;
#ifdef OUTLINE_TEXTURE
    width *= textureLod(u_outline_texture, texture_uv(OUTLINE_SLOT, vec4(skinned.uv, a_second_uv)), 0.0).g;
#endif
    float height = VIEW_HEIGHT * mix(1.0, dot(skinned.position, CAMERA_FORWARD), IS_PERSPECTIVE);
    return skinned.normal * width * mix(length(a_world_y.xyz), height, OUTLINE_ON_SCREEN);
}

void main() {
    Skinned skinned = skin();
#ifdef OUTLINE
    skinned.position += outline_offset(skinned);
#endif
    v_second_uv = a_second_uv;
    v_position = skinned.position;
    v_normal = skinned.normal;
    v_tangent = skinned.tangent;
    v_uv = skinned.uv;
    v_color = vec4(skinned.color.rgb, MATERIAL_ALPHA + skinned.change.w);
#ifdef MATERIAL_MORPHS
    v_emissive = max(EMISSIVE + skinned.change.xyz, 0.0);
#endif
#ifdef VERTEX_COLORS
    v_color *= a_color;
#endif
    v_tint_alpha = skinned.color.a;
    v_fog = (dot(skinned.position, CAMERA_FORWARD) - FOG_START) * FOG_PER_UNIT;
    v_handedness = skinned.handedness;
#ifdef VERTEX_LIGHTING
    for (int side = 0; side < 2; side++) {
        vec3 normal = side == 0 ? skinned.normal : -skinned.normal;
        Light light = gather_light(skinned.position, normal);
#ifdef LAMPS
        for (int index = 0; index < int(LAMP_COUNT); index++) {
            vec3 to_light, lamp = lamp_light(index, skinned.position, to_light);
            add_lamp(light, lamp, light_strength(to_light, normal, to_camera(skinned.position)));
        }
#endif
        v_diffuse[side] = vec4(light.diffuse, light.key.x);
        v_specular[side] = vec4(light.specular, light.key.y);
    }
#endif
    // A part that is left out collapses to a point outside the view.
    bool shown = skinned.color.a >= LEAST_TINT_ALPHA;
    gl_Position = shown ? u_view_projection * vec4(skinned.position, 1.0) : vec4(2.0, 2.0, 2.0, 1.0);
}
