"""Shared, immutable data: rigs, clips, meshes and models. No ECS and no GL."""
