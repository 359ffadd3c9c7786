#version 330 core

uniform vec4 u_box;  // Its top left corner on the screen, and the way to the opposite one.

out vec2 v_uv;

void main() {
    v_uv = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(u_box.xy + v_uv * u_box.zw, 0.0, 1.0);
}
