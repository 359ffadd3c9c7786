// The material of a draw call. blocks.py lists the members.

#include "u_material"

// `slot` is one of the *_SLOT numbers, and `uvs` holds both sets.
vec2 texture_uv(int slot, vec4 uvs) {
    vec4 u = U_FROM_UV(slot);
#ifdef SECOND_UV
    uvs.xy = mix(uvs.xy, uvs.zw, u.w);
#endif
    return vec3(uvs.xy, 1.0) * mat2x3(u.xyz, V_FROM_UV(slot));
}
