// glTF's metallic-roughness model. A light of strength 1 makes a white matte surface that faces it 1.

#include "environment.glsl"
#include "incoming.glsl"

struct Reflected {
    vec3 diffuse;
    vec3 specular;
};

// The BRDF of the specification's appendix B, times pi and the cosine.
void add_light(inout Reflected sum, Surface surface, vec3 color, vec3 to_eye, vec3 to_light, vec3 light) {
    float nl = dot(surface.normal, to_light);
    if (nl <= 0.0 || light == vec3(0.0)) return;
    vec3 between = direction_of(to_light + to_eye), aside = cross(surface.normal, between);
    float nv = abs(dot(surface.normal, to_eye)), nh = max(dot(surface.normal, between), 0.0);
    float alpha = max(surface.roughness * surface.roughness, 0.002), a2 = alpha * alpha;
    float spread = alpha / (dot(aside, aside) + nh * nh * a2);  // The cross product keeps a small lobe exact.
    float visibility = 0.5 / (nl * sqrt(nv * nv * (1.0 - a2) + a2) + nv * sqrt(nl * nl * (1.0 - a2) + a2));
    float grazing = pow(clamp(1.0 - dot(to_eye, between), 1e-6, 1.0), 5.0);
    vec3 fresnel = mix(mix(vec3(0.04), color, surface.metallic), vec3(1.0), grazing);
    sum.diffuse += light * color * (nl * (1.0 - surface.metallic) * 0.96 * (1.0 - grazing));
    sum.specular += light * fresnel * (nl * spread * spread * visibility);
}

// What the lobe reflects of even light is x times its colour, plus y. These cubics fit its integral to 0.03.
vec2 lobe_albedo(float nv, float roughness) {
    const mat4 SCALE = mat4(
        0.9743, 0.0707, -0.2688, -0.9049, 0.4808, 0.2974, -7.0108, 8.1046,
        -1.4348, -3.7137, 22.3858, -17.1056, 0.269, 4.2454, -16.3061, 10.7982);
    const mat4 BIAS = mat4(
        0.0006, -0.042, 0.4463, 0.7323, 0.0067, -0.3497, 3.8663, -6.2906,
        -0.0214, 1.3548, -11.6067, 12.2022, 0.0146, -0.9827, 7.4381, -6.6949);
    float x = min((1.0 - nv) * (1.0 - nv), 0.88), r = roughness;
    vec4 xs = vec4(1.0, x, x * x, x * x * x), rs = vec4(1.0, r, r * r, r * r * r);
    vec2 albedo = max(vec2(dot(xs, SCALE * rs), dot(xs, BIAS * rs)), 0.0);
    return albedo / max(albedo.x + albedo.y, min(10.0 * r, 1.0));  // A mirror loses nothing.
}

// Fdez-Aguera's term for the light that leaves a rough surface after further bounces.
vec3 bounced_again(vec3 head_on, vec2 albedo) {
    vec3 mean = min(head_on + (1.0 - head_on) / 21.0, 1.0) * (1.0 - albedo.x - albedo.y);
    return (head_on * albedo.x + albedo.y) * mean / (1.0 - mean);
}

// The split sum. What a non-metal does not mirror is diffused, so white under even light stays as bright as that.
void add_surroundings(inout Reflected sum, Surface surface, vec3 color, vec3 to_eye) {
    vec3 normal = surface.normal, around = ambient_light(normal) * surface.occlusion;
    vec2 albedo = lobe_albedo(min(abs(dot(normal, to_eye)), 1.0), surface.roughness);
    vec3 once = mix(vec3(0.04), color, surface.metallic) * albedo.x + albedo.y;
    vec3 coat = bounced_again(vec3(0.04), albedo), again = mix(coat, bounced_again(color, albedo), surface.metallic);
    float alpha = surface.roughness * surface.roughness;
    vec3 mirrored = direction_of(mix(reflect(-to_eye, normal), normal, alpha * alpha));
    sum.specular += once * reflected_light(mirrored, surface.roughness) * surface.occlusion + again * around;
    sum.diffuse += color * (1.0 - surface.metallic) * max(1.0 - 0.04 * albedo.x - albedo.y - coat, 0.0) * around;
}

vec3 physically_lit(Surface surface, vec3 color) {
    vec3 to_eye = to_camera(v_position), to_light;
    Reflected sum = Reflected(vec3(0.0), vec3(0.0));
    add_surroundings(sum, surface, color, to_eye);
    for (int index = 0; index < light_count(); index++) {
        vec3 light = incoming_light(index, to_light);
        add_light(sum, surface, color, to_eye, to_light, light * visibility(index, surface, to_light, light));
    }
    return sum.diffuse + sum.specular * REFLECTION_GAIN;
}
