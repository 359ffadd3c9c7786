#version 330 core
// Only depth is kept.

#include "surface.glsl"

void main() {
#ifdef MASK
    base_color();
#endif
}
