// Blinn-Phong with three directional lights. The first stays apart, since a shadow can take it away.

#include "environment.glsl"
#include "lamps.glsl"
#include "material.glsl"

struct Light {
    vec3 diffuse;
    vec3 specular;
    vec2 key;  // the first light's diffuse and specular strength
};

vec2 light_strength(vec3 to_light, vec3 normal, vec3 to_eye) {
    float facing = max(dot(normal, to_light), 0.0);
#ifdef SHINY
    vec3 between = to_light + to_eye;
    float aligned = dot(normal, between) * inversesqrt(max(dot(between, between), 1e-12));
    return vec2(facing, pow(max(aligned, 1e-6), SHININESS) * min(8.0 * facing, 1.0));
#else
    return vec2(facing, 0.0);
#endif
}

void add_lamp(inout Light light, vec3 lamp, vec2 strength) {
    light.diffuse += lamp * strength.x;
    light.specular += lamp * strength.y;
}

Light gather_light(vec3 position, vec3 normal) {
    vec3 to_eye = to_camera(position);
    vec2 second = light_strength(TO_LIGHT(1), normal, to_eye);
    vec2 third = light_strength(TO_LIGHT(2), normal, to_eye);
    return Light(
        ambient_light(normal) + second.x * LIGHT_COLOR(1) + third.x * LIGHT_COLOR(2),
        second.y * LIGHT_COLOR(1) + third.y * LIGHT_COLOR(2),
        light_strength(TO_LIGHT(0), normal, to_eye)
    );
}
