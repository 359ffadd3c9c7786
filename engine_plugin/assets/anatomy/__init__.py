"""Finds a body in a rig, and measures it. `Humanoid` is the way in."""
