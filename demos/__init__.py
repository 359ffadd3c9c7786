"""Scenes that use the public surface only. Each is the module of its name, whose `Scene` is a `Demo`."""

SCENES = ("walk", "vehicle", "crowd", "procedural", "custom")
