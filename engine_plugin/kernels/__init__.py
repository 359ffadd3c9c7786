"""Compiled functions over plain arrays and records."""
