// render/gl/material_passes.py fills the array. A part's diffuse colour is in the palette, so that it costs no draw call.

uniform vec4 u_material[10];

#define SPECULAR u_material[0].rgb
#define SHININESS u_material[0].a
#define EMISSIVE u_material[1].rgb
#define NORMAL_SCALE u_material[1].a
#define MATERIAL_ALPHA u_material[2].x
#define ALPHA_CUTOFF u_material[2].y
#define LEAST_TINT_ALPHA u_material[2].z  // this pass leaves out the parts that are fainter
#define ALPHA_COUNTS u_material[2].w      // 1 if the material's alpha is blended, else 0
#define ALREADY_DRAWN u_material[9].x     // texels with this much alpha went with the solids

// For the colour (0), normal (1) and emissive (2) textures.
vec2 texture_uv(int slot, vec2 uv) {
    return vec3(uv, 1.0) * mat2x3(u_material[3 + 2 * slot].xyz, u_material[4 + 2 * slot].xyz);
}
