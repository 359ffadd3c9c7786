"""Shows what a character is doing, over the running game."""
