#version 330 core

uniform sampler2D u_picture;

in vec2 v_uv;

out vec4 frag_color;

void main() {
    frag_color = texture(u_picture, v_uv);
}
