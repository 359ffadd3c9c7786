"""Procedural layers, one per file, and what they prepare from a rig."""
