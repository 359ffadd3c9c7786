"""Sampling and blending in plain float64, one joint at a time. It shares no code with the package."""

import math

import numpy as np

from engine_plugin import Channel, Clip, Rig

WIDTHS = {"translation": 3, "rotation": 4, "scale": 3, "morph": 1}


def unit(q):
    return q / np.linalg.norm(q)


def product(a, b):
    vector = a[3] * b[:3] + b[3] * a[:3] + np.cross(a[:3], b[:3])
    return np.array([*vector, a[3] * b[3] - a[:3] @ b[:3]])


def matrix(translation, q, scale):
    result = np.eye(4)
    for column, axis in enumerate(np.eye(3)):
        result[:3, column] = product(product(q, np.append(axis, 0)), q * (-1, -1, -1, 1))[:3] * scale[column]
    result[:3, 3] = translation
    return result


def sample(channel, time):
    """As the glTF specification's appendix on interpolation says."""
    times, values = np.asarray(channel.times), np.asarray(channel.values, dtype=float)
    is_rotation = channel.path == "rotation"
    if time < times[0] or time >= times[-1]:
        value = values[0 if time < times[0] else -1]
        return unit(value) if is_rotation else value
    key = max(index for index, start in enumerate(times) if start <= time)
    span = times[key + 1] - times[key]
    t, a, b = (time - times[key]) / span, values[key], values[key + 1]
    if channel.interpolation == "step":
        value = a
    elif channel.interpolation == "cubic":
        leaving, arriving = channel.tangents[key][1] * span, channel.tangents[key + 1][0] * span
        value = (2 * t**3 - 3 * t**2 + 1) * a + (t**3 - 2 * t**2 + t) * leaving
        value = value + (-2 * t**3 + 3 * t**2) * b + (t**3 - t**2) * arriving
    elif is_rotation:
        angle = max(math.acos(min(abs(a @ b), 1)), 1e-8)
        value = math.sin((1 - t) * angle) * a + math.copysign(1, a @ b) * math.sin(t * angle) * b
    else:
        value = a + t * (b - a)
    return unit(value) if is_rotation else value


def _add(total, value, weight, is_rotation):
    return total + weight * (-value if is_rotation and total @ value < 0 else value)


def blend(rest, path, samples, priority_blend):
    """`samples` holds (value, weight, priority, reference or None) for each track that keys the channel."""
    is_rotation, result = path == "rotation", np.array(rest, dtype=float)
    plain = [s for s in samples if s[3] is None and s[1] > 0]
    for priority in sorted({s[2] for s in plain}):
        mean, total = np.zeros_like(result), 0.0
        for value, weight, _, _ in (s for s in plain if s[2] == priority):
            mean, total = _add(mean, value, weight, is_rotation), total + weight
        mean = unit(mean) if is_rotation and priority else mean / total
        cover = min(total, 1) * (priority_blend if priority else 1)
        result = _add(result * (1 - cover), mean, cover, is_rotation)
        result = unit(result) if is_rotation else result
    for value, weight, priority, base in sorted((s for s in samples if s[3] is not None), key=lambda s: s[2]):
        weight *= priority_blend if priority else 1
        if is_rotation:
            delta = product(base * (-1, -1, -1, 1), value)
            result = unit(
                product(result, np.array([0, 0, 0, 1 - weight]) + weight * delta * np.sign(delta[3]))
            )
        else:
            result = result + weight * (value - base)
    return result


def random_rig(rng, count, morphs=0):
    return Rig(
        [f"j{index}" for index in range(count)],
        [int(rng.integers(-1, index)) if index else -1 for index in range(count)],
        rng.normal(size=(count, 3)) * 0.3,
        rng.normal(size=(count, 4)),
        rng.uniform(0.8, 1.2, (count, 3)),
        morphs=[(f"m{index}", int(rng.integers(count)), rng.random()) for index in range(morphs)],
    )


def random_clip(rng, rig, name="random", kinds=("step", "linear", "cubic")):
    """A clip of one second, and the channels that it was made from. It keys about half of them."""
    channels = []
    for path, width in WIDTHS.items():
        for target in range(len(rig.morphs if path == "morph" else rig)):
            if rng.random() < 0.5:
                times = np.sort(rng.choice(9, rng.integers(1, 5), replace=False)) / 8
                values = rng.normal(size=(len(times), width)) * 0.2 + (path == "scale")
                if path == "rotation":
                    values = np.array([unit(value + rig.rest_pose.rotations[target]) for value in values])
                kind = str(rng.choice(kinds))
                tangents = rng.normal(size=(len(times), 2, width)) * 0.5 if kind == "cubic" else None
                channels.append(Channel(target, path, times, values, kind, tangents))
    return Clip(name, rig, channels, duration=1), channels
