// The material of a draw call. blocks.py lists the members.

#include "u_material"

// For the colour (0), normal (1) and emissive (2) textures.
vec2 texture_uv(int slot, vec2 uv) {
    return vec3(uv, 1.0) * mat2x3(U_FROM_UV(slot), V_FROM_UV(slot));
}
