"""Collision with boxes and triangles, and the character mover."""
