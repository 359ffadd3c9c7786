#version 330 core
// One triangle over the whole view, on the far plane.

uniform mat4 u_to_ray;  // from a place on the screen to the direction that it shows

out vec3 v_ray;

void main() {
    gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 1.0, 1.0);
    v_ray = (u_to_ray * gl_Position).xyz;
}
