"""Saves a model as one standard GLB."""
