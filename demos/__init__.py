"""Scenes that use the public surface only."""

SCENES = ("walk", "vehicle", "crowd", "procedural", "custom", "creatures", "ragdoll", "avatar", "dungeon")
