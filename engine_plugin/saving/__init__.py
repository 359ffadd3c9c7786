"""Worlds as files, and characters as packets."""
