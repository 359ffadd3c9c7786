"""Access to the corpus of real models, which ESPER_RIG_CORPUS points to."""

import functools
import json
import os
import warnings
from pathlib import Path

import numpy as np
import pytest

import engine_plugin

ROOT = Path(os.environ["ESPER_RIG_CORPUS"]) if os.environ.get("ESPER_RIG_CORPUS") else None

needs_corpus = pytest.mark.skipif(ROOT is None, reason="ESPER_RIG_CORPUS is not set")


def expectations(*folders):
    """The expected values of every model under these folders, as pytest parameters."""
    files = sorted((ROOT / "expected").glob("*.json")) if ROOT else []
    found = [json.loads(file.read_text(encoding="utf-8")) for file in files]
    return [pytest.param(e, id=Path(e["model"]).name) for e in found if e["model"].startswith(folders)]


def path(relative):
    if ROOT is None:
        pytest.skip("ESPER_RIG_CORPUS is not set")
    return ROOT / relative


@functools.cache
def load(relative):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", engine_plugin.ModelWarning)
        return engine_plugin.load_model(path(relative))


def largest_miss(expected_pose, model, joint_position, vertices):
    """How far joints, points and bounds are from one expected pose, at worst."""
    misses = [np.linalg.norm(joint_position(name) - at) for name, at in expected_pose["joints"].items()]
    misses += [np.linalg.norm(vertices - point, axis=1).min() for point in expected_pose.get("points", [])]
    if "bounds" in expected_pose:
        starts = np.cumsum([0, *(len(mesh.positions) for mesh in model.meshes)])
        used = vertices[
            np.concatenate([m.triangles.ravel() + s for m, s in zip(model.meshes, starts, strict=False)])
        ]
        misses.append(np.abs([used.min(axis=0), used.max(axis=0)] - np.array(expected_pose["bounds"])).max())
    return np.max(misses)
