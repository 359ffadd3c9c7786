"""Compiled functions over plain arrays and records. docs/architecture.md explains the memory rules."""
