#version 330 core
// A line is an instance of a quad, since a core profile need not draw lines wider than a pixel.

layout(location = 0) in vec3 a_start;
layout(location = 1) in vec3 a_end;

uniform mat4 u_view_projection;
uniform vec2 u_half_width;  // in the units of the screen, which is 2 wide and 2 high

vec4 in_front(vec4 point, vec4 other) {
    float least = 1e-4 * other.w;
    return point.w < least ? mix(point, other, (least - point.w) / (other.w - point.w)) : point;
}

void main() {
    vec4 a = u_view_projection * vec4(a_start, 1.0), b = u_view_projection * vec4(a_end, 1.0);
    if (max(a.w, b.w) <= 0.0) {
        gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
        return;
    }
    vec4 start = in_front(a, b), end = in_front(b, a);
    vec2 along = (end.xy / end.w - start.xy / start.w) / u_half_width;
    along = dot(along, along) > 1e-12 ? normalize(along) : vec2(1.0, 0.0);  // no length makes a dot
    vec2 across = (gl_VertexID & 1) == 0 ? vec2(-along.y, along.x) : vec2(along.y, -along.x);
    gl_Position = gl_VertexID < 2 ? start : end;
    gl_Position.xy += (across + (gl_VertexID < 2 ? -along : along)) * u_half_width * gl_Position.w;
}
