"""Box collision and the character mover."""
