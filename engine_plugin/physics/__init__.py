"""Collision with a level."""
