// Morphing and skinning, for a vertex shader. Call skin().

layout(location = 0) in vec3 a_position;
layout(location = 1) in vec3 a_normal;
layout(location = 2) in vec2 a_uv;
layout(location = 3) in vec4 a_color;
layout(location = 4) in vec4 a_tangent;
layout(location = 5) in ivec4 a_entries;       // of the palette, strongest first
layout(location = 6) in vec4 a_weights;
layout(location = 7) in ivec4 a_more_entries;
layout(location = 8) in vec4 a_more_weights;
layout(location = 9) in ivec3 a_source;        // the part, and the range of the vertex's morph offsets

// Per instance.
layout(location = 10) in vec4 a_world_x;       // the rows of the entity's matrix
layout(location = 11) in vec4 a_world_y;
layout(location = 12) in vec4 a_world_z;
layout(location = 13) in vec4 a_block;         // first texel of its entries, rotations, colours and morphs

uniform sampler2D u_palette;
uniform sampler2DArray u_morph_offsets;        // pairs of texels: (offset, morph) and (normal, kind)

// Our own programs fix these when they compile. A game's program serves every entity.
#ifndef WEIGHTS
uniform int u_weights;
uniform bool u_dual_quaternion;
#define WEIGHTS u_weights
#define DUAL_QUATERNION u_dual_quaternion
#define MORPHS true
#endif

struct Skinned {
    vec3 position;
    vec3 normal;       // zero if the mesh has none
    vec4 tangent;      // w is the sign of the bitangent
    vec4 color;        // the part's colour times the tints. Alpha is the tints' alone, and 0 if hidden
    float handedness;  // -1 where the vertex is mirrored, else 1
    vec2 uv;
    vec4 change;       // what morphs add to the material's emission, and in w to its alpha
};

vec4 palette_texel(int index) {
    return texelFetch(u_palette, ivec2(index & 1023, index >> 10), 0);
}

// Rows as columns: apply it as vec4(point, 1) * matrix.
mat3x4 palette_entry(int entry) {
    int first = int(a_block.x) + 3 * entry;
    return mat3x4(palette_texel(first), palette_texel(first + 1), palette_texel(first + 2));
}

vec3 unit_or_zero(vec3 v) {
    v /= max(max(abs(v.x), abs(v.y)), max(abs(v.z), 1e-37));  // its square might not fit a float
    return v * inversesqrt(max(dot(v, v), 1e-12));
}

void add_morphs(inout vec3 position, inout vec3 normal, inout vec2 uv, inout vec3 color, inout vec4 change) {
    for (int offset = a_source.y; offset < a_source.z; offset++) {
        ivec3 at = ivec3((2 * offset) & 1023, (offset >> 9) & 1023, offset >> 19);
        vec4 moved = texelFetch(u_morph_offsets, at, 0);
        int morph = int(moved.w);
        float weight = palette_texel(int(a_block.w) + (morph >> 2))[morph & 3];
        vec4 more = texelFetch(u_morph_offsets, at + ivec3(1, 0, 0), 0);
        if (more.w == 0.0) {
            position += weight * moved.xyz;
            normal += weight * more.xyz;
        } else if (more.w == 1.0) {
            uv += weight * moved.xy;
        } else if (more.w == 2.0) {
            color += weight * moved.xyz;
            change.w += weight * more.x;
        } else {
            change.xyz += weight * moved.xyz;
        }
    }
}

int skin_entry(int slot) {
    return slot < 4 ? a_entries[slot & 3] : a_more_entries[slot & 3];
}

float skin_weight(int slot) {
    return slot < 4 ? a_weights[slot & 3] : a_more_weights[slot & 3];
}

mat3x4 blend_linear() {
    if (WEIGHTS == 1) return palette_entry(a_entries.x);
    mat3x4 sum = mat3x4(0.0);
    float total = 0.0;
    for (int slot = 0; slot < WEIGHTS; slot++) {
        sum += skin_weight(slot) * palette_entry(skin_entry(slot));
        total += skin_weight(slot);
    }
    return sum * (1.0 / total);
}

mat3 rotation_matrix(vec4 q) {
    vec3 twice = 2.0 * q.xyz;
    return mat3(2.0 * q.w * q.w - 1.0) + outerProduct(q.xyz, twice)
        + q.w * mat3(0.0, twice.z, -twice.y, -twice.z, 0.0, twice.x, twice.y, -twice.x, 0.0);
}

// Each entry becomes the dual quaternion that has its rotation and puts this very vertex where the entry
// does. For rigid entries that is the usual blend, and it also carries scale and mirrors.
void blend_dual(inout vec3 position, out mat3 linear) {
    vec4 strongest = palette_texel(int(a_block.y) + a_entries.x);
    vec3 pivot = vec4(position, 1.0) * palette_entry(a_entries.x);
    vec4 real = vec4(0.0), dual = vec4(0.0);
    mat3 stretch = mat3(0.0);
    for (int slot = 0; slot < WEIGHTS; slot++) {
        mat3x4 entry = palette_entry(skin_entry(slot));
        vec4 q = palette_texel(int(a_block.y) + skin_entry(slot));
        stretch += skin_weight(slot) * transpose(mat3(entry) * rotation_matrix(q));
        q *= dot(q, strongest) < 0.0 ? -skin_weight(slot) : skin_weight(slot);
        vec3 moved = vec4(position, 1.0) * entry - pivot;
        real += q;
        dual += vec4(q.w * moved + cross(moved, q.xyz), -dot(moved, q.xyz));
    }
    position = pivot + (real.w * dual.xyz - dual.w * real.xyz + cross(real.xyz, dual.xyz)) / dot(real, real);
    linear = rotation_matrix(normalize(real)) * stretch;
}

Skinned skin() {
    Skinned skinned;
    skinned.uv = a_uv;
    skinned.change = vec4(0.0);
    vec3 position = a_position, normal = a_normal, color = vec3(1.0);
    if (MORPHS) add_morphs(position, normal, skinned.uv, color, skinned.change);
    mat3 linear;
    if (DUAL_QUATERNION) {
        blend_dual(position, linear);
    } else {
        mat3x4 blended = blend_linear();
        position = vec4(position, 1.0) * blended;
        linear = transpose(mat3(blended));
    }
    mat3x4 world = mat3x4(a_world_x, a_world_y, a_world_z);
    linear = transpose(mat3(world)) * linear;
    // The inverse transpose times the determinant: right for any scale, and defined for a flat one too.
    mat3 cofactors = mat3(cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1]));

    skinned.handedness = dot(linear[0], cofactors[0]) < 0.0 ? -1.0 : 1.0;
    skinned.position = vec4(position, 1.0) * world;
    skinned.normal = unit_or_zero(cofactors * normal) * skinned.handedness;
    skinned.tangent = vec4(unit_or_zero(linear * a_tangent.xyz), a_tangent.w * skinned.handedness);
    skinned.color = palette_texel(int(a_block.z) + a_source.x) * vec4(max(color, 0.0), 1.0);
    return skinned;
}
