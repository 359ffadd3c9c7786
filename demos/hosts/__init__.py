"""Whole programs that draw a character in the window of another library."""
