"""Compiles and loads kernels, and lays out the memory that they share with Python."""
