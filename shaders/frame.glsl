// What is the same for a whole frame. blocks.py lists the members.

#include "u_frame"

#define SHADOW_AXES mat3(SHADOW_AXIS(0), SHADOW_AXIS(1), SHADOW_AXIS(2))

vec3 to_camera(vec3 position) {
    return -normalize(mix(CAMERA_FORWARD, position, IS_PERSPECTIVE));
}
