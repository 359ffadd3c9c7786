"""Scenes that use the public surface only."""
