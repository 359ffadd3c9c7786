// What is the same for a whole frame. Positions are relative to the camera, along the world's axes.
// render/frame.py fills the array.

uniform vec4 u_frame[21];

#define CAMERA_POSITION u_frame[0].xyz
#define CAMERA_FORWARD u_frame[1].xyz
#define IS_PERSPECTIVE u_frame[1].w
#define FOG_COLOR u_frame[2].rgb
#define FOG_START u_frame[3].x
#define FOG_PER_UNIT u_frame[3].y
#define AMBIENT_ABOVE u_frame[4].rgb
#define AMBIENT_BELOW u_frame[5].rgb
#define TO_LIGHT(i) u_frame[6 + (i)].xyz
#define LIGHT_COLOR(i) u_frame[9 + (i)].rgb
#define SHADOW_AXES mat3(u_frame[12].xyz, u_frame[13].xyz, u_frame[14].xyz)
#define CASCADE_PLACEMENT(i) u_frame[15 + (i)]  // offset and scale, from along those axes into the map
#define CASCADE_FADE(i) u_frame[18 + (i)].xy    // the depths between which it gives way to the next
#define CASCADE_TEXEL(i) u_frame[18 + (i)].z    // in world units
#define SHADOW_RESOLUTION u_frame[18].w

vec3 to_camera(vec3 position) {
    return -normalize(mix(CAMERA_FORWARD, position, IS_PERSPECTIVE));
}
